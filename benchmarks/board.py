"""How long the board takes to print.

board: `python -m ploomy board` is run five times into a pipe, each timed from the start of its
process to its exit. The database holds 10,000 followed plans in 100 repositories, with their
journal entries and runs (see history.py). No daemon is running.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import median

from benchmarks import rig
from benchmarks.history import store_plans
from benchmarks.report import Row
from tests.support.world import World


def board() -> Iterator[Row]:
    with rig.scratch_world(repos=100) as world:
        store_plans(world, 10_000, followed=True)
        times = [_time_board(world) for _ in range(5)]
    yield Row(
        "`ploomy board` with 10,000 stored plans",
        f"median {median(times):.2f} s, worst {max(times):.2f} s",
        "under 1 s",
        max(times) < 1,
    )


def _time_board(world: World) -> float:
    command, environment = [sys.executable, "-m", "ploomy", "board"], rig.environment(world)
    start = time.perf_counter()
    shown = subprocess.check_output(command, env=environment, cwd=world.root, timeout=60)
    assert b"acme/widgets#1" in shown
    return time.perf_counter() - start
