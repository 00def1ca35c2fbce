"""A backlog is all delivered, and never keeps a person waiting.

These are small versions of benchmarks/floods.py. Time passes only while the daemon waits for it.
"""

import pytest

from benchmarks.event_clock import EventClock
from benchmarks.floods import UNCAPPED, backlog, is_acknowledged
from benchmarks.rig import delivered, runs_of
from benchmarks.timed_daemon import timed_daemon
from tests.support.github import StandInGitHub
from tests.support.world import World

ALL_DAY = 86_400


@pytest.fixture
def world(tmp_path):
    clock = EventClock()
    with StandInGitHub(tmp_path / "github", clock) as hub:
        yield World(tmp_path, hub, clock)


@pytest.fixture
def busy(world):
    """A daemon that has delivered one plan, and now has more to write than a minute allows."""
    world.overrides = UNCAPPED | {"concurrency": 8}
    [planned] = backlog(world, 1)
    with timed_daemon(world, run_seconds=1) as daemon:
        assert daemon.run_until(lambda: delivered(world, [planned]), 600)
        for _ in range(40):
            world.labelled()
        daemon.run_for(20)
        yield daemon, planned


def started(world, issues):
    calls = world.clis.calls
    return [each for each in issues if runs_of(each, calls)]


def test_a_burst_is_all_delivered_with_one_blob_and_one_push_each(world):
    world.overrides = UNCAPPED | {"concurrency": 12}
    issues = [world.labelled() for _ in range(24)]
    with timed_daemon(world, run_seconds=30) as daemon:
        assert daemon.run_until(lambda: delivered(world, issues), 900)
    assert sum(each.path.endswith("/git/blobs") for each in world.writes()) == len(issues)
    for issue in issues:
        assert world.repo.pushes.count(f"refs/heads/ploomy/issue-{issue.number}") == 1
        assert len(world.posts(issue)) == 1


def test_a_command_beside_a_backlog_is_acknowledged_within_15_seconds(busy):
    daemon, planned = busy
    command = planned.say("/ploomy revise Shorter.")
    assert daemon.run_until(lambda: is_acknowledged(command), 15)


def test_a_new_label_beside_a_backlog_is_acknowledged_within_15_seconds(world, busy):
    daemon, _ = busy
    issue = world.labelled()
    assert daemon.run_until(lambda: is_acknowledged(issue), 15)


def test_an_approval_beside_a_backlog_gets_its_label_within_a_minute(world, busy):
    daemon, planned = busy
    planned.say("/ploomy approve")
    assert daemon.run_until(lambda: "plan-approved" in planned.label_names, 60)
    assert "**Approved** by `maintainer`" in world.status(planned).body


def test_an_issue_that_only_waits_for_its_turn_gets_no_comment(world):
    world.overrides = {"concurrency": 1}
    issues = backlog(world, 5)
    with timed_daemon(world, run_seconds=ALL_DAY) as daemon:
        daemon.run_for(300)
    assert sum(bool(each.comments) for each in issues) == 1


def test_an_issue_that_only_waits_for_tomorrows_cap_gets_no_comment(world):
    world.overrides = {"concurrency": 1, "max_daily_runs": 5}
    first = backlog(world, 1)
    with timed_daemon(world, run_seconds=1) as daemon:
        assert daemon.run_until(lambda: delivered(world, first), 60)
        capped = backlog(world, 3)
        daemon.run_for(300)
    assert started(world, capped) == []
    assert [each.comments for each in capped] == [[], [], []]


@pytest.mark.parametrize("place", [0, -1], ids=["oldest", "newest"])
def test_ploomy_plan_on_a_queued_issue_puts_it_first(world, place):
    world.overrides = {"concurrency": 1}
    backlog(world, 1)
    with timed_daemon(world, run_seconds=120) as daemon:
        daemon.run_for(20)
        queued = backlog(world, 5)
        daemon.run_for(20)
        queued[place].say("/ploomy plan")
        assert daemon.run_until(lambda: started(world, queued), 900)
    assert started(world, queued) == [queued[place]]
