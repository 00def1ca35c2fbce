"""A plan that was made in private becomes an issue's plan, with no run."""

import json
import os
import pty
import signal
from datetime import timedelta
from functools import partial

import pytest

from tests.support.checkout import git
from tests.support.github.auth import Token, issue_token
from tests.support.phases import DEFAULT_ANSWERS, new_summary
from tests.support.world import ASKS, FINDING, READY, eventually

PRIVATE = "Zanzibar"
REQUEST = f"Greet people by name, before {PRIVATE} leaves us"


@pytest.fixture
def world(real_time_world):
    return real_time_world


def clone_url(world):
    expiry, may = world.hub.now() + timedelta(hours=1), {"contents": "read"}
    token = issue_token(world.hub, Token(world.repo.installation, may, None, expiry))
    return world.repo.clone_url.replace("://", f"://x-access-token:{token}@")


@pytest.fixture
def clone(world, tmp_path):
    folder = tmp_path / "widgets"
    git(tmp_path, "clone", "-q", clone_url(world), folder)
    git(folder, "remote", "set-url", "origin", "https://github.com/acme/widgets.git")
    return folder


@pytest.fixture
def run(world, clone):
    return partial(world.command, cwd=clone)


@pytest.fixture
def issue(world):
    return world.repo.issue(title="Greet people", body="Let `greet` take a name.")


def deliver(run):
    result = run("run", "--once")
    assert result.returncode == 0, result.stderr


def test_a_private_plan_arrives_with_no_run_and_is_then_like_any_other(world, run, issue):
    finding = FINDING | {"evidence": f"The request says {PRIVATE}."}
    verdict = {"finding_id": "F1", "decision": "accept", "reason": f"As {PRIVATE} wants."}
    world.clis.answer("questions", ASKS, READY)
    world.clis.answer("review", {"findings": [finding], "unverified": [PRIVATE]}, {"findings": []})
    world.clis.answer("final", DEFAULT_ANSWERS["final"] | {"triage": [verdict]})
    world.clis.answer("explain", {"answer": f"For {PRIVATE}."}, {"answer": "It is simpler."})
    assert run("plan", REQUEST, stdin=f"What {PRIVATE} likes\n").returncode == 0
    assert run("ask", f"Will {PRIVATE} mind?").returncode == 0
    paid = len(world.clis.calls)

    unasked = run("publish", "1")
    assert (unasked.returncode, world.plan(issue)) == (1, None)
    assert "add --yes" in unasked.stderr
    for _ in range(2):
        assert "the daemon is not running" in run("publish", "1", "--yes").stdout
    assert not world.writes()
    deliver(run)
    assert unasked.stdout.startswith(world.plan_file(issue))
    assert "version 1. Written against" in world.plan_file(issue)
    assert "on acme/widgets#1 already" in run("publish", "acme/widgets#1", "--yes").stdout
    issue.label()
    deliver(run)
    [summary] = world.posts(issue)
    assert "1 finding, 1 taken in" in summary.body
    assert "- [ ] **Approve** version 1" in summary.body
    assert "plan-ready" in issue.label_names and "plan-approved" not in issue.label_names
    assert len(world.clis.calls) == paid

    assert run("ask", "acme/widgets#1", f"Is {PRIVATE} named?").returncode == 0
    paid = len(world.clis.calls)
    world.clis.answer("revise", new_summary("Version two."))
    for command in ("ask Why?", "revise Make it shorter", "approve"):
        issue.say(f"/ploomy {command}")
        deliver(run)
    assert "Version two." in world.plan_file(issue)
    assert "plan-approved" in issue.label_names
    prompts = [call.prompt for call in world.clis.calls[paid:]]
    assert len(prompts) == 3
    public = [*prompts, world.plan_file(issue), *(each.body for each in issue.comments)]
    assert not [each for each in public if PRIVATE in each]


def test_an_edit_is_filtered_shown_and_published_only_on_a_yes(world, run, clone, issue):
    token = "ghp_" + "a1B2" * 9
    run("plan", REQUEST)
    run("edit", EDITOR=f"printf '\\nMy note, with {token}.\\n' >>")
    issue.label()

    def publish(answer):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        with world.start("publish", "1", cwd=clone, terminal=os.ttyname(terminal)) as process:
            status = process.wait().returncode
        shown = os.read(keyboard, 100_000).decode()
        for each in (keyboard, terminal):
            os.close(each)
        return status, shown

    status, shown = publish(b"\n")
    assert (status, world.plan(issue)) == (1, None)
    assert "My note" in shown and token not in shown
    paid = len(world.clis.calls)
    assert publish(b"y\n")[0] == 0
    issue.say("One more thought.")
    deliver(run)
    assert "My note" in world.plan_file(issue) and token not in world.plan_file(issue)
    assert "edited by hand after that review" in world.posts(issue)[0].body
    assert len(world.clis.calls) == paid


def test_a_running_daemon_posts_it_at_once(world, run, issue):
    run("plan", REQUEST)
    with world.start("run") as daemon:
        eventually(lambda: any(each.path.endswith("/issues") for each in world.hub.requests))
        assert "is posting it" in run("publish", "1", "--yes").stdout
        eventually(lambda: world.posts(issue, "DONE"))
        daemon.send_signal(signal.SIGKILL)
        daemon.wait()
    assert run("publish", "1", "--yes").returncode == 0
    assert len(world.posts(issue)) == 1


def test_only_a_plan_of_pushed_code_is_published(world, run, clone, issue):
    (clone / "README.md").write_text("# Mine\n")
    run("plan", REQUEST)
    assert "uncommitted changes" in run("publish", "1", "--yes").stderr
    git(clone, "commit", "-qam", "Mine")
    run("plan", REQUEST)
    assert "is not pushed to acme/widgets" in run("publish", "1", "--yes").stderr
    assert world.plan(issue) is None

    world.repo.push({"README.md": "# Ours\n"}, "topic")
    git(clone, "fetch", "-q", clone_url(world), "topic:refs/remotes/origin/topic")
    git(clone, "switch", "-qc", "private-name", "origin/topic")
    run("plan", REQUEST)
    assert run("publish", "1", "--yes").returncode == 0
    deliver(run)
    assert "on `topic`." in world.plan_file(issue)


def test_an_issue_that_cannot_take_a_plan_is_refused_with_the_reason(world, run):
    planned, closed, has_file = world.labelled(), world.repo.issue(), world.repo.issue()
    deliver(run)
    closed.close()
    world.repo.push({".plans/3.plan.md": "# Mine\n"}, "ploomy/issue-3")
    pull = world.repo.pull("A change.", {"app.py": "pass\n"})
    world.lose_database()
    run("plan", REQUEST)
    key = json.loads(run("read", "--json").stdout)["ref"]
    written = len(world.writes())
    for name, cause in {
        planned.number: "has a plan already",
        closed.number: "is closed",
        has_file.number: "has a file .plans/3.plan.md",
        pull.number: "is a pull request",
        99: "cannot be read",
        "soon": "names no issue",
    }.items():
        refused = run("publish", key, str(name), "--yes")
        assert (refused.returncode, len(refused.stderr.splitlines())) == (1, 2)
        assert cause in refused.stderr
    assert "no GitHub App" in run("publish", "1", "--yes", PLANNER_APP_ID="").stderr
    assert len(world.writes()) == written


def test_it_takes_the_place_of_a_plan_under_way_only_once_that_is_cancelled(world, run):
    run("plan", REQUEST)
    world.clis.answer("questions", ASKS)
    issue = world.labelled()
    deliver(run)
    paid = len(world.clis.calls)
    assert "is under way" in run("publish", "1", "--yes").stderr
    issue.say("/ploomy cancel")
    deliver(run)
    assert run("publish", "1", "--yes").returncode == 0
    deliver(run)
    world.lose_database()
    deliver(run)
    assert world.plan(issue).state == "DONE"
    assert (len(world.posts(issue, "DONE")), len(world.clis.calls)) == (1, paid)


def test_a_secret_that_github_finds_is_taken_out_by_hand_and_not_by_a_run(world, run, issue):
    world.repo.protected_secrets["hunter2"] = "Password"
    run("plan", REQUEST)
    paid = len(world.clis.calls)
    run("edit", EDITOR="printf '\\nUse hunter2.\\n' >>")
    run("publish", "1", "--yes")
    deliver(run)
    assert "Nothing of it was published" in world.posts(issue, "FAILED")[0].body
    assert "publish again" in " ".join(run("board").stdout.split())
    run("edit", EDITOR="printf '# Greet\\n\\nUse no password.\\n' >")
    assert run("publish", "1", "--yes").returncode == 0
    deliver(run)
    assert "Use no password." in world.plan_file(issue)
    assert (len(world.posts(issue, "DONE")), len(world.clis.calls)) == (1, paid)
    assert not [each for each in issue.comments if "hunter2" in each.body]
