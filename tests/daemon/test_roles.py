"""Either agent in either role, on an issue."""

import pytest

from tests.support.clis import Recording
from tests.support.phases import DEFAULT_ANSWERS, DRAFT
from tests.support.world import FINDING

FINDS = DEFAULT_ANSWERS["review"] | {"findings": [FINDING]}


def by_phase(world):
    return {call.phase: call for call in world.clis.calls}


def summary(world, issue):
    return world.posts(issue, "DONE")[-1].body


async def test_with_only_codex_installed_it_asks_plans_and_reviews_apart(world):
    world.clis.remove("claude")
    world.clis.answer("review", FINDS)
    issue = await world.asked()
    issue.say("1A")
    await world.once()

    calls = by_phase(world)
    assert {call.cli for call in calls.values()} == {"codex"}
    assert calls["questions"].session == calls["draft"].session == calls["final"].session
    assert calls["cases"].session == calls["review"].session != calls["draft"].session
    said, runs = summary(world, issue), len(world.clis.calls)
    assert "Reviewed by Codex, in a fresh conversation: 1 finding" in said
    assert f"Cost {runs * 1100:,} tokens in {runs} Codex runs" in world.shown(issue)
    assert not any(word in each.body for each in issue.comments for word in ("Claude", "$0"))


async def test_a_resumed_codex_keeps_every_guard_and_is_told_its_folder(world):
    world.overrides["agents"] = "codex"
    await world.planned()
    first, resumed = by_phase(world)["questions"], by_phase(world)["draft"]
    assert resumed.argv[:4] == ["exec", "-C", resumed.cwd, "resume"]
    assert resumed.argv[-2:] == [first.session, "-"]

    def flags(argv):
        return [each for each in argv if not each.endswith("schema.json")]

    assert flags(resumed.argv[4:-2]) == flags(first.argv[1:-1])


async def test_a_codex_that_only_reviews_keeps_no_conversation(world):
    issue = await world.planned()
    calls = [call for call in world.clis.calls if call.cli == "codex"]
    assert len(calls) == 2 and all("--ephemeral" in call.argv for call in calls)
    assert "$0.50, and 2,200 tokens in 2 Codex runs" in world.shown(issue)


async def test_claude_reviews_what_codex_has_planned(world):
    world.overrides["agents"] = "codex,claude"
    issue = await world.planned()
    assert {phase: call.cli for phase, call in by_phase(world).items()} == {
        "questions": "codex",
        "draft": "codex",
        "cases": "claude",
        "review": "claude",
    }
    assert "--max-budget-usd" in by_phase(world)["review"].argv
    assert "Reviewed by Claude, with no findings." in summary(world, issue)


async def test_codex_stands_in_for_a_claude_that_is_signed_out(world):
    world.overrides["agents"] = "codex,claude"
    world.clis.logged_out("claude")
    said = summary(world, await world.planned())
    assert "Reviewed by Codex, in a fresh conversation" in said and "Claude is signed out" in said


async def test_claude_alone_says_nothing_of_codex(world):
    world.overrides["agents"] = "claude"
    said = summary(world, await world.planned())
    assert {call.cli for call in world.clis.calls} == {"claude"}
    assert "Reviewed by Claude, in a fresh conversation" in said and "Codex" not in said


@pytest.mark.parametrize(("before", "after"), [("claude", "codex"), ("codex", "claude")])
async def test_a_change_of_planner_halfway_loses_nothing(world, before, after):
    world.overrides["agents"] = before
    issue = await world.asked()
    theirs = world.calls[0].session
    world.overrides["agents"] = after
    issue.say("1B, and keep it short.")
    await world.once()

    assert world.plan(issue).state == "DONE"
    later = world.clis.calls[1:]
    assert all(call.cli == after and theirs not in call.argv for call in later)
    assert world.said("draft") == ["1B, and keep it short."]


@pytest.mark.parametrize(
    ("slip", "told"),
    [
        ({"summary": "placeholder"}, "answer.summary: is a placeholder"),
        ({"steps": []}, "answer.steps: is empty"),
        ({"title": "TODO"}, "answer.title: is a placeholder"),
        ({"assumptions": ["One.", "Two.", "Three.", "Four."]}, "has more than 3 entries"),
    ],
)
async def test_a_slip_goes_back_to_codex_in_the_same_conversation(world, slip, told):
    world.overrides["agents"] = "codex"
    world.clis.answer("draft", DRAFT | slip, DRAFT)
    issue = await world.planned()
    first, second = (call for call in world.calls if call.phase == "draft")
    assert second.session == first.session and told in second.prompt
    assert DRAFT["summary"] in world.plan_file(issue)
    assert "5,500 tokens in 4 Codex runs" in world.shown(issue)


async def test_a_slip_that_codex_repeats_is_never_published(world):
    world.overrides["agents"] = "codex"
    world.clis.answer("draft", DRAFT | {"summary": "placeholder"})
    issue = world.labelled()
    await world.once()
    assert world.phases == ["questions", "draft", "draft"]
    assert world.plan(issue).failure.cause.startswith("Codex did not answer in the form")
    assert not any("placeholder" in each.body for each in issue.comments)


async def test_a_lone_codex_that_is_signed_out_pauses_the_plan_until_it_is_back(world):
    world.clis.remove("claude")
    world.clis.logged_out("codex")
    issue = world.labelled()
    await world.once()
    assert "Codex is signed out" in world.status(issue).body
    world.clis.logged_out("codex", False)
    world.clock.advance(300)
    await world.once()
    assert world.plan(issue).state == "DONE"


async def test_a_conversation_that_codex_has_lost_is_begun_again(world):
    world.overrides["agents"] = "codex"
    world.clis.answer("draft", Recording("codex-resume-missing"), DRAFT)
    await world.planned()
    lost, fresh = (call for call in world.calls if call.phase == "draft")
    assert "resume" in lost.argv and "resume" not in fresh.argv


async def test_the_cap_on_runs_bounds_codex(world):
    world.overrides |= {"agents": "codex", "max_daily_runs": 1}
    issue = world.labelled()
    await world.once()
    assert len(world.clis.calls) == 1
    assert "daily cap of 1 agent run" in world.shown(issue)
