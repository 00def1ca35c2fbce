"""GitHub's lags and habits, and what stands between it and a laptop."""

import pytest

from tests.support.clis import Held
from tests.support.phases import DRAFT
from tests.support.world import FILES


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
