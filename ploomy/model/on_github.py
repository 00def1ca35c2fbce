"""What anyone who can see a repository can read of its plans, with no App and no database."""

from datetime import datetime
from typing import NamedTuple

from ploomy.model.thread import Ours


class BotComment(NamedTuple):
    author: str
    says: Ours  # which is believed only of the App that the repository names
    at: datetime


class Labelled(NamedTuple):
    by: str
    at: datetime


class SeenIssue(NamedTuple):
    number: int
    open: bool
    approved_label: Labelled | None  # while the issue has it
    comments: tuple[BotComment, ...]
    steps: frozenset[int]  # its sub-issues, once it has been split
    not_planned: bool = False


class SeenPull(NamedTuple):
    closes: frozenset[int]
    merged_at: datetime | None  # None while it is open


class SeenRepo(NamedTuple):
    name: str
    url: str
    default_branch: str
    own_app: str | None = None  # this machine's App, where it is installed there

    @property
    def names(self) -> tuple[str, str]:
        owner, _, name = self.name.partition("/")
        return owner, name
