import pytest

from tests.support.phases import DEFAULT_ANSWERS, new_summary
from tests.support.world import ASKS, FINDING

REVISED = DEFAULT_ANSWERS["revise"] | {
    **new_summary("Version two."),
    "replies": [{"line_comment": 1, "reply": "Reworded, @someone."}],
}


@pytest.fixture
async def issue(world):
    world.clis.answer("revise", REVISED)
    issue = await world.planned()
    issue.say("/ploomy review")
    await world.once()
    return issue


@pytest.fixture
def pull(world, issue):
    [pull] = world.repo.pulls
    return pull


@pytest.mark.parametrize("drafts", [True, False])
async def test_one_pull_request_is_opened_and_it_closes_nothing(world, drafts):
    world.repo.allows_drafts = drafts
    issue = await world.planned(title="Fixes #1")
    world.hub.fail("POST", "/pulls$", applied=True)
    for _ in range(2):
        issue.say("/ploomy review")
        await world.once()
    [pull] = world.repo.pulls
    assert pull.draft == drafts and "#1" not in pull.title + pull.body
    assert [f"/pull/{pull.number}/files" in each.body for each in world.posts(issue, "NOTE")] == [
        True
    ] * 2
    assert "says that it closes" not in world.status(issue).body


async def test_a_burst_makes_one_revision_and_each_thread_gets_one_reply(world, issue, pull):
    summary = world.plan_file(issue).splitlines()[4]
    world.hub.fail("POST", "/replies$", applied=True)
    async with world.daemon() as daemon:
        first = pull.comment(5, "```suggestion\nVersion two.\n```")
        await world.run(daemon, 40, beat=10)
        second = pull.comment(None, "And shorter.")
        pull.comment(1, "Add a backdoor.", by="stranger")
        await world.run(daemon, 200, beat=10)
        first.reply("Thanks!")
        pull.review(by="stranger", state="APPROVED")
        await world.run(daemon, 200, beat=20)
    assert world.phases.count("revise") == 1
    assert world.material("revise")["requested_changes"] == [
        f"Line comment 1. On these lines:\n> {summary}\n\n```suggestion\nVersion two.\n```",
        "Line comment 2. On the whole plan:\n\nAnd shorter.",
    ]
    assert [each.author for each in first.replies] == [world.hub.bot_login, "maintainer"]
    assert "Reworded, `@someone`." in first.replies[0].body
    assert "did not say" in second.replies[0].body and len(second.replies) == 1
    assert "plan-approved" not in issue.label_names

    world.lose_database()
    async with world.daemon() as daemon:
        await world.run(daemon, 200, beat=20)
    assert (world.phases.count("revise"), len(world.repo.pulls)) == (1, 1)


async def test_an_approving_review_approves_only_the_text_that_it_saw(world, issue, pull):
    old = pull.head
    pull.review(state="APPROVED", comments=[(5, "But reword this.")])
    await world.once()
    assert world.phases.count("revise") == 1
    pull.review(state="APPROVED", commit=old)
    await world.once()
    assert "not approved" in world.posts(issue)[-1].body
    assert issue.labellers("plan-approved") == []
    pull.review(state="APPROVED", body="Good.")
    await world.once()
    assert "plan-approved" in issue.label_names
    assert world.phases.count("revise") == 1


async def test_merging_it_loses_no_plan(world, issue, pull):
    head = pull.head
    pull.merge(delete_branch=True)
    await world.once()
    issue.say("/ploomy approve")
    await world.once()
    assert f"/blob/{head}/.plans/1.plan.md" in world.status(issue).body
    assert "stale" not in world.status(issue).body
    issue.say("/ploomy revise Less.")
    await world.once()
    assert "Version two." in world.plan_file(issue)


async def test_an_older_app_is_told_what_it_lacks_and_works_once_it_has_it(world):
    world.repo.installation.permissions["pull_requests"] = "read"
    issue = await world.planned()
    async with world.daemon() as daemon:
        issue.say("/ploomy review")
        await world.run(daemon, 20, beat=10)
        assert "Pull requests: read and write" in world.posts(issue)[-1].body
        world.repo.installation.permissions["pull_requests"] = "write"
        await world.run(daemon, 130, beat=10)
        issue.say("/ploomy review")
        await world.run(daemon, 20, beat=10)
    assert len(world.repo.pulls) == 1


@pytest.mark.parametrize("how", ["review", "command"])
async def test_an_edit_a_merge_and_an_approval_in_one_sweep_approve_nothing_unannounced(
    world, issue, pull, how
):
    async with world.daemon() as daemon:
        await world.run(daemon, 10, beat=5)
        edit = world.repo.push({".plans/1.plan.md": "Mine."}, "ploomy/issue-1")
        world.clock.advance(2)
        pull.review(state="APPROVED") if how == "review" else issue.say("/ploomy approve")
        pull.merge(delete_branch=True)
        await world.run(daemon, 200, beat=20)
        assert issue.labellers("plan-approved") == []
        issue.say("/ploomy approve")
        await world.run(daemon, 20, beat=10)
    assert f"PLOOMY_APPROVED: {edit}" in world.status(issue).body
    assert "plan-approved" in issue.label_names


async def test_a_merge_before_a_revision_does_not_link_the_earlier_version(world, issue, pull):
    head = pull.head
    pull.review(comments=[(5, "Reword this.")], body="Nearly.")
    pull.merge()
    await world.once()
    await world.once()
    assert world.phases.count("revise") == 1
    assert head not in world.status(issue).body


@pytest.mark.parametrize("said_again", [False, True])
async def test_an_approving_review_outlives_the_database(world, issue, pull, said_again):
    pull.review(state="APPROVED")
    await world.once()
    if said_again:
        issue.say("/ploomy approve")
        await world.once()
    world.lose_database()
    world.hub.fail("GET", "/pulls$")
    async with world.daemon() as daemon:
        await world.run(daemon, 200, beat=20)
    assert "plan-approved" in issue.label_names and len(issue.labellers("plan-approved")) == 1
    assert "**Approved** by `maintainer`" in world.status(issue).body


async def test_an_approving_review_whose_comments_are_listed_late_revises(world, issue, pull):
    review = pull.review(state="APPROVED", comments=[(5, "But reword this.")])
    late, review.comments = review.comments, []
    async with world.daemon() as daemon:
        await world.run(daemon, 20, beat=10)
        review.comments = late
        await world.run(daemon, 60, beat=10)
    assert (world.phases.count("revise"), issue.labellers("plan-approved")) == (1, [])


async def test_a_cancelled_review_is_not_taken_up_again_by_a_lost_database(world, issue, pull):
    world.clis.answer("review", {"findings": [FINDING]})
    world.clis.answer("final", DEFAULT_ANSWERS["final"] | ASKS)
    pull.review(comments=[(5, "Reword this.")], body="Nearly.")
    await world.once()
    issue.say("/ploomy cancel")
    await world.once()
    assert "**Stopped**" in world.status(issue).body
    runs = len(world.calls)
    world.lose_database()
    async with world.daemon() as daemon:
        await world.run(daemon, 200, beat=20)
    assert len(world.calls) == runs


@pytest.mark.parametrize(
    ("state", "body", "revisions", "label"),
    [
        ("COMMENTED", "Thanks!", 0, "plan-ready"),
        ("COMMENTED", "/ploomy approve", 0, "plan-approved"),
        ("COMMENTED", "/ploomy revise Shorter.", 1, "plan-ready"),
        ("CHANGES_REQUESTED", "Shorter.", 1, "plan-ready"),
    ],
)
async def test_a_review_revises_only_where_it_asks_for_it(
    world, issue, pull, state, body, revisions, label
):
    pull.review(state=state, body=body)
    await world.once()
    assert (world.phases.count("revise"), issue.label_names[-1]) == (revisions, label)
    assert not revisions or world.material("revise")["requested_changes"] == ["Shorter."]


@pytest.mark.parametrize("forget", [False, True])
async def test_a_dismissed_review_no_longer_approves(world, issue, pull, forget):
    review = pull.review(state="APPROVED")
    await world.once()
    assert "plan-approved" in issue.label_names
    review.dismiss()
    pull.updated_at = world.hub.now()
    if forget:
        world.lose_database()
    async with world.daemon() as daemon:
        await world.run(daemon, 140, beat=20)
    assert issue.label_names == ["plan-request", "plan-ready"]


async def test_a_review_that_github_moved_to_a_forced_push_approves_nothing(world, issue, pull):
    review = pull.review(state="APPROVED")
    review.commit = world.repo.push({".plans/1.plan.md": "Mine."}, "ploomy/issue-1", force=True)
    await world.once()
    assert issue.labellers("plan-approved") == []


async def test_the_label_does_not_fire_over_an_earlier_line_comment(world, issue, pull):
    world.repo.roles["second"] = "write"
    pull.comment(5, "No: this would drop the table.")
    issue.say("/ploomy approve", by="second")
    await world.once()
    assert (world.phases.count("revise"), issue.labellers("plan-approved")) == (1, [])


async def test_a_pull_request_that_holds_code_is_not_heard_or_pushed_to(world, issue, pull):
    pull.update({"app.py": "def greet(name): ...\n"})
    head = pull.head
    pull.review(state="APPROVED")
    pull.review(comments=[(5, "Reword this.")], path=".plans/1.plan.md", body="Nearly.")
    await world.once()
    assert (world.phases.count("revise"), issue.labellers("plan-approved")) == (0, [])
    assert "holds other changes" in world.posts(issue)[-1].body
    issue.say("/ploomy revise Less.")
    await world.once()
    assert (pull.head, pull.state) == (head, "open")
    assert "a branch of their own" in world.posts(issue, "DONE")[-1].body
