"""The database as the pipeline uses it, from one thread. Plans are changed by writer.py."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, cast

from pydantic import ValidationError
from sqlalchemy import Cast, Connection, Executable, LargeBinary, bindparam
from sqlmodel import col, delete, func, insert, select

from ploomy.clock import Clock
from ploomy.model.jobs import Request
from ploomy.model.pauses import Pause, Service
from ploomy.model.plan import Plan
from ploomy.model.states import State
from ploomy.store.database import open_database
from ploomy.store.tables import JournalRow, PauseRow, PlanRow, RequestRow, RunRow

Action = Literal["retry", "cancel", "revise", "resume"]

log = logging.getLogger(__name__)

# Asked at every step or beat. Building a query takes longer than running it.
_RECORDS = select(PlanRow.key, Cast(col(PlanRow.record), LargeBinary))
_RECORD = _RECORDS.where(PlanRow.key == bindparam("key"))
_FAILED = select(PlanRow.key).where(
    PlanRow.repo_id == bindparam("repo_id"),
    PlanRow.state == State.FAILED,
    func.json_valid(PlanRow.card),
    func.json_extract(PlanRow.card, "$.failure.sweeps_left") > 0,
)
_LAST_ENTRY = select(func.max(JournalRow.id))
_PAUSES = select(PauseRow.record)
_REQUESTS = select(RequestRow).order_by(col(RequestRow.id))
_SPENT = select(
    func.count().filter(col(RunRow.outcome).is_distinct_from("paused")), func.total(RunRow.cost)
).where(RunRow.started_at >= bindparam("start"))


@dataclass(frozen=True)
class Tracked:
    """What a sweep needs to know of a stored plan."""

    stamp: str
    is_open: bool


class Store:
    def __init__(self, path: Path, clock: Clock, *, as_daemon: bool = False) -> None:
        self._engine = open_database(path, as_daemon=as_daemon)
        self._db = self._engine.connect()
        self._in_transaction = False
        self.clock = clock

    def close(self) -> None:
        self._db.close()
        self._engine.dispose()

    def plan(self, key: str) -> Plan | None:
        return next(iter(self._plans(_RECORD, key=key)), None)

    def busy(self) -> list[Plan]:
        """The plans that are unfinished or owe something."""
        return self._plans(_RECORDS.where(col(PlanRow.busy)))

    def failed(self, repo_id: int) -> list[str]:
        return [key for (key,) in self._rows(_FAILED, repo_id=repo_id)]

    def last_entry(self) -> int:
        return self._rows(_LAST_ENTRY)[0][0] or 0

    def last_entry_at(self) -> datetime | None:
        return cast(datetime | None, self._rows(select(func.max(JournalRow.at)))[0][0])

    def tracked(self, repo_id: int) -> dict[int, Tracked]:
        query = select(PlanRow.number, PlanRow.stamp, col(PlanRow.followed) | col(PlanRow.busy))
        rows = self._rows(query.where(PlanRow.repo_id == repo_id))
        return {number: Tracked(stamp, is_open) for number, stamp, is_open in rows}

    def followed(self, repo_id: int) -> list[str]:
        query = select(PlanRow.key).where(PlanRow.repo_id == repo_id, col(PlanRow.followed))
        return [key for (key,) in self._rows(query)]

    def any_approved_or_split(self, repo_id: int) -> tuple[bool, bool]:
        counts = (
            func.count(func.json_extract(PlanRow.card, f"$.{name}"))
            for name in ("approval", "steps")
        )
        chosen = PlanRow.repo_id == repo_id, col(PlanRow.followed), func.json_valid(PlanRow.card)
        [(approved, split)] = self._rows(select(*counts).where(*chosen))
        return bool(approved), bool(split)

    def followed_branches(self, repo_id: int | None = None) -> dict[int, set[str]]:
        """For each repository with followed plans, the branches they were written against."""
        query = select(PlanRow.repo_id, PlanRow.branch).where(col(PlanRow.followed)).distinct()
        if repo_id is not None:
            query = query.where(PlanRow.repo_id == repo_id)
        branches: dict[int, set[str]] = {}
        for repo, branch in self._rows(query):
            branches.setdefault(repo, set()).update([branch] if branch else [])
        return branches

    def last_used(self) -> dict[int, datetime]:
        query = select(PlanRow.repo_id, func.max(PlanRow.since)).where(PlanRow.state != State.HELD)
        rows = self._rows(query.group_by(col(PlanRow.repo_id)))
        return {repo_id: since for repo_id, since in rows if repo_id}

    def spent_since(self, start: datetime) -> tuple[int, float]:
        """Runs and dollars. A run that only met a pause is not counted."""
        [(runs, usd)] = self._rows(_SPENT, start=start)
        return runs, usd

    def pauses(self) -> dict[Service, Pause]:
        pauses = [Pause.model_validate_json(record) for (record,) in self._rows(_PAUSES)]
        return {cast(Service, pause.hold.kind): pause for pause in pauses}

    def set_pause(self, service: Service, pause: Pause | None) -> None:
        with self.transaction() as db:
            db.execute(delete(PauseRow).where(col(PauseRow.service) == service))
            if pause:
                db.execute(insert(PauseRow).values(service=service, record=pause.model_dump_json()))

    def request(self, action: Action, key: str | None = None, words: Request | None = None) -> None:
        with self.transaction() as db:
            said = words and words.model_dump_json()
            db.execute(insert(RequestRow).values(action=action, plan_key=key, words=said))

    def requests(self) -> Iterator[tuple[Action, str | None, Request | None]]:
        """Each request is removed once the caller has dealt with it."""
        for row in self._rows(_REQUESTS):
            yield row.action, row.plan_key, row.words and Request.model_validate_json(row.words)
            with self.transaction() as db:
                db.execute(delete(RequestRow).where(col(RequestRow.id) == row.id))

    def _rows(self, query: Executable, **values: object) -> Sequence[Any]:
        return self._db.execute(query, values).all()

    def _plans(self, query: Executable, **values: object) -> list[Plan]:
        plans = []
        for key, record in self._rows(query, **values):
            try:
                plans.append(Plan.model_validate_json(record))
            except ValidationError:
                self._set_aside(key)
        return plans

    def _set_aside(self, key: str) -> None:
        """Its issue is then taken up where it stands, as after the loss of the database."""
        with self.transaction() as db:
            db.exec_driver_sql(
                "INSERT INTO set_aside (at, key, repo, number, record) "
                "SELECT ?, key, repo, number, record FROM plans WHERE key = ?",
                (f"{self.clock.now():%Y-%m-%d %H:%M:%S.%f}", key),
            )
            db.execute(delete(PlanRow).where(col(PlanRow.key) == key))
        log.warning("The stored plan %s cannot be read. It is kept in the table set_aside.", key)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """One that is begun inside another is part of it."""
        if self._in_transaction:
            yield self._db
            return
        try:
            self._db.exec_driver_sql("BEGIN IMMEDIATE")
            self._in_transaction = True
            yield self._db
            self._db.commit()
        finally:
            self._in_transaction = False
            self._db.rollback()
