"""What the rules look at, and the steps they can ask for."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum
from typing import Literal

from ploomy.model.conversation import Heard
from ploomy.model.outcomes import AgentName
from ploomy.model.pauses import Hold, Pause, Service
from ploomy.model.plan import Notice, Plan, Task
from ploomy.model.repo_config import RepoConfig
from ploomy.model.thread import Source, Thread


@dataclass(frozen=True)
class Snapshot:
    thread: Thread
    source: Source | Hold
    at: datetime  # when the reading began


@dataclass(frozen=True)
class Budget:
    max_plan_usd: float
    max_daily_usd: float
    max_daily_runs: int
    usd_today: float
    runs_today: int
    tomorrow: datetime
    usd_reserved: float = 0  # by the runs under way
    free_slots: int = 1


@dataclass(frozen=True)
class Conditions:
    """The state of this machine."""

    now: datetime
    pauses: Mapping[Service, Pause]
    budget: Budget
    working_agents: frozenset[AgentName]
    slot: Literal["none", "queued", "held"]
    checked_out: bool
    codex_patience: timedelta


class Rank(IntEnum):
    PERSON_WAITING = 0
    UNDER_WAY = 1
    NEW = 2


@dataclass(frozen=True)
class Update:
    plan: Plan


@dataclass(frozen=True)
class Forget:
    """The issue never became a plan, and no longer asks to."""


@dataclass(frozen=True)
class Post:
    notice: Notice


@dataclass(frozen=True)
class React:
    comment_id: int


@dataclass(frozen=True)
class Queue:
    rank: Rank


@dataclass(frozen=True)
class Preflight:
    agent: AgentName


@dataclass(frozen=True)
class CheckOut:
    commit: str


@dataclass(frozen=True)
class Gather:
    """Fetch what the conversation points to, and the text that the planner starts from."""

    issues: dict[int, datetime]  # each with the time after which an outsider's edit bars it
    images: dict[str, int | None]
    files: tuple[str, ...]


@dataclass(frozen=True)
class CheckCitations:
    of: Literal["draft", "final"]
    commit: str


@dataclass(frozen=True)
class RunAgent:
    task: Task
    agent: AgentName
    commit: str
    heard: Heard
    config: RepoConfig
    resume: str | None
    repair: bool
    may_ask: bool
    why_not_codex: str
    max_usd: float


@dataclass(frozen=True)
class Commit:
    """`outdated`: there is news, so go on only if an earlier try already reached the branch."""

    outdated: bool


@dataclass(frozen=True)
class Wait:
    """Nothing to do until the issue changes, a run ends, a slot is free or `until` comes."""

    until: datetime | None = None
    hold: Hold | None = None
    queued: bool = False
    brief: bool = False  # worth staying up for under `--once`


Step = (
    Update
    | Forget
    | Post
    | React
    | Queue
    | Preflight
    | CheckOut
    | Gather
    | CheckCitations
    | RunAgent
    | Commit
    | Wait
)
