"""Lays out the words and table cells of a page as plain text."""

from dataclasses import dataclass, field

from troth.rag._loading.parsed import TextBuilder

MAX_SPAN = 100


class Flow:
    """Lays words out as a browser does: space collapses, and the widest gap asked for wins."""

    def __init__(self) -> None:
        self.out = TextBuilder("line")
        self.prefix = ""  # A bullet or cell borders, written only if a word follows.
        self._breaks, self._space = 0, ""
        self._is_opening = False  # A block that opens a cell or a list item adds no gap.
        self._heading: tuple[int, int] | None = None

    def write(self, words: str, line: int) -> None:
        gap = "\n" * self._breaks or ("" if self.prefix.startswith(" ") else self._space)
        prefix = self.prefix.lstrip() if self._breaks or not self.out.count else self.prefix
        self.out.add(prefix + words, line, gap=gap)
        self._breaks, self._space, self.prefix, self._is_opening = 0, "", "", False

    def space(self) -> None:
        self._space = " "

    def gap(self, breaks: int) -> None:
        if not self._is_opening:
            self._breaks = max(self._breaks, breaks)

    def line_break(self) -> None:
        self.gap(min(self._breaks + 1, 2))

    def start_item(self, bullet: str) -> None:
        self.prefix, self._is_opening = bullet, True

    def end_item(self) -> None:
        self.prefix, self._is_opening = "", False

    def start_cell(self, borders: int, *, continues_row: bool) -> None:
        if continues_row:
            self._breaks = 0  # A paragraph that ended the last cell does not end the row.
        self.prefix = (self.prefix.rstrip() + " |" * borders + " ") if borders else self.prefix
        self._is_opening = True

    def end_row(self, *, has_text: bool) -> None:
        self.end_item()
        self._breaks = 1 if has_text else max(self._breaks, 1)

    def start_heading(self, level: int) -> None:
        self.end_heading()
        self._heading = self.out.count, level

    def start_block(self) -> None:
        """A heading that was left open would take in the whole page."""
        if self._heading and self.out.count > self._heading[0]:
            self.end_heading()

    def end_heading(self) -> None:
        if self._heading:
            self.out.mark_heading(*self._heading)
        self._heading = None


@dataclass
class Table:
    """Counts columns, so that a value stays under its header beside merged cells."""

    row: int = 0
    row_start: int = 0  # The count of pieces written before this row.
    column: int = 0
    next_column: int = 0
    taken_until: dict[int, int] = field(default_factory=dict)

    def start_row(self, row_start: int) -> None:
        self.row, self.row_start, self.column, self.next_column = self.row + 1, row_start, 0, 0

    def advance(self, columns: int, rows: int) -> int:
        """Place a cell, and give the number of borders between it and the last."""
        last, self.column = self.column, self.next_column
        while self.column < MAX_SPAN and self.taken_until.get(self.column, 0) > self.row:
            self.column += 1
        self.next_column = self.column + columns
        if rows > 1:
            self.taken_until |= dict.fromkeys(range(self.column, self.next_column), self.row + rows)
        return self.column - last
