"""Ticks on a summary, and issues that need no plan, against the stand-in GitHub."""

import pytest

from tests.support.clis import Held
from tests.support.phases import DRAFT
from tests.support.world import READY

CHOICES = {"assumptions": ["Optional.", "Plain."], "alternatives": ["Require it.", "Shout it."]}


def tick(summary, label, by="maintainer"):
    summary.edit(summary.body.replace(f"[ ] **{label}", f"[x] **{label}"), by)


async def test_only_a_human_maintainers_tick_revises_even_if_ploomy_was_not_running(world):
    world.clis.answer("draft", DRAFT | CHOICES)
    issue = await world.planned()
    [summary] = world.posts(issue)
    world.clock.advance(86400)
    tick(summary, "1B", by="tidy[bot]")
    tick(summary, "2B")
    for number in range(40):
        world.clock.advance(1)
        world.repo.issue().say(f"Elsewhere ({number})")
    await world.once()
    await world.once()
    assert world.phases[3:] == ["revise", "review"]
    assert world.material("revise")["requested_changes"] == [
        "Do this: Shout it.\nIn place of: Plain."
    ]


async def test_decided_names_who_ticked_and_a_tick_after_the_plan_is_answered(world):
    issue = await world.asked(by="reporter")
    [questions] = world.posts(issue)
    tick(questions, "1B")
    async with world.daemon() as daemon:
        await world.run(daemon, 30)
        decided = "- **1B** Should the name be required? Required. (decided by `maintainer`)\n"
        assert decided in world.plan_file(issue)
        tick(questions, "1A")
        await world.run(daemon, 60)
    assert "That tick changed nothing" in world.posts(issue)[-1].body
    assert len(world.posts(issue)) == 3 and "revise" not in world.phases


@pytest.mark.parametrize("box", ["1B", "Go ahead"])
async def test_a_bots_tick_answers_no_question_and_is_in_no_maintainers_way(world, box):
    issue = await world.asked()
    [questions] = world.posts(issue)
    tick(questions, box, by="tidy[bot]")
    async with world.daemon() as daemon:
        await world.run(daemon, 30)
        assert world.plan(issue).state == "AWAITING_USER"
        tick(questions, "1A")
        await world.run(daemon, 30)
    assert "- **1A** Should the name be required?" in world.plan_file(issue)


async def test_the_cases_are_written_while_the_draft_is(world):
    world.clis.answer("draft", Held(DRAFT))
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.until_calls(daemon, 2)
        while world.plan(issue).work.cases is None:
            await daemon.wait_for_work()
        assert world.plan(issue).state == "DRAFTING"
        world.clis.release()
        await world.run(daemon, 1)
    assert world.material("review")["cases"] == list(world.plan(issue).work.cases)


async def test_a_duplicate_costs_one_run_and_one_comment_and_makes_no_branch(world):
    world.repo.issue(title="Greet by name").close()
    world.clis.answer("questions", READY | {"outcome": "duplicate", "reply": "See #1."})
    issue = world.labelled(by="reporter")
    await world.once()
    assert world.material("questions")["recent_issues"] == {"1": "Greet by name (closed)"}
    [answer] = world.posts(issue, "ANSWERED")
    assert "@reporter\n\nSee #1." in answer.body
    assert (len(world.clis.calls), world.repo.branches()) == (1, ["main"])
    assert "**Answered**" in world.status(issue).body


@pytest.mark.parametrize(
    ("labels", "revises"), [(["1A"], False), (["1B", "1A"], False), (["1A", "1B"], True)]
)
async def test_confirming_costs_no_run_and_the_last_tick_counts(world, labels, revises):
    world.clis.answer("draft", DRAFT | CHOICES)
    issue = await world.planned()
    [summary] = world.posts(issue)
    for label in labels:
        world.clock.advance(1)
        tick(summary, label)
    assert summary.body.count("[x]") == len(labels)
    async with world.daemon() as daemon:
        await world.run(daemon, 60)
    assert world.phases[3:] == ["revise", "review"] * revises
