"""How long people's text holds up everything else.

stall: The daemon's event loop is asked to beat every 5 ms, and a stall is how late a beat comes,
by the wall clock. One ordinary issue is planned first, and its stalls are not counted. Then, for
each of the texts in awkward_texts.py at GitHub's limit, an issue is labelled that has it as its
body and as a stranger's comment, and a pull request has it too. The stalls are counted until the
plan is delivered. The last issue has all but the commands, as a maintainer's comments.

publishing: The same beat. For each of those texts, a maintainer asks a question about a delivered
plan, and the model answers with that text. The stalls are counted until the answer is posted.

The second row of each counts only the daemon's own CPU time within a stall, for a machine that is
shared.
"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import rig
from benchmarks.awkward_texts import SCRAPS, text_of
from benchmarks.report import Row
from tests.support.github.issues import Issue
from tests.support.world import World


def stall() -> Iterator[Row]:
    texts = {name: text_of(scrap) for name, scrap in SCRAPS.items()}
    with rig.scratch_world() as world:
        file, longest = world.root / "stalls", {}
        with rig.running(world, ("benchmarks.heartbeat", str(file))):
            _longest_stall(world, file, "An ordinary issue.", {})
            for name, text in texts.items():
                longest[name] = _longest_stall(world, file, text, {text: "stranger"})
            together = {text: "maintainer" for text in texts.values() if "/ploomy" not in text}
            longest["all in one issue"] = _longest_stall(world, file, "See below.", together)
    yield from _rows("over texts of 65,536 characters", longest)


def publishing() -> Iterator[Row]:
    with rig.scratch_world() as world:
        file, issue = world.root / "stalls", rig.labelled(world, world.repo)
        with rig.running(world, ("benchmarks.heartbeat", str(file))):
            rig.wait_for("the plan", lambda: rig.delivered(world, [issue]))
            longest = {
                name: _longest_while_answering(world, file, issue, text_of(scrap))
                for name, scrap in SCRAPS.items()
            }
    yield from _rows("while publishing a model's 65,536 characters", longest)


def _rows(when: str, longest: dict[str, list[float]]) -> Iterator[Row]:
    for index, clock in enumerate(("by the wall clock", "in CPU time")):
        found = {name: seconds[index] for name, seconds in longest.items()}
        yield Row(
            f"The longest stall of the event loop {when}, {clock}",
            ", ".join(f"{name} {1000 * seconds:,.0f} ms" for name, seconds in found.items()),
            "under 250 ms",
            max(found.values()) < 0.25,
        )


def _longest_stall(world: World, file: Path, body: str, comments: dict[str, str]) -> list[float]:
    file.write_text("")
    with world.hub.lock:
        issue = world.repo.issue(body=body)
        for text, author in comments.items():
            issue.say(text, by=author)
        world.repo.pull(body, {"NEWS": "News."}, by="stranger")
        issue.label()
    rig.wait_for("the plan", lambda: rig.delivered(world, [issue]), 300)
    return _longest_in(file)


def _longest_while_answering(world: World, file: Path, issue: Issue, answer: str) -> list[float]:
    world.clis.answer("explain", {"answer": answer})
    file.write_text("")
    before = len(world.posts(issue))
    issue.say(f"/ploomy ask Why, for time number {before}?")
    rig.wait_for("the answer", lambda: len(world.posts(issue)) > before, 300)
    return _longest_in(file)


def _longest_in(file: Path) -> list[float]:
    seconds = list(map(float, file.read_text().split()))
    return [max(seconds[index::2], default=0) for index in (0, 1)]
