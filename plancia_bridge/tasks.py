"""Our tasks and their rows on the board. What the user did to one of them is respected."""

import hashlib
from dataclasses import asdict, astuple
from datetime import datetime

from plancia_bridge.batch import Batch, naming
from plancia_bridge.home import insert, stamp
from plancia_bridge.memory import Written
from plancia_bridge.rows import OPEN, PLAN_TAG, Row, plan_row
from plancia_bridge.values import Card

_IMPLEMENT_TAG = "ploomy:implement:"
# The board is a copy of the tasks that Plancia refreshes only when it syncs.
_MIRROR = """
    INSERT OR REPLACE INTO agenda (
        fonte, chiave, titolo, dettaglio, stato, stato_origine, agente, sessione,
        project_id, task_id, creato_at, aggiornato_at, visto_at)
    SELECT 'plancia', CAST(id AS TEXT), title, body, replace(status, 'archiviato', 'sparito'),
        status, coalesce(agent, ''), '', project_id, id, created_at, updated_at, updated_at
    FROM tasks WHERE id = ?"""


def show_plan(batch: Batch, card: Card, at: datetime, *, news: bool) -> None:
    """`news` is true when the plan has just moved, and not for one that is found as it stands."""
    tag, row = PLAN_TAG + card.key, plan_row(card, at, batch.words)
    task, written = batch.task(tag), batch.memory.tasks.get(tag)
    if task is None:
        if written or not (row.status in OPEN or (news and row.status == "fatto")):
            return
        _create(batch, tag, row, card, batch.projects.of(card), at)
    elif task["status"] == "archiviato" and not (written and written.status == "archiviato"):
        return
    _update(batch, tag, row, card, at, news=news or row.status == "archiviato")


def shelve_second_tasks(batch: Batch, cards: list[Card]) -> None:
    """Releases up to 0.2.0 gave a delivered plan a second task. One that was begun is left be."""
    remembered = {tag for tag in batch.memory.tasks if tag.startswith(_IMPLEMENT_TAG)}
    for tag in remembered | {_IMPLEMENT_TAG + card.key for card in cards}:
        batch.memory.tasks.pop(tag, None)
        if (task := batch.task(tag)) and task["status"] == "aperto":
            _set(batch, task["id"], status="archiviato")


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
