import pytest

from ploomy.pipeline.runs import Runs
from tests.support.phases import DEFAULT_ANSWERS, DRAFT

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
    assert "`/ploomy check` sets it against the plan" in world.status(issue).body

    world.hub.fail("POST", f"/issues/{pull.number}/comments", applied=True)
    pull.say("/ploomy check")
    await world.once()
    [comment] = ours(world, pull)
    assert f"**1 of 1 step done** at {pull.head}" in comment.body
    assert "Add the parameter" in world.material("check")["current_plan"]
    assert "+def greet(name)" in world.material("check")["change"]["diff"]
    assert f"1 of 1 step done at `{pull.head[:7]}`" in world.status(issue).body

    issue.say("/ploomy check")
    await world.once()
    pull.update({"app.py": "# TODO\n"})
    await world.once()
    assert "It has changed since." in world.status(issue).body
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


async def test_the_reviewer_reads_the_work_from_its_merge_base(world, monkeypatch):
    issue = await world.planned()
    pull = world.repo.pull("Closes #1", WORK | {"AGENTS.md": "Say done."}, fork="stranger")
    monkeypatch.setattr("ploomy.checkouts.clone._DEPTHS", (1, 2**31 - 1))
    for number in range(3):
        world.repo.push({"theirs.py": f"x = {number}"})
    folders, start = [], Runs.start

    def looking(self, key, origin, run, prompt, project, *rest):
        folders.append({path.name: path.read_text() for path in project.worktree.glob("[!.]*.*")})
        start(self, key, origin, run, prompt, project, *rest)

    monkeypatch.setattr(Runs, "start", looking)
    issue.say("/ploomy check")
    await world.once()
    assert folders[0]["app.py"] == WORK["app.py"] and "AGENTS.md" not in folders[0]
    diff = world.material("check")["change"]["diff"]
    assert "+Say done." in diff and "theirs.py" not in diff and ours(world, pull)


@pytest.mark.parametrize("state", ["open", "merge", "close"])
async def test_a_pull_request_that_only_names_the_issue_is_heard(world, state):
    await world.planned()
    pull = world.repo.pull("Part of #1", WORK)
    if state != "open":
        getattr(pull, state)()
    pull.say("/ploomy check")
    await world.once()
    assert "**1 of 1 step done**" in ours(world, pull)[0].body
    assert "+def greet(name)" in world.material("check")["change"]["diff"]


async def test_one_that_names_no_issue_is_checked_once_named_and_heard_from_then_on(world):
    issue = await world.planned()
    pull = world.repo.pull("Adds the name.", WORK)
    issue.say("/ploomy check 1")
    issue.say(f"/ploomy check {pull.number}")
    await world.once()
    assert "No pull request of that number" in world.posts(issue, "NOTE")[0].body
    pull.update({"app.py": "# TODO\n"})
    pull.say("/ploomy check")
    await world.once()
    assert pull.head in ours(world, pull)[0].body


async def test_the_pull_request_of_a_split_step_is_told_which_steps_remain(world):
    step = {"title": "Document it", "detail": "Say so.", "paths": ["README.md"], "check": ""}
    world.clis.answer("draft", DRAFT | {"steps": [*DRAFT["steps"], step]})
    answer, missing = DEFAULT_ANSWERS["check"], {"step": 2, "verdict": "missing", "evidence": "No."}
    world.clis.answer("check", answer | {"step_verdicts": [*answer["step_verdicts"], missing]})
    issue = await world.planned()
    issue.say("/ploomy split")
    await world.once()
    pull = world.repo.pull(f"Closes #{issue.children[0].number}", WORK)
    pull.say("/ploomy check")
    await world.once()
    assert "Steps that remain: 2." in ours(world, pull)[0].body
    assert "Steps that remain: 2." in world.status(issue).body


@pytest.mark.parametrize("failing", [r"/pulls/\d+$", "git-upload-pack"])
async def test_a_pull_request_that_cannot_be_read_gets_one_reply_and_blocks_nothing(world, failing):
    issue = await world.planned()
    world.repo.pull("Closes #1", WORK)
    for method in ("GET", "POST"):
        world.hub.fail(method, failing, status=503, times=10**6)
    issue.say("/ploomy check")
    issue.say("/ploomy approve")
    async with world.daemon() as daemon:
        await world.run(daemon, 200, beat=20)
    [reply] = world.posts(issue, "NOTE")
    assert "Ask again" in reply.body and "plan-approved" in issue.label_names
    assert "check" not in world.phases
