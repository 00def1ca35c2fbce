"""Silence looks like a dead daemon, so a maintainer's command always gets an answer."""

import pytest

from tests.support.phases import DEFAULT_ANSWERS, new_summary

WORK = {"app.py": "def greet(name): ...\n"}


def replies(world, place):
    return [each.body for each in world.posts(place, "NOTE")]


@pytest.mark.parametrize("others", [0, 40])
async def test_plan_on_an_issue_with_no_label_plans_it_and_follows_it(world, others):
    issue = world.repo.issue()
    for _ in range(others):
        world.repo.issue()
    async with world.daemon() as daemon:
        await world.run(daemon, 20, beat=5)
        command = issue.say("/ploomy plan")
        await world.run(daemon, 10, beat=5)
        assert command.reactions and world.plan_file(issue)
        issue.say("/ploomy approve")
        await world.run(daemon, 10, beat=5)
    assert issue.label_names == ["plan-approved"]


@pytest.mark.parametrize("taken_back", ["by a stranger", "long ago", "with the label"])
async def test_a_plan_that_no_maintainer_wants_now_is_not_started(world, taken_back):
    issue = world.labelled() if taken_back == "with the label" else world.repo.issue()
    issue.say("/ploomy plan", by="stranger" if taken_back == "by a stranger" else "maintainer")
    world.clock.advance(40 * 86400 if taken_back == "long ago" else 2)
    issue.unlabel()
    issue.say("/ploomy help", by="stranger")
    await world.once()
    assert (world.calls, world.posts(issue), world.plan(issue)) == ([], [], None)


@pytest.mark.parametrize(
    ("where", "typed", "answer"),
    [
        ("unlabelled", "/ploomy approve", "no plan here yet"),
        ("unlabelled", "/ploomy help", "- `/ploomy go` takes"),
        ("held", "/ploomy revise Less.", "no plan here yet"),
        ("closed", "/ploomy plan", "this issue is closed"),
        ("closed plan", "/ploomy revise Less.", "this issue is closed"),
        ("pull", "/ploomy check", "comment `/ploomy check 1`"),
    ],
)
async def test_a_command_where_no_plan_is_open_gets_one_reply(world, where, typed, answer):
    if where == "pull":
        place = world.repo.pull("Some work.", WORK)
    else:
        place = await world.planned() if where == "closed plan" else world.repo.issue()
    if where == "held":
        place.label(by="stranger")
    if where.startswith("closed"):
        place.close()
    world.clock.advance(2)
    world.hub.fail("POST", "/comments$", applied=True)
    place.say(typed)
    for _ in range(2):
        await world.once()
    [reply] = replies(world, place)
    assert answer in reply


async def test_commands_on_the_plans_own_pull_request_count_as_on_the_issue(world):
    world.clis.answer("revise", DEFAULT_ANSWERS["revise"] | new_summary("Version two."))
    issue = await world.planned()
    issue.say("/ploomy review")
    await world.once()
    [pull] = world.repo.pulls
    async with world.daemon() as daemon:
        for typed in ("/ploomy revise Less.", "/ploomy retry", "/ploomy approve"):
            world.clock.advance(2)
            command = pull.say(typed)
            await world.run(daemon, 15, beat=5)
            assert command.reactions
    assert "version 2" in world.status(issue).body and "plan-approved" in issue.label_names
    world.lose_database()
    await world.once()
    await world.once()
    assert (world.phases.count("revise"), world.posts(pull)) == (1, [])


async def test_any_other_command_on_the_works_pull_request_is_told_where_it_goes(world):
    issue = await world.planned()
    command = world.repo.pull("Closes #1", WORK).say("/ploomy approve")
    await world.once()
    assert command.reactions and "go on the plan's issue" in replies(world, issue)[0]
    assert "plan-approved" not in issue.label_names


async def test_an_author_may_ask_for_help_and_cannot_use_up_a_maintainers_replies(world):
    issue = await world.planned(by="reporter")
    for _ in range(22):
        issue.say("/ploomy help", by="reporter")
    issue.say("/ploomy retry")
    await world.once()
    *helped, last = replies(world, issue)
    assert len(helped) == 20 and all("are for maintainers" in each for each in helped)
    assert "Nothing here has failed" in last


async def test_an_idle_repository_is_watched_at_one_address_however_many_issues_it_has(world):
    for _ in range(40):
        world.repo.issue().say("Me too.", by="stranger")
    async with world.daemon() as daemon:
        await world.run(daemon, 20, beat=5)
        before = len(world.hub.requests)
        await world.run(daemon, 240, beat=5)
    polled = [each for each in world.hub.requests[before:] if "/repos/" in each.path]
    assert len({(each.path, str(each.query), each.status) for each in polled}) == 1
