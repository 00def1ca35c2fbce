"""The daemon's process while nothing happens.

idle: Two daemons run side by side, each with 1,000 repositories that have no issues. One is on its
first start, and so creates its database. The other has been started and stopped once before.
When a daemon has looked at every repository, which takes two minutes, its CPU time (user and
system) is read over the next 60 s. Its resident memory is read with `ps` at the end. No token is
renewed in that time.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import rig
from benchmarks.report import Row
from tests.support.github import auth

REPOS = 1000
WINDOW = 60


def idle() -> Iterator[Row]:
    auth.private_pem()  # made once here, or each thread could make a key of its own
    with ThreadPoolExecutor(2) as pool:
        first, later = pool.map(_watch, (False, True))
    for start, (memory, _, _) in (("first", first), ("a later", later)):
        yield Row(
            f"Memory, idle, 1,000 repositories, {start} start",
            f"{memory:.1f} MB",
            "under 110 MB",
            memory < 110,
        )
    _, share, requests = max(first, later, key=lambda each: each[1])
    yield Row(
        "CPU, idle, 1,000 repositories (the higher of those two)",
        f"{share:.1%} of a core, at {requests} requests a minute",
        "under 3% of a core",
        share < 0.03,
    )


def _watch(started_before: bool) -> tuple[float, float, int]:
    with rig.scratch_world() as world:
        if started_before:
            with rig.running(world):
                pass
        rig.add_repos(world, REPOS)
        log = world.hub.requests
        with rig.running(world) as process:
            rig.wait_for(
                "a whole sweep",
                lambda: len({each.path for each in log if rig.is_look(each)}) == REPOS,
                200,
                every=1,
            )
            cpu, requests = _cpu_seconds(process), len(log)
            time.sleep(WINDOW)
            share = (_cpu_seconds(process) - cpu) / WINDOW
            return rig.resident_mb(process), share, len(log) - requests


def _cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    if sys.platform == "darwin":
        spent = subprocess.check_output(["ps", "-o", "time=", "-p", str(process.pid)], text=True)
        minutes, seconds = spent.split(":")
        return 60 * int(minutes) + float(seconds)
    # Linux's `ps` rounds to whole seconds.
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
