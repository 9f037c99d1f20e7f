"""Times each feature beside what its user would otherwise use, and checks that both agree."""

import argparse
import os
import sys
import time
import warnings

from ..speed.trial import CORES, thread_counts
from ..speed.units import duration


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench features", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="names, or their beginnings")
    parser.add_argument("--list", action="store_true", help="name the cases")
    parser.add_argument(
        "--cpu-time", action="store_true", help="CPU time on one core, for a machine that is busy"
    )
    parser.add_argument("--alone", action="store_true", help="only moonlet, as for a profiler")
    arguments = parser.parse_args()
    if arguments.cpu_time:
        os.sched_setaffinity(0, CORES[-1:])

    # The libraries count the cores as they load.
    from . import commands, estimators, files, layers, tables  # noqa: F401
    from .race import CASES, best_time, cpu_seconds, fastest_peer

    for wanted in arguments.cases:
        if not any(name.startswith(wanted) for name in CASES):
            parser.error(f"no case begins with {wanted}. --list names them.")
    names = sorted(name for name in CASES if name.startswith(tuple(arguments.cases) or ""))
    if arguments.list:
        print("\n".join(f"{name:24}{CASES[name][0]}" for name in names))
        return 0

    warnings.simplefilter("ignore")
    clock, threads = (
        (cpu_seconds, [1]) if arguments.cpu_time else (time.perf_counter, thread_counts())
    )
    print("| Case | Work | moonlet | Beside | Its time | Ratio | Check |\n" + "|---" * 7 + "|")
    failures = 0
    for name in names:
        work, prepare = CASES[name]
        race = prepare()
        ours, our_result = best_time(race.ours, clock)
        cells = [f"`{name}`", work, duration(ours)]
        if not arguments.alone:
            theirs, peer, their_result = fastest_peer(race, threads, clock)
            try:
                remark = race.check(our_result, their_result)
            except AssertionError as error:
                remark, failures = f"FAILED: {error}", failures + 1
            cells += [peer, duration(theirs), f"{float(f'{theirs / ours:.2g}'):g}", remark]
        print(f"| {' | '.join(cells)} |", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
