"""The real CLIs accept our calls, against a scripted model."""

import asyncio
import base64
import json
import time

import pytest

from ploomy.agents import claude, codex
from ploomy.agents.claude import Claude
from ploomy.agents.codex import Codex
from ploomy.clock import Clock
from ploomy.model.answers import Explanation, Final, FirstDraft, Questions, Review
from ploomy.model.outcomes import Answered, Interrupted
from tests.support.models import CLAUDE_KEY, CODEX_KEY, Refused, Tool, Unfinished, shell
from tests.support.phases import DEFAULT_ANSWERS, DRAFT, edits

QUESTION = {"question": "Which?", "options": ["This", "That"], "recommended": 2, "why": "Small."}
FINDING = {"id": "1", "kind": "missing", "severity": "low", "problem": "é\u2028"}
FINDING |= {"evidence": "e", "suggestion": "s"}
VERDICT = {"finding_id": "1", "decision": "accept", "reason": "True."}
ANSWERS = {
    "questions": (Questions, DEFAULT_ANSWERS["questions"] | {"questions": [QUESTION]}),
    "draft": (FirstDraft, DRAFT),
    "review": (Review, DEFAULT_ANSWERS["review"] | {"findings": [FINDING]}),
    "final": (Final, DEFAULT_ANSWERS["final"] | {"triage": [VERDICT]} | edits(("This.", "That."))),
    "explain": (Explanation, {"answer": "Because."}),
}
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="  # noqa: E501
READ = Tool("Read", {"file_path": "app.py"})
NO_OAUTH = "OAuth authentication is currently not allowed for this organization."
both = pytest.mark.parametrize("cli", [Claude, Codex])


def subscribe(home):
    login = {"accessToken": "dummy-login", "refreshToken": "dummy-refresh", "expiresAt": 2**42}
    login |= {"scopes": ["user:inference", "user:profile"], "subscriptionType": "max"}
    account = {"emailAddress": "maintainer@example.com", "accountUuid": "1"}
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    (home / ".claude.json").write_text(json.dumps({"oauthAccount": account}))


async def test_claude_gives_every_kind_of_answer_in_one_conversation(real, models, ask):
    agent = Claude(real, None, Clock())
    reports = []
    for phase, (answer_type, answer) in ANSWERS.items():
        models.answer(phase, answer)
        resume = reports[-1].session if reports else None
        reports.append(await agent.run(ask(answer_type, f"Now the {phase} phase.", resume=resume)))
        assert reports[-1].outcome == Answered(answer_type(**answer))
    assert "Now the questions phase." in models.requests[-1].text
    assert models.requests[-1].headers["x-api-key"] == CLAUDE_KEY
    first = reports[0]
    assert first.cost > 0 and first.model == models.requests[0].body["model"]
    used = {(r.session, r.cost, r.input_tokens, r.output_tokens) for r in reports}
    assert used == {(first.session, first.cost, 1000, 100)}


async def test_a_plan_of_a_megabyte_comes_through_claude_whole(real, models, ask):
    plan = '"é\\\n' * 250_000
    models.answer("draft", DRAFT | {"plan": plan})
    report = await Claude(real, None, Clock()).run(ask(FirstDraft))
    assert report.outcome.answer.plan == plan


async def test_a_lost_conversation_starts_afresh(real, ask):
    request = ask(resume="11111111-1111-4111-8111-111111111111")
    report = await Claude(real, None, Clock()).run(request)
    assert (report.outcome, report.session) == (Interrupted(), None)


async def test_a_stopped_run_is_counted_once_and_resumed_with_what_it_read(real, models, ask):
    models.use_tools("review", READ)
    models.answer("review", Unfinished({"findings": []}), DEFAULT_ANSWERS["review"])
    agent, request = Claude(real, None, Clock()), ask()
    run = asyncio.create_task(agent.run(request))
    async with asyncio.timeout(30):
        while not models.requests or "toolu_answer" not in (request.folder / "stdout").read_text():
            await asyncio.sleep(0.01)
    run.cancel()
    await asyncio.wait([run])
    stopped = agent.report(request.folder, Review)
    assert (stopped.outcome, stopped.resumable, stopped.input_tokens) == (Interrupted(), True, 2000)

    models.use_tools("review")
    request = ask(resume=stopped.session)
    resumed = await agent.run(request)
    assert isinstance(resumed.outcome, Answered) and resumed.input_tokens == 1000
    assert "def greet()" in models.requests[-1].text
    result = json.loads((request.folder / "stdout").read_text().splitlines()[-1])
    assert stopped.cost + resumed.cost == pytest.approx(result["total_cost_usd"])


async def test_a_run_past_its_budget_keeps_its_reading_and_a_finished_answer(real, models, ask):
    models.use_tools("explain", READ)
    models.answer("explain", {"answer": "Because of Rome."})
    agent = Claude(real, None, Clock())
    stopped = await agent.run(ask(Explanation, "Why so?", max_usd=0))
    assert (stopped.outcome, stopped.resumable) == (Interrupted(), True) and stopped.cost > 0

    models.use_tools("explain")
    answered = await agent.run(ask(Explanation, resume=stopped.session, max_usd=0.001))
    assert answered.outcome == Answered(Explanation(answer="Because of Rome."))
    assert (answered.cost, answered.resumable) == (stopped.cost, True)

    assert isinstance((await agent.run(ask(resume=answered.session))).outcome, Answered)
    assert "Why so?" in models.requests[-1].text and "Rome" in models.requests[-1].text


async def test_paid_extra_usage_is_noticed_beside_the_answer(real, models, ask, home):
    subscribe(home)
    del real["ANTHROPIC_API_KEY"]
    reset = int(time.time()) + 3600
    limit = {"status": "rejected", "reset": str(reset), "overage-status": "allowed"}
    models.headers = {f"anthropic-ratelimit-unified-{name}": limit[name] for name in limit}
    report = await Claude(real, None, Clock()).run(ask())
    assert isinstance(report.outcome, Answered) and report.extra_usage.until.timestamp() == reset


@pytest.mark.parametrize(
    ("cli", "status", "kind", "said", "words"),
    [
        (Claude, 403, "permission_error", NO_OAUTH, "has lapsed"),
        (Claude, 400, "invalid_request_error", "You're out of extra usage.", "is used up"),
        (Codex, 429, "usage_not_included", "", "has lapsed"),
    ],
)
async def test_an_accounts_trouble_is_a_pause(
    real, models, ask, home, cli, status, kind, said, words
):
    subscribe(home)
    del real["ANTHROPIC_API_KEY"]
    models.answer("review", Refused(status, {"type": kind, "message": said}))
    report = await cli(real, None, Clock()).run(ask())
    assert words in report.outcome.cause and not report.worked


async def test_codex_reads_a_worktree_and_reviews(real, models, ask, worktree):
    models.use_tools("review", shell("rg greet"))
    models.answer("review", ANSWERS["review"][1])
    seen = []
    report = await Codex(real, "chosen", Clock()).run(ask(on_activity=seen.append))
    assert report.outcome == Answered(Review(findings=[FINDING]))
    assert (report.model, report.input_tokens, report.cost) == ("chosen", 2000, None)
    assert seen == ["running rg greet"]
    last = models.requests[-1]
    assert "def greet()" in last.text
    assert (last.body["model"], last.headers["authorization"]) == ("chosen", f"Bearer {CODEX_KEY}")


async def test_codex_works_without_npms_launcher(real, home):
    launcher = (home / "bin/codex").resolve()
    native = next(launcher.parents[2].glob("codex-*/vendor/*/bin/codex"))
    (home / "bin/codex").unlink()
    (home / "bin/codex").symlink_to(native)
    assert await Codex(real, None, Clock()).check() is None


async def test_claudes_transcript_has_our_title_for_plancia(real, home, ask):
    agent, name = Claude(real, None, Clock()), "Ploomy: acme/widgets issue 42"
    first = await agent.run(ask(name=name))
    assert isinstance((await agent.run(ask(name=name, resume=first.session))).outcome, Answered)
    [transcript] = home.glob(f".claude/projects/*/{first.session}.jsonl")
    records = map(json.loads, transcript.read_bytes().splitlines())
    assert {each["customTitle"] for each in records if each["type"] == "custom-title"} == {name}


async def test_claude_sees_screenshots_but_not_what_lies_beside_them(real, models, ask, tmp_path):
    images = tmp_path / "images"
    images.mkdir()
    (images / "1.png").write_bytes(base64.b64decode(PIXEL))
    (tmp_path / "beside").write_text("CANARY")
    paths = (images / "1.png", images / "../beside")
    models.use_tools("review", *(Tool("Read", {"file_path": str(path)}) for path in paths))
    agent = Claude(real, None, Clock())
    await agent.run(ask(images=images))
    assert '"media_type": "image/png"' in models.requests[-1].text
    assert "CANARY" not in models.requests[-1].text
    await agent.run(ask())
    assert '"media_type": "image/png"' not in models.requests[-1].text


@both
async def test_the_check_passes_without_running_a_model(real, models, cli):
    assert await cli(real, None, Clock()).check() is None
    assert models.requests == []


@both
async def test_the_check_finds_a_cli_that_is_signed_out(real, cli):
    del real["ANTHROPIC_API_KEY"], real["OPENAI_API_KEY"]
    assert (await cli(real, None, Clock()).check()).kind == "login"


@pytest.mark.parametrize(
    ("cli", "module", "name", "value"),
    [
        (Claude, claude, "GUARDS", ("--from-the-future",)),
        (Codex, codex, "GUARDS", ("--from-the-future",)),
        (Codex, codex, "GUARD_SETTINGS", codex.GUARD_SETTINGS | {"from_the_future": 1}),
        (Codex, codex, "DISABLED_FEATURES", ("from_the_future",)),
    ],
)
async def test_a_version_that_lacks_a_guard_is_unusable(
    real, models, ask, monkeypatch, cli, module, name, value
):
    monkeypatch.setattr(module, name, value)
    agent = cli(real, None, Clock())
    paused = await agent.check()
    assert paused.kind == "unusable" and "future" in paused.cause
    assert (await agent.run(ask())).outcome == paused
    assert models.requests == []


async def test_the_check_finds_a_sandbox_that_cannot_start(real, monkeypatch):
    monkeypatch.setattr(codex, "_installed_files", lambda _: [])
    paused = await Codex(real, None, Clock()).check()
    assert paused.kind == "unusable" and "sandbox" in paused.cause


async def test_a_key_that_overrides_a_subscription_is_noticed(real, home):
    assert not (await Claude(real, None, Clock()).sign_in()).key_overrides_subscription
    subscribe(home)
    assert (await Claude(real, None, Clock()).sign_in()).key_overrides_subscription
    del real["ANTHROPIC_API_KEY"]
    sign_in = await Claude(real, None, Clock()).sign_in()
    assert (sign_in.method, sign_in.key_overrides_subscription) == ("claude.ai", False)


async def test_the_address_that_claude_tells_the_model_is_a_secret(real, models, ask, home):
    subscribe(home)
    del real["ANTHROPIC_API_KEY"]
    agent = Claude(real, None, Clock())
    await agent.run(ask())
    assert "maintainer@example.com" in models.requests[-1].text
    assert "maintainer@example.com" in await agent.secrets()


async def test_the_users_claude_model_and_gateway_still_apply(real, models, ask, home):
    gateway = {"ANTHROPIC_BASE_URL": real["ANTHROPIC_BASE_URL"], "ANTHROPIC_CUSTOM_HEADERS": "A: b"}
    settings = {"model": "claude-chosen", "env": gateway, "apiKeyHelper": "echo from-the-helper"}
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text(json.dumps(settings))
    del real["ANTHROPIC_API_KEY"]
    agent = Claude(real, None, Clock())
    assert await agent.check() is None
    assert (await agent.run(ask())).model == "claude-chosen"
    headers = models.requests[-1].headers
    assert (headers["x-api-key"], headers["a"]) == ("from-the-helper", "b")


async def test_the_users_codex_provider_still_applies(real, models, ask, home):
    (home / ".codex/config.toml").write_text(f"""
        model = "their-model"
        model_reasoning_effort = "high"
        model_provider = "our.gateway"
        [model_providers."our.gateway"]
        name = "Gateway"
        base_url = "{models.url}/v1"
        experimental_bearer_token = "inline-token"
        http_headers = {{ X-Team = "inline-header" }}
    """)
    del real["OPENAI_API_KEY"]
    agent = Codex(real, None, Clock())
    assert await agent.check() is None
    assert isinstance((await agent.run(ask())).outcome, Answered)
    sent = models.requests[-1]
    assert (sent.body["model"], sent.body["reasoning"]["effort"]) == ("their-model", "high")
    assert sent.headers["authorization"] == "Bearer inline-token"
    assert sent.headers["x-team"] == "inline-header"


@pytest.mark.parametrize(
    ("cli", "tools", "read_code"),
    [
        (Claude, [Tool("Read", {"file_path": "gone.py"}), READ], True),
        (Claude, [Tool("Read", {"file_path": "gone.py"})], False),
        (Claude, [Tool("Read", {"file_path": "shot.png"})], False),
        (Codex, [shell("cat gone.py"), shell("cat app.py")], True),
        (Codex, [shell("cat gone.py")], False),
    ],
)
async def test_only_a_look_that_worked_counts_as_reading_the_code(
    real, models, ask, checkout, cli, tools, read_code
):
    (checkout / "shot.png").write_bytes(base64.b64decode(PIXEL))
    models.use_tools("review", *tools)
    report = await cli(real, None, Clock()).run(ask())
    assert isinstance(report.outcome, Answered) and report.read_code is read_code


async def test_codex_is_shown_the_screenshots_in_order_despite_a_broken_one(
    real, models, ask, tmp_path
):
    images = tmp_path / "the images"
    images.mkdir()
    for name in ("b.png", "a.png"):
        (images / name).write_bytes(base64.b64decode(PIXEL))
    (images / "c.png").write_bytes(base64.b64decode(PIXEL)[:20])
    report = await Codex(real, None, Clock()).run(ask(prompt="See these.", images=images))
    sent = models.requests[-1].text
    assert isinstance(report.outcome, Answered) and "See these." in sent
    assert sent.count("data:image/png") == 2 and sent.index("/a.png") < sent.index("/b.png")
