"""What an agent is asked to do, and one run of it. The kinds are in rules/jobs.py."""

from datetime import datetime

from ploomy.model.answers import Comparison
from ploomy.model.outcomes import AgentName
from ploomy.model.values import Value
from ploomy.templating import counted


class Request(Value):
    """A maintainer's command with its words. The key names the command it came from."""

    key: str
    by: str
    text: str
    comment: int | None = None  # on the issue or a pull request, if it was given in one
    thread: int | None = None  # where it is a line comment, whose thread gets a reply


class Change(Value):
    """Work that is to be set against the plan."""

    diff: str
    head: str
    pull: int | None = None
    unread: tuple[str, ...] = ()  # files whose changes the diff lacks


class Job(Value):
    kind: str
    request: Request | None = None  # where a person asked for it, and it is no phase of the plan
    change: Change | None = None


class Checkup(Comparison):
    """A check's result: a verdict for every step, and what it was a check of."""

    version: int
    head: str
    pull: int | None = None
    of: str = ""  # a digest of the plan's text and the diff
    by: AgentName | None  # None where nothing had changed
    unread: tuple[str, ...] = ()

    @property
    def tally(self) -> str:
        done = sum(each.verdict == "done" for each in self.step_verdicts)
        return f"{done} of {counted(len(self.step_verdicts), 'step')} done"

    @property
    def falls_short(self) -> bool:
        return any(each.verdict in ("partial", "missing") for each in self.step_verdicts)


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
    plan_text: str = ""  # that a check was given
    heard: frozenset[str] = frozenset()
    left_out: tuple[str, ...] = ()
