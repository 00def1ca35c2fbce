"""The daemon as a real process."""

import os
import re
import signal
import subprocess

import pytest

from tests.support.clis import Held
from tests.support.phases import DEFAULT_ANSWERS, DRAFT
from tests.support.stored import save
from tests.support.world import ASKS, FINDING, eventually


@pytest.fixture
def world(real_time_world):
    return real_time_world


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


def test_kill_9_before_and_after_every_write_doubles_and_loses_nothing(world):
    world.clis.answer("questions", ASKS)
    issue, kills = world.labelled(), []

    def kill_once(moment, request):
        key = re.search(r"PLOOMY_KEY: [a-z0-9]+(-[a-z]+)?", str(request.body))
        write = (moment, request.method, request.path, key and key[0])
        if request.method != "GET" and "/repos/" in request.path and write not in kills:
            kills.append(write)
            os.kill(daemon.pid, signal.SIGKILL)
            if moment == "before":
                world.hub.fail(request.method, request.path, status=None)
        # Answering at once leaves no status edit waiting for its turn, in real time.
        if world.posts(issue) and not any(each.author == "maintainer" for each in issue.comments):
            issue.say("Optional.\n/ploomy go")

    world.hub.before = lambda request: kill_once("before", request)
    world.hub.after = lambda request: kill_once("after", request)
    while True:
        with world.start("run", "--once") as daemon:
            daemon.wait()
        if daemon.returncode != -signal.SIGKILL:
            break
        # As if the restart came a while later, so that it need not wait for a comment to land.
        with world.store() as store:
            save(store, world.plan(issue).but(outbox__attempts={}))

    assert daemon.returncode == 0, daemon.stderr
    assert len(kills) == 2 * 11  # status and its edit, questions, reaction, summary; 4 for the file
    assert len(world.posts(issue)) == 2
    assert len(world.posts(issue, "DONE")) == len(world.commits(issue)) == 1
    assert "Plan ready" in world.status(issue).body
    assert world.said("draft") == ["Optional."]
    assert_each_phase_answered_once(world, issue, ["questioning", "drafting", "reviewing"])


def assert_each_phase_answered_once(world, issue, tasks):
    runs = world.reader.runs_of(world.plan(issue).key)
    assert sorted(run.task for run in runs if run.outcome == "answered") == sorted(
        [*tasks, "cases"]
    )


def test_kill_9_during_every_phase_ends_the_agent_and_repeats_only_that_phase(world):
    answers = DEFAULT_ANSWERS | {"review": {"findings": [FINDING]}}
    phases = ["questions", "draft", "review", "final"]
    for phase in phases:
        world.clis.answer(phase, Held(answers[phase]), answers[phase])
    issue = world.labelled()
    for phase in phases:
        with world.start("run") as daemon:
            eventually(lambda phase=phase: phase in world.phases)
            daemon.kill()
        eventually(lambda: not is_running(world.calls[-1].pid))
    assert world.command("run", "--once").returncode == 0
    assert world.phases == [phase for phase in phases for _ in range(2)]
    assert len(world.posts(issue)) == len(world.commits(issue)) == 1


def test_an_answer_that_a_killed_daemon_never_saw_is_not_paid_for_again(world):
    world.clis.answer("draft", Held(DRAFT))
    issue = world.labelled()
    with world.start("run") as daemon:
        eventually(lambda: "draft" in world.phases)
        daemon.send_signal(signal.SIGSTOP)
        world.clis.release()
        eventually(lambda: not is_running(world.calls[-1].pid))
        daemon.kill()
    assert world.command("run", "--once").returncode == 0
    assert world.phases == ["questions", "draft", "review"]
    assert world.plan(issue).total_cost == 0.5


def test_a_second_daemon_is_refused_and_sigterm_ends_the_first_with_its_agent(world):
    world.clis.answer("questions", Held(ASKS))
    issue = world.labelled()
    with world.start("run") as daemon:
        eventually(lambda: world.phases)
        second = world.command("run", "--once")
        board = world.command("board").stdout
        daemon.send_signal(signal.SIGTERM)
        daemon.wait()
    assert (second.returncode, "already running" in second.stderr) == (1, True)
    assert "The daemon is running" in board
    assert (daemon.returncode, "Traceback" in daemon.stderr) == (0, False)
    assert not is_running(world.calls[0].pid)
    assert world.plan(issue).work.tries.failures == 0


def test_a_full_disk_is_a_clear_stop_and_the_plan_goes_on_afterwards(world):
    issue = world.labelled()
    with world.store():
        pass
    stopped = world.command("run", "--once", max_file_bytes=120_000)
    assert stopped.returncode == 1
    assert "Free some disk space" in stopped.stderr
    assert "Traceback" not in stopped.stderr
    assert world.command("run", "--once").returncode == 0
    assert len(world.posts(issue)) == 1


def test_a_damaged_database_is_a_clear_stop_and_is_left_as_it_is(world):
    world.settings.home.mkdir()
    world.settings.db_path.write_bytes(b"not a database" * 500)
    stopped = world.command("run", "--once")
    assert stopped.returncode == 1
    assert "is damaged" in stopped.stderr
    assert "Traceback" not in stopped.stderr
    assert world.settings.db_path.read_bytes() == b"not a database" * 500


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"PLANNER_APP_ID": ""}, "PLANNER_APP_ID"),
        ({"PLANNER_APP_ID": "999"}, "GitHub does not accept App 999"),
        ({"PLANNER_PRIVATE_KEY_PATH": "missing.pem"}, "cannot be read"),
        ({"PATH": "/nowhere"}, "git is not installed"),
        ({}, "npm install -g @anthropic-ai/claude-code"),
    ],
)
def test_a_wrong_setting_key_or_cli_is_one_message(world, variables, said):
    if not variables:
        world.clis.remove("claude")
        world.clis.remove("codex")
    result = world.command("run", "--once", **variables)
    assert result.returncode == 1
    assert said in result.stderr
    assert len(result.stderr.splitlines()) == 2
