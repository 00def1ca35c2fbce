"""How long a person waits. Moments are drawn from a seeded generator.

reply: Five issues in five repositories wait for an answer at once. Each is answered three times,
0 to 10 s after its latest questions appeared, which gives 15 samples. An agent run takes 1 s. A
sample runs from the reply to the moment the stand-in agent has read a prompt that holds it, so it
includes the stand-in's start-up.

label: Once the daemon has looked at all of ten repositories, one issue is labelled in each, 0 to
20 s later. Every other one is held back to the worst moment: just after the daemon's next look at
that repository. A sample runs from the label to GitHub's accepting the status comment.
"""

import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks import rig
from benchmarks.report import Row
from tests.support.github.issues import Issue
from tests.support.github.repos import Repo
from tests.support.world import ASKS, World

ROUNDS = 3


def reply() -> Iterator[Row]:
    with rig.scratch_world(repos=5) as world:
        rig.timed_agents(world, 1, questions=ASKS)
        issues = [rig.labelled(world, repo) for repo in rig.repos_of(world)]
        with rig.running(world), ThreadPoolExecutor(len(issues)) as people:
            rig.wait_for("questions", lambda: all(map(world.posts, issues)))
            talks = [people.submit(_converse, world, *each) for each in enumerate(issues)]
            replies = [each for talk in talks for each in talk.result()]
        calls = world.clis.calls
    waits = [rig.runs_with(text, calls)[0].started - at for text, at in replies]
    yield Row(
        "Reply to agent start, default settings, five fresh conversations",
        f"median {median(waits):.1f} s, worst {max(waits):.1f} s ({len(waits)} replies)",
        "median under 4 s, worst under 8 s",
        median(waits) < 4 and max(waits) < 8,
    )


def label() -> Iterator[Row]:
    with rig.scratch_world(repos=10) as world:
        rig.timed_agents(world, 1)
        repos = rig.repos_of(world)
        with rig.running(world), ThreadPoolExecutor(len(repos)) as people:
            rig.wait_for("the first sweep", lambda: all(_looks(world, repo) for repo in repos))
            labels = [people.submit(_label, world, *each) for each in enumerate(repos)]
            waits = [each.result() for each in labels]
    yield Row(
        "Label to status comment, 10 repositories, default settings",
        f"median {median(waits):.1f} s, worst {max(waits):.1f} s "
        f"({len(waits)} labels, half at the worst moment)",
        "worst under 6 s",
        max(waits) < 6,
    )


def _converse(world: World, seed: int, issue: Issue) -> list[tuple[str, float]]:
    moments, replies = random.Random(seed), []
    for number in range(ROUNDS):
        time.sleep(moments.uniform(0, 10))
        text = f"Keep it optional, answer {seed} of round {number}."
        replies.append((text, time.time()))
        issue.say(text)
        rig.wait_for("the next comment", lambda: len(world.posts(issue)) > len(replies))
    return replies


def _label(world: World, seed: int, repo: Repo) -> float:
    time.sleep(random.Random(seed).uniform(0, 20))
    if seed % 2:
        looks = _looks(world, repo)
        rig.wait_for("the next look", lambda: _looks(world, repo) > looks)
    at, issue = time.time(), rig.labelled(world, repo)
    return rig.wait_for("the status comment", lambda: rig.posted(world, issue))[0] - at


def _looks(world: World, repo: Repo) -> int:
    path = f"/repos/{repo.full_name}/issues"
    return sum(each.path == path for each in world.hub.requests if rig.is_look(each))
