"""What is on the shelf."""


def remaining(on_shelf: int, ordered: int) -> int:
    """How many are left after an order. One for under 1, or for more than there is, is refused."""
    if not 1 <= ordered <= on_shelf:
        raise ValueError(f"Cannot take {ordered} from a shelf of {on_shelf}.")
    return on_shelf - ordered
