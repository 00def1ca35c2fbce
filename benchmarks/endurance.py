"""The daemon's memory over many plans.

endurance: One daemon process makes 500 plans in two repositories, each with three agent runs that
answer at once. Six issues are open at a time, and each is closed when its plan is delivered. The
pacer allows 500 comments an hour, so the daemon and GitHub share a clock that runs 200 times as
fast, and GitHub answers with no delay. The daily caps are lifted. Resident memory is read with
`ps` after every hundredth plan. Flat means that it grows by less than 5% from the 100th plan, by
when everything has been imported, to the 500th.
"""

import time
from collections.abc import Iterator

from benchmarks import rig
from benchmarks.fast_clock import SPEED, FastClock
from benchmarks.report import Row
from tests.support.github.issues import Issue
from tests.support.world import World

PLANS = 500
AT_ONCE = 6
NO_CAP = "100000"


def endurance() -> Iterator[Row]:
    clock = FastClock(time.time())
    with rig.scratch_world(repos=2, clock=clock) as world:
        world.hub.latency = 0
        command = ("benchmarks.fast_clock", str(clock.origin))
        with rig.running(
            world, command, PLANNER_MAX_DAILY_RUNS=NO_CAP, PLANNER_MAX_DAILY_USD=NO_CAP
        ) as process:
            course = [rig.resident_mb(process)]
            for done in _deliveries(world):
                if done % 100 == 0:
                    course.append(rig.resident_mb(process))
    growth = course[-1] / course[1] - 1
    yield Row(
        f"Memory after 0, 100, … {PLANS} plans (clock {SPEED} times as fast)",
        f"{', '.join(f'{each:.1f}' for each in course)} MB; {growth:+.1%} from the 100th",
        "flat: under 5% from the 100th",
        growth < 0.05,
    )


def _deliveries(world: World) -> Iterator[int]:
    repos = rig.repos_of(world)
    waiting: list[Issue] = []
    for done in range(PLANS):
        for number in range(done + len(waiting), min(done + AT_ONCE, PLANS)):
            waiting.append(rig.labelled(world, repos[number % len(repos)]))
        issue = rig.wait_for(
            f"plan {done + 1}", lambda: next((i for i in waiting if world.posts(i, "DONE")), None)
        )
        issue.close()
        waiting.remove(issue)
        # Neither log is needed here, and the stand-in CLIs slow down as theirs grows.
        world.hub.requests.clear()
        for call in world.clis.folder.glob("calls/*.json"):
            call.unlink()
        yield done + 1
