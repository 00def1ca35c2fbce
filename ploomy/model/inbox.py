"""What a plan has taken in from people."""

from datetime import datetime

from ploomy.model.answers import Question
from ploomy.model.jobs import Job, Request
from ploomy.model.values import Value


class Asked(Value):
    """Who requested a plan, and when. An outsider's later edit needs a new request."""

    by: str
    at: datetime


class PlanCommand(Value):
    """`approve`, `review`, `check` or `split`, until the plan's file has been read for it."""

    verb: str
    request: Request
    at: datetime
    saw: str | None = None  # the text that an approving review was of, and then its tests


class Round(Value):
    """Questions put to people, and the boxes they ticked."""

    key: str
    version: int
    questions: tuple[Question, ...]
    first: int = 1  # the first question's number. Earlier releases began each round at 1.
    final: bool = False
    intro: str = ""
    tried: tuple[str, ...] = ()  # the tests that passed, where they were to show the fault
    # Where the questions were found on the issue: the comment, and how many have options.
    text: str = ""
    count: int = 0
    recovered: tuple[Question, ...] = ()  # as that comment shows them
    ticks: tuple[tuple[int, int], ...] = ()  # (the question's number, its option from 1)
    ticked_at: datetime | None = None
    go: bool = False
    answered: bool = False

    @property
    def numbers(self) -> range:
        return range(self.first, self.first + (len(self.questions) or self.count))

    @property
    def numbered(self) -> dict[int, Question]:
        return dict(enumerate(self.questions, start=self.first))

    @property
    def offered(self) -> dict[int, Question]:
        """The questions of design. Whether to plan at all is none."""
        return {} if self.tried else dict(enumerate(self.questions or self.recovered, self.first))


class Frozen(Value):
    """What non-maintainers had written at pick-up. Their later edits are not heard."""

    last_comment: int = 0
    issue: tuple[str, str] | None = None
    comments: dict[int, str] = {}
    unapproved: bool = False  # an outsider changed the issue after the plan was asked for


class Inbox(Value):
    frozen: Frozen = Frozen()
    labelling: int | None = None  # the label event that has been acted on
    obeyed: frozenset[str] = frozenset()  # the keys of commands
    maintainers: frozenset[str] = frozenset()  # who have spoken here, so that no crowd hides them
    rounds: tuple[Round, ...] = ()
    last_number: int = 0  # the highest that our comments gave a question or a choice
    asked_again: Asked | None = None
    revisions: tuple[Request, ...] = ()
    jobs: tuple[Job, ...] = ()
    acts: tuple[PlanCommand, ...] = ()
    reviews_from: datetime | None = None  # earlier ones were acted on under a database that is lost
    # Ticked alternatives, held for 15 s in case more are ticked.
    ticked: tuple[frozenset[str], datetime] | None = None
    settled: str | None = None  # the issue's stamp, once nothing in it is left to act on
