import json
import sqlite3
from contextlib import closing

from tests.support.phases import DRAFT

TEST = {"path": "tests/test_app.py", "action": "create", "symbol": None, "why": "Tests it."}
READ = {"path": "README.md", "action": "read", "symbol": None, "why": "Explains it."}
WIDER = DRAFT | {"files": [*DRAFT["files"], TEST, READ]}
CHANGED = "def greet():\n    pass\n"


async def planned(world):
    world.clis.answer("draft", WIDER)
    return await world.planned()


async def test_a_change_to_a_planned_file_makes_one_edit_and_a_revision_clears_it(world):
    issue, commit = await planned(world), world.repo.head()
    status, edits = world.status(issue), len(world.status(issue).edits)
    world.repo.push({"README.md": "Only read by the plan.", "NEWS": "Unrelated."})
    await world.once()
    assert len(status.edits) == edits

    world.repo.push({"app.py": CHANGED})
    await world.once()
    assert "may be stale" in status.body
    assert "- `app.py` (`greet` changed)" in status.body
    assert f"/compare/{commit}...main" in status.body
    world.repo.push({"app.py": CHANGED + "\n"})
    await world.once()
    assert len(status.edits) == edits + 1
    assert (len(world.phases), len(world.posts(issue))) == (3, 1)

    issue.say("/ploomy revise")
    await world.once()
    await world.once()
    assert "stale" not in status.body


async def test_drift_is_seen_through_a_force_push_of_hundreds_of_files(world):
    issue = await planned(world)
    many = {f"a/{number}.txt": "" for number in range(400)}
    world.repo.push(many | {"app.py": None, "main.py": CHANGED, TEST["path"]: ""}, force=True)
    await world.once()
    assert "`app.py` (renamed or deleted)" in world.status(issue).body
    assert "`tests/test_app.py` (created)" in world.status(issue).body

    issue.say("/ploomy ask Does it still hold?")
    await world.once()
    assert world.phases[-1] == "explain"


async def test_drift_follows_a_renamed_default_branch_and_ends_with_a_revert(world):
    issue, before = await planned(world), world.repo.file("app.py")
    world.repo.default_branch = "trunk"
    world.repo.push({"app.py": CHANGED})
    await world.once()
    assert "...trunk)" in world.status(issue).body
    world.repo.push({"app.py": before})
    await world.once()
    assert "stale" not in world.status(issue).body


async def test_the_status_links_a_closing_pull_request_while_it_is_open(world):
    issue = await planned(world)
    world.repo.pull("See #1. `Closes #1` is how one would say it.", {"app.py": CHANGED})
    pull = world.repo.pull("Fixes #1", {"app.py": CHANGED, "NEWS": "News."}, by="stranger")
    await world.once()
    body = world.status(issue).body
    assert body.count("Pull request") == 1
    assert f"/pull/{pull.number})" in body
    assert body.endswith("`/ploomy check` sets it against the plan.")

    pull.close()
    await world.once()
    assert "Pull request" not in world.status(issue).body
    assert len(world.phases) == 3


async def test_the_merge_that_carries_the_plan_out_is_no_drift_and_closing_ends_the_watch(world):
    issue = await planned(world)
    async with world.daemon() as daemon:
        await world.run(daemon, 5)
        world.repo.pull("Closes #1", {"app.py": CHANGED}).merge()
        await world.run(daemon, 130, beat=5)
        issue.close()
        await world.run(daemon, 130, beat=5)
        before = len(world.hub.requests)
        await world.run(daemon, 130, beat=5)
    assert not any(
        "stale" in body for body in (*world.status(issue).edits, world.status(issue).body)
    )
    watched = {each.path for each in world.hub.requests[before:] if "/repos/" in each.path}
    assert watched == {"/repos/acme/widgets/issues"}
    assert world.plan_file(issue)


async def test_following_three_plans_takes_the_requests_of_one(world):
    world.overrides["fast_poll"] = False
    for _ in range(3):
        world.labelled()
    await world.once()
    async with world.daemon() as daemon:
        await world.run(daemon, 10)
        before = len(world.hub.requests)
        await world.run(daemon, 120, beat=5)
    sweep = [each for each in world.hub.requests[before:] if "/repos/" in each.path]
    assert [each.status for each in sweep] == [304] * 4


async def test_an_app_that_may_not_read_pull_requests_still_sees_drift(world):
    del world.repo.installation.permissions["pull_requests"]
    issue = await planned(world)
    world.repo.push({"app.py": CHANGED})
    await world.once()
    assert "may be stale" in world.status(issue).body


async def test_a_pull_request_that_github_will_not_list_hides_no_drift(world):
    issue = await planned(world)
    world.repo.pull("Fixes #1", {"NEWS": ""}, by="stranger").merge()
    world.hub.fail("GET", r"/pulls/\d+/files", status=422, times=100)
    world.repo.push({"app.py": CHANGED})
    await world.once()
    assert "may be stale" in world.status(issue).body


async def test_a_merge_from_before_a_revision_hides_no_later_drift(world):
    issue = await planned(world)
    world.repo.pull("Fixes #1", {"app.py": CHANGED}).merge()
    await world.once()
    issue.say("/ploomy revise That did not fix it.")
    await world.once()
    world.repo.push({"app.py": None})
    await world.once()
    assert "may be stale" in world.status(issue).body
    assert "Pull request" not in world.status(issue).body


def blobs_read(world):
    return [each.path for each in world.hub.requests if "/git/blobs/" in each.path]


async def test_a_changed_file_is_read_once_for_all_plans_and_only_its_cited_code_counts(world):
    issues = [world.labelled() for _ in range(3)]
    await world.once()
    world.repo.push({"NEWS": "Unrelated."})
    await world.once()
    assert not blobs_read(world)

    moved = "import os\n\n" + world.repo.file("app.py") + "\n\ndef part():\n    pass\n"
    world.repo.push({"app.py": moved.replace("\n", "\r\n")})
    await world.once()
    world.repo.push({"NEWS": "More."})
    await world.once()
    assert len(blobs_read(world)) == 2
    assert not any("stale" in world.status(issue).body for issue in issues)

    world.repo.push({"app.py": moved.replace("greet", "welcome")})
    await world.once()
    world.repo.push({"NEWS": "Yet more."})
    await world.once()
    assert len(blobs_read(world)) == 4
    assert all("`app.py` (`greet` is gone)" in world.status(issue).body for issue in issues)


async def test_a_symbol_that_a_person_adds_to_the_plan_counts_at_once(world):
    world.repo.push({"util.py": "def tidy():\n    return 1\n"})
    issue = await world.planned()
    world.repo.push({"util.py": "def tidy():\n    return 2\n"})
    async with world.daemon() as daemon:
        await world.run(daemon, 130, beat=10)
        assert "stale" not in world.status(issue).body
        edited = world.plan_file(issue).replace("#L4)", "#L4), `util.py::tidy`")
        world.repo.push({".plans/1.plan.md": edited}, "ploomy/issue-1")
        await world.run(daemon, 600, beat=20)
    assert "`util.py` (`tidy` changed)" in world.status(issue).body


async def test_a_plan_that_an_earlier_release_called_stale_is_judged_again(world):
    issue = await planned(world)
    world.repo.push({"app.py": "import os\n" + world.repo.file("app.py")})
    drift = json.dumps([{"path": "app.py", "change": "changed"}])
    with closing(sqlite3.connect(world.settings.db_path)) as db, db:
        as_released = "json_remove(record, '$.delivery.compared', '$.delivery.files[2]')"
        marked = f"json_set({as_released}, '$.delivery.drift', json(?))"
        db.execute(f"UPDATE plans SET record = {marked}", (drift,))
    assert world.plan(issue).delivery.stale_paths == ["app.py"]
    await world.once()
    assert not world.plan(issue).delivery.drift

    world.repo.push({"README.md": None})
    await world.once()
    assert "`README.md` (renamed or deleted)" in world.status(issue).body
