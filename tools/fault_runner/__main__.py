"""Puts runs on three workers through crashes of the workers, of Postgres and of Temporal.

Exit status: 0 if every check holds, 1 if one does not, and 2 if nothing could be checked.
"""

import argparse
import logging
import os
import random
import sys
from pathlib import Path

from local_servers.processes import ServerError, say

from .plan import KINDS, faults_for

_FEWEST_RUNS = 10


def main() -> int:
    options = _options()
    # The user's own credentials and settings are not for these private servers.
    for name in [name for name in os.environ if name.startswith(("TEMPORAL_", "TROTH_", "PG"))]:
        del os.environ[name]
    _silence_clients()
    from .scenario import Scenario, run

    faults = faults_for(options.seed, options.runs, [k for k in KINDS if k in options.only])
    scenario = Scenario(
        seed=options.seed,
        runs=options.runs,
        faults=faults,
        fencing=not options.no_fencing,
        deadline_seconds=options.deadline or 120 + options.runs // 2 + 60 * len(faults),
        keep_logs_in=options.logs,
    )
    say(f"Seed {options.seed}. Starting Postgres, Temporal and the workers.")
    try:
        report = run(scenario)
    except ServerError as error:
        say(str(error))
        return 2
    except KeyboardInterrupt:
        say("Interrupted. Its processes and folders are gone.")
        return 130
    print(report.as_json() if options.json else report.as_text(), flush=True)
    return 0 if report.has_passed else 1


def _silence_clients() -> None:
    """They would warn of each outage that we cause."""
    for name in ("troth", "psycopg"):
        logging.getLogger(name).setLevel(logging.ERROR)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/faults", description=__doc__)
    add = parser.add_argument
    add("--runs", type=int, default=1000, help="1000; more are added if a fault finds too few")
    add("--seed", type=int, default=random.randrange(10**6), help="by default a random one")
    add("--no-fencing", action="store_true", help="take the fence out, so that it must fail")
    add("--json", action="store_true", help="print the report as JSON")
    add("--only", nargs="+", type=str.lower, choices=KINDS, default=KINDS, help="these faults")
    add("--deadline", type=int, metavar="SECONDS", help="by default it grows with the plan")
    add("--logs", type=Path, metavar="FOLDER", help="keep the workers' logs and ledgers there")
    options = parser.parse_args()
    if options.runs < _FEWEST_RUNS:
        parser.error(f"--runs must be {_FEWEST_RUNS} or more; got {options.runs}.")
    if options.deadline is not None and options.deadline < 1:
        parser.error(f"--deadline must be 1 second or more; got {options.deadline}.")
    if options.no_fencing and "freeze" not in options.only:
        parser.error("Only a frozen worker meets the fence. Add freeze to --only.")
    if (logs := options.logs) and logs.exists() and (logs.is_file() or any(logs.iterdir())):
        parser.error(f"--logs needs a new or empty folder, and {logs} is not one.")
    return options


if __name__ == "__main__":
    sys.exit(main())
