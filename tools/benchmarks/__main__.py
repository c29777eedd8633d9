"""The command line. It exits with 1 if any case fails, and 0 whatever the figures are."""

import argparse
import subprocess
import sys
from pathlib import Path

import benchmarks
from benchmarks import chart, comparison, peers
from benchmarks.cases import CASES
from benchmarks.environment import install
from benchmarks.fleet import compare as fleet
from benchmarks.providers import compare
from benchmarks.providers.work import MODELS
from benchmarks.rag import compare as rag
from benchmarks.rounds import measure_case, sampling
from benchmarks.scale import compare as scale
from benchmarks.standings import standing


def main() -> int:
    options = _options()
    if options.verifier:
        from benchmarks import verifier

        print(verifier.report())
        return 0
    if options.guards:
        from benchmarks import guards

        print(guards.report())
        return 0
    if options.evals:
        from benchmarks.evals import compare as evals

        print(evals.report())
        return 0
    if options.serve:
        from benchmarks.serve import compare as serve

        for part in serve.report():
            print(part, end="\n\n", flush=True)
        return 0
    if options.fleet is not None:
        for part in fleet.report(options.fleet or fleet.PARTS):
            print(part, end="\n\n", flush=True)
        return 0
    if options.rag is not None:
        for part in rag.report(options.rag or rag.PARTS, options.chunks or rag.SIZES):
            print(part, end="\n\n", flush=True)
        return 0
    if options.providers is not None:
        markdown, failed = compare.report(options.providers or list(MODELS))
        print(markdown)
        return int(failed)
    if options.scale is not None:
        markdown, failed = scale.report(options.scale or scale.PARTS, options.rounds)
        print(markdown)
        return int(failed)
    return _compare(options)


def _compare(options: argparse.Namespace) -> int:
    try:
        installed = {name: install(name) for name in dict.fromkeys([peers.TROTH, *options.peer])}
    except subprocess.SubprocessError as error:
        sys.exit(f"An environment could not be installed. Delete .bench and try again. {error}")
    rows, results = [], {}
    for case in dict.fromkeys(options.cases or CASES):
        print(case, file=sys.stderr)
        rows += CASES[case]
        with sampling(installed) as sampler:
            results |= measure_case(CASES[case], list(installed), options.rounds, sampler)
    standings = [standing(row, results) for row in rows]
    versions = {name: each.version for name, each in installed.items()}
    print(comparison.markdown(standings, versions, options.rounds))
    if options.variants:
        print(f"\n{comparison.variants(rows, results)}")
    if options.chart:
        options.chart.write_text(chart.svg(standings), encoding="utf-8")
    return int(any(None in samples for samples in results.values()))


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench", description=benchmarks.__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; the default is all")
    parser.add_argument(
        "--peer",
        action="append",
        choices=peers.names(),
        help="compare with this runtime only; it can be repeated, and `troth` compares with none",
    )
    parser.add_argument(
        "--rounds", type=int, default=5, help="how often each is measured; the default is 5"
    )
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="also draw the ratios")
    parser.add_argument(
        "--scale",
        nargs="*",
        choices=scale.PARTS,
        help="measure Troth alone at large sizes instead; the default is every part",
    )
    parser.add_argument("--variants", action="store_true", help="also list every variant's figure")
    parser.add_argument("--verifier", action="store_true", help="measure the verifier instead")
    parser.add_argument("--guards", action="store_true", help="measure the tool guards instead")
    parser.add_argument("--evals", action="store_true", help="measure a large eval suite instead")
    parser.add_argument("--serve", action="store_true", help="measure the HTTP server instead")
    parser.add_argument(
        "--providers",
        nargs="*",
        choices=list(MODELS),
        help="measure model calls beside the vendors' SDKs instead; the default is every API",
    )
    parser.add_argument(
        "--rag",
        nargs="*",
        choices=rag.PARTS,
        help="measure retrieval instead; the default is every part",
    )
    parser.add_argument(
        "--fleet",
        nargs="*",
        choices=fleet.PARTS,
        help="measure Postgres and workers on Temporal instead; the default is every part",
    )
    parser.add_argument(
        "--chunks",
        nargs="+",
        type=rag.size,
        help=f"the sizes for `--rag speed`; the default is {' '.join(map(str, rag.SIZES))}",
    )
    options = parser.parse_args()
    if options.chunks and options.rag is None:
        parser.error("--chunks is an option of --rag")
    if options.rounds < 1:
        parser.error(f"--rounds must be 1 or more, not {options.rounds}")
    if options.chart and (options.chart.is_dir() or not options.chart.parent.is_dir()):
        parser.error(f"--chart needs a file in a folder that exists, not {str(options.chart)!r}")
    if options.scale is not None and (options.chart or options.cases):
        parser.error("--scale has no chart and no cases; run the comparison on its own")
    if unknown := [case for case in options.cases if case not in CASES]:
        parser.error(f"there is no case {unknown[0]!r}; choose from {', '.join(CASES)}")
    options.peer = options.peer or peers.names()
    return options


if __name__ == "__main__":
    sys.exit(main())
