"""The shop's tools. Put your own API here."""

import csv
import hashlib
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

from troth.core import current
from troth.core.evidence import FileRead, attach

ORDERS = Path(__file__).parent / "data" / "orders.csv"
LEDGER = Path(__file__).parent / ".troth" / "refunds.db"
REFUNDABLE = ("delivered", "lost")


def get_order(order_id: str) -> dict[str, str] | str:
    """Look up an order: its item, its total in euros, its status and any refund.

    Args:
        order_id: As on the confirmation, such as A1234.
    """
    order = _find(order_id)
    attach(FileRead(str(ORDERS)))  # The evidence that the contract looks for.
    if order is None:
        return f"There is no order {order_id}. Ask the customer to check the id."
    with closing(_open_ledger()) as ledger:
        return order | {"refund_receipt": _receipt_of(order, ledger) or "none"}


def refund(order_id: str, euros: float, reason: str) -> str:
    """Pay a customer back. An order can be refunded only once.

    Args:
        order_id: An order that you have looked up.
        euros: At most the order's total.
        reason: A few words, for the colleague who approves it.
    """
    order, amount = _find(order_id), Decimal(str(euros))
    # A refusal is returned. To raise would tell the contract that the tool broke.
    if order is None:
        return f"Not paid: there is no order {order_id}. Ask the customer to check the id."
    if order["status"] not in REFUNDABLE:
        return f"Not paid: it must be delivered or lost, and its status is {order['status']}."
    if not 0 < amount <= Decimal(order["total"]) or amount != round(amount, 2):
        return f"Not paid: give whole cents, from 0.01 to {order['total']} euros; got {euros}."

    # The key is the same if a crash makes this call run again, and differs for any other call.
    key = current().idempotency_key
    receipt = f"RF-{hashlib.sha256(key.encode()).hexdigest()[:8].upper()}"
    with closing(_open_ledger()) as ledger, ledger:
        if not order["refund_receipt"]:
            row = (order["id"], key, receipt, int(amount * 100), reason)
            ledger.execute("INSERT OR IGNORE INTO refunds VALUES (?, ?, ?, ?, ?)", row)
        if (earlier := _receipt_of(order, ledger)) != receipt:
            return f"Not paid: {order['id']} was already refunded, with receipt {earlier}."
    return f"Refunded {amount:.2f} euros for order {order['id']}. The receipt is {receipt}."


def _find(order_id: str) -> dict[str, str] | None:
    wanted = order_id.strip().removeprefix("#").upper()
    with ORDERS.open(encoding="utf-8-sig", newline="") as file:
        return next((row for row in csv.DictReader(file) if row["id"].upper() == wanted), None)


def _receipt_of(order: dict[str, str], ledger: sqlite3.Connection) -> str:
    row = ledger.execute("SELECT receipt FROM refunds WHERE order_id = ?", [order["id"]]).fetchone()
    return order["refund_receipt"] or (row[0] if row else "")


def _open_ledger() -> sqlite3.Connection:
    """evals.yaml asks for a dry run, whose ledger starts empty and is thrown away."""
    is_dry_run = current().deps == {"dry_run": True}
    LEDGER.parent.mkdir(exist_ok=True)
    ledger = sqlite3.connect(":memory:" if is_dry_run else LEDGER)
    ledger.execute(
        "CREATE TABLE IF NOT EXISTS refunds "
        "(order_id TEXT PRIMARY KEY, key TEXT, receipt TEXT, cents INTEGER, reason TEXT)"
    )
    return ledger
