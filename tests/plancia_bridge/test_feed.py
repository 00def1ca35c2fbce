"""The feed as the daemon uses it, and what the doctor is told."""

import asyncio

import pytest

import plancia_bridge
from plancia_bridge import Absent, Usable
from ploomy.pipeline import plancia_feed
from ploomy.pipeline.plancia_feed import feeding_plancia
from ploomy.settings import load_settings


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(plancia_bridge.home, "LOCK_WAIT", 0.01)
    monkeypatch.setattr(plancia_feed, "LOOK_EVERY", 0.01)


async def until(condition):
    async with asyncio.timeout(10):
        while not condition():
            await asyncio.sleep(0.01)


def files(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


async def test_the_work_root_is_linked_first_and_each_move_follows(
    not_installed, settings, store, clock, issue
):
    plancia = not_installed.install()
    async with feeding_plancia(settings, store):
        (link,) = plancia.rows("project_links")
        assert (link["kind"], link["value"]) == ("path", str(settings.work_dir.resolve()))
        plan = issue().enter("PENDING")
        await until(plancia.board)
        plan.deliver().approve()
    assert plancia.task()["status"] == "fatto"


async def test_a_locked_plancia_gets_one_warning_and_catches_up_by_itself(
    plancia, settings, store, clock, issue, caplog
):
    async with feeding_plancia(settings, store):
        with plancia.locked():
            plan = issue().enter("PENDING")
            await until(lambda: caplog.records)
            plan.enter("DRAFTING")
        await until(lambda: len(plancia.events()) == 3)
    (warning,) = caplog.records
    assert "database is locked" in warning.getMessage()


async def test_what_a_lock_kept_out_until_exit_arrives_at_the_next_start(
    plancia, settings, store, clock, issue, caplog
):
    with plancia.locked():
        issue(1).enter("PENDING")
        async with feeding_plancia(settings, store):
            issue(2).enter("PENDING")
    assert (plancia.board(), len(caplog.records)) == ([], 1)
    async with feeding_plancia(settings, store):
        assert len(plancia.board()) == 2


async def test_without_plancia_nothing_is_made_until_it_is_installed(
    not_installed, home, store, clock, issue, monkeypatch, caplog
):
    monkeypatch.setattr(plancia_feed, "IDLE_CHECK", 0.02)
    settings = load_settings(use_local_file=False)
    async with feeding_plancia(settings, store):
        issue().enter("PENDING")
        assert (list(home.rglob("*plancia*")), caplog.records) == ([], [])
        await until(not_installed.install().board)


@pytest.mark.parametrize("installed_first", [True, False])
async def test_it_can_be_turned_off(
    not_installed, store, clock, issue, monkeypatch, installed_first
):
    monkeypatch.setenv("PLANNER_PLANCIA", "off")
    if installed_first:
        not_installed.install()
    async with feeding_plancia(load_settings(use_local_file=False), store):
        plancia = not_installed if installed_first else not_installed.install()
        before = files(plancia.home)
        issue().enter("PENDING")
    assert files(plancia.home) == before


@pytest.mark.parametrize("schema", [5, 6])
def test_the_doctor_learns_the_schema_and_nothing_changes(not_installed, schema):
    assert plancia_bridge.inspect(not_installed.home) == Absent()
    assert not not_installed.home.exists()
    before = files(not_installed.install(schema).home)
    assert plancia_bridge.inspect(not_installed.home) == Usable(schema)
    assert files(not_installed.home) == before


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda plancia: plancia.sql("UPDATE meta SET value = '7'"), "schema is version 7"),
        (lambda plancia: plancia.sql("ALTER TABLE tasks DROP due"), "tasks has no column due"),
        (lambda plancia: (plancia.home / "plancia.db").write_text("x" * 999), "not a database"),
        (lambda plancia: (plancia.home / "config.json").write_text("{,}"), "config.json"),
    ],
)
async def test_an_unusable_plancia_is_explained_and_left_unchanged(
    not_installed, settings, store, clock, issue, caplog, spoil, reason
):
    spoil(not_installed.install())
    before = files(not_installed.home)
    async with feeding_plancia(settings, store):
        issue().enter("PENDING")
    (warning,) = caplog.records
    assert reason in warning.getMessage()
    assert reason in plancia_bridge.inspect(not_installed.home).reason
    assert files(not_installed.home) == before
