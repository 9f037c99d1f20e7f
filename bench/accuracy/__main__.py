"""Compares test losses and fit times, one thread each, on folders of tables.

A table is NAME.train.csv and NAME.test.csv, perhaps gzipped, with the target last. The folder's
tables.json may give each one's "task", "date_columns" and "text_columns". Ratios are summed up as
geometric means. Each result is kept, so a run that was stopped goes on where it left off.
"""

import argparse
import contextlib
import logging
import os
import sys
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

from bench.accuracy import report
from bench.accuracy.peers import PEERS
from bench.accuracy.presets import PRESETS
from bench.accuracy.results import Results, recorded_scores
from bench.accuracy.tables import Table, find_tables

METHODS = PRESETS | PEERS
USUAL_METHODS = ["fast", "tuned", "best", "lightgbm", "catboost"]
SLOW_METHODS = {"catboost", "realmlp_td_cv5", "tabm"}


def names(text: str) -> list[str]:
    return text.split(",")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench accuracy", description=__doc__)
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER")
    add("--methods", type=names, default=USUAL_METHODS, help=f"some of {','.join(METHODS)}")
    add("--tables", type=names, help="only these, as A,B")
    add("--seeds", type=int, default=3, help="default 3; the slowest peers get one")
    add("--against", type=names, default=["catboost"], help="the methods to divide by")
    add("--recorded", action="store_true", help="take peers' errors from each folder's scores.json")
    add("--report-only", action="store_true", help="print the results so far, and fit nothing")
    default_results = Path(os.environ.get("MOONLET_BUILD", "build"), "accuracy")
    add(
        "--results",
        type=Path,
        default=default_results,
        metavar="FOLDER",
        help="where they are kept",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.methods + arguments.against) - set(METHODS):
        parser.error(f"no method is named {min(unknown)}; choose from {', '.join(METHODS)}")
    return arguments


def fit_missing(
    method: str, tables: list[Table], results: Results, arguments: argparse.Namespace
) -> int:
    """Returns how many fits failed."""
    failures = 0
    warm = method in PRESETS
    for table in tables:
        # Where the errors are recorded, one seed is still run, for its time on this machine.
        once = method in SLOW_METHODS or (arguments.recorded and recorded_scores(table, method))
        for seed in range(1 if once else arguments.seeds):
            if results.path(table, method, seed).exists():
                continue
            try:
                with contextlib.redirect_stdout(sys.stderr), threadpool_limits(1):
                    if not warm:  # A library's first fit also pays for its lazy imports.
                        METHODS[method](tables[0], seed)
                        warm = True
                    scores = table.score(METHODS[method](table, seed))
            except (RuntimeError, ValueError) as error:
                print(f"{method} failed on {table.name}: {error}", file=sys.stderr)
                failures += 1
                break
            results.store(table, method, seed, scores)
            figures = ", ".join(f"{name} {value:.4g}" for name, value in scores.items())
            print(f"{method} on {table.name}, seed {seed}: {figures}", file=sys.stderr)
    return failures


def main() -> int:
    arguments = parse_arguments()
    os.environ["OMP_NUM_THREADS"] = "1"
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    tables = find_tables(arguments.folders)
    if unknown := set(arguments.tables or []) - {table.name for table in tables}:
        raise SystemExit(f"the folders hold no table named {min(unknown)}")
    tables = [table for table in tables if not arguments.tables or table.name in arguments.tables]
    results = Results(arguments.results)
    to_fit = [] if arguments.report_only else arguments.methods
    failures = sum(fit_missing(method, tables, results, arguments) for method in to_fit)

    scores = {
        method: {
            table.key: results.mean(table, method, arguments.seeds)
            | (recorded_scores(table, method) if arguments.recorded else {})
            for table in tables
        }
        for method in dict.fromkeys(arguments.methods + arguments.against)
    }
    for reference in arguments.against:
        print(f"{report.by_table(tables, reference, scores)}\n")
        print(f"{report.against(reference, scores)}\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
