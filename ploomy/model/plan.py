"""All that is stored about one plan. A new field needs a default; anything else, a migration."""

from datetime import datetime
from typing import Literal, Self

from ploomy.model.delivery import Delivery
from ploomy.model.inbox import Inbox, Round
from ploomy.model.jobs import Run
from ploomy.model.outbox import SPLIT_KEY, Outbox
from ploomy.model.pauses import Hold
from ploomy.model.states import AWAITING, FINISHED, QUESTIONS_OPEN, Stage, State
from ploomy.model.thread import STATUS_KEY
from ploomy.model.values import Value, digest
from ploomy.model.work import Work
from ploomy.model.writes import Write


class Origin(Value):
    """Where the plan was asked for: an issue or, with no number, a checkout."""

    repo_id: int | None = None
    number: int | None = None
    issue_id: int | None = None
    repo: str = ""
    repo_url: str = ""
    url: str = ""
    folder: str | None = None
    subfolder: str = ""  # of that checkout, where the user was
    ref: str | None = None  # the commit or branch of that checkout, if one was named
    run_tests: bool = False  # `ploomy plan --run-tests`
    title: str = ""
    author_can_write: bool = False
    closed: bool = False
    # Of a closed issue. Earlier releases did not note it, and "completed" is GitHub's default.
    closed_as: Literal["completed", "not planned", "gone"] = "completed"

    @property
    def project(self) -> str:
        """The same for all plans of one repository, or of one checkout."""
        return self.folder or str(self.repo_id or self.repo)

    @property
    def branch(self) -> str:
        return f"ploomy/issue-{self.number}"

    @property
    def path(self) -> str:
        return f".plans/{self.number}.plan.md"

    @property
    def tests_path(self) -> str:
        return f".plans/{self.number}.tests.patch"


class Failure(Value):
    cause: str
    remedy: str
    sweeps_left: int | None  # until the next try; None once only `retry` starts one
    public: str = ""  # what an issue is told; see model/trouble.py


class Plan(Value):
    format: Literal[3] = 3
    key: str
    origin: Origin
    state: State = State.HELD
    since: datetime
    hold: Hold | None = None
    failure: Failure | None = None
    cancelled_because: str = ""
    # Whether a person has just spoken, or has even asked to try a paused service now.
    person: Literal["away", "waiting", "retrying"] = "away"
    inbox: Inbox = Inbox()
    work: Work = Work()
    runs: tuple[Run, ...] = ()
    outbox: Outbox = Outbox()
    delivery: Delivery | None = None
    total_cost: float = 0
    published_from: str = ""  # names the terminal's plan and text that this one began as

    @property
    def summary_key(self) -> str:
        return f"v{self.work.version}-summary"

    @property
    def answer_key(self) -> str:
        return f"v{self.work.version}-answer"

    @property
    def current_rounds(self) -> tuple[Round, ...]:
        return tuple(each for each in self.inbox.rounds if each.version == self.work.version)

    @property
    def open_round(self) -> Round | None:
        return next((each for each in self.current_rounds if not each.answered), None)

    @property
    def comments_needed(self) -> set[int]:
        """Our comments that would be posted again if they were deleted."""
        keys = [STATUS_KEY, *([self.open_round.key] if self.open_round else [])]
        return {self.outbox.sent[key].id for key in keys if key in self.outbox.sent}

    @property
    def followed(self) -> bool:
        """Delivered, not rejected, and on an open issue. A cancelled revision leaves it so."""
        stands = self.state in FINISHED and self.delivery is not None and not self.delivery.rejected
        return stands and not self.origin.closed and self.origin.number is not None

    @property
    def stage(self) -> Stage | None:
        """None with no delivered plan, while its next version is made, or if its issue is gone."""
        delivery, origin = self.delivery, self.origin
        if delivery is None or self.state not in FINISHED:
            return None
        closed_as = origin.closed_as if origin.closed else None
        if delivery.rejected or closed_as == "not planned":
            return "turned down"
        check = delivery.last_check
        is_all_done = origin.number is None and check is not None and check.passed
        if closed_as == "completed" or is_all_done or any(it.merged for it in delivery.pulls):
            return "shipped"
        if closed_as == "gone":
            return None
        is_split = SPLIT_KEY in self.outbox.sent
        if delivery.acted_on or delivery.pulls or check or delivery.checkups or is_split:
            return "being built"
        return "approved" if delivery.approval else "ready"

    @property
    def waits_for_answer(self) -> bool:
        """For `ploomy answer`. No command is running, so its state is CANCELLED."""
        return self.state is State.CANCELLED and self.cancelled_because == QUESTIONS_OPEN

    @property
    def gave_up(self) -> bool:
        return self.failure is not None and self.failure.sweeps_left is None

    @property
    def needs_asking(self) -> bool:
        """Whether a label or `/ploomy plan` would start it afresh."""
        return self.state in FINISHED or self.gave_up or self.inbox.frozen.unapproved

    @property
    def is_busy(self) -> bool:
        """Unfinished, or finished with something still to do."""
        inbox = self.inbox
        owes = (
            self.runs
            or self.outbox.due
            or inbox.jobs
            or inbox.acts
            or inbox.revisions
            or inbox.asked_again
        )
        unsettled = self.origin.number is not None and inbox.settled is None
        return self.state not in FINISHED or unsettled or bool(owes)

    @property
    def only_awaits_an_answer(self) -> bool:
        asked = self.open_round
        waits = (
            self.state in AWAITING and asked and asked.key in self.outbox.sent and not asked.ticks
        )
        owes = self.runs or self.outbox.due or self.outbox.attempts or self.inbox.jobs or self.hold
        return bool(waits and self.inbox.settled and not owes)

    def wrote(self, text: str) -> bool:
        return digest(text) in self.outbox.committed

    def may_replace(self, file: str) -> bool:
        """Whether committing over this text loses nothing: we wrote it, or an agent has it."""
        return file in ("", self.work.given.previous, self.work.given.tests) or self.wrote(file)

    def enter(self, state: State, now: datetime) -> Self:
        return self.but(state=state, since=now, hold=None, failure=None, inbox__settled=None)

    def with_round(self, changed: Round) -> Self:
        rounds = (changed if each.key == changed.key else each for each in self.inbox.rounds)
        return self.but(inbox__rounds=tuple(rounds))

    def enqueue(self, write: Write) -> Self:
        known = write.key in self.outbox.sent or write in self.outbox.due
        return self if known else self.but(outbox__due=(*self.outbox.due, write))


def issue_key(repo_id: int, number: int) -> str:
    return f"{repo_id}-{number}"


def issue_of(key: str) -> tuple[int, int]:
    repo_id, number = key.split("-")
    return int(repo_id), int(number)


def is_issue_key(key: str) -> bool:
    return key[0].isdigit()
