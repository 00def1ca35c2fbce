"""What maintainers decided on one issue reaches the planner of the next."""

import pytest

from tests.support.phases import DRAFT
from tests.support.world import ASKS, READY

REQUIRED = "Should the name be required? Required."


async def answered(world, reply, by="maintainer", **options):
    issue = await world.asked(by=by, **options)
    issue.say(reply, by=by)
    await world.once()
    assert world.plan(issue).state == "DONE"
    return issue


async def remembered(world):
    world.clis.answer("questions", READY)
    await world.planned()
    known = world.material("questions").get("earlier_choices", [])
    assert world.material("draft").get("earlier_choices", []) == known
    return [(each["issue"], each["choice"]) for each in known]


async def test_only_a_maintainers_own_choices_in_this_repository_are_remembered(world):
    other = world.hub.repo("acme/gadgets", files={"app.py": "def greet(): ...\n"})
    await answered(world, "1B", repo=other)
    await answered(world, "/ploomy go")
    await answered(world, "1B", by="reporter")
    own = await answered(world, "1B")
    assert await remembered(world) == [(f"#{own.number}", REQUIRED)]


@pytest.mark.parametrize("closes", [False, True])
async def test_the_choices_of_a_plan_that_was_turned_down_are_forgotten(world, closes):
    issue = await answered(world, "1B")
    issue.close(reason="not_planned") if closes else issue.say("/ploomy reject")
    await world.once()
    assert await remembered(world) == []


async def test_an_outsiders_choice_is_remembered_while_a_maintainers_tick_confirms_it(world):
    issue = await answered(world, "1B", by="reporter")
    [summary] = world.posts(issue, "DONE")
    unticked = summary.body
    for body, known in [(unticked.replace("[ ] **2A", "[x] **2A"), [REQUIRED]), (unticked, [])]:
        async with world.daemon() as daemon:
            await world.run(daemon, 30, beat=5)
            summary.edit(body)
            await world.run(daemon, 60, beat=5)
        assert [choice for _, choice in await remembered(world)] == known


async def test_a_tick_that_is_taken_back_while_the_daemon_is_stopped_decides_nothing(world):
    issue = await answered(world, "1B", by="reporter")
    [summary] = world.posts(issue, "DONE")
    unticked = summary.body
    for body in (unticked.replace("[ ] **2A", "[x] **2A"), unticked):
        world.clock.advance(600)
        summary.edit(body)
        async with world.daemon() as daemon:
            await world.run(daemon, 120, beat=5)
    assert await remembered(world) == []


async def test_only_the_latest_thirty_reach_the_planner(world):
    lines = [f"Choice {number} holds." for number in range(32)]
    world.clis.answer("draft", DRAFT | {"decisions": lines}, DRAFT)
    world.clis.answer("questions", ASKS, READY)
    await answered(world, "Here is all that I want.")
    assert [choice for _, choice in await remembered(world)] == lines[:1:-1]


async def test_a_plan_made_afresh_is_told_of_the_alternative_that_was_taken(world):
    world.clis.answer("draft", DRAFT | {"assumptions": ["Plain."], "alternatives": ["Shout."]})
    issue = await answered(world, "1B")
    issue.say("/ploomy revise 2B")
    await world.once()
    issue.say("/ploomy plan")
    await world.once()
    assert world.material("draft")["earlier_choices"] == [
        {"issue": f"#{issue.number}", "choice": "Shout. This replaces: Plain."}
    ]
