"""The ratios of the rows that have targets, as an SVG that needs nothing else."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from benchmarks.comparison import TIMES
from benchmarks.report import cell
from benchmarks.standings import Showing, Standing

_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 860, 270, 800, 74, 40
_TICKS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000, 10000)
# It has its own background, since a page's theme need not be the system's.
_STYLE = """\
svg { --paper: #fff; --ink: #1f2328; --grid: #d8dee4; --best: #0969da; --langgraph: #bc4c00 }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #e6edf3; --grid: #30363d; --best: #58a6ff; --langgraph: #f0883e }
}
svg { font: 13px system-ui, sans-serif; color: var(--ink) }
text, circle { fill: currentColor }
text { dominant-baseline: central }
line { stroke: currentColor }
rect { fill: var(--paper) }
.grid { color: var(--grid) }
.level { opacity: 0.45 }
.best { color: var(--best) }
.langgraph { color: var(--langgraph) }
.spread { stroke-width: 4; stroke-linecap: round; opacity: 0.5 }
.target { stroke: var(--ink); stroke-width: 2 }
.value { font-size: 11px; paint-order: stroke; stroke: var(--paper); stroke-width: 3 }"""


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float

    def x(self, ratio: float) -> float:
        share = math.log(ratio / self.low) / math.log(self.high / self.low)
        return round(_LEFT + share * (_RIGHT - _LEFT), 1)


def svg(standings: Sequence[Standing]) -> str:
    shown = [standing for standing in standings if standing.row.has_target]
    axis, bottom = _axis(shown), _TOP + _ROW * len(shown)
    has_size = any(standing.row.as_shipped for standing in shown)
    height = bottom + (58 if has_size else 34)
    heading = "How many times faster or smaller Troth is"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" '
        f'width="{_WIDTH}" height="{height}" role="img">',
        f"<title>{heading}</title>",
        f"<style>\n{_STYLE}\n</style>",
        '<rect width="100%" height="100%" rx="6"/>',
        f'<text x="16" y="22" font-size="15" font-weight="600">{heading}</text>',
        *_legend(y=50),
        *_grid(axis, bottom),
    ]
    for number, standing in enumerate(shown):
        y = _TOP + _ROW * number + _ROW // 2
        parts.append(_line(16, y - _ROW // 2, _RIGHT, y - _ROW // 2, "grid"))
        parts.append(f'<text x="16" y="{y}">{escape(standing.row.label)}</text>')
        for (kind, showing, target), offset in zip(_series(standing), (-8, 8), strict=True):
            parts += [f'<g class="{kind}">', *_marks(axis, y + offset, showing, target), "</g>"]
    if has_size:
        note = "The size ratio to LangGraph is to its default reducer."
        parts.append(f'<text x="16" y="{bottom + 42}" font-size="11">{note}</text>')
    return "\n".join([*parts, "</svg>\n"])


def _series(standing: Standing) -> list[tuple[str, Showing | None, float | None]]:
    return [
        ("best", standing.best, standing.row.over_best),
        ("langgraph", standing.langgraph, standing.row.over_langgraph),
    ]


def _axis(standings: Sequence[Standing]) -> _Axis:
    ratios = [0.9, 1.1]
    for standing in standings:
        for _, showing, target in _series(standing):
            ratios += [target or 1, *(showing.ratio.values if showing and showing.ratio else ())]
    return _Axis(min(ratios) / 1.3, max(ratios) * 1.3)


def _grid(axis: _Axis, bottom: int) -> Iterator[str]:
    for tick in _TICKS:
        if axis.low <= tick <= axis.high:
            x = axis.x(tick)
            yield _line(x, _TOP, x, bottom, "level" if tick == 1 else "grid")
            yield f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{tick:g}{TIMES}</text>'


def _marks(axis: _Axis, y: int, showing: Showing | None, target: float | None) -> Iterator[str]:
    if target:
        yield _line(axis.x(target), y - 7, axis.x(target), y + 7, "target")
    if showing is None or showing.ratio is None:
        return
    ratio = showing.ratio
    start, end = axis.x(min(ratio.values)), axis.x(max(ratio.values))
    yield _line(start, y, end, y, "spread")
    yield f'<circle cx="{axis.x(ratio.median)}" cy="{y}" r="4"/>'
    # On the side away from the target, or it would read as the target's.
    x, anchor = (start - 8, "end") if target and ratio.median < target else (end + 8, "start")
    place = f'x="{x:.1f}" y="{y}" text-anchor="{anchor}"'
    yield f'<text class="value" {place}>{cell(ratio.median)}{TIMES}</text>'


def _legend(y: int) -> Iterator[str]:
    yield f'<circle class="best" cx="20" cy="{y}" r="4"/>'
    yield f'<circle class="langgraph" cx="180" cy="{y}" r="4"/>'
    yield _line(330, y, 354, y, "spread")
    yield _line(530, y - 7, 530, y + 7, "target")
    labels = {30: "than the best peer", 190: "than LangGraph", 364: "range of the rounds"}
    for x, label in (labels | {540: "target"}).items():
        yield f'<text x="{x}" y="{y}">{label}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, kind: str) -> str:
    return f'<line class="{kind}" x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}"/>'
