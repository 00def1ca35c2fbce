"""A plan's pull requests as they were just read: its own, and those that may carry it out."""

from dataclasses import dataclass
from datetime import datetime

from ploomy.model.thread import Comment


@dataclass(frozen=True)
class LineComment:
    id: int
    thread: int  # the id of its first comment
    text: str
    lines: str = ""  # that it is on, as they read then


@dataclass(frozen=True)
class PlanReview:
    """A maintainer's review of the plan's own pull request."""

    id: int
    by: str
    can_write: bool
    at: datetime
    comments: tuple[LineComment, ...]  # on the plan's file
    body: str
    requests_changes: bool
    approves: str | None  # the text that it approves, empty if that is unknown

    @property
    def key(self) -> str:
        return review_key(self.id)


@dataclass(frozen=True)
class Reviews:
    new: tuple[PlanReview, ...] = ()  # those that have not been acted on
    dismissed: frozenset[str] = frozenset()  # keys
    holds_code: bool = False  # the pull request changes more than the plan


@dataclass(frozen=True)
class WorkPull:
    """A pull request that names the issue or one of its steps, or that a maintainer has named."""

    number: int
    closes: bool
    merged: bool
    opened_at: datetime
    commands: tuple[Comment, ...]  # the maintainers' comments that hold any
    answered: int = 0  # our check there has answered every comment up to this one


@dataclass(frozen=True)
class Pulls:
    may_write: bool = False
    work: tuple[WorkPull, ...] = ()
    reviews: Reviews = Reviews()
    failed: frozenset[int] = frozenset()  # pull requests that GitHub would not show just now


def review_key(review_id: int) -> str:
    return f"0-review-{review_id}"
