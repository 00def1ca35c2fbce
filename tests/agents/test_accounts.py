"""An account's trouble, or a CLI that is too old, is a pause that says what to do."""

from datetime import UTC, datetime

import pytest

from ploomy.agents import claude_events, codex_events
from ploomy.agents.claude import Claude
from ploomy.agents.cli_agent import Start
from ploomy.agents.codex import Codex
from ploomy.clock import Clock
from ploomy.model.answers import Review
from ploomy.model.outcomes import Answered, Interrupted, Paused
from tests.support.clis import Recording

NOW = datetime(2026, 12, 31, 7, 0, tzinfo=UTC)
NOON = NOW.replace(hour=12)
NOT_REFRESHED = "Your access token could not be refreshed because your refresh token"
CLAUDE_SAYS = [
    (403, "oauth_org_not_allowed", "", "login", "has lapsed"),
    (403, "account_on_hold", "Your account is on hold", "login", "on hold"),
    (403, "verification_required", "", "login", "verified"),
    (403, "unknown", "Your organization doesn't allow this network", "login", "this network"),
    (403, "unknown", "Your organization has disabled API key authentication", "login", "API keys"),
    (403, "authentication_failed", "Something new", "login", "It said: Something new"),
    (400, "unknown", "This organization has been disabled.", "login", "disabled"),
    (400, "unknown", "We've updated our Consumer Terms and Privacy Policy.", "login", "new terms"),
    (400, "unknown", "You're out of extra usage.", "limit", "extra usage is used up"),
    (400, "unknown", "Claude Opus is not available with the Claude Pro plan", "login", "model"),
    (429, "rate_limit", "Usage credits are required for long context", "login", "this long"),
    (429, "rate_limit", "Your organization is out of usage credits", "limit", "used up"),
    (429, "rate_limit", "You've hit your monthly spend limit", "login", "spending limit"),
    (429, "rate_limit", "Your group's usage limit is set to $0", "login", "does not allow"),
    (429, "rate_limit", "This service is disabled for your org", "login", "does not allow"),
    (429, "rate_limit", "You've reached your Fable limit for this week", "limit", "usage limit"),
    (None, "cloud_credential_error", "", "login", "cloud provider"),
]
CODEX_SAYS = [
    ("Your workspace is out of credits. Add credits to continue.", "login", "no credit"),
    ("You hit your spend cap set in your workspace.", "login", "spending limit"),
    ("To use Codex with your ChatGPT plan, upgrade to Plus: …", "login", "does not allow"),
    ("You\u2019ve hit your usage limit. Visit … to purchase more credits", "limit", "usage limit"),
    ("You\u2019ve hit your usage limit for a model. Switch to another", "limit", "usage limit"),
    (f"{NOT_REFRESHED} was revoked. Please log out and sign in again.", "login", "signed out"),
    ("ChatGPT account ID not available, please re-run `codex login`", "login", "signed out"),
    ("Policy-restricted capacity is unavailable. Please try again later.", "outage", "overloaded"),
    ("unexpected status 402 Payment Required: deactivated_workspace", "login", "disabled"),
    ("unexpected status 403 Forbidden: something new", "login", "refused access"),
]


def outcome_of(dialect, *events):
    start = Start(at=NOW, resumed=False, model=None)
    return dialect.judge(events, "", Review, start, NOW, Interrupted()).outcome


def claudes_error(status, error, said):
    result = {"type": "result", "is_error": True, "api_error_status": status, "result": said}
    return {"type": "assistant", "error": error}, result


@pytest.mark.parametrize(("status", "error", "said", "kind", "words"), CLAUDE_SAYS)
def test_claudes_account_trouble_is_a_pause(status, error, said, kind, words):
    paused = outcome_of(claude_events, *claudes_error(status, error, said))
    assert paused.kind == kind and words in paused.cause
    assert paused.remedy or kind != "login"


@pytest.mark.parametrize(("said", "kind", "words"), CODEX_SAYS)
def test_codexs_account_trouble_is_a_pause(said, kind, words):
    paused = outcome_of(codex_events, {"type": "turn.failed", "error": {"message": said}})
    assert paused.kind == kind and words in paused.cause
    assert paused.remedy or kind != "login"


@pytest.mark.parametrize("said", ["You're out of extra usage", "You've hit your spend limit", "?"])
def test_a_limit_that_names_its_reset_ends_by_itself(said):
    info = {"status": "rejected", "resetsAt": NOON.timestamp()}
    limit = {"type": "rate_limit_event", "rate_limit_info": info}
    paused = outcome_of(claude_events, limit, *claudes_error(429, "rate_limit", said))
    assert (paused.kind, paused.until) == ("limit", NOON)


@pytest.mark.parametrize(("losses", "outcome"), [(1, Answered), (2, Paused)])
async def test_a_lost_race_for_codexs_login_is_tried_once_more(
    clis, environment, ask, losses, outcome
):
    lost = Recording("codex-quota", {"Quota exceeded": f"{NOT_REFRESHED} was already used"})
    clis.answer("review", *[lost] * losses, {"findings": []})
    report = await Codex(environment, None, Clock()).run(ask())
    assert (type(report.outcome), len(clis.calls)) == (outcome, 2)


@pytest.mark.parametrize(
    ("cli", "old", "new"), [(Claude, "2.1.99", "2.1.341"), (Codex, "0.99.0", "0.156.0")]
)
async def test_a_cli_that_is_too_old_is_unusable_until_updated(clis, environment, cli, old, new):
    agent = cli(environment, None, Clock())
    clis.install(cli.program, old)
    paused = await agent.check()
    assert paused.kind == "unusable" and f"{old} is too old: Ploomy needs {new}" in paused.cause
    clis.install(cli.program, new)
    assert await agent.check() is None
