"""All that the real CLIs were seen to print is classed as an answer, a pause or a failure."""

import json
from datetime import UTC, datetime

import pytest

from ploomy.agents.claude import Claude
from ploomy.agents.codex import Codex
from ploomy.model.answers import Explanation
from ploomy.model.outcomes import Answered, Failed, Interrupted, Paused
from tests.support.clis import RECORDINGS, Recording
from tests.support.clock import ManualClock

RECORDED_AT = datetime(2026, 12, 31, 7, 0, tzinfo=UTC)
NOON = datetime(2026, 12, 31, 12, 0, tzinfo=UTC)
# The recordings answer a schema of one text field, under other names.
AS_EXPLANATION = {'"plan":': '"answer":', '\\"plan\\":': '\\"answer\\":', '"q":1': '"answer":"1"'}
CLASSES = {
    ("answer", ""): "claude-success claude-resume-success claude-usage-warning"
    " codex-success codex-recovered",
    ("login", "signed out"): "claude-not-logged-in claude-auth-401 claude-oauth-401"
    " codex-not-logged-in codex-auth-401",
    ("login", "no credit"): "claude-credit codex-quota",
    ("limit", "usage limit"): "claude-usage-limit codex-usage-limit codex-usage-limit-later-day",
    ("limit", "rate-limited"): "claude-rate-limit-429 codex-rate-limit-429",
    ("outage", "out of reach"): "claude-overloaded-529 claude-server-error-500 claude-unreachable"
    " codex-overloaded-503 codex-server-error-500 codex-unreachable",
    ("unusable", "sandbox"): "codex-sandbox-broken codex-sandbox-unavailable",
    ("unusable", "does not accept"): "claude-schema-rejected",
    ("retry", "in the form"): "claude-prose-no-answer claude-slash-prompt"
    " claude-schema-unsatisfied codex-schema-unsatisfied codex-empty-answer",
    ("retry", "without an answer"): "claude-sigint claude-sigterm codex-sigterm claude-max-turns"
    " claude-session-id-reused",
    ("stop", "chosen model"): "claude-unknown-model codex-unknown-model",
    ("stop", "declined"): "claude-refusal",
    ("stop", "too long"): "claude-prompt-too-long codex-prompt-too-long codex-context-full",
    ("afresh", ""): "claude-resume-missing codex-resume-missing claude-budget-exceeded",
}
EXPECTED = {name: expected for expected, names in CLASSES.items() for name in names.split()}
SIGN_INS = {
    "claude-auth-status-api-key": (True, "api_key"),
    "claude-auth-status-subscription": (True, "claude.ai"),
    "claude-auth-status-logged-out": (False, "none"),
}
# The stand-in prints these when it is asked for its login.
LOGIN_STATUSES = {"codex-login-status-logged-out", "codex-login-status-subscription"}


def class_of(outcome):
    match outcome:
        case Answered():
            return "answer"
        case Paused(kind):
            return kind
        case Failed(retry=retry):
            return "retry" if retry else "stop"
    return "afresh"


@pytest.fixture
def clock():
    return ManualClock(RECORDED_AT)


@pytest.fixture
def replay(clis, environment, ask, clock):
    async def run(name, **rest):
        clis.answer("explain", Recording(name, AS_EXPLANATION))
        agent = (Claude if name.startswith("claude") else Codex)(environment, None, clock)
        request = ask(Explanation, **rest)
        return await agent.run(request), lambda: agent.report(request.folder, Explanation)

    return run


def test_no_recording_is_left_out():
    recorded = {file.name.partition(".")[0] for file in RECORDINGS.iterdir()}
    assert recorded == EXPECTED.keys() | SIGN_INS.keys() | LOGIN_STATUSES


@pytest.mark.parametrize("name", EXPECTED)
async def test_a_recording_is_classed_alike_by_its_run_and_by_a_later_daemon(replay, name):
    expected, words = EXPECTED[name]
    report, later = await replay(name)
    assert class_of(report.outcome) == expected
    assert words in getattr(report.outcome, "cause", "")
    if expected in ("login", "unusable", "retry", "stop"):
        assert report.outcome.remedy
    if name.endswith(("sigint", "sigterm", "session-id-reused")):
        assert (later().outcome, later().session) == (Interrupted(), report.session)
    else:
        assert later() == report


@pytest.mark.parametrize(
    ("name", "until"),
    [
        ("claude-usage-limit", NOON),
        ("codex-usage-limit", NOON),
        ("codex-usage-limit-later-day", datetime(2027, 1, 3, 12, 0, tzinfo=UTC)),
    ],
)
async def test_a_usage_limit_lasts_until_its_reset_and_no_longer(replay, clock, name, until):
    report, later = await replay(name)
    assert report.outcome.until == until
    clock.advance(7 * 24 * 3600)
    assert later().outcome.until is None


async def test_a_resumed_run_reports_only_what_it_used_itself(replay):
    report, _ = await replay("claude-resume-success", resume="earlier")
    assert (report.cost, report.input_tokens, report.output_tokens) == (0.006, 1000, 100)
    assert report.model == "claude-opus-5-6"


@pytest.mark.parametrize(
    ("name", "worked", "resumable"),
    [
        ("claude-success", True, True),
        ("claude-budget-exceeded", True, True),
        ("claude-refusal", True, False),
        ("claude-schema-unsatisfied", True, False),
        ("claude-prose-no-answer", True, False),
        ("claude-usage-limit", False, False),
        ("claude-unreachable", False, False),
        ("codex-success", True, False),
        ("codex-sigterm", True, False),
        ("codex-unreachable", False, False),
    ],
)
async def test_a_run_says_whether_it_worked_and_can_go_on(replay, name, worked, resumable):
    report, _ = await replay(name)
    assert (report.worked, report.resumable, report.extra_usage) == (worked, resumable, None)


async def test_a_failed_run_still_reports_its_cost(replay):
    report, _ = await replay("claude-schema-unsatisfied")
    assert report.cost == pytest.approx(0.03)


@pytest.mark.parametrize("name", ["claude-prompt-too-long", "claude-resume-missing"])
async def test_a_conversation_that_cannot_go_on_is_dropped(replay, name):
    report, later = await replay(name, resume="earlier")
    assert (report.outcome, report.session) == (Interrupted(), None)
    assert later() == report


@pytest.mark.parametrize(
    ("name", "shown"),
    [("claude-success", "reading app.py"), ("codex-success", "running cat app.py")],
)
async def test_progress_is_shown(replay, name, shown):
    seen = []
    await replay(name, on_activity=seen.append)
    assert seen == [shown]


@pytest.mark.parametrize("name", SIGN_INS)
async def test_the_way_claude_signs_in_is_known(clis, environment, clock, name):
    status = json.dumps(json.loads((RECORDINGS / f"{name}.json").read_bytes()))
    (clis.bin / "claude").write_text(f"#!/bin/sh\necho '{status}'")
    sign_in = await Claude(environment, None, clock).sign_in()
    assert (sign_in.signed_in, sign_in.method) == SIGN_INS[name]


@pytest.mark.parametrize(
    ("name", "resume", "read_code"),
    [
        ("claude-success", None, True),
        ("claude-resume-success", "earlier", True),
        ("claude-resume-success", None, False),
        ("codex-success", None, True),
        ("codex-recovered", None, False),
    ],
)
async def test_an_answer_says_whether_the_code_was_read(replay, name, resume, read_code):
    report, _ = await replay(name, resume=resume)
    assert report.read_code is read_code


@pytest.mark.parametrize("cli", [Claude, Codex])
async def test_the_stand_ins_read_the_code(environment, ask, clock, cli):
    report = await cli(environment, None, clock).run(ask())
    assert isinstance(report.outcome, Answered) and report.read_code
