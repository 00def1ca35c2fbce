"""A laptop's ordinary troubles: each passes, and nothing is lost."""

import errno
import sqlite3
from contextlib import closing

import pytest

from ploomy.cli.views import board
from ploomy.model.steps import Update
from ploomy.pipeline import driver
from ploomy.store.lock import daemon_lock
from tests.support.clis import Held, Recording
from tests.support.phases import DRAFT
from tests.support.world import READY


def troubles(world):
    with daemon_lock(world.settings.db_path):
        return " ".join(board._read(world.settings, None, False, world.clock.now()).troubles)


async def test_a_locked_database_is_waited_for_and_the_agent_works_on(world):
    world.clis.answer("draft", Held(DRAFT))
    issue = world.labelled()
    async with world.daemon() as daemon:
        daemon.driver.store._db.exec_driver_sql("PRAGMA busy_timeout = 0")
        await world.until_calls(daemon, 2)
        with closing(sqlite3.connect(world.settings.db_path)) as other:
            other.execute("BEGIN IMMEDIATE")
            later = world.labelled()
            world.clis.release()
            await world.run(daemon, 40, beat=4)
            assert "is locked" in troubles(world)
        world.clis.answer("draft", DRAFT)
        await world.run(daemon, 20, beat=4)
        assert troubles(world) == ""
    assert [len(world.posts(each, "DONE")) for each in (issue, later)] == [1, 1]
    assert world.phases.count("draft") == 2


@pytest.mark.parametrize(
    "full",
    [
        "ploomy.store.files.PlanFiles.write",
        "ploomy.checkouts.Checkouts.prepare",
        "ploomy.agents.claude.Claude.run",
    ],
)
async def test_a_full_disk_is_waited_for(world, monkeypatch, full):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    issue = world.labelled()
    async with world.daemon() as daemon:
        with monkeypatch.context() as patch:
            patch.setattr(full, refuse)
            await world.run(daemon, 10, beat=2)
            assert "No space left" in troubles(world)
        await world.run(daemon, 30, beat=5)
    assert len(world.posts(issue)) == len(world.posts(issue, "DONE")) == 1
    assert world.phases == ["questions", "draft", "review"]


@pytest.mark.parametrize("damage", [b'{"format": 2, "key"', b'{"format": 9}', b"\xff\xfe"])
async def test_a_plan_that_cannot_be_read_is_set_aside_and_named_and_all_go_on(world, damage):
    damaged = await world.asked()
    with closing(sqlite3.connect(world.settings.db_path)) as db, db:
        db.execute("UPDATE plans SET record = CAST(? AS TEXT), card = '{'", (damage,))
    other = await world.planned()
    assert "acme/widgets#1 could not be read" in troubles(world)
    with closing(sqlite3.connect(world.settings.db_path)) as db:
        assert db.execute("SELECT CAST(record AS BLOB) FROM set_aside").fetchall() == [(damage,)]
    damaged.say("1A")
    await world.once()
    assert [len(world.posts(each)) for each in (damaged, other)] == [2, 1]
    assert world.plan_file(damaged)


async def test_a_clock_that_is_set_back_delays_no_status_and_no_retry(world):
    world.clis.answer("questions", Recording("claude-overloaded-529"))
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.run(daemon, 40, beat=1)
        assert "Paused" in world.status(issue).body
        world.clock.advance(-2 * 3600)
        world.clis.answer("questions", READY)
        await world.run(daemon, 30, beat=2)
    assert "Plan ready" in world.status(issue).body


async def test_half_an_emoji_is_planned_like_any_text(world):
    issue = world.labelled(title="Greet \ud83d", body="Whole \U0001f600, and spelt \\ud83d.")
    issue.say("Half \ude00.")
    await world.once()
    assert world.material("draft")["issue"]["title"] == "Greet \ufffd"
    assert world.material("draft")["issue"]["body"] == "Whole \U0001f600, and spelt \\ud83d."
    assert world.said("draft") == ["Half \ufffd."]


async def test_a_restart_reads_only_the_issues_that_were_answered_meanwhile(world):
    quiet, ticked, replied = [await world.asked() for _ in range(3)]
    await world.once()
    world.tick(ticked, "1A")
    replied.say("1B")
    before = len(world.hub.requests)
    await world.once()
    assert [bool(world.plan_file(each)) for each in (quiet, ticked, replied)] == [False, True, True]
    read = {each.path for each in world.hub.requests[before:] if "/issues/1" in each.path}
    assert read == {"/repos/acme/widgets/issues/1/comments"}


async def test_in_a_crowd_maintainers_are_heard_and_few_roles_are_looked_up(world):
    issue = world.repo.issue(by="reporter")
    issue.say("Keep it small.")
    for number in range(200):
        issue.say("+1", by=f"fan{number}")
    issue.label()
    await world.once()
    assert world.material("draft")["conversation"][0]["from"] == "maintainer"
    assert sum(each.path.endswith("/permission") for each in world.hub.requests) < 40


async def test_steps_that_never_settle_end_in_an_error_and_stop_no_other_plan(world, monkeypatch):
    def decide(plan, seen, conditions):
        stuck = seen and plan.origin.number == 1 and plan.state == "QUESTIONING"
        return Update(plan, plan) if stuck else driver_decide(plan, seen, conditions)

    driver_decide = driver.decide
    monkeypatch.setattr(driver, "decide", decide)
    monkeypatch.setattr(driver, "MAX_STEPS", 200)
    stuck, other = world.labelled(), world.labelled()
    await world.once()
    assert "unexpected error" in world.status(stuck).body
    assert world.plan(other).state == "DONE"
