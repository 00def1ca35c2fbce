"""What one sweep costs, on an injected clock (see simulated.py).

sweep: PLANNER_FAST_POLL is off, so that every look belongs to a sweep. A sweep runs from one look
at the first repository to the next, and includes the daemon's beats and any discovery in that
time. The figures are the mean of the third and fourth sweeps. CPU is the process's time less that
spent inside the stand-in GitHub; there are no sockets, so it is lower than a real process's.
Stored plans are closed or followed (see history.py).

Ten times the repositories may cost at most 11 times the requests, and ten times the plans at most
1.1 times. CPU, which varies from run to run, may reach 15 times and 1.5 times.
"""

import asyncio
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from benchmarks import rig
from benchmarks.history import store_plans
from benchmarks.report import Row
from benchmarks.simulated import simulated
from tests.support.clock import ManualClock
from tests.support.world import World


class Cost(NamedTuple):
    requests: float
    cpu: float


def sweep() -> Iterator[Row]:
    base = _cost(100, 1000)
    yield _row(
        "100 to 1,000 repositories, 1,000 closed plans",
        base,
        _cost(1000, 1000),
        "grows no faster than the repositories",
        10,
    )
    flat = "does not grow with plans"
    yield _row("1,000 to 10,000 closed plans, 100 repositories", base, _cost(100, 10_000), flat, 1)
    few, many = (_cost(100, plans, followed=True) for plans in (1000, 10_000))
    yield _row("1,000 to 10,000 followed plans, 100 repositories", few, many, flat, 1)


def _row(change: str, small: Cost, large: Cost, goal: str, factor: int) -> Row:
    return Row(
        f"One sweep, from {change} (injected clock)",
        f"{small.requests:,.0f} to {large.requests:,.0f} requests, "
        f"{small.cpu:.2f} to {large.cpu:.2f} s of CPU",
        goal,
        large.requests <= 1.1 * factor * small.requests and large.cpu <= 1.5 * factor * small.cpu,
    )


def _cost(repos: int, plans: int, followed: bool = False) -> Cost:
    with rig.scratch_world(repos, ManualClock()) as world:
        world.overrides["fast_poll"] = False
        store_plans(world, plans, followed=followed)
        return asyncio.run(_sweeps(world))


async def _sweeps(world: World) -> Cost:
    stand_in = _Stopwatch(world.hub)
    first = f"/repos/{world.repo.full_name}/issues"
    marks: list[Cost] = []
    count, start = 0, world.clock.now()
    async with simulated(world) as beat:
        while len(marks) < 5:
            if (world.clock.now() - start).total_seconds() > 3600:
                raise rig.Stalled("waited an hour of the injected clock for four sweeps")
            for request in await beat():
                count += 1
                if request.path == first and rig.is_look(request) and "page" not in request.query:
                    marks.append(Cost(count, time.process_time() - stand_in.seconds))
    return Cost(*((end - begin) / 2 for begin, end in zip(marks[2], marks[4], strict=True)))


class _Stopwatch:
    """Adds up the CPU time that the stand-in GitHub spends on its answers."""

    def __init__(self, hub: Any) -> None:
        self.seconds = 0.0
        hub.before, hub.after = self._start, self._stop

    def _start(self, _request: object) -> None:
        self.seconds -= time.process_time()

    def _stop(self, _request: object) -> None:
        self.seconds += time.process_time()
