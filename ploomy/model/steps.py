"""What the rules look at, and the steps they can ask for."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum
from typing import Literal, NamedTuple

from ploomy.model.answers import Draft
from ploomy.model.conversation import Conversation
from ploomy.model.jobs import Change, Run, Unreadable
from ploomy.model.pauses import Hold, Pause, Service
from ploomy.model.plan import Plan
from ploomy.model.pulls import Pulls
from ploomy.model.repo_config import RepoConfig
from ploomy.model.roles import AgentName, Roles
from ploomy.model.thread import Source, Thread
from ploomy.model.writes import Write


@dataclass(frozen=True)
class PlanFile:
    """What publishing would replace. A new branch starts with the file of its base."""

    text: str = ""
    on_branch: bool = False
    commit: str | None = None  # the branch's head, or the one that was merged
    tests: str = ""
    announced: "PlanFile | None" = None  # the latest version, read only where the record lacks it


@dataclass(frozen=True)
class Snapshot:
    thread: Thread
    at: datetime  # when the reading began
    # False once a run has ended or something has been published since. It is then good enough to
    # start a run from, but not to publish from.
    fresh: bool = True
    # These are read only where a rule asks for them.
    source: Source | Hold | None = None
    file: PlanFile | None = None
    pulls: Pulls | None = None
    change: Change | Unreadable | None = None


@dataclass(frozen=True)
class Budget:
    max_plan_usd: float
    max_daily_usd: float
    max_daily_runs: int
    usd_today: float
    runs_today: int
    tomorrow: datetime
    usd_reserved: float = 0  # by the runs under way, in any process
    free_slots: int = 1

    @property
    def usd_free(self) -> float:
        return self.max_daily_usd - self.usd_today - self.usd_reserved


@dataclass(frozen=True)
class Conditions:
    """The state of this machine."""

    now: datetime
    pauses: Mapping[Service, Pause]
    budget: Budget
    working_agents: frozenset[AgentName]
    live_runs: Mapping[str, Literal["running", "stopping"]]  # by id
    slots: int  # that the plan holds
    queued: "Rank | None"  # for one more
    checked_out: bool
    roles: Roles
    reviewer_patience: timedelta  # before the planner stands in
    always_plans: bool
    runs_tests: bool
    unused_id: str


class Rank(IntEnum):
    PERSON_WAITING = 0
    UNDER_WAY = 1
    NEW = 2


class Read(NamedTuple):
    """Take a new snapshot or, with any of these, add to the one in hand."""

    source: bool = False
    file: bool = False
    pulls: bool = False
    change_of: int | None = None  # a pull request


class Update(NamedTuple):
    """A change that needs no effect. It is dropped if the plan is no longer as it was."""

    before: Plan
    after: Plan | None  # None: the plan is forgotten


class Send(NamedTuple):
    write: Write


class Queue(NamedTuple):
    rank: Rank


class Preflight(NamedTuple):
    agent: AgentName


class CheckOut(NamedTuple):
    commit: str
    is_latest: bool


class Gather(NamedTuple):
    """Fetch what the conversation points to."""

    issues: dict[int, datetime]  # each with the time after which an outsider's edit bars it
    images: dict[str, int | None]
    files: tuple[str, ...]
    recent: bool  # the titles of other issues
    absent_from: str | None  # the commit whose submodules and LFS files are to be named


class CheckCitations(NamedTuple):
    draft: Draft
    commit: str


class Render(NamedTuple):
    """Write the text of the plan's file."""

    plan: Plan


class StartRun(NamedTuple):
    run: Run
    heard: Conversation
    config: RepoConfig
    current_plan: str | None


class StopRun(NamedTuple):
    run: Run


class CollectRun(NamedTuple):
    run: Run


class Wait(NamedTuple):
    """Nothing to do until the issue changes, a run ends, a slot is free or `until` comes."""

    until: datetime | None = None
    hold: Hold | None = None
    queued: bool = False
    brief: bool = False  # worth staying up for under `--once`


RunStep = StopRun | CollectRun
Effect = Update | Send | Queue | Preflight | CheckOut | Gather | CheckCitations | Render | StartRun
Step = Effect | RunStep | Read | Wait
