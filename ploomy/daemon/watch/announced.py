"""A read can be older than the list that announced a change. Such an issue is read again."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from cachetools import LRUCache

from ploomy.clock import Clock
from ploomy.github.lists import Listed, ListedComment
from ploomy.model.thread import Thread

PATIENCE = 300  # seconds; it may be the list that is wrong
SOONEST = 2

Shows = Callable[[Thread | None], bool]  # None for an issue that GitHub did not find


@dataclass
class _Expected:
    changes: dict[Hashable, Shows] = field(default_factory=dict)
    missed_at: float | None = None


class Announcements:
    def __init__(self, clock: Clock, wake_at: Callable[[str, datetime], None]) -> None:
        self._clock = clock
        self._wake_at = wake_at
        self._expected: LRUCache[str, _Expected] = LRUCache(5000)

    def expect(self, key: str, subject: Hashable, shows: Shows) -> None:
        """It replaces what was last announced about this subject."""
        expected = self._expected.setdefault(key, _Expected())
        expected.changes[subject], expected.missed_at = shows, None

    def check(self, key: str, thread: Thread | None) -> None:
        if not (expected := self._expected.pop(key, None)):
            return
        missing = {what: shows for what, shows in expected.changes.items() if not shows(thread)}
        now = self._clock.elapsed()
        since = expected.missed_at or now
        if missing and now - since < PATIENCE:
            self._expected[key] = _Expected(missing, since)
            self._wake_at(key, self._clock.now() + timedelta(seconds=max(now - since, SOONEST)))


def shows_issue(listed: Listed, thread: Thread | None) -> bool:
    if thread is None or thread.updated_at < listed.updated_at:
        return False
    # Missing comments change the stamp, and the plan itself looks for those again.
    is_newer = thread.updated_at > listed.updated_at
    return is_newer or thread.stamp == listed.stamp or thread.lacks_comments


def shows_withdrawal(thread: Thread | None) -> bool:
    return not (thread and thread.open and thread.labelled)


def shows_comment(listed: ListedComment, thread: Thread | None) -> bool:
    read = thread.comment(listed.id) if thread else None
    return bool(read and (read.updated_at > listed.updated_at or hash(read.body) == listed.body))
