"""Exactly once across crashes, and no flood when either side is new."""

import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from plancia_bridge import bridge, event_log, home
from plancia_bridge.memory import MemoryFile
from ploomy.store.store import Store
from tests.support.plancia import Issue

STORY = [
    *("task.creato", "piano.stato", "piano.stato", "lavoro.avviato", "lavoro.completato"),
    *("piano.stato", "task.chiuso"),
]


def tell_story(issue):
    issue().enter("PENDING", "DRAFTING").run(session="s1", output_tokens=100).deliver().approve()


def assert_told_once(plancia):
    assert plancia.kinds() == STORY
    assert len({event["id"] for event in plancia.events()}) == len(STORY)
    assert [status for status, _ in plancia.board()] == ["fatto"]
    assert [len(plancia.rows(table)) for table in ("tasks", "runs", "events")] == [1, 1, 3]
    assert [session["out_tokens"] for session in plancia.rows("sessions")] == [100]


def cut_short(path, by):
    os.truncate(path, path.stat().st_size - by)


CRASHES = {
    "before staging": (MemoryFile, "stage", None),
    "while staging": (MemoryFile, "stage", lambda _, staged: cut_short(staged, 9)),
    "before the commit": (MemoryFile, "stage", lambda *_: None),
    "after the commit": (event_log, "append", None),
    "inside a line": (event_log, "append", lambda log, _: cut_short(log, 700)),
    "before the last newline": (event_log, "append", lambda log, _: cut_short(log, 1)),
    "before promoting": (MemoryFile, "promote", None),
    "after promoting": (MemoryFile, "promote", lambda *_: None),
}


class Crash(BaseException):
    pass


@pytest.mark.parametrize(("plancia", "rotated"), [(5, False), (6, True)], indirect=["plancia"])
@pytest.mark.parametrize("point", CRASHES)
def test_a_crash_loses_and_repeats_nothing(
    plancia, checkout, settings, issue, drain, monkeypatch, point, rotated
):
    log = plancia.home / "eventi.jsonl"
    owner, name, damage = CRASHES[point]
    real = getattr(owner, name)

    def crash(*arguments):
        if damage:
            real(*arguments)
            damage(log, settings.db_path.with_name("state.db.plancia.next"))
        raise Crash

    tell_story(issue)
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(owner, name, crash)
        drain()
    if rotated and log.exists():
        log.rename(log.with_name("eventi.1.jsonl"))
    drain()
    assert_told_once(plancia)


def test_processes_that_drain_side_by_side_repeat_nothing(
    plancia, checkout, issue, drain, monkeypatch
):
    monkeypatch.setattr(bridge, "BATCH_SIZE", 1)
    monkeypatch.setattr(home, "LOCK_WAIT", 30)
    tell_story(issue)
    with ThreadPoolExecutor() as pool:
        for each in [pool.submit(drain) for _ in range(3)]:
            each.result()
    assert_told_once(plancia)


def test_a_plancia_that_was_locked_from_the_start_catches_up(
    not_installed, tmp_path, issue, drain, monkeypatch
):
    monkeypatch.setattr(home, "LOCK_WAIT", 0)
    plancia = not_installed.install()
    plancia.add_project("widgets", tmp_path, "https://github.com/acme/widgets")
    with plancia.locked(), pytest.raises(sqlite3.OperationalError, match="locked"):
        drain()
    tell_story(issue)
    drain()
    assert_told_once(plancia)


def test_an_unknown_schema_is_left_alone_and_catches_up(plancia, checkout, issue, drain):
    plancia.sql("UPDATE meta SET value = '7' WHERE key = 'schema_version'")
    tell_story(issue)
    with pytest.raises(home.Unfit):
        drain()
    assert plancia.board() == plancia.events() == []
    plancia.sql("UPDATE meta SET value = '6' WHERE key = 'schema_version'")
    drain()
    assert_told_once(plancia)


@pytest.mark.parametrize("had_one_before", [False, True])
def test_a_new_plancia_gets_the_open_plans_and_no_history(
    not_installed, tmp_path, issue, drain, had_one_before
):
    if had_one_before:
        not_installed.install()
        drain()
    issue(1).enter("PENDING", "QUESTIONING").run().enter("AWAITING_USER")
    issue(2).enter("PENDING").deliver().drift("a.py")
    issue(3).enter("PENDING").deliver().change(closed=True)
    issue(4).enter("PENDING", "CANCELLED")
    issue(5).change()
    issue(6).enter("PENDING").deliver().approve()
    drain()
    shutil.rmtree(not_installed.home, ignore_errors=True)
    plancia = not_installed.install()
    plancia.add_project("widgets", tmp_path, "https://github.com/acme/widgets")
    drain()
    assert sorted(title for _, title in plancia.board()) == [
        "Ploomy: needs your answer on widgets issue 1",
        "Ploomy: plan may be stale for widgets issue 2",
    ]
    assert plancia.kinds() == ["task.creato"] * 2
    assert plancia.rows("runs") == []


@pytest.mark.parametrize("lost", ["state.db", "state.db*"])
def test_plans_found_again_after_a_lost_database_are_not_news(
    plancia, checkout, settings, store, clock, issue, drain, lost
):
    issue(1).enter("PENDING", "AWAITING_USER")
    issue(2).enter("PENDING").deliver()
    approved = issue(3).enter("PENDING").deliver().approve()
    drain()
    board, events = plancia.board(), plancia.events()
    store.close()
    for file in settings.db_path.parent.glob(lost):
        file.unlink()
    clock.advance(86400)
    fresh = Store(settings.db_path, clock)
    drain()
    waiting = Issue(fresh, clock, 1).change().enter("AWAITING_USER")
    Issue(fresh, clock, 2).deliver()
    for number in range(3, 12):
        found = Issue(fresh, clock, number)
        found.enter("DONE", delivery=approved.plan.delivery).drift("a.py")
    drain()
    assert (plancia.board(), plancia.events()) == (board, events)
    assert not plancia.sql("SELECT * FROM tasks WHERE done_at > '2027-01-05'")
    waiting.enter("DRAFTING")
    drain()
    fresh.close()
    assert plancia.board()[0] == ("in corso", "Ploomy: drafting widgets issue 1")


def test_a_replaced_database_is_noticed_though_its_ids_run_past_the_cursor(
    plancia, settings, store, clock, issue, drain
):
    issue(1).enter("PENDING", "DRAFTING")
    drain()
    store.close()
    settings.db_path.unlink()
    other = Store(settings.db_path, clock)
    Issue(other, clock, 2).enter("PENDING", "QUESTIONING", "DRAFTING", "REVIEWING")
    drain()
    other.close()
    assert [status for status, _ in plancia.board()] == ["sparito", "in corso"]
    assert plancia.kinds()[3:] == ["task.creato"]
