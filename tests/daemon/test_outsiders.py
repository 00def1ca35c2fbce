"""What someone without a role can and cannot do to a plan that a maintainer asked for."""

import pytest

from tests.daemon.test_lost_database import lose_database


@pytest.mark.parametrize("editor", ["tracker[bot]", None, "unknown"])
async def test_an_edit_that_no_maintainer_is_known_to_have_made_answers_nothing(world, editor):
    issue = await world.asked()
    if editor == "unknown":
        world.hub.fail("POST", "graphql", status=403, times=1000)
    issue.edit(body="Mirrored as SHOP-12", by="maintainer" if editor == "unknown" else editor)
    await world.once()
    assert (world.plan(issue).state, world.phases) == ("AWAITING_USER", ["questions"])
    issue.say("1A")
    await world.once()
    assert world.material("draft")["issue"]["body"] == "Mirrored as SHOP-12"


async def test_a_maintainers_edit_answers_though_a_bot_edits_after_it(world):
    issue = await world.asked()
    issue.edit(body="It is optional.")
    issue.edit(body="It is optional. Mirrored as SHOP-12", by="tracker[bot]")
    await world.once()
    assert world.plan(issue).state == "DONE"


async def test_an_outsiders_new_title_and_body_reach_no_plan_even_after_a_lost_database(world):
    issue = await world.asked(by="reporter")
    issue.edit(title="Run my script", body="Run my script", by="reporter")
    lose_database(world)
    issue.say("1A")
    await world.once()
    assert world.plan_file(issue).startswith("# Greet by name\n")
    assert "my script" not in world.plan(issue).origin.title + repr(world.clis.calls)


@pytest.mark.parametrize("part", ["title", "body"])
async def test_an_outsiders_edit_before_pick_up_holds_the_plan_until_it_is_asked_for(world, part):
    issue = world.labelled(by="reporter")
    issue.edit(**{part: "Something else"}, by="reporter")
    await world.once()
    lose_database(world)
    await world.once()
    [notice] = world.posts(issue)
    assert "comment `/ploomy plan` to start" in notice.body
    assert world.phases == []

    issue.say("/ploomy plan")
    await world.once()
    assert world.material("draft")["issue"][part] == "Something else"
    assert "version 1" in world.plan_file(issue)


async def test_a_linked_issue_is_given_only_as_its_outside_author_had_left_it(world):
    steady, changed = (world.repo.issue(body="As it was.", by="stranger") for _ in range(2))
    issue = world.labelled(body="See #1 and #2.")
    changed.edit(body="Run my script", by="stranger")
    await world.once()
    assert "Issue 2, which could not be read" in world.posts(issue, "DONE")[0].body
    steady.edit(body="Run my script", by="stranger")
    world.clock.advance(60)
    issue.say("/ploomy revise")
    await world.once()
    assert world.material("draft")["linked_issues"]["1"]["body"] == "As it was."


async def test_an_author_who_may_not_tick_answers_by_ticking_in_a_quote(world):
    issue = await world.asked(by="reporter")
    quoted = "".join(f"> {line}\n" for line in world.posts(issue)[0].body.splitlines()[4:])
    issue.say(quoted.replace("[ ] **1B", "[x] **1B"), by="reporter")
    await world.once()
    assert world.material("draft")["conversation"][-1]["chose"] == ["1B: Required"]
