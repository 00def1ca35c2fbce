"""How long people's text holds up everything else.

stall: The daemon's event loop is asked to beat every 5 ms, and a stall is how late a beat comes,
by the wall clock. One ordinary issue is planned first, and its stalls are not counted. Then, for
each of the texts in awkward_texts.py at GitHub's limit, an issue is labelled that has it as its
body and as a stranger's comment, and a pull request has it too. The stalls are counted until the
plan is delivered. The last issue has all but the commands, as a maintainer's comments.

The second row counts only the daemon's own CPU time within a stall, for a machine that is shared.
"""

from benchmarks import rig
from benchmarks.awkward_texts import SCRAPS, text_of
from benchmarks.report import Row


def stall():
    texts = {name: text_of(scrap) for name, scrap in SCRAPS.items()}
    with rig.scratch_world() as world:
        file, longest = world.root / "stalls", {}
        with rig.running(world, ("benchmarks.heartbeat", str(file))):
            _longest_stall(world, file, "An ordinary issue.", {})
            for name, text in texts.items():
                longest[name] = _longest_stall(world, file, text, {text: "stranger"})
            together = {text: "maintainer" for text in texts.values() if "/ploomy" not in text}
            longest["all in one issue"] = _longest_stall(world, file, "See below.", together)
    for index, clock in enumerate(("by the wall clock", "in CPU time")):
        found = {name: seconds[index] for name, seconds in longest.items()}
        yield Row(
            f"The longest stall of the event loop over texts of 65,536 characters, {clock}",
            ", ".join(f"{name} {1000 * seconds:,.0f} ms" for name, seconds in found.items()),
            "under 250 ms",
            max(found.values()) < 0.25,
        )


def _longest_stall(world, file, body, comments):
    file.write_text("")
    with world.hub.lock:
        issue = world.repo.issue(body=body)
        for text, author in comments.items():
            issue.say(text, by=author)
        world.repo.pull(body, {"NEWS": "News."}, by="stranger")
        issue.label()
    rig.wait_for("the plan", lambda: rig.delivered(world, [issue]), 300)
    seconds = list(map(float, file.read_text().split()))
    return [max(seconds[index::2], default=0) for index in (0, 1)]
