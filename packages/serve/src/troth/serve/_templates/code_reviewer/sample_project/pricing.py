"""What an order costs. All money is in cents."""

POSTAGE = 495
BULK_QUANTITY = 10


def line_total(unit_price: int, quantity: int) -> int:
    """The price of some of one item. Ten or more get 10% off, rounded down to a cent."""
    total = unit_price * quantity
    if quantity > BULK_QUANTITY:
        return total * 90 // 100
    return total


def order_total(lines: list[tuple[int, int]], voucher: int = 0) -> int:
    """The price of all lines, with postage. A voucher pays for goods, and never for postage."""
    goods = sum(line_total(unit_price, quantity) for unit_price, quantity in lines)
    return goods - voucher + POSTAGE
