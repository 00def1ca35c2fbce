from datetime import timedelta

import pytest

from ploomy.model.pauses import paused_by_user
from tests.support.clis import Recording
from tests.support.phases import DRAFT
from tests.support.world import READY

NO_FINDINGS = {"findings": []}


def claude_limit(until):
    return Recording("claude-usage-limit", {"1798718400": str(int(until.timestamp()))})


async def test_a_failure_is_retried_after_one_two_and_four_sweeps_and_then_told_once(world):
    world.clis.answer("draft", Recording("claude-prose-no-answer"))
    issue = world.labelled()
    tries = []
    async with world.daemon() as daemon:
        for _ in range(10):
            await world.run(daemon, 120, beat=120)
            tries.append(world.phases.count("draft"))
    assert tries == [1, 2, 2, 3, 3, 3, 3, 4, 4, 4]
    assert world.posts(issue) == world.posts(issue, "FAILED")
    assert len(world.posts(issue)) == 1
    assert "Here is my plan" not in world.posts(issue)[0].body
    assert "/ploomy retry" in world.status(issue).body

    world.clis.answer("draft", DRAFT)
    issue.say("/ploomy retry")
    await world.once()
    assert world.plan_file(issue)
    assert world.phases.count("questions") == 1


async def test_a_usage_limit_pauses_claude_until_its_reset_and_tells_the_waiting_issues(world):
    world.overrides["concurrency"] = 1
    world.clis.answer("questions", claude_limit(world.clock.now() + timedelta(hours=2)), READY)
    issues = [world.labelled(), world.labelled()]
    await world.once()
    async with world.daemon() as daemon:
        await world.run(daemon, 20)
        for issue in issues:
            assert "usage limit. Ploomy goes on by itself at 11:00 UTC" in world.status(issue).body
        world.clock.advance(7150 - (world.clock.now().timestamp() % 3600))
        await world.run(daemon, 49)
        assert len(world.phases) == 1
        await world.run(daemon, 2)
    for issue in issues:
        assert world.posts(issue) == world.posts(issue, "DONE") != []
        assert "FAILED" not in world.states(issue)


async def test_an_outage_is_tried_at_growing_intervals_and_uses_up_no_cap(world):
    world.overrides["max_daily_runs"] = 4
    world.clis.answer("questions", Recording("claude-overloaded-529"))
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.run(daemon, 40, beat=1)
        assert len(world.phases) == 6  # at 0, 1, 3, 7, 15 and 31 seconds
        assert "Paused" in world.status(issue).body
        world.clis.answer("questions", READY)
        await world.run(daemon, 30, beat=1)
    assert world.posts(issue) == world.posts(issue, "DONE") != []


async def test_a_logged_out_claude_is_told_once_and_the_plan_goes_on_after_login(world):
    world.clis.logged_out("claude")
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.run(daemon, 20, beat=2)
        [notice] = world.posts(issue)
        assert "Claude is signed out" in notice.body
        world.clis.logged_out("claude", False)
        await world.run(daemon, 40, beat=2)
    assert world.phases == ["questions", "draft", "review"]


async def test_retry_tries_a_paused_service_at_once_and_frees_the_other_plans(world):
    world.overrides["concurrency"] = 1
    world.clis.answer("questions", claude_limit(world.clock.now() + timedelta(hours=2)), READY)
    issues = [world.labelled(), world.labelled()]
    async with world.daemon() as daemon:
        await world.run(daemon, 30, beat=5)
        issues[0].say("/ploomy retry")
        await world.run(daemon, 15, beat=5)
    assert all(world.plan_file(issue) for issue in issues)


@pytest.mark.parametrize("recording", ["codex-unknown-model", "codex-sandbox-broken"])
async def test_a_review_that_codex_could_not_make_goes_to_claude(world, recording):
    world.clis.answer("review", Recording(recording), NO_FINDINGS)
    issue = await world.planned()
    assert [call.cli for call in world.calls[2:]] == ["codex", "claude"]
    assert len(world.posts(issue)) == 1


@pytest.mark.parametrize(("setting", "cap"), [("max_daily_usd", 0.5), ("max_daily_runs", 2)])
async def test_a_daily_cap_pauses_until_tomorrow(world, setting, cap):
    world.overrides[setting] = cap
    issue = world.labelled()
    await world.once()
    await world.once()
    assert world.posts(issue) == []
    assert "daily cap" in world.status(issue).body
    assert f"PLANNER_{setting.upper()}" in world.shown(issue)
    assert world.phases == ["questions", "draft"]
    world.clock.advance(86400)
    await world.once()
    assert world.plan_file(issue)


async def test_pause_starts_no_run_until_resume(world):
    issue = world.labelled()
    with world.store() as store:
        store.set_pause("user", paused_by_user(world.clock.now()))
        async with world.daemon() as daemon:
            await world.run(daemon, 15)
            assert "paused on its machine" in world.status(issue).body
            assert "ploomy resume" in world.shown(issue)
            assert world.phases == world.posts(issue) == []
            store.set_pause("user", None)
            store.request("resume")
            await world.run(daemon, 1)
    assert world.plan_file(issue)
