"""What a plan costs, and what people wait beside a backlog, on the clock of event_clock.py.

requests: One labelled issue, with no questions and no findings, and agents that answer at once. The
count is of every request that one `ploomy run --once` makes of the API once it has signed in and
listed its repositories, in points too (1 a read or a query, 5 a write). The plan must be one push
of a verified commit.

In the others a plan has five agent runs, and all issues are in one repository.

hundred: 100 issues are labelled before the daemon starts. The daily caps are lifted, and a run
takes 1 s. The time runs to the last plan's comment, for at most three hours. GitHub allows 900
points and 80 new pieces of content a minute, and 500 of those an hour.

acknowledged: Default settings, and a minute a run. One plan is delivered, and then 200 issues are
labelled at once. Twenty seconds later a maintainer asks for a revision of that plan, and labels
one more issue. They do both nine times more, some five minutes after each answer. An
acknowledgement is a reaction, on the command or on the new issue, or a comment. The wait for one
ends after ten minutes, and the measure with it.

approval: Default settings, and a minute a run. 100 issues are labelled at once. After 5 minutes,
and after 40 more, a delivered plan is approved. The time runs to its label, for at most an hour.
"""

import asyncio
import logging
import random
import re
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile

from benchmarks import rig
from benchmarks.event_clock import EventClock
from benchmarks.quota import busiest
from benchmarks.report import Row
from benchmarks.timed_daemon import TimedDaemon, timed_daemon
from tests.support.clock import ManualClock
from tests.support.github.hub import Seen
from tests.support.github.issues import Comment, Issue
from tests.support.world import World

HOUR = 3600
UNCAPPED = {"max_daily_runs": 100_000, "max_daily_usd": 100_000}
CONTENT = re.compile(r"/(issues|comments|replies|pulls|sub_issues)$")


def requests() -> Iterator[Row]:
    with rig.scratch_world(clock=ManualClock()) as world:
        world.hub.latency = 0
        issue = asyncio.run(world.planned())
        after_start = dropwhile(lambda each: "/repos/" not in each.path, world.hub.requests)
        log = [each for each in after_start if ".git/" not in each.path]
        pushes = world.repo.pushes.count(f"refs/heads/ploomy/issue-{issue.number}")
        verified = world.commits(issue)[-1].sha in world.repo.verified
    points = sum(map(rig.points, log))
    yield Row(
        "One plan with no questions, instant agents (injected clock)",
        f"{len(log)} requests, {points} points; pushes: {pushes}, {'un' * (not verified)}verified",
        "30 and 62, in one verified push",
        len(log) <= 30 and points <= 62 and pushes == 1 and verified,
    )
    routes = Counter(map(_route, log)).most_common()
    yield Row("Those requests, by route", ", ".join(f"{n} `{route}`" for route, n in routes))


def hundred() -> Iterator[Row]:
    with rig.scratch_world(clock=EventClock()) as world:
        world.overrides = dict(UNCAPPED)
        issues = backlog(world, 100)
        with timed_daemon(world, run_seconds=1) as daemon:
            took = daemon.run_until(lambda: rig.delivered(world, issues), 3 * HOUR)
        done = sum(rig.delivered(world, [each]) for each in issues)
        log = [(each.time.timestamp(), each) for each in world.hub.requests]
    blobs = sum(each.method == "POST" and each.path.endswith("/git/blobs") for _, each in log)
    yield Row(
        "100 plans, caps lifted, 1 s an agent run (injected clock)",
        f"{done} delivered in {took or 3 * HOUR:,.0f} s, with {blobs:,} blobs posted",
        "all",
        done == len(issues),
    )
    points = busiest([(at, rig.points(each)) for at, each in log], 60)
    content = [(at, 1) for at, each in log if each.method == "POST" and CONTENT.search(each.path)]
    a_minute, an_hour = busiest(content, 60), busiest(content, HOUR)
    yield Row(
        "The busiest sliding windows of those plans",
        f"a minute: {points} points, {a_minute} pieces of content; an hour: {an_hour} pieces",
        "at most 900 and 80; 500",
        points <= 900 and a_minute <= 80 and an_hour <= 500,
    )


def acknowledged() -> Iterator[Row]:
    _expect_the_daily_cap()
    with rig.scratch_world(clock=EventClock()) as world:
        planned = backlog(world, 1)
        with timed_daemon(world, run_seconds=60) as daemon:
            if daemon.run_until(lambda: rig.delivered(world, planned), 600) is None:
                raise rig.Stalled("waited ten minutes of the injected clock for the first plan")
            backlog(world, 200)
            waits = []
            # A fixed pause could always end just before one of the daemon's looks.
            for pause in (20, *random.Random(0).sample(range(290, 310), 9)):
                daemon.run_for(pause)
                command = planned[0].say("/ploomy revise Shorter.")
                waits.append(_acknowledgements(daemon, command, rig.labelled(world, world.repo)))
                if None in waits[-1]:
                    break
    for what, seconds in zip(("command", "new label"), zip(*waits, strict=True), strict=True):
        yield Row(
            f"A maintainer's {what}, every five minutes, beside 200 new labels (injected clock)",
            "; ".join(_wait(each, "10 minutes") for each in seconds),
            "acknowledged in 15 s",
            all(each is not None and each <= 15 for each in seconds),
        )


def approval() -> Iterator[Row]:
    _expect_the_daily_cap()
    with rig.scratch_world(clock=EventClock()) as world:
        issues, waits = backlog(world, 100), []
        with timed_daemon(world, run_seconds=60) as daemon:
            for pause in (300, 2400):
                daemon.run_for(pause)
                waits.append(_approve_one(world, daemon, issues))
    yield Row(
        "Approval to its label, early and later, beside 100 new labels (injected clock)",
        "; ".join(_wait(each, "an hour") for each in waits),
        "within a minute",
        all(each is not None and each <= 60 for each in waits),
    )


def backlog(world: World, count: int) -> list[Issue]:
    """Newly labelled issues, whose plans take five runs."""
    for phase, answer in rig.WITH_A_FINDING.items():
        world.clis.answer(phase, answer)
    return [rig.labelled(world, world.repo) for _ in range(count)]


def is_acknowledged(post: Issue | Comment) -> bool:
    """By a reaction to it, or a comment of ours after it."""
    issue = post if isinstance(post, Issue) else post.issue
    replies = (each for each in issue.comments if each.id > post.id)
    # An earlier checkout's stand-in has no reactions on an issue.
    reactions = getattr(post, "reactions", ())
    return bool(reactions) or any(each.author == post.hub.bot_login for each in replies)


def _acknowledgements(daemon: TimedDaemon, *posts: Issue | Comment) -> list[float | None]:
    """The seconds until each was acknowledged, all counted from now."""
    clock = posts[0].hub.clock
    start = clock.seconds
    waits: list[float | None] = [None] * len(posts)

    def note() -> bool:
        for index, post in enumerate(posts):
            if waits[index] is None and is_acknowledged(post):
                waits[index] = clock.seconds - start
        return None not in waits

    daemon.run_until(note, 600)
    return waits


def _approve_one(world: World, daemon: TimedDaemon, issues: list[Issue]) -> float | None:
    def ready() -> list[Issue]:
        return [each for each in issues if rig.delivered(world, [each])]

    if daemon.run_until(ready, HOUR) is None:
        raise rig.Stalled("waited an hour of the injected clock for a plan to approve")
    issues.remove(issue := ready()[0])
    issue.say("/ploomy approve")
    return daemon.run_until(lambda: "plan-approved" in issue.label_names, HOUR)


def _expect_the_daily_cap() -> None:
    """A backlog reaches it, and each plan's warning would be listed under the table."""
    logging.getLogger("ploomy").addFilter(lambda record: "daily cap" not in record.getMessage())


def _wait(seconds: float | None, limit: str) -> str:
    return f"nothing in {limit}" if seconds is None else f"{seconds:,.1f} s"


def _route(request: Seen) -> str:
    path = re.sub(r"^/repos/[^/]+/[^/]+/", "", request.path)
    return f"{request.method} {re.sub(r'[0-9a-f]{40}|[0-9]+', 'N', path)}"
