"""The signs that MathML leaves to layout. Without them, one half would read as 12."""

# What comes before each child in turn, and what comes after the last.
_SIGNS = {
    "mfrac": (("(", ")/("), ")"),
    "msup": (("", "^{"), "}"),
    "mover": (("", "^{"), "}"),
    "msub": (("", "_{"), "}"),
    "munder": (("", "_{"), "}"),
    "msubsup": (("", "_{", "}^{"), "}"),
    "munderover": (("", "_{", "}^{"), "}"),
    "msqrt": (("sqrt(",), ")"),
    "mroot": (("root(", ", "), ")"),
    "mtr": (("[",), "]"),
    "mtd": (("",), " "),
}


class Formula:
    """Follows the tags inside one `<math>`. Each gives the text that stands for it."""

    def __init__(self) -> None:
        self._open: list[tuple[str, int]] = [("math", 0)]  # With the number of children so far.

    def start(self, tag: str, *, is_empty: bool) -> str:
        parent, count = self._open[-1]
        self._open[-1] = parent, count + 1
        if not is_empty:
            self._open.append((tag, 0))
        signs = _SIGNS[parent][0] if parent in _SIGNS else ()
        return signs[count] if count < len(signs) else ""

    def end(self, tag: str) -> str:
        if len(self._open) == 1 or self._open[-1][0] != tag:
            return ""
        _, count = self._open.pop()
        return _SIGNS[tag][1] if count and tag in _SIGNS else ""
