"""A Word formula on one line. With its characters alone, a half would read as 12."""

from typing import Any

from troth.rag._loading.word_xml import UNSEEN, W

MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_OPERATORS = {"num": "", "den": "/", "sup": "^", "sub": "_", "lim": "_", "deg": ""}


def formula_text(node: Any) -> str:
    if node.tag in UNSEEN:
        return ""
    if node.tag in (f"{MATH}t", f"{W}t"):
        return node.text or ""
    name = str(node.tag).removeprefix(MATH)
    parts = [text for child in node if (text := formula_text(child))]
    text = "".join(parts)
    if name in _OPERATORS:
        return text and _OPERATORS[name] + (text if text.isalnum() else f"({text})")
    match name:
        case "f":
            return f"({text})"
        case "d":
            return _sign(node, "begChr", "(") + ", ".join(parts) + _sign(node, "endChr", ")")
        case "rad":
            return f"{''.join(parts[:-1])}√({''.join(parts[-1:])})"
        case "nary":
            return f"{_sign(node, 'chr', '∫')}{''.join(parts[:-1])} {''.join(parts[-1:])}"
        case "m" | "eqArr":
            return "; ".join(parts)
        case "mr" | "func":
            return " ".join(parts)
    return text


def _sign(node: Any, name: str, default: str) -> str:
    found = node.find(f"{node.tag}Pr/{MATH}{name}")
    return default if found is None else str(found.get(f"{MATH}val", ""))
