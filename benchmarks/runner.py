"""`python -m benchmarks [MEASURE ...]` prints the table as Markdown.

Each measure runs in a fresh process, and its module says how it measures. They run in
stages. Those that time busy work run alone. Those that mostly wait run together. Those that count
requests, CPU time or memory share the cores. The exit status is 1 if a measure could not finish;
a missed goal only prints as missed.

With --against, each measure is taken of another checkout's Ploomy too, and printed beside ours.
"""

import argparse
import logging
import os
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

from pydantic import TypeAdapter

from benchmarks import (
    board,
    copies,
    endurance,
    fairness,
    floods,
    fresh_clone,
    idle,
    large_repo,
    latency,
    load,
    other_checkout,
    parsing,
    quota,
    stalls,
    sweeps,
    throughput,
)
from benchmarks.report import Row, comparison, hardware, table

MEASURES = {
    "reply": latency.reply,
    "label": latency.label,
    "plans": throughput.plans,
    "requests": floods.requests,
    "hundred": floods.hundred,
    "acknowledged": floods.acknowledged,
    "approval": floods.approval,
    "quota-200": quota.quota_200,
    "quota-1000": quota.quota_1000,
    "quota-followed": quota.quota_followed,
    "idle": idle.idle,
    "endurance": endurance.endurance,
    "board": board.board,
    "clone": fresh_clone.clone,
    "sweep": sweeps.sweep,
    "fairness": fairness.fairness,
    "crowd": load.crowd,
    "restart": load.restart,
    "kills": load.kills,
    "large": large_repo.large,
    "copies": copies.copies,
    "stall": stalls.stall,
    "publishing": stalls.publishing,
    "parsing": parsing.parsing,
}
# How many run at once, and which; the longest first.
STAGES = (
    (1, ("plans", "board", "clone", "large", "copies", "stall", "publishing", "parsing")),
    (4, ("idle", "fairness", "kills", "reply", "label", "restart", "crowd")),
    (os.cpu_count(), ("quota-1000", "endurance", "quota-200", "sweep", "quota-followed")),
    (os.cpu_count(), ("hundred", "approval", "acknowledged", "requests")),
)


@dataclass(frozen=True)
class Taken:
    rows: list[Row]
    warnings: str
    finished: bool


RESULTS = TypeAdapter(dict[str, Taken])


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=", ".join(MEASURES))
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="after `uv sync` there")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    given = parser.parse_args()
    chosen = given.measures or list(MEASURES)
    if unknown := [name for name in chosen if name not in MEASURES]:
        parser.error(f"no measure is called {unknown[0]}; choose from {', '.join(MEASURES)}")
    if given.against and not (given.against / other_checkout.PYTHON).exists():
        parser.error(f"{given.against} has no {other_checkout.PYTHON}; run `uv sync` there")
    start = time.monotonic()
    ours: dict[str, Taken] = {}
    theirs: dict[str, Taken] = {}
    for at_once, stage in STAGES:
        names = [name for name in stage if name in chosen]
        with ProcessPoolExecutor(at_once, max_tasks_per_child=1) as pool:
            ours |= zip(names, pool.map(_take, names), strict=True)
        if given.against and names:
            printed = other_checkout.benchmark(given.against, "--json", *names)
            theirs |= RESULTS.validate_json(printed)
    if given.json:
        print(RESULTS.dump_json(ours).decode())
    else:
        _print(ours, theirs, given.against, time.monotonic() - start)
    return not all(each.finished for each in ours.values())


def _print(
    ours: dict[str, Taken], theirs: dict[str, Taken], checkout: Path | None, seconds: float
) -> None:
    names = [name for name in MEASURES if name in ours]
    if checkout:
        print(comparison((ours[name].rows, theirs[name].rows) for name in names))
    else:
        print(table(row for name in names for row in ours[name].rows))
    print(
        f"\n{hardware()}. GitHub (30 ms a request) and the models were stand-ins. "
        f"The run took {seconds / 60:.1f} minutes."
    )
    for where, results in (("", ours), (f" in {checkout}", theirs)):
        for name, taken in results.items():
            if taken.warnings:
                print(f"\nWarnings during `{name}`{where}:\n\n```\n{taken.warnings}```")


def _take(name: str) -> Taken:
    start, warnings, finished = time.monotonic(), StringIO(), True
    rows: list[Row] = []
    logging.basicConfig(stream=warnings, format="%(message)s")
    try:
        rows.extend(MEASURES[name]())
    except Exception as error:
        traceback.print_exc()
        rows.append(Row(f"`{name}`", f"did not finish: {error!r}", "finishes", False))
        finished = False
    print(f"{name}: {time.monotonic() - start:.0f} s", file=sys.stderr)
    return Taken(rows, warnings.getvalue(), finished)
