"""`python -m benchmarks [MEASURE ...]` prints the table as Markdown.

Each measure runs in a fresh process, and its module says how it measures. They run in three
stages. Those that time busy work run alone. Those that mostly wait run together. Those that count
requests, CPU time or memory share the cores. The exit status is 1 if a measure could not finish;
a missed goal only prints as missed.
"""

import argparse
import logging
import os
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from io import StringIO

from benchmarks import (
    board,
    endurance,
    fairness,
    idle,
    large_repo,
    latency,
    load,
    parsing,
    quota,
    stalls,
    sweeps,
    throughput,
)
from benchmarks.report import Row, hardware, table

MEASURES = {
    "reply": latency.reply,
    "label": latency.label,
    "plans": throughput.plans,
    "quota-200": quota.quota_200,
    "quota-1000": quota.quota_1000,
    "quota-followed": quota.quota_followed,
    "idle": idle.idle,
    "endurance": endurance.endurance,
    "board": board.board,
    "sweep": sweeps.sweep,
    "fairness": fairness.fairness,
    "crowd": load.crowd,
    "restart": load.restart,
    "large": large_repo.large,
    "stall": stalls.stall,
    "parsing": parsing.parsing,
}
# How many run at once, and which; the longest first.
STAGES = (
    (1, ("plans", "board", "large", "stall", "parsing")),
    (4, ("idle", "fairness", "reply", "label", "restart", "crowd")),
    (os.cpu_count(), ("quota-1000", "endurance", "quota-200", "sweep", "quota-followed")),
)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    chosen = parser.parse_args().measures or MEASURES
    if unknown := [name for name in chosen if name not in MEASURES]:
        parser.error(f"no measure is called {unknown[0]}; choose from {', '.join(MEASURES)}")
    start, results = time.monotonic(), {}
    for at_once, stage in STAGES:
        names = [name for name in stage if name in chosen]
        with ProcessPoolExecutor(at_once, max_tasks_per_child=1) as pool:
            results |= zip(names, pool.map(_take, names), strict=True)
    print(table(row for name in MEASURES if name in chosen for row in results[name][0]))
    print(
        f"\n{hardware()}. GitHub (30 ms a request) and the models were stand-ins. "
        f"The run took {(time.monotonic() - start) / 60:.1f} minutes."
    )
    for name, (_, warnings, _) in results.items():
        if warnings:
            print(f"\nWarnings during `{name}`:\n\n```\n{warnings}```")
    return not all(finished for *_, finished in results.values())


def _take(name):
    """The measure's rows, the warnings that were logged, and whether it finished."""
    start, rows, warnings, finished = time.monotonic(), [], StringIO(), True
    logging.basicConfig(stream=warnings, format="%(message)s")
    try:
        rows.extend(MEASURES[name]())
    except Exception as error:
        traceback.print_exc()
        rows.append(Row(f"`{name}`", f"did not finish: {error!r}", "finishes", False))
        finished = False
    print(f"{name}: {time.monotonic() - start:.0f} s", file=sys.stderr)
    return rows, warnings.getvalue(), finished
