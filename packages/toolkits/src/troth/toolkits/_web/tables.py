"""A table's rows as lines of Markdown, with each cell under its own column."""

_MAX_SPANNED_COLUMNS = 50  # Spans further right are ignored, or a few bytes could fill megabytes.


class Table:
    """Holds one row at a time."""

    def __init__(self) -> None:
        self.is_grid = True
        self.has_header_cells = False
        self._cells: list[list[str]] = []
        self._row = 0
        self._free_from_row: dict[int, int] = {}
        self._has_header = False

    def add_cell(self, columns: int, rows: int) -> list[str]:
        """The list that takes the cell's text. The other places that it spans stay empty."""
        while self._free_from_row.get(len(self._cells), 0) > self._row:
            self._cells.append([])
        first = len(self._cells)
        spanned = range(first, min(first + columns, _MAX_SPANNED_COLUMNS))
        self._free_from_row.update(dict.fromkeys(spanned, self._row + rows))
        self._cells += [[] for _ in range(max(len(spanned), 1))]
        return self._cells[first]

    def take_row(self) -> str:
        texts = [text.replace("|", "\\|") for text in self._take_texts()]
        self._row += bool(texts)
        if not any(texts):
            return ""
        rule = "" if self._has_header else "\n|" + " --- |" * len(texts)
        self._has_header = True
        return f"| {' | '.join(texts)} |{rule}"

    def give_up_grid(self) -> list[str]:
        """The texts of the unfinished row."""
        self.is_grid = False
        return [text for text in self._take_texts() if text]

    def _take_texts(self) -> list[str]:
        cells, self._cells = self._cells, []
        return ["".join(cell).strip() for cell in cells]
