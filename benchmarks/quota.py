"""What an idle daemon asks of GitHub, on an injected clock (see simulated.py).

Settings are the defaults. The count comes from the stand-in's log, and starts ten minutes after
the daemon, when its first sweep is over. A request costs quota unless it is answered 304; those
signed with the App's JWT, such as token renewals, are counted too. An ETag holds for one token
only, so each renewal costs one paid request for every address that is watched.

quota-200, quota-1000: The mean of 11 hours, with repositories that have no issues.

quota-followed: 200 repositories, each with five followed plans (see history.py). The mean of 55
minutes, which is the life of one token, scaled to an hour.

The pacer's windows are checked over the same log from the daemon's start, with all credentials
together: in any 60 s, points (1 a read, 5 a write) and writes, and in any hour, writes.
"""

import asyncio
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate

from benchmarks import rig
from benchmarks.history import store_plans
from benchmarks.report import Row
from benchmarks.simulated import simulated
from tests.support.clock import ManualClock
from tests.support.world import World

WARM_UP = 600

Log = list[tuple[float, bool]]  # each request's time, and whether it is a write


def quota_200() -> Iterator[Row]:
    result, paid, _ = _idle(200, hours=11)
    yield Row(_title(200), result, "under 300", paid < 300)


def quota_1000() -> Iterator[Row]:
    result, paid, log = _idle(1000, hours=11)
    yield Row(_title(1000), result, "under 1,300", paid < 1300)
    points = busiest([(at, 5 if write else 1) for at, write in log], 60)
    writes = [(at, 1) for at, write in log if write]
    a_minute, an_hour = busiest(writes, 60), busiest(writes, 3600)
    yield Row(
        "The busiest sliding windows of those hours, 1,000 repositories",
        f"a minute: {points} points, {a_minute} writes; an hour: {an_hour} writes",
        "under 900 points, 80 writes; 500 writes",
        points < 900 and a_minute < 80 and an_hour < 500,
    )


def quota_followed() -> Iterator[Row]:
    result, _, _ = _idle(200, hours=55 / 60, followed=1000)
    yield Row(
        "Requests that cost quota, an idle hour, 200 repositories that each have five followed "
        "plans (injected clock, from 55 minutes)",
        result,
    )


def _title(repos: int) -> str:
    return (
        f"Requests that cost quota, an idle hour, {repos:,} repositories "
        "(injected clock, mean of 11)"
    )


def _idle(repos: int, hours: float, followed: int = 0) -> tuple[str, float, Log]:
    with rig.scratch_world(repos, ManualClock()) as world:
        if followed:
            store_plans(world, followed, followed=True)
        return asyncio.run(_count(world, hours))


async def _count(world: World, hours: float) -> tuple[str, float, Log]:
    start = world.clock.now().timestamp() + WARM_UP
    log, total, paid, renewals = [], 0, 0, 0
    async with simulated(world) as beat:
        while world.clock.now().timestamp() < start + hours * 3600:
            for request in await beat():
                log.append((request.time.timestamp(), request.method != "GET"))
                if request.time.timestamp() >= start:
                    total += 1
                    paid += request.status != 304
                    renewals += request.path.endswith("/access_tokens")
    result = f"{paid / hours:,.0f} of {total / hours:,.0f} requests; token renewals: {renewals}"
    return result, paid / hours, log


def busiest(charges: Sequence[tuple[float, int]], seconds: float) -> int:
    times = [at for at, _ in charges]
    spent = [0, *accumulate(points for _, points in charges)]
    return max(spent[bisect_left(times, at + seconds)] - spent[n] for n, at in enumerate(times))
