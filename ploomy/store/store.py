"""The database as the pipeline uses it, from one thread. Plans are changed by writer.py."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, cast

from pydantic import ValidationError
from sqlalchemy import Connection, Executable, bindparam
from sqlmodel import col, delete, func, insert, select

from ploomy.clock import Clock
from ploomy.model.pauses import Pause, Service
from ploomy.model.plan import Plan
from ploomy.model.states import State
from ploomy.store.database import open_database
from ploomy.store.faults import unusable
from ploomy.store.tables import JournalRow, PauseRow, PlanRow, RequestRow, RunRow

Action = Literal["retry", "cancel", "resume"]

# Asked at every step or beat. Building a query takes longer than running it.
_RECORD = select(PlanRow.record).where(PlanRow.key == bindparam("key"))
_FAILED = select(PlanRow.key).where(
    PlanRow.repo_id == bindparam("repo_id"),
    func.json_extract(PlanRow.card, "$.failure.sweeps_left") > 0,
    PlanRow.state == State.FAILED,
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
        self._path = path
        self.clock = clock

    def close(self) -> None:
        self._db.close()
        self._engine.dispose()

    def plan(self, key: str) -> Plan | None:
        return next((self._parse(record) for (record,) in self._rows(_RECORD, key=key)), None)

    def busy(self) -> list[Plan]:
        """The plans that are unfinished or owe something."""
        query = select(PlanRow.record).where(col(PlanRow.busy))
        return [self._parse(record) for (record,) in self._rows(query)]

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

    def request(self, action: Action, key: str | None = None) -> None:
        with self.transaction() as db:
            db.execute(insert(RequestRow).values(action=action, plan_key=key))

    def requests(self) -> Iterator[tuple[Action, str | None]]:
        """Each request is removed once the caller has dealt with it."""
        for row in self._rows(_REQUESTS):
            yield row.action, row.plan_key
            with self.transaction() as db:
                db.execute(delete(RequestRow).where(col(RequestRow.id) == row.id))

    def _rows(self, query: Executable, **values: object) -> Sequence[Any]:
        return self._db.execute(query, values).all()

    def _parse(self, record: str) -> Plan:
        try:
            return Plan.model_validate_json(record)
        except ValidationError as error:
            raise unusable(self._path, error) from error

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        self._db.exec_driver_sql("BEGIN IMMEDIATE")
        try:
            yield self._db
            self._db.commit()
        finally:
            self._db.rollback()
