"""Who goes first when one repository has a long queue.

fairness: Default settings, so three agents at once, and 2 s an agent run. An issue in a busy
repository waits for an answer. Fifty more are labelled there at once. When the first of them has
started, an issue is labelled in a second repository and the waiting one is answered.

Each wait runs from that moment to the start of the issue's next agent run. It is seen at the
daemon's next request for that issue's comments, which must come within the 12 s allowed for a
label. Between then and the run, no more of the fifty may start than the three that can hold a slot
already, and some must still be waiting.
"""

import time
from collections.abc import Iterator

from benchmarks import rig
from benchmarks.report import Row
from tests.support.world import ASKS

QUEUED = 50
ANSWER = "Keep the name optional, please."


def fairness() -> Iterator[Row]:
    with rig.scratch_world(repos=2) as world:
        busy, small = rig.repos_of(world)
        world.clis.answer("questions", ASKS)
        waiting = rig.labelled(world, busy)
        with rig.running(world):
            rig.wait_for("questions", lambda: world.posts(waiting))
            rig.timed_agents(world, 2)
            with world.hub.lock:
                queue = [rig.labelled(world, busy) for _ in range(QUEUED)]
            rig.wait_for("the queue to move", lambda: len(world.clis.calls) > 1, 150)
            at, newcomer = time.time(), rig.labelled(world, small)
            waiting.say(ANSWER)
            turns = [
                (f"A small repository's issue beside {QUEUED} queued", newcomer, newcomer.title),
                (f"An answered plan beside {QUEUED} new issues", waiting, ANSWER),
            ]
            rig.wait_for(
                "both turns",
                lambda: all(rig.runs_with(text, world.clis.calls) for *_, text in turns),
                240,
                every=0.5,
            )
        calls = world.clis.calls
        starts = [run.started for each in queue for run in rig.runs_of(each, calls)[:1]]
        for measure, issue, text in turns:
            seen = min(each for each in rig.comment_requests(world, issue, "GET") if each > at)
            yield _row(measure, at, seen, rig.runs_with(text, calls)[0].started, starts)


def _row(measure: str, at: float, seen: float, started: float, starts: list[float]) -> Row:
    ahead = sum(seen < start < started for start in starts)
    behind = QUEUED - sum(start < started for start in starts)
    return Row(
        measure,
        f"seen after {seen - at:.1f} s, started after {started - at:.1f} s; "
        f"{ahead} started in between, {behind} still waited",
        "seen within 12 s, at most 3 start in between",
        seen - at < 12 and ahead <= 3 and behind > 0,
    )
