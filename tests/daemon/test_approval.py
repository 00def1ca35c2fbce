import pytest

from ploomy.model.plan import issue_key
from ploomy.text.document import handoff_prompt

PATH, BRANCH = ".plans/1.plan.md", "ploomy/issue-1"


def marks(issue):
    return [name for name in issue.label_names if name != "plan-request"]


def edit_the_file(world, issue):
    world.clock.advance(2)
    commit = world.repo.push({PATH: f"{world.plan_file(issue)}\nMine.\n"}, BRANCH)
    world.clock.advance(2)
    return commit


async def test_the_status_names_the_person_and_the_commit_before_the_label_is_set(world):
    issue = await world.planned()
    assert marks(issue) == ["plan-ready"]
    runs, commit, at_label = len(world.calls), world.repo.head(BRANCH), []
    world.hub.after = lambda _: (
        "plan-approved" in issue.label_names and at_label.append(world.status(issue).body)
    )
    issue.say("/ploomy approve")
    issue.say("/ploomy approve")
    await world.once()
    assert marks(issue) == ["plan-approved"]
    assert f"<!-- PLOOMY_APPROVED: {commit} -->" in at_label[0]
    assert "**Approved** by `maintainer`" in at_label[0]
    assert (len(world.calls), len(world.posts(issue))) == (runs, 1)
    plan = world.plan(issue)
    assert f"git show {commit}:{PATH}" in handoff_prompt(plan, plan.delivery)
    assert world.reader.find(issue_key(world.repo.id, 1)).approval.commit == commit


async def test_triage_is_not_enough_to_approve(world):
    world.repo.roles["triager"] = "triage"
    issue = await world.planned()
    issue.say("/ploomy approve", by="triager")
    await world.once()
    assert marks(issue) == ["plan-ready"]
    assert "write access" in world.posts(issue)[-1].body


@pytest.mark.parametrize("change", ["edit", "revision"])
async def test_an_approval_of_what_has_since_changed_is_refused(world, change):
    issue = await world.planned()
    issue.say("/ploomy approve")
    edit_the_file(world, issue) if change == "edit" else issue.say("/ploomy revise Less.")
    await world.once()
    assert issue.labellers("plan-approved") == []
    assert len(world.posts(issue, "NOTE")) == 1


async def test_an_edit_or_a_revision_takes_it_back_and_a_deleted_branch_does_not(world):
    issue = await world.planned()
    async with world.daemon() as daemon:

        async def after(deed):
            await world.run(daemon, 150, beat=15)
            return marks(issue)

        assert await after(issue.say("/ploomy approve")) == ["plan-approved"]
        assert await after(edit_the_file(world, issue)) == ["plan-ready"]
        assert "taken back" in world.status(issue).body
        assert await after(issue.say("/ploomy approve")) == ["plan-approved"]
        assert await after(world.repo.delete_branch(BRANCH)) == ["plan-approved"]
        assert await after(issue.say("/ploomy revise Less.")) == ["plan-ready"]
    assert len(issue.labellers("plan-approved")) == 2


async def test_an_edit_and_a_new_approval_that_are_seen_together_set_the_label_anew(world):
    issue = await world.planned()
    issue.say("/ploomy approve")
    await world.once()
    commit = edit_the_file(world, issue)
    issue.say("/ploomy approve")
    await world.once()
    assert len(issue.labellers("plan-approved")) == 2
    assert commit in world.status(issue).body


async def test_the_label_is_set_once_across_a_late_502_its_removal_and_a_lost_database(world):
    issue = await world.planned()
    world.hub.fail("POST", "/issues/1/labels", applied=True)
    issue.say("/ploomy approve")
    await world.once()
    issue.unlabel("plan-approved")
    await world.once()
    world.lose_database()
    await world.once()
    assert len(issue.labellers("plan-approved")) == 1
    assert "**Approved**" in world.status(issue).body
    assert len(world.posts(issue)) == 1


async def test_a_version_in_comments_does_not_approve_the_one_on_the_branch(world):
    issue = await world.planned()
    world.hub.fail("PUT", "/contents/", status=422, times=9)
    issue.say("/ploomy revise Less.")
    await world.once()
    assert "in the comments below" in world.status(issue).body
    issue.say("/ploomy approve")
    issue.say("/ploomy review")
    await world.once()
    assert (marks(issue), world.repo.pulls) == (["plan-ready"], [])
    assert "as a file on its branch" in world.posts(issue)[-1].body


async def test_an_edit_that_went_with_its_branch_does_not_approve_the_text_before_it(world):
    issue = await world.planned()
    edit_the_file(world, issue)
    issue.say("/ploomy approve")
    world.repo.delete_branch(BRANCH)
    await world.once()
    assert marks(issue) == ["plan-ready"]


async def test_a_lost_database_does_not_move_an_approval_to_a_commit_that_was_pushed_late(world):
    issue = await world.planned()
    first = world.repo.head(BRANCH)
    late = edit_the_file(world, issue)
    world.repo.move(f"refs/heads/{BRANCH}", first)
    issue.say("/ploomy approve")
    await world.once()
    world.repo.move(f"refs/heads/{BRANCH}", late)
    await world.once()
    assert "taken back" in world.status(issue).body
    world.lose_database()
    await world.once()
    assert "**Approved**" not in world.status(issue).body


async def test_the_status_is_posted_afresh_for_an_approval_however_often_it_was_deleted(world):
    issue = await world.asked()
    for _ in range(3):
        world.clock.advance(2)
        world.status(issue).delete()
        issue.label("triaged")
        issue.unlabel("triaged")
        await world.once()
    issue.say("1A")
    await world.once()
    assert not any("PLOOMY_STATUS" in each.body for each in issue.comments)
    issue.say("/ploomy approve")
    await world.once()
    assert marks(issue) == ["plan-approved"]
    assert world.repo.head(BRANCH) in world.status(issue).body


@pytest.mark.parametrize("status", [422, 502])
async def test_a_comment_that_github_keeps_refusing_holds_up_no_other_command(world, status):
    issue = await world.planned()
    refusal = world.hub.fail("POST", "/issues/1/comments", status=status, times=10**6)
    issue.say("/ploomy help")
    async with world.daemon() as daemon:
        await world.run(daemon, 900, beat=30)
        command = issue.say("/ploomy approve")
        await world.run(daemon, 15, beat=5)
        assert (len(command.reactions), marks(issue)) == (1, ["plan-approved"])
        refusal.times = 0
        await world.run(daemon, 330, beat=30)
    assert len(world.posts(issue, "NOTE")) == 1
