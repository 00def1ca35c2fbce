"""GitHub's replicas lag, so one read can be older than the one before it."""

from datetime import datetime
from typing import NamedTuple

from cachetools import TTLCache

from ploomy.clock import Clock
from ploomy.github.errors import Unavailable

LONGEST_LAG = 120


class Revision(NamedTuple):
    """How far an issue had come when it was read."""

    updated_at: datetime
    events: int
    labelled: bool

    def is_behind(self, other: "Revision") -> bool:
        if (self.updated_at, self.events) == (other.updated_at, other.events):
            # Times are whole seconds, and an issue is often labelled in the second it is opened.
            return other.labelled and not self.labelled
        return self.updated_at < other.updated_at or self.events < other.events


class NewestReads:
    def __init__(self, clock: Clock) -> None:
        self._newest = TTLCache[int, Revision](1000, LONGEST_LAG, clock.elapsed)

    def admit(self, issue_id: int, read: Revision) -> None:
        """Going back to before its label would cancel a plan."""
        if read.is_behind(self._newest.get(issue_id, read)):
            raise Unavailable("GitHub shows an older state of the issue than it did before.")
        self._newest[issue_id] = read
