"""Two plans, one after the other, in a repository of 100,000 small files in 1,000 folders.

large: Agents answer at once. One file is changed between the plans, so the second has a new commit
to fetch. Times run from the status comment: to the start of the first agent run, and to the plan's
comment. Fetched bytes are the bodies of the stand-in's answers to git. Disk use is `du` of
PLANNER_WORK_DIR: during a plan, while its first agent run is held (that time is subtracted), and
after it, once the worktree has gone and the figure has stood still for a second.

Nothing is cloned again if the second plan fetches under 1% of what the first did. Disk use is
bounded if the second plan's figures are within 10% of the first's.
"""

import subprocess
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from benchmarks import rig
from benchmarks.report import Row
from tests.support.clis import Held
from tests.support.world import READY, World


class Planned(NamedTuple):
    to_agent: float
    to_plan: float
    fetched: int
    during: float
    after: float

    def __str__(self) -> str:
        return (
            f"agent after {self.to_agent:.1f} s, plan after {self.to_plan:.1f} s; "
            f"{self.fetched / 1000:,.0f} kB fetched; "
            f"disk {self.during:.0f} MB during, {self.after:.0f} MB after"
        )


def large() -> Iterator[Row]:
    with rig.scratch_world() as world:
        repo = world.repo
        repo.push({f"src/part{n // 100}/file{n}.py": f"VALUE = {n}\n" for n in range(100_000)})
        # Or the stand-in would write its pack while the first fetch is being timed.
        repo.git.save(world.hub.root / f"{repo.id}.git", repo.default_branch)
        world.clis.answer("questions", Held(READY))
        sizes = _record_git_answers(world.hub)
        with rig.running(world):
            first = _plan(world, sizes)
            repo.push({"src/part0/file0.py": "VALUE = None\n"})
            second = _plan(world, sizes)
    yield Row("First plan in a repository of 100,000 files", str(first))
    yield Row(
        "Second plan there, on a new commit",
        str(second),
        "clones nothing again, disk use bounded",
        second.fetched < first.fetched / 100
        and second.during < first.during * 1.1
        and second.after < first.after * 1.1,
    )


def _plan(world: World, sizes: list[int]) -> Planned:
    sizes.clear()
    issue = rig.labelled(world, world.repo)
    [call] = rig.wait_for("an agent", lambda: rig.runs_with(issue.title, world.clis.calls), 180)
    during = _disk_mb(world)
    held = time.time() - call.started
    world.clis.release()
    rig.wait_for("the plan", lambda: rig.delivered(world, [issue]))
    picked_up, *_, done = rig.posted(world, issue)
    rig.wait_for("tidying", lambda: not world.settings.work_dir.joinpath(call.cwd).exists())
    after = rig.wait_for("disk use to settle", lambda: _settled_disk_mb(world))
    return Planned(call.started - picked_up, done - picked_up - held, sum(sizes), during, after)


def _record_git_answers(hub: Any) -> list[int]:
    sizes, handle = [], hub.handle

    def recording(request: Any) -> Any:
        response = handle(request)
        if not request.is_api:
            sizes.append(len(response.body))
        return response

    hub.handle = recording
    return sizes


def _settled_disk_mb(world: World) -> float | None:
    before = _disk_mb(world)
    time.sleep(1)
    return before if _disk_mb(world) == before else None


def _disk_mb(world: World) -> float:
    # Its exit status is not checked: a file may go while it is being counted.
    used = subprocess.run(["du", "-sk", world.settings.work_dir], capture_output=True)
    return int(used.stdout.split()[0]) * 1024 / 1e6
