import os
from pathlib import Path

import pytest

from tests.support.clis import Held
from tests.support.phases import DRAFT, new_summary
from tests.support.world import ASKS, QUESTION, READY

TWO = {"questions": [QUESTION, QUESTION | {"question": "Shout it?", "options": ["No", "Yes"]}]}
REVISED = new_summary("Version two.") | {"changes": ["The name is required now."]}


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


async def test_a_revision_starts_from_the_branch_and_todays_code(world):
    issue = await world.planned()
    edited = world.plan_file(issue) + "\nA note added by hand.\n"
    world.repo.push({".plans/1.plan.md": edited}, "ploomy/issue-1")
    head = world.repo.push({"NEWS": "Something"})
    world.clis.answer("revise", REVISED)
    command = issue.say("/ploomy revise Require the name.\nIt matters.")
    await world.once()

    assert world.phases[3:] == ["revise", "review"]
    material = world.material("revise")
    assert material["draft"].endswith("A note added by hand.\n")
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
    assert "- `/ploomy ask" in world.posts(issue)[-1].body


async def test_a_revision_makes_a_deleted_branch_again(world):
    issue = await world.planned()
    world.repo.delete_branch("ploomy/issue-1")
    await world.once()
    assert world.repo.branches() == ["main"]
    issue.say("/ploomy revise")
    await world.once()
    assert DRAFT["summary"] in world.material("revise")["draft"]
    assert "version 2" in world.plan_file(issue)


async def test_ask_answers_from_the_plan_and_changes_nothing(world):
    issue = await world.planned()
    issue.say("/ploomy ask Why a default?")
    await world.once()
    assert world.material("explain")["question"] == "Why a default?"
    assert world.plan_file(issue).startswith(world.material("explain")["current_plan"])
    assert "keeps present callers working" in world.posts(issue)[-1].body
    assert len(world.commits(issue)) == len(world.posts(issue, "DONE")) == 1


async def test_our_help_text_pasted_back_does_nothing(world):
    issue = await world.planned()
    issue.say("/ploomy help")
    await world.once()
    issue.say(world.posts(issue)[-1].body.split("\n\n", 1)[1])
    await world.once()
    assert len(world.posts(issue)) == 2


@pytest.mark.parametrize("how", ["unlabel", "delete", "transfer", "terminal"])
async def test_a_withdrawn_issue_stops_its_agent(world, how):
    world.clis.answer("questions", Held(ASKS))
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.until_calls(daemon, 1)
        if how == "terminal":
            with world.store() as store:
                store.request("cancel", world.plan(issue).key)
        else:
            getattr(issue, how)()
        await world.run(daemon, 12, agents=False)
        assert world.plan(issue).state == "CANCELLED"
        await world.run(daemon, 12)
        with pytest.raises(ProcessLookupError):
            os.kill(world.calls[0].pid, 0)
        assert not world.plan(issue).is_busy
    assert world.posts(issue) == []
    assert how in ("delete", "transfer") or "Stopped" in world.status(issue).body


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
        await world.until_calls(daemon, 5)
        assert Path(world.calls[3].cwd, "app.py").exists()
        world.clis.release()
        await world.run(daemon, 1)
    assert world.phases[3:] == ["explain", "revise", "review"]
