"""The time that Ploomy adds while it plans.

Every plan has five agent runs: questioning, drafting with the reviewer's cases beside it, a review
with a finding, and finalizing.

plans: Twelve issues in four repositories are labelled before the daemon starts, with
PLANNER_CONCURRENCY=6 and 1 s a run. The time runs from the start of the first agent run to GitHub's
accepting the last plan's comment, so it includes publishing.

The time between two phases runs from the moment one stand-in agent has printed its answer to the
moment the plan's next one has read its prompt. It is taken from those twelve plans, and from two
more that another daemon makes with PLANNER_CONCURRENCY=1 and 6 s a run: long enough that, as after
a real run, the issue is read whole again. It includes the exit of one stand-in and the start-up of
the next. That part is measured apart, as the shortest such interval in 15 runs of the stand-in back
to back with no daemon, and is subtracted. The table gives both figures.
"""

import json
import subprocess
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from benchmarks import rig
from benchmarks.report import Row
from tests.support.clis import Call


def plans() -> Iterator[Row]:
    start_up = _start_up()
    seconds, runs, gaps = _plan(issues=12, repos=4, concurrency=6, run_seconds=1)
    ideal = runs / 6
    yield Row(
        "12 plans, 1 s an agent run, 6 at a time",
        f"{seconds:.1f} s for {runs} runs, {seconds / ideal:.2f} times {ideal:.1f} s",
        "13 s",
        seconds <= 13,
    )
    yield _gap_row("6 plans at a time", gaps, start_up)
    *_, gaps = _plan(issues=2, repos=1, concurrency=1, run_seconds=6)
    yield _gap_row("one plan at a time", gaps, start_up)


def _plan(
    issues: int, repos: int, concurrency: int, run_seconds: float
) -> tuple[float, int, list[float]]:
    with rig.scratch_world(repos) as world:
        rig.timed_agents(world, run_seconds, **rig.WITH_A_FINDING)
        asked = [rig.labelled(world, repo) for repo in rig.repos_of(world) * (issues // repos)]
        with rig.running(world, PLANNER_CONCURRENCY=str(concurrency)):
            rig.wait_for("every plan", lambda: rig.delivered(world, asked), 150, every=0.2)
        calls = world.clis.calls
        end = max(rig.posted(world, issue)[-1] for issue in asked)
    phases = [call for call in calls if call.phase != "cases"]
    gaps = [gap for issue in asked for gap in _gaps(rig.runs_of(issue, phases))]
    return end - min(call.started for call in calls), len(calls), gaps


def _gaps(calls: list[Call]) -> list[float]:
    return [
        1000 * (after.started - before.ended) for before, after in pairwise(calls) if before.ended
    ]


def _start_up() -> float:
    with rig.scratch_world() as world:
        schema = json.dumps({"properties": {"questions": {}}})
        for _ in range(15):
            command = [str(world.clis.bin / "claude"), "--json-schema", schema]
            subprocess.run(command, input=b"Go.", capture_output=True, check=True)
        return min(_gaps(world.clis.calls))


def _gap_row(load: str, gaps: list[float], start_up: float) -> Row:
    added = median(gaps) - start_up
    return Row(
        f"Time that Ploomy adds between two phases, {load}",
        f"median {added:.0f} ms ({median(gaps):.0f} ms less {start_up:.0f} ms for the "
        f"stand-in's own start-up; {len(gaps)} gaps)",
        "median under 100 ms",
        added < 100,
    )
