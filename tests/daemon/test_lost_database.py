import sqlite3
from contextlib import closing

from ploomy.model.pauses import paused_by_user
from tests.support.world import READY

OLD_QUESTIONS = "<!-- PLOOMY_COMMENT -->\n<!-- PLOOMY_STATE: AWAITING_USER -->\n\nWhich colour?"
OLD_SUMMARY = "<!-- PLOOMY_COMMENT -->\n<!-- PLOOMY_STATE: DONE -->\n\nIt is done."


def lose_database(world):
    for file in world.settings.db_path.parent.glob("state.db*"):
        file.unlink()


async def test_a_delivered_plan_is_not_planned_again_and_can_be_revised(world):
    issue = await world.planned()
    issue.say("/ploomy ask Why?")
    issue.say("/ploomy help")
    await world.once()
    comments, delivered = len(issue.comments), world.plan_file(issue)
    lose_database(world)
    await world.once()
    assert (len(world.phases), len(issue.comments)) == (4, comments)

    issue.say("/ploomy revise Shorter.")
    await world.once()
    assert world.plan_file(issue) == delivered.replace("version 1", "version 2").replace("#L4", "")
    assert "version 2" in world.plan_file(issue)
    lose_database(world)
    await world.once()
    assert len(world.posts(issue, "DONE")) == 2


async def test_a_plan_cancelled_in_the_terminal_stays_cancelled(world):
    issue = await world.asked()
    with world.store() as store:
        store.request("cancel", world.plan(issue).key)
    await world.once()
    issue.say("1A")
    lose_database(world)
    await world.once()
    assert (world.plan(issue).state, world.phases) == ("CANCELLED", ["questions"])


async def test_a_strangers_label_does_not_revive_a_cancelled_plan(world):
    issue = await world.asked()
    issue.unlabel()
    await world.once()
    issue.label(by="stranger")
    issue.say("1A")
    lose_database(world)
    await world.once()
    assert (world.plan(issue).state, world.phases) == ("CANCELLED", ["questions"])


async def test_a_cancelled_second_version_stays_cancelled(world):
    issue = await world.planned()
    with world.store() as store:
        store.set_pause("user", paused_by_user(world.clock.now()))
    issue.unlabel()
    issue.label()
    await world.once()
    with world.store() as store:
        store.request("cancel", world.plan(issue).key)
    await world.once()
    lose_database(world)
    await world.once()
    plan = world.plan(issue)
    assert (plan.state, plan.work.version, plan.delivery.version) == ("CANCELLED", 2, 1)


async def test_the_typescript_daemons_issues_and_table_are_taken_as_they_are(world):
    world.settings.home.mkdir()
    with closing(sqlite3.connect(world.settings.db_path)) as db:
        db.executescript("CREATE TABLE issue_tasks (id); INSERT INTO issue_tasks VALUES ('kept')")
    done, waiting = world.labelled(), world.labelled()
    done.say(OLD_SUMMARY, by=world.hub.bot_login)
    waiting.say(OLD_QUESTIONS, by=world.hub.bot_login)
    await world.once()
    assert world.phases == []
    assert len(done.comments) == 1

    world.clis.answer("questions", READY)
    waiting.say("Green.")
    await world.once()
    assert "Which colour?" in world.calls[0].prompt
    assert world.plan_file(waiting)
    with closing(sqlite3.connect(world.settings.db_path)) as db:
        assert db.execute("SELECT * FROM issue_tasks").fetchall() == [("kept",)]


async def test_a_restored_backup_neither_pays_again_nor_overwrites_the_plan(world):
    issue = await world.asked()
    backup = world.settings.db_path.read_bytes()
    issue.say("1A")
    await world.once()
    world.repo.push({".plans/1.plan.md": "Edited by hand."}, "ploomy/issue-1")
    lose_database(world)
    world.settings.db_path.write_bytes(backup)
    await world.once()
    assert (world.plan(issue).state, len(world.phases)) == ("DONE", 4)
    assert world.plan_file(issue) == "Edited by hand."


async def test_a_plan_that_went_into_comments_is_revised_from_them(world):
    world.repo.refuses_branches = True
    issue = await world.planned()
    lose_database(world)
    issue.say("/ploomy revise Shorter.")
    await world.once()
    assert world.material("revise")["draft"].startswith("# Greet by name")
