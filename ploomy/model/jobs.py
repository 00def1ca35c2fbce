"""What an agent is asked to do, and one run of it. The kinds are in rules/jobs.py."""

from datetime import datetime
from typing import Literal, NamedTuple

from ploomy.model.answers import Comparison
from ploomy.model.decisions import Decided, Decision
from ploomy.model.evidence import Ran
from ploomy.model.last_check import LastCheck
from ploomy.model.roles import ABILITIES, Abilities, AgentName
from ploomy.model.values import Value
from ploomy.templating import counted

FileFate = Literal["unchanged", "changed", "dropped"]


class Request(Value):
    """A maintainer's command with its words. The key names the command it came from."""

    key: str
    by: str
    text: str
    comment: int | None = None  # on the issue or a pull request, if it was given in one
    thread: int | None = None  # where it is a line comment, whose thread gets a reply
    decisions: tuple[Decision, ...] = ()  # where it is nothing but options that were taken


class Exchange(Value):
    """A question about a plan, and the answer that it got."""

    question: str
    answer: str


class Difference(NamedTuple):
    """What git found between some work and its base."""

    commit: str  # ours, for the reviewer to read
    patches: dict[str, str]  # by path; empty for a file that is too large to compare
    unread: tuple[str, ...]  # submodules that the work has moved, and denied files it has changed


class Change(Value):
    """Work that is to be set against the plan. Until it is fetched, only `pull` is known."""

    pull: int | None = None
    head: str = ""
    base: str = ""  # where the diff starts
    commit: str = ""  # as in `Difference`
    diff: str = ""
    cut: tuple[str, ...] = ()  # files that the reviewer can open, but whose diff is not whole
    unread: tuple[str, ...] = ()  # files whose changes the reviewer cannot see at all
    test_files: dict[str, FileFate] = {}  # the plan's, as they stand in the work


class Unreadable(NamedTuple):
    """Why the work in a pull request could not be fetched."""

    pull: int
    cause: str


class Job(Value):
    kind: str
    request: Request | None = None  # where a person asked for it, and it is no phase of the plan
    change: Change | None = None
    with_tests: bool = False  # it writes them, in a copy where it may run the code


class Checkup(Comparison):
    """A check's result: a verdict for every step, and what it was a check of."""

    version: int
    head: str
    base: str = ""
    pull: int | None = None
    of: str = ""  # a digest of the plan's text and the work
    by: AgentName | None  # None where nothing had changed
    cut: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    test_files: dict[str, FileFate] = {}
    tests: tuple[Ran, ...] = ()  # where they were run on the work

    @property
    def remaining(self) -> list[str]:
        """The labels of the steps that are not known to be done."""
        return [str(each.step) for each in self.step_verdicts if each.verdict != "done"]

    @property
    def tally(self) -> str:
        steps = len(self.step_verdicts)
        return f"{steps - len(self.remaining)} of {counted(steps, 'step')} done"

    @property
    def falls_short(self) -> bool:
        unfinished = any(each.verdict in ("partial", "missing") for each in self.step_verdicts)
        return unfinished or not all(each.passed for each in self.tests)

    @property
    def is_conclusive(self) -> bool:
        """Whether it says that the work is done, or what to mend. Only then is it used again."""
        return self.falls_short or not self.remaining

    def in_brief(self, at: datetime) -> LastCheck:
        return LastCheck(
            at=at,
            steps=len(self.step_verdicts),
            remaining=tuple(self.remaining),
            failed_tests=sum(not each.passed for each in self.tests),
            pull=self.pull,
        )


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
    said: Decided = Decided()  # in its prompt
    planner: AgentName = "claude"  # as it always was in earlier releases
    stand_in_reason: str = ""  # why the planner does this job of the reviewer's
    plan_text: str = ""  # that a check was given, or that tests are fitted to
    heard: frozenset[str] = frozenset()
    left_out: tuple[str, ...] = ()

    @property
    def abilities(self) -> Abilities:
        return ABILITIES[self.agent]

    @property
    def has_stand_in(self) -> bool:
        """The planner can take over from the reviewer, but nobody takes over from the planner."""
        return self.agent != self.planner
