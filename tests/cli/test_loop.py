"""What follows `ploomy plan`: read, ask, revise, edit, hand off, check, and what it cost."""

import json
import os
import pty
import select
import signal
import sys
from datetime import timedelta
from functools import partial

import pytest

from tests.support.checkout import contents, git, ploomy
from tests.support.clis import Held, Recording
from tests.support.github.auth import Token, issue_token
from tests.support.phases import DEFAULT_ANSWERS, DRAFT, new_summary
from tests.support.world import eventually

NEW_FILE = {"path": "tests/test_app.py", "action": "create", "symbol": None}
TEST_STEP = {
    "title": "Test it",
    "detail": "Add the rows.",
    "paths": [NEW_FILE["path"]],
    "check": "",
}
TWO_STEPS = DRAFT | {
    "files": [*DRAFT["files"], NEW_FILE],
    "steps": [*DRAFT["steps"], TEST_STEP],
    "assumptions": ["The name is optional."],
    "alternatives": ["Require the name."],
}
REVISED = new_summary("Version two.") | {"changes": ["The name is required."]}
MENU = b"[q] quit"
PNG = b"\x89PNG\r\n\x1a\n" + bytes(64)


@pytest.fixture
def world(real_time_world):
    return real_time_world


@pytest.fixture
def run(world, checkout):
    return partial(ploomy, world, checkout)


@pytest.fixture
def planned(world, run):
    world.clis.answer("draft", TWO_STEPS)
    world.clis.answer("revise", REVISED)
    made = run("plan", "Greet people by name")
    assert made.returncode == 0, made.stderr
    return made.stdout


def verdicts(*names):
    each = [{"step": n, "verdict": name, "evidence": "Seen."} for n, name in enumerate(names, 1)]
    return DEFAULT_ANSWERS["check"] | {"step_verdicts": each}


def test_a_plan_is_revised_and_edited_and_every_version_can_be_read(world, run, planned):
    assert run("read").stdout == planned
    assert "Ready for you (1)" in run("board").stdout
    assert "no alternative 2B" in run("revise", "2B").stderr
    assert "Version two." in run("revise", "1b").stdout
    assert "Require the name." in world.material("revise")["requested_changes"][0]
    assert "\n+Version two." in run("read", "--diff").stdout

    editor = "printf '\\r\\nMy own note.\\r\\n' >>"
    assert "ended with status" in run("edit", EDITOR=f'f() {{ {editor} "$1"; false; }}; f').stderr
    assert run("edit", EDITOR="true").stdout == "Stored as version 3.\n"
    assert run("edit", EDITOR="true").stdout == "Nothing was changed.\n"
    assert json.loads(run("read", "--json").stdout)["markdown"].endswith("\nMy own note.\n")
    assert run("read", "--version", "1").stdout == planned
    assert "It has: 1, 2, 3." in run("read", "--version", "9").stderr
    assert "My own note." in run("handoff").stdout
    assert "Being built (1)" in run("board").stdout
    assert "Version 4" in run("revise", "shorter", "please").stdout
    assert world.material("revise")["draft"].endswith("My own note.\n")


def test_a_question_is_paid_for_once_and_its_run_can_be_looked_into(world, run, planned):
    world.clis.answer("explain", Recording("claude-prose-no-answer"), DEFAULT_ANSWERS["explain"])
    failed = run("ask", "Why a default?")
    assert (failed.returncode, failed.stdout) == (1, "")
    for _ in range(2):
        assert run("ask", "Why", "a default?").stdout.startswith("The default keeps present")
    assert world.phases.count("explain") == 2
    shown = json.loads(run("show", "--run", "6", "--json").stdout)
    assert "Why a default?" in shown["prompt"]
    assert shown["answer"] == DEFAULT_ANSWERS["explain"]
    cost = json.loads(run("cost", "--by", "repo", "--json").stdout)
    assert [(each["name"], each["runs"]) for each in cost["groups"]] == [("my project", 6)]
    assert cost["cost"] == json.loads(run("show", "--json").stdout)["plan"]["cost"]


def test_ctrl_c_during_a_question_keeps_its_conversation(world, checkout, run, planned):
    answer = DEFAULT_ANSWERS["explain"]
    world.clis.answer("explain", Held(answer), answer)
    with world.start("ask", "Why?", cwd=checkout) as asking:
        eventually(lambda: "explain" in world.phases)
        asking.send_signal(signal.SIGINT)
        assert asking.wait().returncode == 130
    assert run("ask", "Why?").returncode == 0
    assert world.calls[-2].session in world.calls[-1].argv


def test_check_sees_all_planned_work_and_changes_nothing(world, checkout, run, planned):
    untouched = run("check")
    assert (untouched.returncode, world.phases.count("check")) == (1, 0)
    assert "0 of 2 steps done" in untouched.stdout

    (checkout / "app.py").write_text("def greet(name): ...\n")
    git(checkout, "commit", "-qam", "Greet")
    (checkout / "tests").mkdir()
    (checkout / "tests/test_app.py").write_text("# TODO the rows\n")
    (checkout / "notes.txt").write_text("private")
    before = contents(checkout)
    world.clis.answer("check", verdicts("done", "missing"), verdicts("done"))
    for _ in range(2):
        checked = run("check")
        assert checked.returncode == 1, checked.stderr
        assert "missing     2. Test it" in checked.stdout
        assert "- notes.txt" in checked.stdout
    assert world.phases.count("check") == 1
    diff = world.material("check")["change"]["diff"]
    assert "+def greet(name)" in diff and "+# TODO the rows" in diff and "private" not in diff
    assert contents(checkout) == before

    (checkout / "tests/test_app.py").write_text("def test_it(): ...\n")
    capped = run("check", PLANNER_MAX_DAILY_RUNS="5")
    assert capped.returncode == 2 and "daily cap" in capped.stderr
    passed_over = run("check", "--json")
    found = [each["verdict"] for each in json.loads(passed_over.stdout)["step_verdicts"]]
    assert (passed_over.returncode, found) == (2, ["done", "unverified"])


@pytest.mark.parametrize("command", ["read", "ask why", "revise it", "edit", "handoff", "check"])
def test_with_no_plan_or_no_checkout_a_command_says_so(world, run, command):
    nothing, nowhere = run(*command.split()), world.command(*command.split())
    assert nothing.returncode == nowhere.returncode == (2 if command == "check" else 1)
    assert "No plan has been made" in nothing.stderr
    assert "not in a git checkout" in nowhere.stderr


def test_a_ref_a_model_and_an_effort_hold_for_one_plan(world, checkout, run):
    first = git(checkout, "rev-parse", "HEAD")
    git(checkout, "branch", "old")
    git(checkout, "rm", "-q", "app.py")
    assert "is no commit or branch" in run("plan", "Greet", "--ref=--all").stderr
    made = run("plan", "Greet", "--ref", "old", "--model", "opus", "--effort", "low")
    assert f"Written against `{first}` on `old`." in made.stdout
    assert {"opus", "low"} <= set(world.calls[0].argv)
    assert f"Written against `{first}` on `old`." in run("revise", "shorter").stdout
    assert "opus" not in world.calls[-2].argv


@pytest.mark.parametrize("way", ["the App", "gh", "nobody"])
def test_an_issue_is_planned_with_its_thread_and_nothing_is_posted(world, checkout, run, way):
    issue = world.repo.issue(title="Greet by name", body=f"![]({world.repo.attach(PNG)})")
    issue.say("In French, please.\n/ploomy cancel")
    world.repo.private = way != "nobody"
    if way == "gh":
        expiry = world.hub.now() + timedelta(hours=1)
        permissions = dict.fromkeys(("metadata", "issues"), "read")
        token = issue_token(world.hub, Token(world.repo.installation, permissions, None, expiry))
        (world.clis.bin / "gh").write_text(f"#!/bin/sh\necho {token}\n")
        (world.clis.bin / "gh").chmod(0o700)
    app = {"PLANNER_APP_ID": str(world.hub.app_id)} if way == "the App" else {}
    made = run("plan", f"{world.hub.web_url}/acme/widgets/issues/1", **app)
    assert made.stdout.startswith("# Greet by name\n"), made.stderr
    assert world.said("draft") == ["In French, please."]
    assert len(world.material("draft")["screenshots"]) == 1
    assert world.writes() == []
    assert run("read", "Acme/widgets#1").stdout == made.stdout
    assert "Greet by name" in run("show", "acme/widgets#1").stdout
    assert "cannot be read" in run("plan", "acme/widgets#99", **app).stderr
    elsewhere = run("plan", "https://git.example.com/acme/widgets/issues/1", **app)
    assert "That issue is on git.example.com" in elsewhere.stderr
    assert world.phases.count("draft") == 1


def test_a_plan_on_github_is_asked_about_here_and_revised_by_the_daemon(world):
    issue = world.labelled()
    world.command("run", "--once")
    writes = len(world.writes())
    assert "keeps present callers" in world.command("ask", "acme/widgets#1", "Why?").stdout
    assert ".plans/1.plan.md" in world.command("edit", "acme/widgets#1").stdout
    assert "when the daemon next runs" in world.command("revise", "acme/widgets#1", "Less").stdout
    assert len(world.writes()) == writes
    assert len(json.loads(world.command("board", "--json").stdout)["plans"]) == 1
    world.command("run", "--once")
    assert world.material("revise")["requested_changes"] == ["Less"]
    assert len(world.posts(issue, "DONE")) == 2
    assert "explaining" in world.command("show", "acme/widgets#1").stdout


def on_a_terminal(world, checkout, arguments, *keys):
    """All that is shown. Each of `keys` is what to wait for, and what to type or do then."""
    ours, theirs = pty.openpty()
    screen = b""
    with world.start(*arguments, cwd=checkout, terminal=os.ttyname(theirs)) as process:
        for awaited, typed in keys:
            seen = len(screen)
            while awaited not in screen[seen:]:
                assert select.select([ours], [], [], 15)[0], screen.decode()
                screen += os.read(ours, 65536)
            typed() if callable(typed) else os.write(ours, typed)
        assert process.wait().returncode == 0
    os.close(ours), os.close(theirs)
    return screen.decode()


def test_on_a_terminal_an_alternative_is_one_key_away(world, checkout):
    world.clis.answer("draft", TWO_STEPS)
    world.clis.answer("revise", REVISED)
    keys = (MENU, b"1"), (MENU, b"h"), (b"Later:", b"")
    screen = on_a_terminal(world, checkout, ["plan", "Greet"], *keys)
    assert "[1] Instead: Require the name." in screen
    assert "+Version two." in screen and "ploomy handoff terminal-" in screen


def test_a_question_can_be_corrected_and_its_answer_is_shown_whole_and_harmless(
    world, checkout, run
):
    answer = "A Vec<T> &#x202e;\x1b[2J\n\n<div>kept</div>\n\n[docs](https://example.com/d)"
    world.clis.answer("explain", {"answer": answer})
    keys = (MENU, b"a"), (b"question: ", b"Wh?\x1b[Dy\n"), (MENU, b"q")
    screen = on_a_terminal(world, checkout, ["plan", "Greet"], *keys)
    assert "Vec<T>" in screen and "<div>kept</div>" in screen
    assert "\u202e" not in screen and "\x1b[2J" not in screen and "\x1b]8" not in screen
    assert run("ask", "Why?").stdout == answer.replace("\x1b", "") + "\n"
    assert world.phases.count("explain") == 1


def test_ctrl_c_is_the_editors_own_key(run, planned):
    editor = """/bin/sh -c 'trap "" INT; kill -INT 0; echo Mine. >> "$0"'"""
    assert run("edit", EDITOR=editor).stdout == "Stored as version 2.\n"


def test_a_slip_is_refused_and_not_paid_for(world, run, planned):
    paid = len(world.calls)
    for arguments, refusal in {
        ("plan", "#42"): "ploomy plan owner/repo#42",
        ("plan", "42"): "ploomy plan owner/repo#42",
        ("plan", "https://github.com/acme/widgets/pull/4/files"): "is a pull request",
        ("plan", "Greet", "--effort", "huge"): "--effort must be low,",
        ("ask", "terminal-12ab", "Why?"): "does not name",
    }.items():
        assert refusal in run(*arguments).stderr
    assert len(world.calls) == paid


def test_a_plan_outlives_the_worktree_that_it_was_made_in(world, checkout, run):
    linked, other = world.root / "linked", world.root / "other"
    git(checkout, "worktree", "add", "-q", linked)
    (linked / "README.md").write_text("Not committed.")
    (linked / "two\nlines").touch()
    assert "not read: two?lines.\n" in ploomy(world, linked, "plan", "Greet").stderr
    key = json.loads(ploomy(world, linked, "read", "--json").stdout)["ref"]
    git(checkout, "worktree", "remove", "--force", linked)
    git(world.root, "init", "-q", other)
    git(other, "commit", "-qm", "Other", "--allow-empty")
    assert "is not a checkout of" in ploomy(world, other, "revise", key, "Less").stderr
    assert "keeps present callers" in run("ask", key, "Why?").stdout
    assert "Version 2" in run("revise", key, "Less").stdout


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS allows no such names")
def test_names_that_are_not_utf8_end_in_no_traceback(world, checkout, run):
    name = os.fsdecode(b"caf\xe9")
    git(checkout, "branch", "-m", name)
    assert "on `caf?`" in run("plan", "Greet").stdout
    refused = ploomy(world, checkout.rename(world.root / name), "plan", "Greet")
    assert refused.stderr.endswith("caf? is not UTF-8.\nRename that folder.\n")
