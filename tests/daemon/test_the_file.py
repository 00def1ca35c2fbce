"""What stands on the plan's branch, and what may be put there."""

from tests.support.phases import DEFAULT_ANSWERS, edits
from tests.support.world import FINDING

PATH, BRANCH = ".plans/1.plan.md", "ploomy/issue-1"
SECRET = "hunter-two-and-a-half"
LEAKY = edits(("to greet.", f"to greet, with {SECRET}."), ("parameter.", f"parameter: {SECRET}."))
MENDED = {"edits": [{"find": SECRET, "replace": "the password", "everywhere": True}]}


async def test_a_file_of_that_name_on_the_base_branch_reaches_the_planner(world):
    world.repo.push({PATH: "Written by hand."})
    await world.planned()
    assert world.material("draft")["current_plan"] == "Written by hand."


async def test_an_edit_that_lands_just_before_the_commit_reaches_the_planner(world):
    issue, edits = await world.planned(), ["Just in time."]

    def edit_first(request):
        if request.method == "PUT" and edits:
            world.repo.push({PATH: edits.pop()}, BRANCH)

    world.hub.before = edit_first
    issue.say("/ploomy revise Shorter.")
    await world.once()
    assert world.material("final")["draft"] == "Just in time.\n"
    assert world.plan_file(issue).endswith("\n\nJust in time.\n")
    assert "as it stood" in world.posts(issue, "DONE")[1].body


async def test_an_edited_copy_of_the_plan_is_kept_beside_the_next(world):
    issue = await world.planned()
    folder = world.settings.plans_dir / "acme/widgets"
    (folder / "1.plan.md").write_text("My notes.")
    issue.say("/ploomy revise")
    await world.once()
    assert {each.read_text() for each in folder.iterdir()} == {"My notes.", world.plan_file(issue)}


async def test_nothing_of_a_plan_that_push_protection_refused_is_published(world):
    world.repo.protected_secrets[SECRET] = "shop_password"
    final = DEFAULT_ANSWERS["final"]
    world.clis.answer("review", {"findings": [FINDING | {"evidence": SECRET}]})
    world.clis.answer("final", final | LEAKY, final | MENDED)
    issue = world.labelled()
    await world.once()
    assert SECRET not in repr(issue.comments) + (world.plan_file(issue) or "")
    assert "found a secret in the plan:** `shop_password`" in world.posts(issue)[0].body
    assert world.material("final")["refused_secrets"] == ["shop_password"]
    assert len(world.posts(issue, "DONE")) == 1
    assert world.phases.count("final") == 2
