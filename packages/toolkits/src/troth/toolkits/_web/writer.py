"""Lays text out as Markdown. Calls may come in any order, since real pages leave tags open."""

import re

from troth.toolkits._web.tables import Table

_MAX_INDENT = 8


class Writer:
    """Gaps, bullets and opening marks wait for text, so an empty element leaves no trace."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._gap = 0
        self._space = self._breaks_cell = False
        self._bullet = self._heading = ""
        self._waiting_marks: dict[str, tuple[str, str]] = {}
        self._open_marks: dict[str, str] = {}
        self._lists: list[int | None] = []
        self._tables: list[Table] = []
        self._cell: list[str] | None = None
        self._code: list[str] | None = None

    def finish(self) -> str:
        self.close_code()
        self.end_row()
        self.gap(1)
        return "".join(self._parts)

    def text(self, text: str) -> None:
        if self._code is not None:
            self._code.append(text)
        elif words := " ".join(text.split()):
            self._space |= text[0].isspace()
            if self._waiting_marks:
                words = "".join(start for start, _ in self._waiting_marks.values()) + words
                self._open_marks |= {tag: end for tag, (_, end) in self._waiting_marks.items()}
                self._waiting_marks.clear()
            self._write(words)
            self._space = text[-1].isspace()
        elif text:
            self._space = True

    def gap(self, newlines: int) -> None:
        if self._code is not None:
            if self._code and not self._code[-1].endswith("\n"):
                self._code.append("\n")
            return
        while self._open_marks:  # Markdown's marks cannot span blocks.
            self._close_innermost_mark()
        if self._cell is not None:
            self._breaks_cell = True
        else:
            self._gap = max(self._gap, 1 if self._lists else newlines)

    def line_break(self) -> None:
        if self._code is not None:
            self._code.append("\n")
        else:
            self.gap(2 if self._gap else 1)

    def open_mark(self, tag: str, start: str, end: str) -> None:
        if self._code is None and tag not in self._open_marks:
            self._waiting_marks[tag] = (start, end)

    def close_mark(self, tag: str) -> None:
        self._waiting_marks.pop(tag, None)
        while tag in self._open_marks:
            self._close_innermost_mark()

    def heading(self, level: int) -> None:
        if not self._is_in_data_cell():
            self._leave_grid()
        self.gap(2)
        self._heading = "#" * level + " "

    def end_heading(self) -> None:
        self.gap(2)
        self._heading = ""

    def open_list(self, first_number: int | None) -> None:
        self.gap(2)
        self._lists.append(first_number)

    def item(self, own_number: int | None) -> None:
        self.gap(1)
        number = self._lists[-1] if self._lists else None
        if number is not None:
            number = number if own_number is None else own_number
            self._lists[-1] = number + 1
        indent = "   " * min(len(self._lists) - 1, _MAX_INDENT)
        self._bullet = indent + ("- " if number is None else f"{number}. ")

    def close_list(self) -> None:
        del self._lists[-1:]
        self._bullet = ""
        self.gap(2)

    def open_code(self) -> None:
        if self._code is None and not self._is_in_data_cell():
            self._leave_grid()
            self.gap(2)
            self._code = []

    def close_code(self) -> None:
        code, self._code = "".join(self._code or ()).strip("\n"), None
        if code.strip():
            fence = "`" * (max(map(len, re.findall("`{3,}", code)), default=2) + 1)
            self._block(f"{fence}\n{code}\n{fence}", 2)

    def open_table(self) -> None:
        self._leave_grid()
        self.gap(2)
        self._tables.append(Table())

    def open_cell(self, columns: int, rows: int, *, is_header: bool) -> None:
        self.gap(1)
        if self._code is None and self._tables and self._tables[-1].is_grid:
            self._tables[-1].has_header_cells |= is_header
            self._cell = self._tables[-1].add_cell(columns, rows)

    def end_row(self) -> None:
        self.gap(2 if self._tables and not self._tables[-1].is_grid else 1)
        self._cell = None
        if self._tables and (row := self._tables[-1].take_row()):
            self._block(row, 1)

    def close_table(self) -> None:
        self.end_row()
        del self._tables[-1:]
        self.gap(2)

    def _is_in_data_cell(self) -> bool:
        return self._cell is not None and self._tables[-1].has_header_cells

    def _leave_grid(self) -> None:
        """A table that holds headings, code or tables lays out a page: its cells are blocks."""
        if self._cell is not None:
            self.gap(2)
            self._cell = None
            for text in self._tables[-1].give_up_grid():
                self._block(text, 2)

    def _block(self, text: str, gap: int) -> None:
        self._bullet = self._heading = ""
        self.gap(gap)
        self._write(text)
        self.gap(gap)

    def _write(self, text: str) -> None:
        if self._cell is not None:
            # A row is one line, and with only a space, 1 above 200 would read as 1 200.
            space = "<br>" if self._breaks_cell and self._cell else " " * self._space
            self._cell += [space, self._bullet.lstrip(), text]
        else:
            space = "\n" * self._gap or " " * self._space
            self._parts += [space if self._parts else "", self._bullet, self._heading, text]
            self._gap = 0
        self._bullet = self._heading = ""
        self._space = self._breaks_cell = False

    def _close_innermost_mark(self) -> None:
        (self._parts if self._cell is None else self._cell).append(self._open_marks.popitem()[1])
