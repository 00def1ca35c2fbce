"""A plan's pull requests as they were just read: its own, and those that close its issue."""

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
    body: str
    comments: tuple[LineComment, ...]
    approves: str | None  # the text that it approves, empty if that is unknown

    @property
    def key(self) -> str:
        return review_key(self.id)


@dataclass(frozen=True)
class Closing:
    number: int
    merged: bool
    opened_at: datetime
    commands: tuple[Comment, ...]  # the maintainers' comments that hold any
    answered: int = 0  # our check there has answered every comment up to this one


@dataclass(frozen=True)
class Pulls:
    may_write: bool = False
    closing: tuple[Closing, ...] = ()
    reviews: tuple[PlanReview, ...] = ()  # those that have not been acted on


def review_key(review_id: int) -> str:
    return f"0-review-{review_id}"
