"""The recap as it is heard."""

import re
from datetime import timedelta

import pytest

from ploomy.model.outcomes import Answered
from ploomy.model.pauses import Hold, Pause, paused_by_user
from ploomy.model.states import State
from ploomy.store.lock import daemon_lock
from ploomy.text.speech import spoken
from tests.cli.test_views import HOSTILE, data, db, view, world  # noqa: F401
from tests.support.plancia import Issue

IDLE = "Nothing is being planned right now."


@pytest.fixture
def issue(request):
    where = request.getfixturevalue("world")
    return lambda number=42, **facts: Issue(where.store, where.clock, number, **facts)


@pytest.fixture
def running(request):
    where = request.getfixturevalue("world")
    with daemon_lock(where.path):
        yield where


def heard(*arguments):
    text = " ".join(view("recap", *arguments).split())
    assert text == data("recap", *arguments)["text"]
    assert re.fullmatch(r"(?:[^\W_]|[ ,.'-])+", text) and len(re.findall(r"\.(?: |$)", text)) == 3
    return text


def test_with_nothing_going_on(issue):
    assert heard() == f"Today Ploomy did no planning. No plan is waiting for you. {IDLE}"


def test_one_plan_is_named_once_and_still_awaits_approval_days_later(running, issue):
    plan = issue().enter("PENDING", "DRAFTING").run(cost=2.4).deliver("Export reports as `CSV`")
    name = "plan for widgets issue 42, Export reports as CSV,"
    assert heard() == (
        f"Today Ploomy finished the {name} for about 2 dollars of Claude usage. "
        f"It awaits your approval. {IDLE}"
    )
    assert data("recap")["next"] == ["Approve or turn down acme/widgets#42."]
    running.clock.advance(3 * 86400)
    assert heard() == f"Today Ploomy did no planning. The {name} awaits your approval. {IDLE}"
    assert heard("--day", "2027-01-04").startswith("On Monday, January 4, Ploomy finished the plan")
    plan.approve().change(closed=True)
    assert heard() == f"Today Ploomy saw one plan shipped. No plan is waiting for you. {IDLE}"


def test_a_backlog_is_counted_in_full(running, issue):
    for number in range(1, 64):
        issue(number).enter("PENDING").deliver()
    for number in range(64, 196):
        issue(number).enter("PENDING")
    issue(196).enter("PENDING", "DRAFTING").run(cost=31.2)
    issue(197).enter("PENDING", "AWAITING_USER")
    issue(198).enter("PENDING").deliver().drift("a.py")
    issue(199).enter("PENDING").deliver().change(delivery__rejected="ada")
    issue(200).enter("PENDING", hold=Hold(kind="daily-cap", cause="Cap."))
    assert heard() == (
        "Today Ploomy finished 65 plans, for about 31 dollars of Claude usage. "
        "One plan needs your answers, 63 await your approval, and one may be out of date. "
        "One plan is being written, 132 are queued, and one is held by the daily cap."
    )


def test_what_stops_all_work_is_said(request, issue):
    where = request.getfixturevalue("world")
    issue().enter("PENDING")
    assert heard().endswith("The daemon is not running, and has one plan unfinished.")
    now, login = where.clock.now(), Hold(kind="claude", cause="Sign in.", needs_person=True)
    with daemon_lock(where.path):
        where.store.set_pause("claude", Pause(hold=login, since=now, retry_at=now + timedelta(1)))
        assert heard().endswith("Ploomy needs your help to use Claude again.")
        where.store.set_pause("user", paused_by_user(now))
        assert heard().endswith("Ploomy is paused until you resume it.")


def test_a_terminal_plan_by_codex_needs_no_daemon_and_has_no_price(issue):
    plan = issue(None, key="terminal-0a1b2c3d", repo_id=None, repo="my_app", folder="/src/my_app")
    plan.enter("DRAFTING").run(Answered(None), agent="codex").deliver("Add a flag")
    assert heard() == (
        f"Today Ploomy finished the plan for my app, Add a flag. It is ready to hand off. {IDLE}"
    )


def test_any_title_can_be_heard(running):
    running.add(1, HOSTILE, State.AWAITING_USER, author_can_write=True)
    assert "widgets issue 1, red x" in heard()


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("Don't re-read `load_config()` on 3.12, ever!", "Don't re-read load config on 3.12, ever"),
        ("Undo 3fa9c21b (see https://x.test/a) & acme/app#7", "Undo see and issue 7"),
        ("Issue #7: --dry-run is 50% slower", "issue 7 dry-run is 50 percent slower"),
        ("हिन्दी में खोजें", "हिन्दी में खोजें"),
        ("word " * 30, " ".join(["word"] * 14)),
        ("!!!", ""),
    ],
)
def test_a_title_loses_what_a_voice_would_stumble_on(written, said):
    assert spoken(written) == said
