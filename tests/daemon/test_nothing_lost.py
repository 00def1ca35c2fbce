"""What people have said or linked reaches the planner, or is named as not read."""

from datetime import timedelta

import pytest

from tests.support.phases import DRAFT

STEP = {"title": "Document it", "detail": "Say so.", "paths": ["README.md"], "check": ""}


@pytest.mark.parametrize("listed", [True, False])
async def test_a_maintainers_answer_outlasts_a_crowd(world, listed):
    world.repo.roles["second"] = "write"  # a private member of the organization
    issue = await world.asked()
    issue.say("Required, and never log the name.", by="second")
    if not listed:
        world.hub.fail("GET", "/collaborators$", status=403, times=99)
        await world.once()
    for number in range(31):
        issue.say("+1", by=f"fan{number}")
    await world.once()
    issue.say("/ploomy revise Shorter.")
    await world.once()
    assert world.said("revise") == world.said("draft") == ["Required, and never log the name."]


async def test_a_transferred_issue_is_revised_from_its_whole_plan(world):
    issue = await world.planned()
    other = world.hub.repo("acme/other", files={"app.py": "def greet(): ...\n"})
    moved = issue.transfer(other)
    moved.label()
    await world.once()
    moved.say("/ploomy revise Shorter.")
    await world.once()
    assert DRAFT["steps"][0]["detail"] in world.plan_file(moved)
    assert world.phases.count("draft") == 1


async def test_a_split_that_stopped_half_way_is_finished_from_one_version(world):
    world.clis.answer("draft", DRAFT | {"steps": [*DRAFT["steps"], STEP]})
    issue = await world.planned()

    def refuse_the_second(_):
        if issue.children:
            world.hub.after = None
            world.hub.fail("POST", "/issues$", status=422, times=2)

    world.hub.after = refuse_the_second
    issue.say("/ploomy split")
    await world.once()
    text = world.plan_file(issue).replace("### 2.", "### 3.").replace("### 1.", "### 2.")
    text = text.replace("### 2.", "### 1. Go first\n\nSo.\n\n### 2.")
    world.repo.push({".plans/1.plan.md": text}, "ploomy/issue-1")
    issue.say("/ploomy split")
    await world.once()
    assert [each.title for each in issue.children] == [
        "Go first",
        "Add the parameter",
        "Document it",
    ]
    issue.children[0].close()
    world.lose_database()
    async with world.daemon() as daemon:
        await world.run(daemon, 140, beat=20)
    assert "1 of 3" in world.status(issue).body


async def test_all_that_was_linked_and_not_read_is_named(world):
    world.repo.private = False
    log = world.repo.attach_file("run.log", "エラー: ファイル".encode("cp932"))
    theirs = world.repo.attach_file("theirs.txt", b"A bystander's.")
    in_code = world.repo.attach_file("code.txt", b"In backticks.")
    pull = f"{world.repo.html_url}/pull/9"
    issue = world.repo.issue(body=f"As in acme/other#7 and {pull}: [log]({log}), `{in_code}`")
    issue.say(f"Mine: [log]({theirs})", by="stranger")
    world.clock.advance(2)
    issue.label()
    await world.once()
    assert world.material("draft")["attachments"] == {in_code: "In backticks."}
    summary = world.posts(issue, "DONE")[0].body
    assert all(each in summary for each in ("acme/other#7", "acme/widgets#9", log, theirs))


async def test_a_tick_counts_though_its_comments_time_moves_afterwards(world):
    world.clis.answer("draft", DRAFT | {"assumptions": ["A."], "alternatives": ["B."]})
    summary = world.posts(await world.planned(), "DONE")[-1]
    summary.edit(summary.body.replace("[ ] **1B**", "[x] **1B**"))
    summary.updated_at += timedelta(seconds=30)
    await world.once()
    assert world.phases.count("revise") == 1
