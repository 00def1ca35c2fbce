"""The database as the pipeline uses it, from one thread.

It is queried as in reader.py, and written through the rows in tables.py. Plans are changed by
writer.py.
"""

import json
import logging
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal

from pydantic import Json, TypeAdapter, ValidationError
from sqlalchemy import Connection, bindparam, literal
from sqlmodel import col, delete, insert, select, update

from ploomy.clock import Clock
from ploomy.model.decisions import EarlierChoice
from ploomy.model.jobs import Request, Run
from ploomy.model.outcomes import Report
from ploomy.model.pauses import Pause, Service
from ploomy.model.plan import Plan
from ploomy.model.roles import AgentName
from ploomy.model.values import Value
from ploomy.model.work import Spent
from ploomy.store import journal
from ploomy.store.database import open_database
from ploomy.store.reader import Reader, Utc
from ploomy.store.tables import (
    JobRunRow,
    JournalRow,
    PauseRow,
    PlanRow,
    RequestRow,
    ReservationRow,
    RunRow,
    SetAsideRow,
)

Action = Literal["retry", "cancel", "revise", "resume", "publish"]

log = logging.getLogger(__name__)

MAX_EARLIER_CHOICES = 30

_FIRST_COLUMN = itemgetter(0)
_TIME = TypeAdapter[datetime | None](Utc | None)
# A run that only met a pause did no work, and counts towards no cap.
_RUNS_AND_COST = "count(*) FILTER (WHERE outcome IS NOT 'paused'), total(cost)"
# Building a statement takes longer than running it, and these run at every step.
_ADD_ENTRY, _ADD_RUN = insert(JournalRow), insert(RunRow)
_END_RUN = update(RunRow).where(col(RunRow.id) == bindparam("run_id"))
_RESERVE = insert(ReservationRow)
_FREE = delete(ReservationRow).where(col(ReservationRow.id) == bindparam("run_id"))


@dataclass(frozen=True)
class Tracked:
    """What a sweep needs to know of a stored plan."""

    stamp: str
    is_open: bool


class JobRun(Value):
    """One try at a job that was run against a plan's text. `JobRunRow` explains the fields."""

    id: str
    plan_key: str
    agent: AgentName
    pending: Json[Run] | None
    session: str | None
    answer: Json[dict[str, Any]] | None


class Store(Reader):
    def __init__(self, path: Path, clock: Clock, *, as_daemon: bool = False) -> None:
        super().__init__(path)
        self._engine = open_database(path, as_daemon=as_daemon)
        self._db = self._engine.connect()
        self._in_transaction = False
        self.clock = clock

    def close(self) -> None:
        self._db.close()
        self._engine.dispose()

    def plan(self, key: str) -> Plan | None:
        return next(iter(self._plans("key = ?", key)), None)

    def busy(self) -> list[Plan]:
        """The plans that are unfinished or owe something."""
        return self._plans("busy = 1")

    def failed(self, repo_id: int) -> list[str]:
        """The failed plans that will be tried again without being asked."""
        query = """
            SELECT key FROM plans WHERE repo_id = ? AND state = 'FAILED'
            AND json_valid(card) AND json_extract(card, '$.failure.sweeps_left') > 0"""
        return self._read(_FIRST_COLUMN, query, repo_id)

    def earlier_choices(self, plan: Plan) -> list[EarlierChoice]:
        """In its repository, the latest first. A terminal knows only the repository's name.

        A revision starts from a text that has its own already. A plan made afresh does not.
        """
        query = """
            SELECT number, text FROM choices CROSS JOIN plans ON key = plan_key
            WHERE choices.repo_id = coalesce(?, (
                    SELECT repo_id FROM plans WHERE repo = ? COLLATE NOCASE AND repo_id NOT NULL
                    ORDER BY since DESC LIMIT 1))
                AND key != ? AND json_valid(card)
                AND json_extract(card, '$.stage') IS NOT 'turned down'
                AND coalesce(json_extract(card, '$.rejected'), '') = ''
            ORDER BY id DESC LIMIT ?"""
        left_out = plan.key if plan.work.order.changes else ""
        values = (plan.origin.repo_id, plan.origin.repo, left_out, MAX_EARLIER_CHOICES)
        return self._read(EarlierChoice._make, query, *values)

    def last_entry_at(self) -> datetime | None:
        return _TIME.validate_python(self._read(_FIRST_COLUMN, "SELECT max(at) FROM journal")[0])

    def tracked(self, repo_id: int) -> dict[int, Tracked]:
        query = "SELECT number, stamp, followed OR busy FROM plans WHERE repo_id = ?"
        rows = self._read(tuple, query, repo_id)
        return {number: Tracked(stamp, bool(is_open)) for number, stamp, is_open in rows}

    def followed(self, repo_id: int) -> list[str]:
        query = "SELECT key FROM plans WHERE repo_id = ? AND followed"
        return self._read(_FIRST_COLUMN, query, repo_id)

    def any_approved_or_split(self, repo_id: int) -> tuple[bool, bool]:
        query = """
            SELECT count(json_extract(card, '$.approval')), count(json_extract(card, '$.steps'))
            FROM plans WHERE repo_id = ? AND followed AND json_valid(card)"""
        [(approved, split)] = self._read(tuple, query, repo_id)
        return bool(approved), bool(split)

    def followed_branches(self, repo_id: int | None = None) -> dict[int, set[str]]:
        """For each repository with followed plans, the branches they were written against."""
        query = "SELECT DISTINCT repo_id, branch FROM plans WHERE followed"
        if repo_id is None:
            rows = self._read(tuple, query)
        else:
            rows = self._read(tuple, f"{query} AND repo_id = ?", repo_id)
        branches: dict[int, set[str]] = {}
        for repo, branch in rows:
            branches.setdefault(repo, set()).update([branch] if branch else [])
        return branches

    def last_used(self) -> dict[int, datetime]:
        query = "SELECT repo_id, max(since) FROM plans WHERE state != 'HELD' GROUP BY repo_id"
        times = {repo: _TIME.validate_python(since) for repo, since in self._read(tuple, query)}
        return {repo: since for repo, since in times.items() if repo and since}

    def spent_since(self, start: datetime) -> tuple[int, float]:
        """Runs and dollars."""
        query = f"SELECT {_RUNS_AND_COST} FROM runs WHERE started_at >= ?"
        [(runs, usd)] = self._read(tuple, query, start)
        return runs, usd

    def reserved_since(self, start: datetime) -> dict[str, float]:
        """The dollars that each run under way may spend, in any process."""
        query = "SELECT id, usd FROM reservations CROSS JOIN runs USING (id) WHERE started_at >= ?"
        return dict(self._read(lambda row: (row[0], row[1]), query, start))

    def reserve(self, run_id: str, usd: float) -> None:
        with self.transaction() as db:
            db.execute(_RESERVE, {"id": run_id, "usd": usd})

    def settle(self, run_id: str, cost: float | None) -> None:
        """A run whose process died counts at its cost, before anyone has stored its result."""
        with self.transaction() as db:
            if db.execute(_FREE, {"run_id": run_id}).rowcount:
                db.execute(_END_RUN, {"run_id": run_id, "cost": cost})

    def tokens_in_session(self, session: str) -> tuple[int, int]:
        """In and out, of the runs that have ended."""
        query = "SELECT total(input_tokens), total(output_tokens) FROM runs WHERE session = ?"
        [(tokens_in, tokens_out)] = self._read(tuple, query, session)
        return int(tokens_in), int(tokens_out)

    def spent_on_jobs(self, key: str, version: int, checks_since: datetime) -> Spent:
        """Earlier checks count only towards the cost."""
        query = """
            SELECT count(*) FILTER (WHERE task != 'checking' AND outcome IS NOT 'paused'),
                count(*) FILTER (
                    WHERE task = 'checking' AND outcome IS NOT 'paused' AND started_at >= ?),
                total(cost)
            FROM job_runs JOIN runs USING (id) WHERE plan_key = ? AND version = ?"""
        [(others, checks, usd)] = self._read(tuple, query, checks_since, key, version)
        return Spent(runs=others + checks, checks=checks, cost=usd)

    def tries_at(self, key: str, fingerprint: str) -> list[JobRun]:
        """The latest first."""
        return self._job_runs("plan_key = ? AND fingerprint = ?", key, fingerprint)

    def pending_job_runs(self) -> list[JobRun]:
        """Those that are under way, and those whose command was killed."""
        return self._job_runs("pending NOT NULL")

    def start_job_run(self, key: str, run: Run, fingerprint: str, card: dict[str, Any]) -> None:
        """`card` stands for the plan in the journal, unless the plan is stored here."""
        row = JobRunRow(
            id=run.id, version=run.version, fingerprint=fingerprint, pending=run.model_dump_json()
        )
        with self.transaction() as db:
            db.execute(insert(JobRunRow), row.model_dump())
            self.add_entry(key, journal.run_started(run), self._card(key) or json.dumps(card))

    def end_job_run(
        self, key: str, run: Run, report: Report, session: str | None, answer: object
    ) -> None:
        ending = {"pending": None, "session": session, "answer": answer and json.dumps(answer)}
        query = "SELECT card FROM journal WHERE plan_key = ? ORDER BY id DESC LIMIT 1"
        with self.transaction() as db:
            db.execute(update(JobRunRow).where(col(JobRunRow.id) == run.id).values(ending))
            card = self._card(key) or self._read(_FIRST_COLUMN, query, key)[0]
            self.add_entry(key, journal.run_ended(run, report), card)

    def add_entry(self, key: str, entry: journal.Entry, card: str) -> None:
        """The table of runs follows the journal, so the two cannot disagree."""
        (kind, detail), now = entry, self.clock.now()
        row = {"uid": uuid.uuid4().hex, "at": now, "plan_key": key, "kind": kind, "card": card}
        with self.transaction() as db:
            db.execute(_ADD_ENTRY, row | {"detail": json.dumps(detail)})
            if kind == "run_started":
                run = RunRow.model_validate(detail | {"id": detail["run"], "plan_key": key})
                db.execute(_ADD_RUN, run.model_dump())
            elif kind == "run_ended":
                ending = {name: detail[name] for name in detail.keys() - {"run", "started_at"}}
                db.execute(_END_RUN, ending | {"run_id": detail["run"], "ended_at": now})
                db.execute(_FREE, {"run_id": detail["run"]})

    def set_pause(self, service: Service, pause: Pause | None) -> None:
        with self.transaction() as db:
            db.execute(delete(PauseRow).where(col(PauseRow.service) == service))
            if pause:
                row = PauseRow(service=service, record=pause.model_dump_json())
                db.execute(insert(PauseRow), row.model_dump())

    def request(self, action: Action, key: str | None = None, words: Request | None = None) -> None:
        said = words.model_dump_json() if words else None
        row = RequestRow(action=action, plan_key=key, words=said)
        with self.transaction() as db:
            db.execute(insert(RequestRow), row.model_dump())

    def requests(self) -> Iterator[tuple[Action, str | None, Request | None]]:
        """Each request is removed once the caller has dealt with it."""
        query = "SELECT id, action, plan_key, words FROM requests ORDER BY id"
        for number, action, key, words in self._read(tuple, query):
            yield action, key, words and Request.model_validate_json(words)
            with self.transaction() as db:
                db.execute(delete(RequestRow).where(col(RequestRow.id) == number))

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

    def _connection(self) -> AbstractContextManager[sqlite3.Connection | None]:
        """The one that writes, so that a query sees its own transaction."""
        return nullcontext(self._db.connection.driver_connection)

    def _card(self, key: str) -> str | None:
        plan = self.plan(key)
        return json.dumps(journal.card(plan)) if plan else None

    def _job_runs(self, where: str, *values: object) -> list[JobRun]:
        query = f"""
            SELECT job_runs.*, plan_key, agent FROM job_runs JOIN runs USING (id)
            WHERE {where} ORDER BY job_runs.rowid DESC"""
        return self._read(lambda row: JobRun.model_validate(dict(row)), query, *values)

    def _plans(self, where: str, *values: object) -> list[Plan]:
        # As bytes, so that a record which is not UTF-8 spoils only itself.
        query = f"SELECT key, CAST(record AS BLOB) FROM plans WHERE {where}"
        plans = []
        for key, record in self._read(tuple, query, *values):
            try:
                plans.append(Plan.model_validate_json(record))
            except ValidationError:
                self._move_aside(key)
        return plans

    def _move_aside(self, key: str) -> None:
        """Its issue is then taken up where it stands, as after the loss of the database."""
        kept = ("key", "repo", "number", "record")
        now = literal(self.clock.now())
        row = select(now, *(getattr(PlanRow, name) for name in kept)).where(PlanRow.key == key)
        with self.transaction() as db:
            db.execute(insert(SetAsideRow).from_select(["at", *kept], row))
            db.execute(delete(PlanRow).where(col(PlanRow.key) == key))
        log.warning("The stored plan %s cannot be read. It is kept in the table set_aside.", key)
