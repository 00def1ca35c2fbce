"""Stored plans in bulk.

The real daemon makes one plan. Its row, its journal entries and its runs are then copied, with
each copy's own key, repository, number and time, evenly over the repositories and one a minute
into the past. A closed plan is one whose issue was closed after delivery. A followed plan's issue
is still open and labelled on the stand-in GitHub, so the daemon watches for pull requests and for
changes to the files that it cites.
"""

import asyncio
import json
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from typing import Any

from benchmarks import rig
from ploomy.github import shapes
from ploomy.model.plan import Plan, issue_key
from ploomy.store.journal import card
from tests.support.clock import ManualClock
from tests.support.github.repos import Repo
from tests.support.github.shapes import issues as issue_shapes
from tests.support.github.wire import Request
from tests.support.world import World

Tables = dict[str, list[dict[str, Any]]]


def store_plans(world: World, count: int, *, followed: bool) -> None:
    model, rows = _model(followed)
    repos = rig.repos_of(world)
    with world.store(), closing(sqlite3.connect(world.settings.db_path)) as db, db:
        for number in range(count):
            since = world.clock.now() - timedelta(minutes=number + 1)
            _insert(db, _copy(model, repos[number % len(repos)], since), rows)


def _model(followed: bool) -> tuple[Plan, Tables]:
    async def make(world: World) -> Any:
        issue = await world.planned()
        if not followed:
            issue.close()
            await world.once()
        return world.plan(issue)

    with rig.scratch_world(clock=ManualClock()) as world:
        world.hub.latency = 0
        plan = asyncio.run(make(world))
        assert plan.followed == followed and not plan.is_busy
        with closing(sqlite3.connect(world.settings.db_path)) as db:
            db.row_factory = sqlite3.Row
            return plan, {
                table: [dict(row) for row in db.execute(f"SELECT * FROM {table}")]
                for table in ("plans", "journal", "runs")
            }


def _copy(model: Plan, repo: Repo, since: datetime) -> Plan:
    assert model.delivery
    issue = repo.issue(model.origin.title).label()
    if model.origin.closed:
        issue.close()
    return model.but(
        key=issue_key(repo.id, issue.number),
        origin__repo_id=repo.id,
        origin__repo=repo.full_name,
        origin__number=issue.number,
        origin__issue_id=issue.id,
        since=since,
        inbox__settled=shapes.issue(issue_shapes.issue(issue, Request("GET", "", [], b""))).stamp(),
        delivery=model.delivery.but(commit=repo.head(), branch_head=None),  # no branch is copied
    )


def _insert(db: sqlite3.Connection, plan: Plan, rows: Tables) -> None:
    at = f"{plan.since:%Y-%m-%d %H:%M:%S.%f}"
    own = plan.origin.model_dump(include={"repo_id", "number", "repo"})
    own |= {"key": plan.key, "stamp": plan.inbox.settled}
    own |= {"since": at, "card": json.dumps(card(plan)), "record": plan.model_dump_json()}
    for table, models in rows.items():
        for index, row in enumerate(models):
            unique = f"{plan.key}-{index}"
            changes = {
                "plans": own,
                "journal": {"id": None, "uid": unique, "plan_key": plan.key, "at": at},
                "runs": {"id": unique, "plan_key": plan.key, "started_at": at, "ended_at": at},
            }[table]
            marks = ", ".join("?" * len(row))
            db.execute(f"INSERT INTO {table} VALUES ({marks})", [*(row | changes).values()])
