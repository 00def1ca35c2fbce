import pytest

from tests.daemon.test_approval import BRANCH, marks, tick_approve
from tests.support.phases import DEFAULT_ANSWERS

WITH_A_CHOICE = {"assumptions": ["Optional."], "alternatives": ["Require it."]}


@pytest.fixture
async def issue(world):
    world.repo.roles["triager"] = "triage"
    return await world.planned()


async def after(world, issue, *commands, by="maintainer"):
    for command in commands:
        issue.say(f"/ploomy {command}", by=by)
    await world.once()
    return world.plan(issue).stage


async def test_a_rejected_plan_loses_its_labels_and_its_pull_request_once(world, issue):
    await after(world, issue, "review", "approve")
    [pull], posts, runs = world.repo.pulls, len(world.posts(issue)), len(world.calls)
    world.hub.fail("PATCH", r"/pulls/\d+$", applied=True)
    assert await after(world, issue, "reject", "reject") == "turned down"
    await world.once()
    assert (issue.label_names, issue.state, pull.state) == (["plan-request"], "open", "closed")
    status = world.status(issue).body
    assert "**Turned down** by `maintainer`" in status and "pprov" not in status
    assert world.reader.find("acme/widgets#1").rejected == "maintainer"

    issue.comments[-1].delete()
    issue.comments[-1].delete()
    world.lose_database()
    assert await after(world, issue) == "turned down"
    assert (marks(issue), world.status(issue).body) == ([], status)
    assert (len(world.posts(issue)), len(world.calls)) == (posts, runs)


@pytest.mark.parametrize("how", ["plan", "revise Less.", "label"])
async def test_a_plan_can_be_asked_for_again_but_the_rejected_one_is_not_used(world, issue, how):
    await after(world, issue, "reject", by="triager")
    assert await after(world, issue, "approve") == "turned down"
    assert "turned down" in world.posts(issue)[-1].body and marks(issue) == []
    if how == "label":
        issue.unlabel()
        issue.label()
    assert await after(world, issue, *[how] * (how != "label")) == "ready"
    assert marks(issue) == ["plan-ready"] and "REJECTED" not in world.status(issue).body
    world.lose_database()
    assert await after(world, issue, "approve") == "approved"


@pytest.mark.parametrize(
    ("approved", "reason", "by", "stage", "closed", "reopened"),
    [
        (False, "completed", "maintainer", "shipped", [], "ready"),
        (True, "completed", "maintainer", "shipped", ["plan-approved"], "approved"),
        (False, "duplicate", "triager", "turned down", [], "ready"),
        (True, "not_planned", "maintainer", "turned down", [], "ready"),
        (True, "not_planned", "triager", "turned down", ["plan-approved"], "approved"),
    ],
)
async def test_closing_clears_up_and_reopening_starts_no_workflow(
    world, issue, approved, reason, by, stage, closed, reopened
):
    await after(world, issue, "review", *["approve"] * approved)
    issue.close(by, reason)
    assert await after(world, issue) == stage
    assert (marks(issue), world.repo.pulls[0].state) == (closed, "closed")
    assert f"**{stage.capitalize()}" in world.status(issue).body
    assert not world.plan(issue).is_busy
    issue.reopen(by)
    assert await after(world, issue) == reopened
    assert marks(issue) == [f"plan-{reopened}"]
    assert len(issue.labellers("plan-approved")) == approved


@pytest.mark.parametrize("whose", ["ours, with code", "a person's"])
async def test_nobody_elses_work_is_closed(world, issue, whose):
    if whose == "a person's":
        world.repo.pull("Read this", {}, branch=BRANCH)
    else:
        await after(world, issue, "review")
        world.repo.pulls[0].update({"app.py": "mine = 1\n"})
    await after(world, issue, "reject")
    issue.close()
    await world.once()
    assert (marks(issue), [pull.state for pull in world.repo.pulls]) == ([], ["open"])


def label_again(world, issue):
    issue.unlabel(by="triager")
    issue.label(by="triager")


def comment_on_lines(world, issue):
    for line in (1, 5):
        world.repo.pulls[0].comment(line, "Reword this.", by="triager")


WAYS = {
    "reject": lambda world, issue: issue.say("/ploomy reject", by="triager"),
    "revise": lambda world, issue: issue.say("/ploomy revise Less.", by="triager"),
    "plan": lambda world, issue: issue.say("/ploomy plan", by="triager"),
    "on the pull": lambda world, issue: world.repo.pulls[0].say("/ploomy revise", by="triager"),
    "an alternative": lambda world, issue: issue.say("1B", by="triager"),
    "the label again": label_again,
    "line comments": comment_on_lines,
}


@pytest.mark.parametrize("way", WAYS)
async def test_triage_cannot_undo_an_approval_and_is_told_why(world, way):
    world.repo.roles["triager"] = "triage"
    world.clis.answer("draft", DEFAULT_ANSWERS["draft"] | WITH_A_CHOICE)
    issue = await world.planned()
    tick_approve(world, issue)
    await after(world, issue, "review")
    posts, runs = len(world.posts(issue)), len(world.calls)
    WAYS[way](world, issue)
    async with world.daemon() as daemon:
        await world.run(daemon, 150, beat=30)
    assert (marks(issue), world.plan(issue).stage) == (["plan-approved"], "approved")
    [told] = world.posts(issue)[posts:]
    assert "write access" in told.body

    # What was refused is not done later, when nothing stands in its way.
    tick_approve(world, issue, old="[x]", new="[ ]")
    await world.once()
    world.lose_database()
    async with world.daemon() as daemon:
        await world.run(daemon, 150, beat=30)
    assert (world.plan(issue).stage, len(world.calls)) == ("ready", runs)


@pytest.mark.parametrize("command", ["reject", "revise Less."])
async def test_an_approval_given_while_ploomy_slept_is_safe_too(world, issue, command):
    issue.say("/ploomy approve")
    assert await after(world, issue, command, by="triager") == "approved"


async def test_triage_may_agree_but_not_undo_it_by_an_earlier_summarys_box(world):
    world.repo.roles["triager"] = "triage"
    world.clis.answer("draft", DEFAULT_ANSWERS["draft"] | WITH_A_CHOICE)
    issue = await world.planned()
    [first] = world.posts(issue)
    await after(world, issue, "revise Less.")
    await after(world, issue, "approve")
    posts = len(world.posts(issue))
    async with world.daemon() as daemon:
        issue.say("1A", by="triager")
        await world.run(daemon, 60, beat=10)
        assert len(world.posts(issue)) == posts
        first.edit(first.body.replace("[ ] **1B", "[x] **1B"), "triager")
        await world.run(daemon, 150, beat=30)
    [told] = world.posts(issue)[posts:]
    assert "write access" in told.body and world.plan(issue).stage == "approved"


async def test_triage_cannot_undo_it_by_retrying_a_cancelled_revision(world, issue):
    await after(world, issue, "revise Less.", "cancel")
    assert (world.plan(issue).state, world.plan(issue).stage) == ("CANCELLED", "ready")
    await after(world, issue, "approve")
    assert await after(world, issue, "retry", by="triager") == "approved"


async def test_a_label_that_triage_took_off_is_set_again_by_a_new_approval(world, issue):
    await after(world, issue, "approve")
    issue.unlabel("plan-approved", by="triager")
    assert await after(world, issue) == "approved"
    assert marks(issue) == [] and "/ploomy approve" in world.posts(issue)[-1].body
    await after(world, issue, "approve", "approve")
    assert (marks(issue), len(issue.labellers("plan-approved"))) == (["plan-approved"], 2)


async def test_the_stage_follows_a_pull_request_and_the_journal_tells_of_it(world, issue):
    await after(world, issue, "approve")
    pull = world.repo.pull("Closes #1", {"app.py": "def greet(name): ...\n"})
    assert await after(world, issue, "check") == "being built"
    assert world.reader.find("acme/widgets#1").last_check.pull == pull.number
    pull.merge()
    await world.once()
    entries = world.reader.entries_of(world.plan(issue).key)
    stages = [each.card.stage for each in entries if each.kind == "stage"]
    assert stages == ["approved", "being built", "shipped"]
