"""The part of a command's output that is worth searching."""

NEAR_END = 10_000  # How far from either end a program says how it went.


def ends(output: str, size: int = NEAR_END) -> str:
    return output if len(output) <= 2 * size else f"{output[:size]}…{output[-size:]}"
