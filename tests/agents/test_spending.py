"""Every run is counted, however it ends."""

import asyncio
from datetime import timedelta

import pytest

from ploomy.agents.claude import Claude
from ploomy.agents.claude_events import paid_usage
from ploomy.agents.claude_usage import Meter, Usage
from ploomy.agents.codex import Codex
from ploomy.clock import Clock
from ploomy.model.answers import Review
from ploomy.model.outcomes import Answered, Failed, Interrupted
from tests.support.clis import AfterWork, Held, OnExtraUsage, OverBudget, Recording, Slow
from tests.support.clock import ManualClock

NO_FINDINGS = {"findings": []}


@pytest.fixture
def claude(environment):
    return Claude(environment, None, Clock())


async def test_a_run_that_times_out_reports_its_cost_and_can_go_on(clis, claude, ask):
    clis.answer("review", Held(NO_FINDINGS, cost=3))
    report = await claude.run(ask(timeout=1))
    assert isinstance(report.outcome, Failed) and "PLANNER_AGENT_TIMEOUT" in report.outcome.remedy
    assert (report.cost, report.resumable) == (3, True)


async def test_a_run_reports_its_cost_however_often_it_is_cancelled(clis, claude, ask):
    clis.answer("review", Held(NO_FINDINGS, cost=3))
    busy = asyncio.Event()
    request = ask(on_activity=lambda _: busy.set())
    run = asyncio.create_task(claude.run(request))
    await busy.wait()
    while run.cancel():
        await asyncio.sleep(0)
    report = claude.report(request.folder, Review)
    assert run.cancelled()
    assert (report.outcome, report.cost, report.resumable) == (Interrupted(), 3, True)


async def test_a_run_that_died_is_priced_by_its_model(clis, claude, ask):
    clis.answer("review", Recording("claude-budget-exceeded", {'"type":"result"': '"type":"lost"'}))
    report = await claude.run(ask())
    assert (report.input_tokens, report.resumable) == (200_000, True)
    assert report.cost == pytest.approx(0.84, rel=0.05)


def test_each_streamed_reply_is_counted_once_even_one_that_is_cut_off():
    def reply(name):
        usage = {"input_tokens": 10, "cache_read_input_tokens": 1000, "output_tokens": 1}
        return {"id": name, "model": "claude-opus-5-6", "usage": usage}

    def streamed(kind, **rest):
        return {"type": "stream_event", "event": {"type": kind, **rest}}

    meter = Meter()
    assert meter.estimate() == Usage(0, 0, None)
    for event in (
        streamed("message_start", message=reply("whole")),
        streamed("content_block_delta", delta={"text": "Looking."}),
        {"type": "assistant", "message": reply("whole")},
        streamed("message_delta", usage={"output_tokens": 500, "input_tokens": None}),
        {"type": "assistant", "message": reply("whole")},
        streamed("message_start", message=reply("cut off")),
        streamed("content_block_delta", delta={"partial_json": "x" * 297}),
    ):
        meter.add(event)
    assert meter.estimate() == Usage(2020, 600, pytest.approx(0.01248))


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [(NO_FINDINGS, Answered), (OverBudget(2), Interrupted), ({"findings": 1}, Interrupted)],
)
async def test_a_run_past_its_budget_keeps_its_work(clis, claude, ask, reply, outcome):
    clis.cost = 2
    clis.answer("review", reply)
    report = await claude.run(ask(max_usd=1))
    assert (type(report.outcome), report.cost, report.resumable) == (outcome, 2, True)


@pytest.mark.parametrize("cli", [Claude, Codex])
async def test_work_before_an_outage_counts(clis, environment, ask, cli):
    clis.answer("review", AfterWork(Recording(f"{cli.program}-unreachable")))
    report = await cli(environment, None, Clock()).run(ask())
    assert (report.outcome.kind, report.worked, report.resumable) == ("outage", True, cli is Claude)


async def test_codexs_silent_reasoning_before_an_outage_counts(clis, environment, ask):
    clis.answer("review", Recording("codex-unreachable"))
    clock = ManualClock(Clock().now())
    agent, request = Codex(environment, None, clock), ask()
    assert not (await agent.run(request)).worked
    clock.advance(11 * 60)
    assert agent.report(request.folder, Review).worked


async def test_extra_usage_keeps_the_answer_and_pauses_until_the_reset(clis, environment, ask):
    clock = ManualClock(Clock().now().replace(microsecond=0))
    reset = clock.now() + timedelta(hours=1)
    clis.answer("review", OnExtraUsage(reset, NO_FINDINGS))
    agent, request = Claude(environment, None, clock), ask()
    report = await agent.run(request)
    assert isinstance(report.outcome, Answered)
    assert (report.extra_usage.kind, report.extra_usage.until) == ("limit", reset)
    assert "PLANNER_EXTRA_USAGE=on" in report.extra_usage.remedy
    clock.advance(3600)
    assert agent.report(request.folder, Review).extra_usage is None


@pytest.mark.parametrize(
    ("limit", "is_paid"),
    [
        ({"status": "rejected", "isUsingOverage": True}, True),
        ({"status": "allowed", "isUsingOverage": False, "overageInUse": True}, True),
        ({"status": "allowed", "isUsingOverage": False, "rateLimitType": "overage"}, True),
        ({"status": "rejected", "isUsingOverage": False, "rateLimitType": "overage"}, False),
        ({"status": "allowed_warning", "overageStatus": "allowed"}, False),
    ],
)
def test_each_sign_of_paid_usage_is_read(limit, is_paid):
    event = {"type": "rate_limit_event", "rate_limit_info": limit}
    assert bool(paid_usage(event, Clock().now())) is is_paid


async def test_a_run_that_draws_on_paid_usage_is_stopped_and_can_go_on(
    clis, claude, ask, monkeypatch
):
    monkeypatch.setattr("ploomy.agents.process.GRACE", 0.5)
    reset = Clock().now() + timedelta(hours=1)
    clis.answer("review", Held(OnExtraUsage(reset, NO_FINDINGS), cost=0.1))
    report = await claude.run(ask())
    assert (report.outcome, report.cost, report.resumable) == (Interrupted(), 0.1, True)
    assert report.extra_usage


async def test_a_run_that_may_draw_on_paid_usage_goes_on(clis, claude, ask, monkeypatch):
    monkeypatch.setattr("ploomy.agents.process.GRACE", 0.1)
    clis.answer("review", Slow(0.5, OnExtraUsage(Clock().now() + timedelta(hours=1), NO_FINDINGS)))
    assert isinstance((await claude.run(ask(extra_usage=True))).outcome, Answered)
