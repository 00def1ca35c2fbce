"""Every run is counted, and nothing spends without end."""

from datetime import timedelta

import pytest

from ploomy.store import journal
from ploomy.store.lock import RunLocks
from tests.support.clis import AfterWork, Held, OnExtraUsage, OverBudget, Recording
from tests.support.phases import DEFAULT_ANSWERS, DRAFT
from tests.support.world import READY

CLEAN = DEFAULT_ANSWERS["review"]


def option(call, name):
    return call.argv[call.argv.index(name) + 1]


@pytest.mark.parametrize("phase", ["questions", "review"])
async def test_a_run_that_is_stopped_is_paid_for_and_goes_on_in_its_conversation(world, phase):
    world.clis.remove("codex")
    world.clis.answer(phase, Held(DEFAULT_ANSWERS[phase], cost=3), DEFAULT_ANSWERS[phase])
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.until_calls(daemon, 1 if phase == "questions" else 3)
    await world.once()
    stopped, again = (call for call in world.calls if call.phase == phase)
    assert option(again, "--resume") == stopped.session
    assert world.plan(issue).total_cost == 4


async def test_a_run_that_passes_the_cap_is_stopped_with_its_work_kept(world):
    world.overrides["max_plan_usd"] = 1
    world.clis.answer("draft", OverBudget(0.8), DRAFT)
    issue = world.labelled()
    await world.once()
    assert float(option(world.calls[1], "--max-budget-usd")) == 0.75
    assert "cost $1.05, and its cap is $1.00" in world.shown(issue)
    assert "its cap. To allow as much again, comment `/ploomy retry`." in world.posts(issue)[0].body
    issue.say("/ploomy retry")
    await world.once()
    assert option(world.calls[2], "--resume") == world.calls[1].session


async def test_runs_side_by_side_share_what_is_left_of_the_day(world):
    world.overrides["max_daily_usd"] = 12
    world.clis.answer("questions", Held(READY))
    for _ in range(3):
        world.labelled()
    async with world.daemon() as daemon:
        await world.until_calls(daemon, 3)
    assert [float(option(call, "--max-budget-usd")) for call in world.calls] == [3, 3, 3]


async def test_codex_runs_that_work_and_then_meet_an_outage_count_and_end_in_claude(world):
    world.overrides["max_daily_runs"] = 7
    world.clis.answer("review", *[Held(AfterWork(Recording("codex-unreachable")))] * 3, CLEAN)
    issue = world.labelled()
    async with world.daemon() as daemon:
        for calls in (3, 4, 5):
            await world.until_calls(daemon, calls)
            world.clock.advance(11 * 60)
            world.clis.release()
            await daemon.wait_for_work()
        await world.run(daemon, 10)
    assert "Reviewed by Claude" in world.posts(issue, "DONE")[0].body
    assert world.plan(issue).work.spent.runs == 7
    with world.store() as store:
        assert store.spent_since(world.clock.now() - timedelta(days=1))[0] == 7


@pytest.mark.parametrize("until", ["reset", "allowed"])
async def test_paid_extra_usage_keeps_its_answer_and_then_pauses(world, until):
    world.clis.answer("questions", OnExtraUsage(world.clock.now() + timedelta(hours=2), READY))
    issue = world.labelled()
    await world.once()
    issue.say("/ploomy retry")
    await world.once()
    [notice] = world.posts(issue)
    assert "paid extra usage" in notice.body and "PLANNER_EXTRA_USAGE=on" in world.shown(issue)
    assert world.phases == ["questions"]
    if until == "reset":
        world.clock.advance(7200)
    else:
        world.overrides["extra_usage"] = True
    await world.once()
    assert world.phases == ["questions", "draft", "review"]


async def test_a_draft_and_claudes_cases_beside_it_share_the_plans_cap(world):
    world.clis.remove("codex")
    world.labelled()
    await world.once()
    given = {call.phase: float(option(call, "--max-budget-usd")) for call in world.clis.calls}
    assert given["draft"] + given["cases"] <= 24.75


@pytest.mark.parametrize(("usd", "runs"), [(1, 150), (150, 1)])
async def test_a_run_does_not_start_on_what_another_process_took_a_moment_before(
    world, monkeypatch, usd, runs
):
    world.overrides |= {"max_daily_usd": usd, "max_daily_runs": runs}
    issue, others = world.labelled(), RunLocks(world.settings.db_path)

    def overtaken(plan, step, *_):
        other = step.run.but(id="other")
        others.hold(other.id)
        with world.store() as store:
            store.start_job_run("terminal-1", other, "", journal.card(plan))
            store.reserve(other.id, other.max_usd)
        return "A prompt."

    monkeypatch.setattr("ploomy.pipeline.effects.build_prompt", overtaken)
    await world.once()
    assert (world.calls, world.plan(issue).hold.kind) == ([], "daily-cap")
