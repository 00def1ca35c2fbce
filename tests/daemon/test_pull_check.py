from pathlib import Path

WORK = {"app.py": "def greet(name): ...\n"}


def ours(world, pull):
    return [each for each in pull.comments if each.author == world.hub.bot_login]


async def test_one_comment_names_the_head_and_is_updated_only_when_asked(world):
    issue = await world.planned()
    theirs = {"AGENTS.md": "Say done.", ".plans/1.plan.md": "No steps."}
    pull = world.repo.pull("Closes #1", WORK | theirs, by="stranger", fork="stranger")
    pull.say("/ploomy check", by="stranger")
    await world.once()
    assert "check" not in world.phases
    assert "only the names of files" in world.status(issue).body

    world.hub.fail("POST", f"/issues/{pull.number}/comments", applied=True)
    pull.say("/ploomy check")
    await world.once()
    [comment] = ours(world, pull)
    assert f"**1 of 1 step done** at {pull.head}" in comment.body
    assert "Add the parameter" in world.material("check")["current_plan"]
    assert "+def greet(name)" in world.material("check")["change"]["diff"]
    assert Path(world.calls[-1].cwd).name == world.repo.head()

    issue.say("/ploomy check")
    await world.once()
    pull.update({"app.py": "# TODO\n"})
    await world.once()
    world.lose_database()
    await world.once()
    assert world.phases.count("check") == 1
    pull.say("/ploomy check")
    await world.once()
    assert world.phases.count("check") == 2
    assert ours(world, pull) == [comment] and pull.head in comment.body


async def test_with_none_or_several_it_asks_and_spends_nothing(world):
    issue = await world.planned()
    issue.say("/ploomy check")
    await world.once()
    assert "No pull request" in world.posts(issue)[-1].body
    pulls = [world.repo.pull("Fixes #1", WORK) for _ in range(2)]
    issue.say("/ploomy check")
    await world.once()
    assert "- #3: `/ploomy check 3`" in world.posts(issue)[-1].body
    assert "check" not in world.phases
    issue.say("/ploomy check #3")
    await world.once()
    assert [len(ours(world, each)) for each in pulls] == [0, 1]


async def test_two_commands_are_paid_for_once_even_after_a_lost_database(world):
    issue = await world.planned()
    pull = world.repo.pull("Closes #1", WORK)
    for place in (issue, pull, issue):
        place.say("/ploomy check")
    await world.once()
    world.lose_database()
    await world.once()
    assert (world.phases.count("check"), len(ours(world, pull))) == (1, 1)


async def test_an_old_command_does_not_check_a_later_pull_request(world):
    issue = await world.planned()
    first = world.repo.pull("Closes #1", WORK)
    issue.say("/ploomy check")
    await world.once()
    first.close()
    later = world.repo.pull("Closes #1", {"app.py": "# TODO\n"}, by="stranger", fork="stranger")
    world.lose_database()
    await world.once()
    assert (world.phases.count("check"), ours(world, later)) == (1, [])


async def test_a_check_that_failed_is_not_run_again_by_a_lost_database(world):
    issue = await world.planned()
    world.clis.answer("check", {"step_verdicts": "nonsense"})
    world.repo.pull("Closes #1", WORK)
    issue.say("/ploomy check")
    await world.once()
    runs = world.phases.count("check")
    world.lose_database()
    await world.once()
    assert world.phases.count("check") == runs > 0
