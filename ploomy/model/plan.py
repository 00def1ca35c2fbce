"""All that is stored about one plan. A new field needs a default, so that old records open."""

import hashlib
from datetime import datetime
from typing import Literal

from ploomy.model.answers import Draft, Finding, Question, Verdict
from ploomy.model.citations import Check, Problem
from ploomy.model.outcomes import AgentName
from ploomy.model.pauses import Hold
from ploomy.model.states import FINISHED, State
from ploomy.model.thread import STATUS_KEY
from ploomy.model.values import Value

Task = Literal["questioning", "drafting", "reviewing", "finalizing", "explaining"]
PLANNING = ("questioning", "drafting", "finalizing")
NoticeKind = Literal[
    "status",
    "questions",
    "reminder",
    "part",
    "summary",
    "failure",
    "pause",
    "reply",
    "explanation",
    "secret",
]


class Notice(Value):
    """A comment to post. Its key is hidden in it, so that it is never posted twice."""

    key: str
    kind: NoticeKind
    text: str = ""
    late: tuple[int | None, ...] = ()  # the comments that a summary's plan lacks; None for an edit


class Asked(Value):
    """A maintainer's wish for a plan, which approves the issue as it read then."""

    by: str
    at: datetime


class Request(Value):
    """A maintainer's `revise` or `ask`. The key names the command it came from."""

    key: str
    by: str
    text: str


class Round(Value):
    """Questions put to people, and the boxes they ticked."""

    key: str
    version: int
    questions: tuple[Question, ...]
    final: bool = False
    text: str = ""  # the comment itself, where the questions were found on the issue
    ticks: tuple[tuple[int, int], ...] = ()  # (question, option), both from 1
    ticked_at: datetime | None = None
    go: bool = False
    answered: bool = False


class Context(Value):
    """What non-maintainers had written at pick-up. Their later edits are not heard."""

    last_comment: int = 0
    issue: tuple[str, str] | None = None
    comments: dict[int, str] = {}
    unapproved: bool = False  # an outsider changed the issue after the plan was asked for


class LinkedIssue(Value):
    title: str
    body: str
    open: bool
    frozen: bool = False  # an outsider's, so it is not read again for a revision


class Materials(Value):
    """What the conversation points to. None marks what could not be read."""

    issues: dict[int, LinkedIssue | None] = {}
    images: dict[str, str | None] = {}  # URL to file name
    files: dict[str, str | None] = {}  # URL to text

    def plus(self, more: "Materials") -> "Materials":
        return Materials(
            issues=self.issues | more.issues,
            images=self.images | more.images,
            files=self.files | more.files,
        )

    def frozen(self) -> "Materials":
        """What outlasts a version."""
        return Materials(
            issues={n: each for n, each in self.issues.items() if each and each.frozen}
        )


class Written(Value):
    """A draft or final plan, and the check of its citations."""

    draft: Draft
    check: Check | None = None
    repaired: bool = False
    told: tuple[Problem, ...] = ()  # what its author had been shown, and so is not sent back for


class Reviewed(Value):
    findings: tuple[Finding, ...]
    by: AgentName
    why_not_codex: str = ""
    verdicts: dict[str, Verdict] = {}


class Published(Value):
    """Where a version went: to a commit on the plan branch or, if that was refused, to comments."""

    url: str | None = None
    commit: str | None = None
    refusal: str | None = None
    parts: tuple[str, ...] = ()
    at: datetime | None = None


class Standing(Value):
    """Nothing was committed: the file holds text that the planner has not seen."""

    text: str


class SecretFound(Value):
    """Nothing was committed: push protection found secrets of these kinds."""

    kinds: tuple[str, ...]


class CodexTrouble(Value):
    """What has kept Codex from reviewing this version."""

    cause: str
    since: datetime
    lasting: bool


class Spent(Value):
    runs: int = 0
    cost: float = 0
    seconds: float = 0
    models: tuple[str, ...] = ()


class Work(Value):
    """The results of one version."""

    version: int = 1
    requester: str = ""
    asked_at: datetime | None = None  # by GitHub's clock
    needs_label: bool = True
    changes: tuple[Request, ...] = ()  # not empty in a revision
    previous: str | None = None  # the plan that the planner starts from; None until it is read
    branch: str | None = None
    commit: str | None = None
    session: tuple[str, str] | None = None  # Claude's conversation, and the commit it has read
    cut_short: tuple[Task, str, str] | None = None  # the same, of a review or an answer to `ask`
    codex_trouble: CodexTrouble | None = None
    reruns: int = 0  # of a phase, for an outsider's news
    secrets: tuple[SecretFound, ...] = ()
    materials: Materials = Materials()
    heard: frozenset[str] = frozenset()  # marks of all that the last prompt held
    left_out: tuple[str, ...] = ()
    no_questions: bool = False
    ready: bool = False
    draft: Written | None = None
    review: Reviewed | None = None
    final: Written | None = None
    document: str | None = None  # stored before it is sent, so that a repeat sends the same
    published: Published | None = None
    spent: Spent = Spent()
    forgiven: Spent = Spent()  # what had been spent when a maintainer last lifted the cap
    replies: int = 0

    @property
    def problems(self) -> tuple[Problem, ...]:
        """Those of the latest text."""
        written = self.final or self.draft
        return written.check.problems if written and written.check else ()


class Run(Value):
    """An agent run that has started and whose result is not stored yet."""

    id: str
    task: Task
    agent: AgentName
    version: int
    commit: str
    started_at: datetime
    resume: str | None = None
    max_usd: float = 0
    repair: bool = False
    may_ask: bool = False
    why_not_codex: str = ""
    heard: frozenset[str] = frozenset()
    left_out: tuple[str, ...] = ()


class Failure(Value):
    cause: str
    remedy: str
    sweeps_left: int | None  # until the next try; None once only `retry` starts one


class PlannedFile(Value):
    path: str
    action: str
    blob: str | None


class Drift(Value):
    path: str
    change: Literal["changed", "renamed or deleted", "created"]


class Pull(Value):
    """A pull request that says it closes the issue."""

    number: int
    url: str
    head: str
    merged: bool
    files: tuple[str, ...] | None  # None where GitHub will not list them


class Delivery(Value):
    """The latest delivered version. One found on the issue has no commit, files or text."""

    version: int
    asked_at: datetime | None = None
    published: Published = Published()
    branch: str | None = None
    commit: str | None = None
    text: str = ""
    draft: Draft | None = None
    files: tuple[PlannedFile, ...] = ()
    drift: tuple[Drift, ...] = ()
    pulls: tuple[Pull, ...] = ()


class Sent(Value):
    comment_id: int
    times: int = 1


class Plan(Value):
    key: str
    repo_id: int | None  # None for a plan made in the terminal
    number: int | None
    since: datetime
    state: State = State.HELD
    issue_id: int | None = None
    repo: str = ""
    repo_url: str = ""
    url: str = ""
    folder: str | None = None  # the user's checkout, for a plan made in the terminal
    title: str = ""
    author_can_write: bool = False
    closed: bool = False
    stamp: str = ""  # of the issue when nothing was left to do; empty while something may be
    labelling: int | None = None  # the label event that has been acted on
    asked_again: Asked | None = None
    context: Context = Context()
    work: Work = Work()
    rounds: tuple[Round, ...] = ()
    run: Run | None = None
    urgent: bool = False  # a person has just spoken and is waiting
    insisting: bool = False  # a person asked to try a paused service now
    hold: Hold | None = None
    failure: Failure | None = None
    failures: int = 0
    cancelled_because: str = ""
    obeyed: frozenset[str] = frozenset()
    revisions: tuple[Request, ...] = ()
    asks: tuple[Request, ...] = ()
    reactions: tuple[int, ...] = ()
    outbox: tuple[Notice, ...] = ()
    sent: dict[str, Sent] = {}
    unconfirmed: tuple[str, datetime] | None = None  # a comment that may or may not have landed
    delivery: Delivery | None = None
    total_cost: float = 0
    committed: frozenset[str] = frozenset()  # digests of the texts that we sent to the branch

    @property
    def name(self) -> str:
        return f"{self.repo}#{self.number}" if self.number else f"{self.repo} (terminal)"

    @property
    def plan_branch(self) -> str:
        return f"ploomy/issue-{self.number}"

    @property
    def plan_path(self) -> str:
        return f".plans/{self.number}.plan.md"

    @property
    def summary_key(self) -> str:
        return f"v{self.work.version}-summary"

    @property
    def current_rounds(self) -> tuple[Round, ...]:
        return tuple(each for each in self.rounds if each.version == self.work.version)

    @property
    def open_round(self) -> Round | None:
        return next((each for each in self.current_rounds if not each.answered), None)

    @property
    def comments_needed(self) -> set[int]:
        """Our comments that would be posted again if they were deleted."""
        keys = [STATUS_KEY, *([self.open_round.key] if self.open_round else [])]
        return {self.sent[key].comment_id for key in keys if key in self.sent}

    @property
    def followed(self) -> bool:
        """Delivered, on an issue that is still open. A cancelled revision leaves it standing."""
        stands = self.state in FINISHED and self.delivery is not None
        return stands and not self.closed and self.repo_id is not None

    @property
    def gave_up(self) -> bool:
        return self.failure is not None and self.failure.sweeps_left is None

    @property
    def needs_asking(self) -> bool:
        """Whether a label or `/ploomy plan` would start it afresh."""
        return self.state in FINISHED or self.gave_up or self.context.unapproved

    def wrote(self, text: str) -> bool:
        return digest(text) in self.committed or bool(self.delivery and text == self.delivery.text)

    @property
    def is_busy(self) -> bool:
        """Unfinished, or finished with something still to do."""
        owes = self.run or self.asks or self.revisions or self.reactions or self.outbox
        unsettled = self.repo_id is not None and not self.stamp
        return self.state not in FINISHED or unsettled or bool(owes or self.asked_again)

    def enter(self, state: State, now: datetime) -> "Plan":
        return self.but(state=state, since=now, hold=None, failure=None, stamp="")

    def working(self, **changes: object) -> "Plan":
        return self.but(work=self.work.but(**changes))

    def with_round(self, changed: Round) -> "Plan":
        rounds = tuple(changed if each.key == changed.key else each for each in self.rounds)
        return self.but(rounds=rounds)

    def owing(self, notice: Notice) -> "Plan":
        return self if notice.key in self.sent else self.but(outbox=(*self.outbox, notice))

    def having_sent(self, key: str, comment_id: int) -> "Plan":
        times = self.sent[key].times + 1 if key in self.sent else 1
        return self.but(
            sent={**self.sent, key: Sent(comment_id=comment_id, times=times)},
            outbox=tuple(notice for notice in self.outbox if notice.key != key),
            unconfirmed=None
            if self.unconfirmed and self.unconfirmed[0] == key
            else self.unconfirmed,
        )


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def issue_key(repo_id: int, number: int) -> str:
    return f"{repo_id}-{number}"


def issue_of(key: str) -> tuple[int, int]:
    repo_id, number = key.split("-")
    return int(repo_id), int(number)
