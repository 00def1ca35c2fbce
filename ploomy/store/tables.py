"""The tables. A change here needs a migration in migrations/versions/."""

from datetime import datetime

from sqlalchemy import Index
from sqlmodel import Field, SQLModel


class PlanRow(SQLModel, table=True):
    """`record` is the whole plan as JSON. The other columns repeat what lists and sweeps need."""

    __tablename__ = "plans"
    __table_args__ = (Index("ix_plans_state_since", "state", "since"),)

    key: str = Field(primary_key=True)
    repo_id: int | None = Field(index=True)
    number: int | None
    repo: str
    state: str
    since: datetime
    stamp: str
    busy: bool = Field(index=True)
    followed: bool
    branch: str | None
    card: str
    record: str


class ChoiceRow(SQLModel, table=True):
    """What a maintainer decided in an issue's delivered plan, for the repository's later plans."""

    __tablename__ = "choices"

    id: int | None = Field(default=None, primary_key=True)  # later choices have higher ones
    repo_id: int = Field(index=True)
    plan_key: str = Field(index=True)
    text: str


class RunRow(SQLModel, table=True):
    __tablename__ = "runs"

    id: str = Field(primary_key=True)
    plan_key: str = Field(index=True)
    task: str
    agent: str
    started_at: datetime = Field(index=True)
    ended_at: datetime | None = None
    outcome: str | None = None
    detail: str = ""
    session: str | None = None
    model: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


class ReservationRow(SQLModel, table=True):
    """What a run under way may spend. No other run is given that part of the day's cap."""

    __tablename__ = "reservations"

    id: str = Field(primary_key=True)  # as in `runs`
    usd: float


class JobRunRow(SQLModel, table=True):
    """What more is kept of a run that belongs to no plan record: a terminal's `ask` or `check`."""

    __tablename__ = "job_runs"

    id: str = Field(primary_key=True)  # as in `runs`
    version: int  # of the plan, whose cap the run counts towards
    fingerprint: str  # of the text, the code and the job, to know the same job again
    pending: str | None = None  # the whole `Run`, until its result is collected
    session: str | None = None  # the conversation in which another try can go on
    answer: str | None = None


class JournalRow(SQLModel, table=True):
    __tablename__ = "journal"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int | None = Field(default=None, primary_key=True)
    uid: str
    at: datetime = Field(index=True)
    plan_key: str = Field(index=True)
    kind: str
    card: str
    detail: str


class PauseRow(SQLModel, table=True):
    __tablename__ = "pauses"

    service: str = Field(primary_key=True)
    record: str


class RequestRow(SQLModel, table=True):
    """What a terminal command has left for the daemon."""

    __tablename__ = "requests"

    id: int | None = Field(default=None, primary_key=True)
    action: str
    plan_key: str | None
    words: str | None = None  # a revision's, as a `Request`


class SetAsideRow(SQLModel, table=True):
    """A plan's record that could not be read, as it was."""

    __tablename__ = "set_aside"

    id: int | None = Field(default=None, primary_key=True)
    at: datetime
    key: str
    repo: str
    number: int | None
    record: str
