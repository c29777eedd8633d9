"""The command line. It exits with 1 if any case fails, and 0 whatever the figures are."""

import argparse
import subprocess
import sys

import benchmarks
from benchmarks import peers
from benchmarks.cases import CASES
from benchmarks.environment import Environment
from benchmarks.fleet import compare as fleet
from benchmarks.providers import compare
from benchmarks.providers.work import MODELS
from benchmarks.rag import compare as rag
from benchmarks.report import Measurement, Report
from benchmarks.work import Import, Variant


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
    environments = [Environment(name) for name in dict.fromkeys(["troth", *options.peer])]
    try:
        versions = {environment.name: environment.install() for environment in environments}
    except subprocess.SubprocessError as error:
        sys.exit(f"An environment could not be installed. Delete .bench and try again. {error}")
    # Case by case, so that the figures of one row are taken close together in time.
    measurements = [
        _measure(environment, case, variant)
        for case in dict.fromkeys(options.cases or CASES)
        for environment in environments
        for variant in _variants(environment, case)
    ]
    report = Report(versions, measurements)
    print(report.markdown())
    if options.variants:
        print(f"\n{report.variants()}")
    return int(any(measurement.quantities is None for measurement in measurements))


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench", description=benchmarks.__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; the default is all")
    parser.add_argument(
        "--peer",
        action="append",
        choices=peers.names(),
        help="compare with this runtime only; it can be repeated, and `troth` compares with none",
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
    if unknown := [case for case in options.cases if case not in CASES]:
        parser.error(f"there is no case {unknown[0]!r}; choose from {', '.join(CASES)}")
    options.peer = options.peer or peers.names()
    return options


def _variants(environment: Environment, case: str) -> list[Variant]:
    work = CASES[case].work
    return [()] if isinstance(work, Import) else environment.peer.variants(work)


def _measure(environment: Environment, case: str, variant: Variant) -> Measurement:
    print(case, environment.name, *variant, file=sys.stderr)
    try:
        quantities = environment.measure(case, variant)
    except subprocess.SubprocessError as error:
        print(error, file=sys.stderr)
        quantities = None
    return Measurement(environment.name, case, variant, quantities)


if __name__ == "__main__":
    sys.exit(main())
