"""Our tasks and their rows on the board. What the user did to one of them is respected."""

import hashlib
import re
from dataclasses import asdict, astuple
from datetime import datetime

from plancia_bridge.batch import Batch, naming
from plancia_bridge.home import insert, stamp
from plancia_bridge.memory import Written
from plancia_bridge.rows import IMPLEMENT_TAG, OPEN, PLAN_TAG, Row, implement_row, plan_row
from plancia_bridge.values import Card

_COMMIT = re.compile(r" [0-9a-f]{40}\b")
# The board is a copy of the tasks that Plancia refreshes only when it syncs.
_MIRROR = """
    INSERT OR REPLACE INTO agenda (
        fonte, chiave, titolo, dettaglio, stato, stato_origine, agente, sessione,
        project_id, task_id, creato_at, aggiornato_at, visto_at)
    SELECT 'plancia', CAST(id AS TEXT), title, body, replace(status, 'archiviato', 'sparito'),
        status, coalesce(agent, ''), '', project_id, id, created_at, updated_at, updated_at
    FROM tasks WHERE id = ?"""


def show_plan(batch: Batch, card: Card, at: datetime, *, delivered: bool) -> None:
    """`delivered` is true at the moment of delivery, not for a plan that is found finished."""
    tag, row = PLAN_TAG + card.key, plan_row(card, at, batch.words)
    task, written = batch.task(tag), batch.memory.tasks.get(tag)
    if task is None:
        if written or not (row.status in OPEN or delivered):
            return
        _create(batch, tag, row, card, batch.projects.of(card), at)
    elif task["status"] == "archiviato" and not (written and written.status == "archiviato"):
        return
    _update(batch, tag, row, card, at, news=delivered or row.status == "archiviato")


def offer_implementation(batch: Batch, card: Card, at: datetime) -> None:
    """Only with a checkout: without one, Plancia would start the agent in the home folder."""
    tag = IMPLEMENT_TAG + card.key
    if not card.number or card.closed or tag in batch.memory.tasks or batch.task(tag):
        return
    if project := batch.projects.with_checkout(card):
        _create(batch, tag, implement_row(card, batch.words), card, project, at)


def follow_implementation(batch: Batch, card: Card, at: datetime) -> None:
    """A stale plan stays marked until its revision is delivered. A task once begun is left be."""
    tag = IMPLEMENT_TAG + card.key
    task = batch.task(tag)
    if not (task and task["status"] == "aperto"):
        return
    # An approval shows, and goes, at once: a revision takes it back when it starts.
    if card.state == "DONE" or card.closed or card.approved or _COMMIT.search(task["title"]):
        _update(batch, tag, implement_row(card, batch.words), card, at, news=True)


def shelve_all_but(batch: Batch, cards: list[Card]) -> None:
    """Plans that went with a lost database leave the board until they are found again."""
    known = {PLAN_TAG + card.key for card in cards}
    for tag, written in batch.memory.tasks.items():
        lost = tag.startswith(PLAN_TAG) and written.status in OPEN and tag not in known
        if lost and (task := batch.task(tag)) and task["status"] in OPEN:
            _set(batch, task["id"], status="archiviato")
            batch.memory.tasks[tag] = Written(status="archiviato", digest="")


def _create(batch: Batch, tag: str, row: Row, card: Card, project: int, at: datetime) -> None:
    """The task starts open; `_update` gives it the rest."""
    task = insert(
        batch.db,
        "tasks",
        title=row.title,
        status="aperto",
        project_id=project,
        tags=tag,
        source="ploomy",
        session_id="",  # for NULL, Plancia guesses a session and would resume ours
        created_at=stamp(at),
    )
    batch.log("task.creato", at, row.title, project, {"id": task, "fonte": "ploomy"} | naming(card))


def _update(batch: Batch, tag: str, row: Row, card: Card, at: datetime, *, news: bool) -> None:
    digest = hashlib.sha256(repr(astuple(row)).encode()).hexdigest()[:12]
    written, task = Written(status=row.status, digest=digest), batch.task(tag)
    if task is None or batch.memory.tasks.get(tag) == written:
        return
    done_at = task["done_at"] or (stamp(at) if news else None)
    _set(batch, task["id"], **asdict(row), done_at=done_at if row.status == "fatto" else None)
    batch.memory.tasks[tag] = written
    if news and task["status"] in OPEN and row.status not in OPEN:
        data = {"id": task["id"], "stato": row.status} | naming(card)
        batch.log("task.chiuso", at, row.title, task["project_id"], data)


def _set(batch: Batch, task: int, **values: object) -> None:
    values["updated_at"] = stamp(batch.now)
    columns = ", ".join(f"{name} = :{name}" for name in values)
    batch.db.execute(f"UPDATE tasks SET {columns} WHERE id = :id", values | {"id": task})
    batch.db.execute(_MIRROR, (task,))
