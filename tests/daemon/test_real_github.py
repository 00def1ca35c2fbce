"""GitHub's lags and habits, and what stands between it and a laptop."""

import pytest

from tests.support.clis import Held
from tests.support.phases import DRAFT
from tests.support.world import ASKS, FILES, READY


async def test_a_token_that_is_refused_at_first_is_tried_again_by_the_api_and_by_git(world):
    world.hub.token_lag = 2
    issue = await world.planned()
    assert "FAILED" not in world.states(issue)
    assert len(world.hub.tokens) == 2  # one for the API and one for git


async def test_a_portal_at_start_up_is_a_pause_on_the_board(world):
    issue, portal = world.labelled(), world.hub.intercept(404)
    async with world.daemon() as daemon:
        await world.run(daemon, 10, beat=2)
        with world.store() as store:
            assert "other than GitHub" in store.pauses()["github"].hold.cause
        portal.times = 0
        await world.run(daemon, 30, beat=2)
    assert world.plan_file(issue)


@pytest.mark.parametrize(
    ("status", "path"), [(403, "/git/refs$"), (404, "/issues/1$"), (404, "/info/"), (200, "/info/")]
)
async def test_a_portal_mid_plan_refuses_no_branch_and_fails_nothing(world, status, path):
    issue, portal = world.labelled(), world.hub.intercept(status, path_regex=path)
    async with world.daemon() as daemon:
        await world.run(daemon, 8, beat=2)
        assert not world.posts(issue)
        portal.times = 0
        await world.run(daemon, 30, beat=3)
    assert world.plan_file(issue)
    assert "FAILED" not in world.states(issue)


async def test_each_version_is_one_verified_push_that_keeps_the_other_files(world):
    issue = await world.planned()
    assert world.repo.pushes == ["refs/heads/ploomy/issue-1"]
    issue.say("/ploomy revise Shorter.")
    await world.once()
    assert world.repo.pushes == ["refs/heads/ploomy/issue-1"] * 2
    first, second = (each.sha for each in world.commits(issue))
    assert world.repo.verified == {first, second}
    assert world.repo.git.parents(first) == [world.repo.head()]
    assert f"/commit/{second}" in world.posts(issue)[-1].body
    assert {name: world.repo.file(name, "ploomy/issue-1") for name in FILES} == FILES


async def test_an_ip_allow_list_is_named_in_the_log_once(world, caplog):
    world.repo.installation.blocks_our_address = True
    async with world.daemon() as daemon:
        await world.run(daemon, 20, beat=2)
    assert caplog.text.count("IP allow list") == 1


@pytest.mark.parametrize(("method", "path"), [("GET", "/git/ref/"), ("POST", "/git/")])
async def test_an_ip_allow_list_mid_plan_is_not_blamed_on_permissions(world, method, path):
    world.clis.answer("draft", Held(DRAFT))
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.until_calls(daemon, 2)
        reason = "The organization has an IP allow list enabled."
        fault = world.hub.fail(method, path, status=403, times=1000, message=reason)
        world.clis.release()
        await world.run(daemon, 6, beat=6)
        assert world.plan(issue).hold.cause == f"GitHub refused a request: 403 {reason}"
        fault.times = 0
        await world.run(daemon, 30, beat=10)
    assert world.plan_file(issue)


@pytest.mark.parametrize("shown", ["before its label", "in the same second", "not at all"])
async def test_a_label_is_not_lost_to_a_stale_read(world, shown):
    issue = world.repo.issue()
    issue.lag()
    if shown == "not at all":
        world.repo.replicas[issue.number] = None
    world.clock.advance(0 if shown == "in the same second" else 5)
    issue.label()
    async with world.daemon() as daemon:
        await world.run(daemon, 15, beat=3)
        issue.catch_up()
        await world.run(daemon, 21, beat=3)
    assert world.plan_file(issue)


@pytest.mark.parametrize("labelled", [True, False])
async def test_a_command_is_not_lost_to_a_stale_read(world, labelled):
    issue = await world.planned()
    if not labelled:
        issue.unlabel()
    async with world.daemon() as daemon:
        await world.run(daemon, 30, beat=10)
        issue.lag()
        command = issue.say("/ploomy help")
        await world.run(daemon, 20, beat=10)
        issue.catch_up()
        await world.run(daemon, 30, beat=10)
    assert command.reactions == ["+1"]


@pytest.mark.parametrize("deed", ["tick", "close"])
async def test_a_tick_or_a_closing_is_not_lost_to_a_stale_read(world, deed):
    issue = await world.asked()
    async with world.daemon() as daemon:
        await world.run(daemon, 30, beat=10)
        issue.lag()
        world.tick(issue, "1A") if deed == "tick" else issue.close()
        await world.run(daemon, 20, beat=10)
        issue.catch_up()
        await world.run(daemon, 60, beat=10)
    assert world.plan(issue).state == ("DONE" if deed == "tick" else "CANCELLED")


@pytest.mark.parametrize("stale", ["all", "the labels alone"])
async def test_a_read_from_before_the_label_does_not_cancel_the_plan(world, stale):
    issue = world.repo.issue()
    replica = issue.lag()
    issue.catch_up()
    issue.label()
    if stale == "the labels alone":
        replica.events = issue.events

    def fall_behind(request):
        if request.path.endswith("/comments") and request.method == "POST":
            world.repo.replicas[issue.number], world.hub.after = replica, None

    world.hub.after = fall_behind
    async with world.daemon() as daemon:
        await world.run(daemon, 2, beat=1)
        issue.catch_up()
        await world.run(daemon, 15, beat=5)
    assert world.plan_file(issue)
    assert "CANCELLED" not in world.states(issue)


@pytest.mark.parametrize("remedy", ["comment", "label"])
async def test_an_issue_whose_label_was_renamed_is_on_the_board_until_it_is_asked(world, remedy):
    issue = world.repo.issue().label("needs-plan")
    world.repo.rename_label("needs-plan", "plan-request")
    async with world.daemon() as daemon:
        await world.run(daemon, 60, beat=10)
        [card] = world.reader.open_cards()
        assert "renamed" in card.hold.cause
        assert world.writes() == []
        if remedy == "comment":
            issue.say("/ploomy plan")
        else:
            issue.unlabel()
            issue.label()
        await world.run(daemon, 20, beat=10)
    assert world.plan_file(issue)


async def test_comments_hidden_as_spam_reach_no_prompt_and_give_no_command(world):
    world.clis.answer("questions", ASKS, READY)
    issue = world.labelled(by="reporter")
    issue.say("Buy pills.", by="stranger").hidden_as = "spam"
    noticed_later = issue.say("Buy more pills.", by="stranger")
    await world.once()
    assert world.said("questions") == ["Buy more pills."]
    noticed_later.hidden_as = "abuse"
    issue.say("Pills.\n/ploomy help", by="reporter").hidden_as = "OFF_TOPIC"
    issue.say("Optional.").hidden_as = "resolved"
    await world.once()
    assert world.said("draft") == ["Optional."]
    assert len(world.posts(issue)) == 2


@pytest.mark.parametrize("same_repository", [True, False])
async def test_a_sub_issue_is_planned_with_its_parent_from_the_same_repository(
    world, same_repository
):
    epic = world.repo.issue(title="The epic", body="The whole of it.")
    issue = world.labelled()
    issue.parent = epic if same_repository else world.hub.repo("acme/secret-widgets").issue()
    await world.once()
    linked = {"1": {"title": "The epic", "body": "The whole of it.", "open": True}}
    assert world.material("draft").get("linked_issues") == (linked if same_repository else None)


@pytest.mark.parametrize(("status", "words"), [(403, "403 Not today"), (502, "outage")])
async def test_a_labelled_issue_that_cannot_be_read_is_on_the_board(world, caplog, status, words):
    issue = world.labelled()
    fault = world.hub.fail("GET", "/events", status=status, times=1000, message="Not today")
    async with world.daemon() as daemon:
        await world.run(daemon, 12, beat=3)
        [card] = world.reader.open_cards()
        assert card.name == "acme/widgets#1"
        assert words in card.hold.cause and words in caplog.text
        fault.times = 0
        await world.run(daemon, 30, beat=10)
    assert world.plan_file(issue)
