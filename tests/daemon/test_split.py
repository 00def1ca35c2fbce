import pytest

from tests.support.phases import DRAFT

STEP = {"title": "Tell @people", "detail": "Ask @someone.", "paths": ["README.md"], "check": ""}


@pytest.fixture
async def issue(world):
    world.clis.answer("draft", DRAFT | {"steps": [*DRAFT["steps"], STEP]})
    return await world.planned()


def made(world):
    return [each for each in world.repo.issues.values() if each.author == world.hub.bot_login]


@pytest.mark.parametrize("server", ["links_on_create", "has_sub_issues", "usual"])
async def test_each_step_is_one_issue_across_a_502_lagging_lists_and_a_lost_database(
    world, issue, server
):
    setattr(world.repo, server, False)
    world.repo.list_lag = 30
    world.hub.fail("POST", "/issues$", applied=True)
    issue.say("/ploomy split")
    await world.once()
    for file in world.settings.db_path.parent.glob("state.db*"):
        file.unlink()
    issue.say("/ploomy split")
    async with world.daemon() as daemon:
        await world.run(daemon, 200, beat=20)
    first, second = made(world)
    assert issue.children == ([] if server == "has_sub_issues" else [first, second])
    assert (first.title, second.title) == ("Add the parameter", "Tell `@people`")
    assert DRAFT["summary"] in second.body and "**After:** Greets Ada" in second.body
    assert "`@someone`" in second.body and "present greeting" not in second.body
    assert "split already" in world.posts(issue)[-1].body
    assert len(world.posts(issue, "NOTE")) == 2
    assert "0 of 2" in world.status(issue).body
    assert world.phases.count("draft") == 1


async def test_a_merged_step_is_counted_and_does_not_make_its_plan_stale(world, issue):
    issue.say("/ploomy split")
    issue.say("/ploomy approve")
    async with world.daemon() as daemon:
        await world.run(daemon, 30, beat=10)
        first, _ = made(world)
        world.repo.pull(f"Closes #{first.number}", {"app.py": "def greet(name): ..."}).merge()
        first.close()
        await world.run(daemon, 400, beat=20)
        status = world.status(issue).body
        assert "1 of 2" in status and "stale" not in status
        before = len(world.hub.requests)
        await world.run(daemon, 200, beat=20)
    polled = {each.path for each in world.hub.requests[before:] if each.path.startswith("/repos")}
    assert {path.removeprefix("/repos/acme/widgets/") for path in polled} == {
        *("issues", "issues/comments", "issues/1/comments", "pulls"),
        *("git/ref/heads/main", "git/matching-refs/heads/ploomy/"),
    }
