import os
from pathlib import Path

import pytest

from tests.support.clis import Held
from tests.support.phases import DEFAULT_ANSWERS, DRAFT
from tests.support.world import ASKS, FINDING, QUESTION, READY

TWO = {"questions": [QUESTION, QUESTION | {"question": "Shout it?", "options": ["No", "Yes"]}]}
REVISED = DRAFT | {"plan": "Version two.", "changes": ["The name is required now."]}


async def test_ticking_one_box_for_each_question_answers_after_the_last_tick(world):
    world.clis.answer("questions", TWO, READY)
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.run(daemon, 1)
        world.tick(issue, "1B")
        await world.run(daemon, 30)
        assert world.plan(issue).state == "AWAITING_USER"
        world.tick(issue, "2A", "2B")
        await world.run(daemon, 30)
        assert "Question 2 has more than one tick" in world.status(issue).body
        asked = world.posts(issue)[0]
        asked.edit(asked.body.replace("[x] **2A", "[ ] **2A"))
        await world.run(daemon, 2.5)
        assert world.phases == ["questions"]
        await world.run(daemon, 6.5)
    assert world.material("draft")["conversation"][0]["ticked"] == ["1B: Required", "2B: Yes"]


@pytest.mark.parametrize("how", ["box", "command", "author"])
async def test_going_ahead_takes_the_recommendations_and_asks_no_more(world, how):
    issue = await world.asked(by="reporter")
    if how == "box":
        world.tick(issue, "Go ahead")
    else:
        issue.say("/PLOOMY Go.\r\n", by="reporter" if how == "author" else "maintainer")
    await world.once()
    assert world.phases == ["questions", "draft", "review"]
    assert world.material("draft")["conversation"][0]["recommendations_accepted"]


async def test_go_before_any_question_skips_them(world):
    issue = world.labelled()
    issue.say("/ploomy go")
    await world.once()
    assert world.phases == ["draft", "review"]


async def test_a_question_left_for_three_days_gets_one_reminder(world):
    issue = await world.asked()
    for days, expected in ((2.9, 1), (0.2, 2), (30, 2)):
        world.clock.advance(days * 86400)
        await world.once()
        assert len(world.posts(issue)) == expected
    assert "three days" in world.posts(issue)[1].body


async def test_a_revision_starts_from_the_branch_and_todays_code(world):
    issue = await world.planned()
    edited = world.plan_file(issue) + "\nA note added by hand.\n"
    world.repo.push({".plans/1.plan.md": edited}, "ploomy/issue-1")
    head = world.repo.push({"NEWS": "Something"})
    world.clis.answer("draft", REVISED)
    command = issue.say("/ploomy revise Require the name.\nIt matters.")
    await world.once()

    assert world.phases[3:] == ["draft", "review"]
    material = world.material("draft")
    assert material["current_plan"] == edited
    assert material["requested_changes"] == ["Require the name.\nIt matters."]
    assert "Version two." in world.plan_file(issue)
    assert head in world.plan_file(issue)
    reply = world.posts(issue, "DONE")[1].body
    assert "The name is required now." in reply
    assert f"/commit/{world.commits(issue)[-1][0]}" in reply
    assert command.reactions == ["+1"]

    command.edit("/ploomy revise Require the name, please.")
    issue.say("Thanks.")
    await world.once()
    assert len(world.phases) == 5


async def test_an_edit_to_the_plan_during_a_revision_is_not_overwritten_unseen(world):
    issue = await world.planned()
    world.clis.answer("draft", Held(REVISED))
    issue.say("/ploomy revise Require the name.")
    async with world.daemon() as daemon:
        await world.until_calls(daemon, 4)
        world.repo.push({".plans/1.plan.md": "Edited meanwhile."}, "ploomy/issue-1")
        world.clis.release()
        await world.run(daemon, 1)
    assert world.material("final")["current_plan"] == "Edited meanwhile."
    assert "edited `current_plan`" in world.clis.calls[-1].prompt
    assert len(world.posts(issue, "DONE")) == 2


async def test_a_revision_asked_for_mid_run_is_kept_for_afterwards(world):
    world.clis.answer("draft", Held(DRAFT), REVISED)
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.until_calls(daemon, 2)
        issue.say("/ploomy revise Require the name.")
        await world.run(daemon, 25, agents=False)
        assert "`revise` is noted" in world.status(issue).body
        world.clis.release()
        await world.run(daemon, 1)
    assert len(world.commits(issue)) == len(world.posts(issue, "DONE")) == 2


async def test_a_finished_plan_still_hears_commands_once_its_label_is_removed(world):
    issue = await world.planned()
    async with world.daemon() as daemon:
        issue.unlabel()
        await world.run(daemon, 30)
        issue.say("/ploomy revise Require the name.")
        await world.run(daemon, 12)
        assert len(world.posts(issue, "DONE")) == 2
    issue.say("/ploomy help")
    await world.once()
    assert "| `/ploomy ask" in world.posts(issue)[-1].body


async def test_a_revision_makes_a_deleted_branch_again(world):
    issue = await world.planned()
    delivered = world.plan_file(issue)
    world.repo.delete_branch("ploomy/issue-1")
    await world.once()
    assert world.repo.branches() == ["main"]
    issue.say("/ploomy revise")
    await world.once()
    assert world.material("draft")["current_plan"] == delivered
    assert "version 2" in world.plan_file(issue)


async def test_ask_answers_from_the_plan_and_changes_nothing(world):
    issue = await world.planned()
    issue.say("/ploomy ask Why a default?")
    await world.once()
    assert world.material("explain")["question"] == "Why a default?"
    assert world.material("explain")["current_plan"] == world.plan_file(issue)
    assert "keeps present callers working" in world.posts(issue)[-1].body
    assert len(world.commits(issue)) == len(world.posts(issue, "DONE")) == 1


async def test_ask_is_no_answer_to_open_questions(world):
    issue = await world.asked()
    issue.say("/ploomy ask Who calls it?")
    await world.once()
    assert world.phases == ["questions", "explain"]
    assert world.plan(issue).state == "AWAITING_USER"


async def test_commands_that_cannot_run_get_one_short_reply_each(world):
    issue = await world.planned(by="reporter")
    typo = issue.say("/ploomy revsie this")
    issue.say("/ploomy cancel", by="reporter")
    issue.say("/ploomy retry")
    issue.say("Say `/ploomy revise`, as in\n```\n/ploomy revise\n```\n> /ploomy revise")
    await world.once()
    typo.edit("/ploomy reviise this")
    issue.say("Oops.")
    await world.once()
    replies = [each.body.split("\n\n", 1)[1] for each in world.posts(issue)[1:]]
    assert [reply[:20] for reply in replies] == [
        *("I don't know that co", "That command is for ", "Nothing here has fai")
    ]
    assert len(world.phases) == 3


async def test_our_help_text_pasted_back_does_nothing(world):
    issue = await world.planned()
    issue.say("/ploomy help")
    await world.once()
    issue.say(world.posts(issue)[-1].body.split("\n\n", 1)[1])
    await world.once()
    assert len(world.posts(issue)) == 2


@pytest.mark.parametrize("how", ["cancel", "close", "unlabel", "delete", "transfer", "terminal"])
async def test_a_withdrawn_issue_stops_its_agent(world, how):
    world.clis.answer("questions", Held(ASKS))
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.until_calls(daemon, 1)
        if how == "terminal":
            with world.store() as store:
                store.request("cancel", world.plan(issue).key)
        elif how == "cancel":
            issue.say("/ploomy cancel")
        else:
            getattr(issue, how)()
        await world.run(daemon, 12, agents=False)
        assert world.plan(issue).state == "CANCELLED"
        await world.run(daemon, 12)
        with pytest.raises(ProcessLookupError):
            os.kill(world.clis.calls[0].pid, 0)
        assert not world.plan(issue).is_busy
    assert world.posts(issue) == []
    assert how in ("delete", "transfer") or "Stopped" in world.status(issue).body


@pytest.mark.parametrize("how", ["label", "/ploomy plan", "/ploomy retry"])
async def test_a_cancelled_plan_starts_a_new_version_only_when_asked_again(world, how):
    issue = await world.asked()
    issue.say("/ploomy cancel")
    await world.once()
    issue.say("1A")
    await world.once()
    assert world.phases == ["questions"]
    if how == "label":
        issue.unlabel()
        issue.label()
    else:
        issue.say(how)
    await world.once()
    assert "version 2" in world.plan_file(issue)


async def test_labelling_again_mid_run_plans_once(world):
    issue = await world.asked()
    issue.unlabel()
    issue.label()
    issue.say("1A")
    await world.once()
    await world.once()
    assert len(world.posts(issue, "DONE")) == 1


@pytest.mark.parametrize(("last", "state"), [("cancel", "CANCELLED"), ("label", "DONE")])
async def test_of_a_cancel_and_a_label_during_sleep_the_later_one_counts(world, last, state):
    issue = await world.asked()
    issue.unlabel()
    deeds = {"cancel": lambda: issue.say("/ploomy cancel"), "label": issue.label}
    for name in sorted(deeds, key=lambda name: name == last):
        world.clock.advance(60)
        deeds[name]()
    await world.once()
    assert world.plan(issue).state == state


async def test_commands_sent_during_sleep_count_in_their_order(world):
    issue = await world.planned()
    issue.say("/ploomy revise Use another language.")
    issue.say("/ploomy cancel")
    await world.once()
    assert len(world.phases) == 3
    assert "[Version 1]" in world.status(issue).body

    world.clis.answer("questions", ASKS)
    issue.say("/ploomy plan\n/ploomy go")
    await world.once()
    assert world.phases[3:] == ["draft", "review"]

    issue.say("/ploomy revise One thing.")
    issue.say("/ploomy revise And another.")
    await world.once()
    assert world.material("draft")["requested_changes"] == ["One thing.", "And another."]


async def test_a_mistyped_command_can_be_corrected_by_an_edit(world):
    issue = await world.planned()
    async with world.daemon() as daemon:
        command = issue.say("/ploomy hlep")
        await world.run(daemon, 30, beat=5)
        command.edit("/ploomy help")
        await world.run(daemon, 10, beat=5)
    assert command.reactions == ["+1"]


async def test_a_revision_does_not_take_the_code_away_from_a_running_ask(world):
    issue = await world.planned()
    world.clis.answer("explain", Held({"answer": "Because."}))
    issue.say("/ploomy ask Why?")
    async with world.daemon() as daemon:
        await world.until_calls(daemon, 4)
        issue.say("/ploomy revise Shorter.")
        await world.run(daemon, 15, beat=5, agents=False)
        assert Path(world.clis.calls[-1].cwd, "app.py").exists()
        world.clis.release()
        await world.run(daemon, 1)
    assert world.phases[3:] == ["explain", "draft", "review"]


async def test_ask_during_the_final_questions_sees_the_draft_and_the_quote(world):
    world.clis.answer("review", {"findings": [FINDING]})
    world.clis.answer("final", DEFAULT_ANSWERS["final"] | ASKS)
    issue = world.labelled()
    await world.once()
    issue.say("> Should the name be required?\n\n/ploomy ask What does this cost?")
    await world.once()
    material = world.material("explain")
    assert material["draft"]["plan"] == DRAFT["plan"]
    assert "Should the name be required?" in material["question"]
    assert world.plan(issue).state == "AWAITING_USER_FINAL"
