"""The comparison with the peers, as Markdown."""

from collections.abc import Mapping, Sequence

from benchmarks import peers
from benchmarks.cases import Row
from benchmarks.report import cell, in_brackets, machine, table
from benchmarks.rounds import Entry, Results
from benchmarks.standings import Showing, Spread, Standing, figure
from benchmarks.work import NO_STORE

TIMES = "\N{MULTIPLICATION SIGN}"
_DASH = "\N{EN DASH}"
_HEADS = ["Case", "Troth", "Best peer", "Ratio", "Target", "LangGraph", "Ratio", "Target"]
_METHOD = """\
- A ratio is the peer's figure ÷ Troth's, so above 1 Troth is faster or smaller. It is the median
  of {rounds}, with the least and the greatest in brackets. In a round the runtimes take turns, in
  an order that is reversed each time, and each gives the median of about 0.3 seconds of samples.
- A peer counts at its best variant. One that is far behind in the first round is not measured
  again, and one that is hopeless at a part of heavy work is shown at that size. LangGraph stays
  for every round, but for three if it takes over 15 seconds, and for one if it takes over 3 and
  no target is at stake. A ratio with no brackets is from one round, as peak RSS always is.
- Every answer is checked, and every store is read back for each step.
- Troth has its defaults and async nodes, unless the row says otherwise. It always keeps a journal.
  In the fan-out and the agent turn the peers keep no checkpoints, but for DBOS, which must. The
  agent's model is scripted. Each of the runs at once takes 10 steps that wait 10 ms.
- SQLite is in WAL mode. The peers sync the disk at each commit (`synchronous=FULL`), as they ship,
  unless the row says NORMAL. **Troth's default syncs less often**: before an effect that must not
  repeat, and on an answer. The rows that say "full" or "NORMAL" are like for like.
- Selectools has its check for stalls turned off. Troth's is on.
- In the size row, LangGraph has its default reducer. Elsewhere a growing list is a `DeltaChannel`.
- The floor is bare asyncio and sqlite3, with a commit for each step. It is never the best peer."""


def markdown(standings: Sequence[Standing], versions: Mapping[str, str], rounds: int) -> str:
    aimed = [[*_cells(s), s.verdict] for s in standings if s.row.has_target]
    plain = [_cells(s) for s in standings if not s.row.has_target]
    parts = [table([*_HEADS, "Verdict"], aimed)]
    if plain:
        heads, *rows = ([*cells[:4], *cells[5:7]] for cells in [_HEADS, *plain])
        parts += ["With no target:", table(heads, rows)]
    if others := [name for name in versions if name != peers.TROTH]:
        parts += ["Every peer, at its best variant:", _every_peer(standings, others)]
    runtimes = ", ".join(f"{_name(name)} {number}" for name, number in versions.items() if number)
    method = _METHOD.format(rounds=f"{rounds} round{'s' * (rounds > 1)}")
    return "\n\n".join([*parts, f"{runtimes}. {machine()}", method])


def variants(rows: Sequence[Row], results: Results) -> str:
    lines = [
        [
            row.label,
            _name(entry.runtime),
            ", ".join(entry.variant),
            _amount(row, figure(row, samples)),
            str(len(samples)),
        ]
        for row in rows
        for entry, samples in results.items()
        if entry == Entry(peers.TROTH, row.work, row.style)
        or (entry.runtime != peers.TROTH and entry.work == row.their_work)
    ]
    return table(["Case", "Runtime", "Variant", "Figure", "Rounds"], lines)


def with_spread(ratio: Spread) -> str:
    return f"{cell(ratio.median)}{TIMES}{in_brackets(ratio.values)}"


def title(entry: Entry) -> str:
    return _name(entry.runtime) + " (no store)" * (NO_STORE in entry.variant)


def _cells(standing: Standing) -> list[str]:
    row, best, langgraph = standing.row, standing.best, standing.langgraph
    return [
        row.label,
        _amount(row, standing.own),
        f"{title(best.entry)}, {_amount(row, best.figure)}" if best else _DASH,
        _ratio(best),
        f"at most {row.at_most:g} {row.unit}" if row.at_most else _target(row.over_best),
        _amount(row, langgraph.figure) + " by default" * row.as_shipped if langgraph else _DASH,
        _ratio(langgraph),
        _target(row.over_langgraph),
    ]


def _every_peer(standings: Sequence[Standing], others: list[str]) -> str:
    others = sorted(others, key=lambda name: name == peers.FLOOR)
    rows = [
        [
            f"{s.row.label}, {s.row.unit}",
            cell(s.own and s.own.median, s.row.scale),
            *(_bare_figure(s, name) for name in others),
        ]
        for s in standings
    ]
    return table(["Case", "Troth", *map(_name, others)], rows)


def _bare_figure(standing: Standing, runtime: str) -> str:
    row, showing = standing.row, standing.others.get(runtime)
    if trial := standing.trials.get(runtime):
        work = trial.entry.work
        size = f"{work.runs:,} runs" if work.runs > 1 else f"{work.steps:,} steps"
        return f"{cell(trial.figure.median, row.scale)} for {size}"
    if showing is None:
        return _DASH
    number = cell(showing.figure and showing.figure.median, row.scale)
    return number + " (no store)" * (NO_STORE in showing.entry.variant)


def _amount(row: Row, spread: Spread | None) -> str:
    return f"{cell(spread.median, row.scale)} {row.unit}" if spread else "failed"


def _ratio(showing: Showing | None) -> str:
    return with_spread(showing.ratio) if showing and showing.ratio else _DASH


def _target(times: float | None) -> str:
    return f"{times:g}{TIMES}" if times else _DASH


def _name(runtime: str) -> str:
    return peers.load(runtime).NAME
