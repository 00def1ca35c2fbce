"""What was paid for or typed outlives Ctrl-C, a repeated command and changes to the checkout."""

import json
import os
import shutil
import signal
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest

from ploomy.checkouts.local import local_checkout
from ploomy.terminal.channel import terminal_key
from ploomy.terminal.place import place_in
from tests.cli.test_check import WORK, commit
from tests.cli.test_clones import allowance, succeed
from tests.cli.test_loop import on_a_terminal
from tests.support.checkout import git
from tests.support.clis import Held
from tests.support.phases import DEFAULT_ANSWERS, new_summary
from tests.support.world import eventually


@pytest.fixture
def world(real_time_world):
    real_time_world.clis.answer("revise", new_summary("Version two."))
    return real_time_world


@pytest.fixture
def run(world, checkout):
    return partial(succeed, world, checkout)


@pytest.fixture
def interrupt(world, checkout):
    def interrupt(phase, *arguments, how=signal.SIGINT):
        world.clis.answer(phase, Held(DEFAULT_ANSWERS[phase]), DEFAULT_ANSWERS[phase])
        before = world.phases.count(phase)
        with world.start(*arguments, cwd=checkout, PLANNER_APP_ID="") as process:
            eventually(lambda: world.phases.count(phase) > before)
            process.send_signal(how)
            process.wait()

    return interrupt


def latest_key(run):
    return json.loads(run("read", "--json").stdout)["ref"]


def test_the_same_request_again_leaves_the_earlier_plan_whole(run, interrupt):
    first = run("plan", "Greet").stdout
    run("edit", EDITOR="echo My notes. >>")
    key = latest_key(run)
    interrupt("questions", "plan", "Greet")
    assert "My notes." in run("read").stdout
    run("plan", "Greet")
    assert latest_key(run) != key
    assert "My notes." in run("read", key).stdout
    assert run("read", key, "--version", "1").stdout == first


def test_a_stopped_revision_leaves_the_plan_ready_and_goes_on(world, checkout, run, interrupt):
    run("plan", "Greet")
    interrupt("review", "revise", "Shorter")
    board = run("board").stdout
    assert "Ready for you (1)" in board and "Version 1 stands." in board
    assert "cancelled" not in (board + run("show").stdout).lower()
    assert [card.delivered for card in world.reader.finished_cards(1, ready=True)] == [1]
    (checkout / "README.md").write_text("Saved meanwhile.\n")
    assert "Version two." in run("revise", "Shorter").stdout
    assert world.phases.count("revise") == 1


@pytest.mark.parametrize("committed", [False, True])
def test_a_stopped_plan_goes_on_against_the_changed_code(
    world, checkout, run, interrupt, committed
):
    interrupt("review", "plan", "Greet")
    (checkout / "app.py").write_text(f"\n{WORK}")
    if committed:
        commit(checkout, {})
    made = run("plan", "Greet").stdout
    assert "`app.py:2`" in made and git(checkout, "rev-parse", "HEAD") in made
    assert ("uncommitted" in made) != committed
    assert world.phases.count("draft") == 1


def test_a_stopped_plan_of_an_issue_hears_what_was_said_since(world, run, interrupt):
    world.repo.private = False
    issue = world.repo.issue(title="Greet by name", body="Please.")
    interrupt("review", "plan", "acme/widgets#1")
    interrupt("review", "plan", "acme/widgets#1")
    assert world.phases.count("draft") == 1
    issue.say("In French.")
    run("plan", "acme/widgets/issues/1")
    assert world.said("draft") == ["In French."]


async def test_a_long_abandoned_plan_goes_on_only_against_the_same_code(world, checkout, interrupt):
    async def key_in(days):
        found = await local_checkout(checkout, world.settings.environment)
        async with place_in(world.settings, found) as place:
            with world.store() as store, pytest.MonkeyPatch.context() as patch:
                later = store.clock.now() + timedelta(days=days)
                patch.setattr(store.clock, "now", lambda: later)
                return terminal_key(store, place, "Greet")

    interrupt("review", "plan", "Greet")
    [stopped] = world.reader.finished_cards(None)
    assert await key_in(30) == stopped.key
    commit(checkout, {"app.py": WORK})
    assert await key_in(7) == stopped.key != await key_in(9)


def test_what_is_saved_after_the_editor_has_returned_is_stored_by_the_next_edit(run, tmp_path):
    run("plan", "Greet")
    opened = run("edit", EDITOR=f"echo >{tmp_path}/opened")
    assert "run `ploomy edit` again" in opened.stderr
    file = Path((tmp_path / "opened").read_text().strip())
    for version, note in enumerate(("One note.", "Another."), 2):
        file.write_text(f"{file.read_text()}\n{note}\n")
        assert "is not stored yet" in run("handoff").stderr
        assert run("edit", EDITOR="true").stdout == f"Stored as version {version}.\n"
    read = run("read")
    assert (read.stderr, read.stdout) == ("", file.read_text())


def test_on_a_terminal_an_editor_that_returns_at_once_is_waited_for(world, checkout, run):
    run("plan", "Greet")
    world.environment["EDITOR"] = (
        'f() { (read go < "$HOME/go"; echo Mine. >> "$1"; echo Saved) & }; f'
    )
    os.mkfifo(world.home / "go")
    pipe = os.open(world.home / "go", os.O_RDWR)
    keys = (b"press Enter", lambda: os.write(pipe, b"\n")), (b"Saved", b"\n"), (b"version 2", b"")
    on_a_terminal(world, checkout, ["edit"], *keys)
    os.close(pipe)
    assert run("read").stdout.endswith("Mine.\n")


@pytest.mark.parametrize("mishap", ["deleted snapshots", "a moved checkout", "an amended commit"])
def test_the_loop_goes_on_after(world, checkout, run, mishap):
    commit(checkout, {"README.md": "Begun.\n"})
    (checkout / "README.md").write_text("Not committed.\n")
    run("plan", "Greet")
    (checkout / "app.py").write_text(WORK)
    if mishap == "deleted snapshots":
        shutil.rmtree(world.settings.work_dir / ".terminal/snapshots")
    elif mishap == "a moved checkout":
        run = partial(succeed, world, checkout.rename(checkout.with_name("moved")))
    else:
        git(checkout, "commit", "-qam", "Done", "--amend")
        git(checkout, "reflog", "expire", "--expire=now", "--all")
        git(checkout, "gc", "-q", "--prune=now")
    assert "read as it is now" in run("ask", "Why?").stderr
    assert "read as it is now" in json.dumps(world.material("explain"))
    assert "1 of 1 step done" in run("check").stdout
    assert "not checked" not in run("edit", EDITOR="echo Mine. >>").stderr
    assert "Version two." in run("revise", "Shorter").stdout


def test_no_state_of_a_changed_binary_is_kept(world, checkout, run, interrupt):
    commit(checkout, {"model.bin": "\0"})
    for command in ("plan Greet", "revise Shorter", "check"):
        (checkout / "model.bin").write_bytes(os.urandom(500_000))
        if command == "revise Shorter":
            interrupt("revise", *command.split(), how=signal.SIGKILL)
        else:
            run(*command.split())
    files = (each for each in world.settings.work_dir.rglob("*") if each.is_file())
    assert sum(each.stat().st_size for each in files) < 100_000


def test_ask_outside_a_checkout_obeys_the_repositorys_cap(world):
    world.repo.push({".github/ploomy.toml": "max_plan_usd = 2\n"})
    world.labelled()
    world.command("run", "--once")
    assert world.command("ask", "acme/widgets#1", "Why?").returncode == 0
    assert allowance(world.calls[-1]) <= 2


def test_a_plan_whose_branch_is_gone_is_read_without_the_app(world):
    world.repo.private = False
    issue = world.labelled()
    world.command("run", "--once")
    issue.say("/ploomy review")
    world.command("run", "--once")
    text = world.plan_file(issue)
    world.repo.delete_branch("ploomy/issue-1")
    assert succeed(world, world.home, "read", "acme/widgets#1").stdout == text
