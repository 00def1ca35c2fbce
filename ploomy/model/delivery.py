"""A version that has been published, and what has become of it since."""

from datetime import datetime
from typing import Literal

from ploomy.model.answers import Draft
from ploomy.model.values import Value
from ploomy.model.work import Published, Reviewed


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
    beneath: str | None = None
    text: str = ""
    by_hand: bool = False  # a person has edited `text`, so `draft` is behind it
    earlier: dict[int, str] = {}  # the texts of other versions
    acted_on: bool = False  # handed off, or checked against
    draft: Draft | None = None
    request: str = ""  # where a maintainer wrote it
    reviews: tuple[Reviewed, ...] = ()  # of this version and those before it
    files: tuple[PlannedFile, ...] = ()
    drift: tuple[Drift, ...] = ()
    pulls: tuple[Pull, ...] = ()

    @property
    def texts(self) -> dict[int, str]:
        return self.earlier | ({self.version: self.text} if self.text else {})
