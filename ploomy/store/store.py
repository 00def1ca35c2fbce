"""Every write to the database. A plan and its journal entries change in one transaction."""

import json
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, cast

from pydantic import ValidationError
from sqlmodel import Session, col, delete, func, select

from ploomy.clock import Clock
from ploomy.planning.outcomes import Report
from ploomy.planning.pauses import Pause, Service
from ploomy.planning.plan import Plan
from ploomy.planning.states import State
from ploomy.store import journal
from ploomy.store.database import open_database
from ploomy.store.faults import unusable
from ploomy.store.tables import JournalRow, PauseRow, PlanRow, RequestRow, RunRow

Action = Literal["retry", "cancel", "resume"]
Listener = Callable[[Plan, list[journal.Entry]], None]


@dataclass(frozen=True)
class Tracked:
    """What a sweep needs to know of a stored plan."""

    stamp: str
    is_open: bool


class Store:
    def __init__(self, path: Path, clock: Clock) -> None:
        self._engine = open_database(path)
        self._path = path
        self._clock = clock
        self.listeners: list[Listener] = []

    def close(self) -> None:
        self._engine.dispose()

    def plan(self, key: str) -> Plan | None:
        with Session(self._engine) as session:
            record = session.exec(select(PlanRow.record).where(PlanRow.key == key)).first()
        return self._parse(record) if record else None

    def save(self, plan: Plan, report: Report | None = None) -> None:
        """`report` is that of the run which this change ends."""
        now = self._clock.now()
        with self._transaction() as session:
            row = session.get(PlanRow, plan.key)
            old = self._parse(row.record) if row else None
            entries = list(journal.entries(old, plan, report))
            card = json.dumps(journal.card(plan))
            session.merge(_row(plan, card))
            for kind, detail in entries:
                entry = JournalRow(
                    uid=uuid.uuid4().hex,
                    at=now,
                    plan_key=plan.key,
                    kind=kind,
                    card=card,
                    detail=json.dumps(detail),
                )
                session.add(entry)
            if old and old.run and report:
                ended = session.get_one(RunRow, old.run.id)
                ended.sqlmodel_update(journal.ending(report) | {"ended_at": now})
            if (run := plan.run) and not (old and old.run):
                fields = run.model_dump(include={"id", "task", "agent", "started_at"})
                session.add(RunRow(plan_key=plan.key, **fields))
        for listener in self.listeners:
            listener(plan, entries)

    def update(self, key: str, change: Callable[[Plan], Plan]) -> None:
        """Change the plan as it is now, whatever has happened since the caller last read it."""
        if (plan := self.plan(key)) and (changed := change(plan)) != plan:
            self.save(changed)

    def forget(self, key: str) -> None:
        with self._transaction() as session:
            session.exec(delete(PlanRow).where(col(PlanRow.key) == key))

    def busy(self) -> list[Plan]:
        """The plans that are unfinished or owe something."""
        with Session(self._engine) as session:
            records = session.exec(select(PlanRow.record).where(col(PlanRow.busy)))
            return [self._parse(record) for record in records]

    def tracked(self, repo_id: int) -> dict[int, Tracked]:
        query = select(PlanRow.number, PlanRow.stamp, col(PlanRow.followed) | col(PlanRow.busy))
        with Session(self._engine) as session:
            rows = session.exec(query.where(PlanRow.repo_id == repo_id))
            return {number: Tracked(stamp, is_open) for number, stamp, is_open in rows if number}

    def followed(self, repo_id: int) -> list[str]:
        query = select(PlanRow.key).where(PlanRow.repo_id == repo_id, col(PlanRow.followed))
        with Session(self._engine) as session:
            return list(session.exec(query))

    def followed_branches(self, repo_id: int | None = None) -> dict[int, set[str]]:
        """For each repository with followed plans, the branches they were written against."""
        query = select(PlanRow.repo_id, PlanRow.branch).where(col(PlanRow.followed)).distinct()
        if repo_id is not None:
            query = query.where(PlanRow.repo_id == repo_id)
        branches: dict[int, set[str]] = {}
        with Session(self._engine) as session:
            for repo, branch in session.exec(query):
                branches.setdefault(repo or 0, set()).update([branch] if branch else [])
        return branches

    def last_used(self) -> dict[int, datetime]:
        query = select(PlanRow.repo_id, func.max(PlanRow.since)).where(PlanRow.state != State.HELD)
        with Session(self._engine) as session:
            rows = session.exec(query.group_by(col(PlanRow.repo_id)))
            return {repo_id: since for repo_id, since in rows if repo_id}

    def spent_since(self, start: datetime) -> tuple[int, float]:
        """Runs and dollars. A run that only met a pause is not counted."""
        counted = func.count().filter(col(RunRow.outcome).is_distinct_from("paused"))
        query = select(counted, func.total(RunRow.cost)).where(RunRow.started_at >= start)
        with Session(self._engine) as session:
            runs, usd = session.exec(query).one()
        return runs, usd

    def pauses(self) -> dict[Service, Pause]:
        with Session(self._engine) as session:
            records = session.exec(select(PauseRow.record))
            pauses = [Pause.model_validate_json(record) for record in records]
        return {cast(Service, pause.hold.kind): pause for pause in pauses}

    def set_pause(self, service: Service, pause: Pause | None) -> None:
        with self._transaction() as session:
            if pause:
                session.merge(PauseRow(service=service, record=pause.model_dump_json()))
            else:
                session.exec(delete(PauseRow).where(col(PauseRow.service) == service))

    def request(self, action: Action, key: str | None = None) -> None:
        with self._transaction() as session:
            session.add(RequestRow(action=action, plan_key=key))

    def requests(self) -> Iterator[tuple[Action, str | None]]:
        """Each request is removed once the caller has dealt with it."""
        with Session(self._engine) as session:
            rows = session.exec(select(RequestRow).order_by(col(RequestRow.id))).all()
        for row in rows:
            yield cast(Action, row.action), row.plan_key
            with self._transaction() as session:
                session.exec(delete(RequestRow).where(col(RequestRow.id) == row.id))

    def _parse(self, record: str) -> Plan:
        try:
            return Plan.model_validate_json(record)
        except ValidationError as error:
            raise unusable(self._path, error) from error

    @contextmanager
    def _transaction(self) -> Iterator[Session]:
        with Session(self._engine) as session, session.begin():
            session.connection().exec_driver_sql("BEGIN IMMEDIATE")
            yield session


def _row(plan: Plan, card: str) -> PlanRow:
    return PlanRow(
        key=plan.key,
        repo_id=plan.repo_id,
        number=plan.number,
        repo=plan.repo,
        state=plan.state.value,
        since=plan.since,
        stamp=plan.stamp,
        busy=plan.is_busy,
        followed=plan.followed,
        branch=plan.delivery.branch if plan.delivery else None,
        card=card,
        record=plan.model_dump_json(),
    )
