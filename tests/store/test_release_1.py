"""A database that the first release wrote opens whole, and its plans go on.

release_1.sql is a dump of what commit 0b6be82 stored against the stand-ins, and release_1.json is
what it had then posted. Issue 1 is delivered, 2 waits for an answer, 3 has failed, and 4 has a
draft with its review under way. One more plan was made in a terminal.
"""

import json
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from ploomy.errors import PloomyError
from ploomy.store import journal
from ploomy.store.lock import daemon_lock
from ploomy.store.reader import Card
from tests.support.github.issues import Comment

HERE = Path(__file__).parent
POSTED = json.loads((HERE / "release_1.json").read_text())


@pytest.fixture
def issues(world):
    world.settings.home.mkdir()
    with closing(sqlite3.connect(world.settings.db_path)) as db:
        db.executescript((HERE / "release_1.sql").read_text())
    issues = [world.labelled() for _ in POSTED["comments"]]
    for issue, comments in zip(issues, POSTED["comments"], strict=True):
        for number, body in comments:
            comment = Comment(issue, body, world.hub.bot_login)
            comment.id, world.repo.comments[number] = number, comment
            issue.comments.append(comment)
    for _ in range(100):
        world.hub.next_id()
    world.repo.push({".plans/1.plan.md": POSTED["plan"]}, "ploomy/issue-1")
    world.clock.advance((datetime.fromisoformat(POSTED["at"]) - world.clock.now()).total_seconds())
    return issues


def test_it_opens_whole(world, issues):
    def rows(table):
        with closing(sqlite3.connect(world.settings.db_path)) as db:
            return db.execute(f"SELECT * FROM {table}").fetchall()

    before = {table: rows(table) for table in ("plans", "journal", "runs")}
    with world.store() as store:
        cards = {key: card for key, *_, card, _ in rows("plans")}
        for key, *_, old_card, record in before["plans"]:
            old, new, card = json.loads(record), store.plan(key), cards[key]
            assert json.loads(old_card).items() <= json.loads(card).items()
            assert Card.model_validate(journal.card(new)) == Card.model_validate_json(card)
            assert texts(old) - texts(new.model_dump(mode="json")) == set()
    assert (rows("journal"), rows("runs")) == (before["journal"], before["runs"])


def texts(value):
    if isinstance(value, dict | list):
        return set().union(*map(texts, value.values() if isinstance(value, dict) else value))
    return {value} if isinstance(value, str) and value else set()


async def test_each_plan_goes_on_from_where_it_stood(world, issues):
    delivered, waiting, failed, half_written = issues
    await world.once()
    assert [world.plan(each).state for each in issues] == [
        "DONE",
        "AWAITING_USER",
        "FAILED",
        "DONE",
    ]
    assert "draft" not in world.phases
    assert [len(world.posts(each)) for each in issues] == [1, 1, 1, 1]
    assert len(world.commits(half_written)) == 1

    waiting.say("1B")
    failed.say("/ploomy retry")
    delivered.say("/ploomy revise Shorter.")
    await world.once()
    assert [world.plan(each).delivery.version for each in issues] == [2, 1, 1, 1]
    assert "as it stood" not in world.posts(delivered)[-1].body


def test_the_terminals_plan_is_handed_off(world, issues):
    [card] = [each for each in world.reader.finished_cards(None) if each.number is None]
    assert "### 1. Add the parameter" in world.command("handoff", card.key).stdout


async def test_its_plan_is_split_without_its_title_and_review(world, issues):
    issues[0].say("/ploomy split")
    await world.once()
    [step] = issues[0].children
    assert step.title == "Add the parameter"
    assert "Reviewed by" not in step.body and issues[0].title not in step.body


def test_it_is_not_migrated_under_a_daemon_of_that_release(world, issues):
    with daemon_lock(world.settings.db_path), pytest.raises(PloomyError, match="older Ploomy"):
        world.store()
