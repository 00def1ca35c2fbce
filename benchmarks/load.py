"""Work that could use up the pacer's points, and so hold back everything else.

crowd: One issue has a comment from each of 900 people. It is labelled while the daemon runs, and
when the daemon begins to read it, so is an issue in another repository. The figure runs from that
second label to its plan. Agent runs take no time.

restart: 100 issues in ten repositories wait for an answer. The daemon is then started three times
in a row, each time for 15 s. The figure is the busiest sliding minute of GitHub's log, in points
(1 a read, 5 a write).

kills: 100 issues in one repository are newly labelled, and an agent run takes 1 s. The daemon is
started four times, and killed 15 s after each start. The figure is again the busiest minute.
"""

import asyncio
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from benchmarks import rig
from benchmarks.quota import busiest
from benchmarks.report import Row
from ploomy.clock import Clock
from tests.support.clock import ManualClock
from tests.support.world import ASKS


def crowd() -> Iterator[Row]:
    with rig.scratch_world(repos=2) as world:
        busy, other = rig.repos_of(world)
        crowded = busy.issue(by="reporter")
        for number in range(900):
            crowded.say(f"+1 ({number})", by=f"person{number}")
        with rig.running(world):
            time.sleep(1)
            crowded.label()
            log = world.hub.requests
            rig.wait_for("a lookup", lambda: any("/permission" in each.path for each in log))
            start, issue = time.time(), rig.labelled(world, other)
            rig.wait_for("the other plan", lambda: rig.delivered(world, [issue]), 300)
            took, lookups = time.time() - start, sum("/permission" in each.path for each in log)
    yield Row(
        "Label to plan in another repository, beside an issue with 900 commenters",
        f"{took:.1f} s; {lookups} role lookups",
    )


def restart() -> Iterator[Row]:
    with rig.scratch_world(10, ManualClock(datetime.now(UTC) - timedelta(hours=4))) as world:
        world.hub.latency = 0
        world.clis.answer("questions", ASKS)
        issues = [rig.labelled(world, repo) for repo in rig.repos_of(world) * 10]
        while not all(map(world.posts, issues)):
            asyncio.run(world.once())
            world.clock.advance(600)
        asyncio.run(world.once())
        world.hub.clock, world.hub.latency, world.hub.requests = Clock(), rig.LATENCY, []
        for _ in range(3):
            with rig.running(world):
                time.sleep(15)
        log = [(r.time.timestamp(), 1 if r.method == "GET" else 5) for r in world.hub.requests]
    yield Row(
        "The busiest minute, with 100 open plans and three starts in a row",
        f"{busiest(log, 60)} points",
    )


def kills() -> Iterator[Row]:
    with rig.scratch_world() as world:
        rig.timed_agents(world, 1)
        for _ in range(100):
            rig.labelled(world, world.repo)
        for _ in range(4):
            with rig.running(world, killed=True):
                time.sleep(15)
        points = busiest([(r.time.timestamp(), rig.points(r)) for r in world.hub.requests], 60)
    yield Row(
        "The busiest minute, with 100 new labels and three kills and starts",
        f"{points:,} points",
        "under 900",
        points < 900,
    )
