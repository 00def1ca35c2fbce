"""What an agent is asked to do, and one run of it. The kinds are in rules/jobs.py."""

from datetime import datetime

from ploomy.model.outcomes import AgentName
from ploomy.model.values import Value


class Request(Value):
    """A maintainer's command with its words. The key names the command it came from."""

    key: str
    by: str
    text: str


class Job(Value):
    kind: str
    request: Request | None = None  # where a person asked for it, and it is no phase of the plan


class Run(Value):
    """A job that an agent has started, and whose result is not stored yet."""

    id: str
    job: Job
    agent: AgentName
    version: int
    commit: str
    started_at: datetime
    resume: str | None = None
    max_usd: float | None = None
    may_ask: bool = False
    may_decline: bool = False  # to plan, where the issue needs no plan
    decided: bool = False  # people had answered something
    why_not_codex: str = ""
    heard: frozenset[str] = frozenset()
    left_out: tuple[str, ...] = ()
