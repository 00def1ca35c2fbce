"""Keeps each status comment true, without ever crowding out a write that matters more."""

from datetime import datetime, timedelta

from cachetools import TTLCache

from ploomy.clock import Clock
from ploomy.github import rendering
from ploomy.github.errors import Rejected
from ploomy.github.issues import Issues
from ploomy.github.repos import Directory, Repo
from ploomy.model.outbox import Write
from ploomy.model.pauses import after
from ploomy.model.plan import Plan
from ploomy.model.states import WORKING
from ploomy.model.thread import STATUS_KEY, Thread
from ploomy.text.filter import Filter

EDIT_EVERY = timedelta(seconds=10)


class StatusEditor:
    def __init__(self, directory: Directory, issues: Issues, label: str, clock: Clock) -> None:
        self._directory = directory
        self._issues = issues
        self._label = label
        self._clock = clock
        self._edited: TTLCache[str, tuple[datetime, str]] = TTLCache(1000, 60, clock.elapsed)

    async def update(
        self, repo: Repo, plan: Plan, thread: Thread, clean: Filter
    ) -> datetime | None:
        """Edit the comment if it is out of date. If that must wait, returns until when."""
        sent = plan.outbox.sent.get(STATUS_KEY)
        shown = sent and thread.comment(sent.id)
        if not shown:
            return None
        write = Write(key=STATUS_KEY, kind="status")
        body = rendering.comment(write, plan, thread, clean, self._label)
        now = self._clock.now()
        edited_at, written = self._edited.get(plan.key, (now - EDIT_EVERY, shown.body))
        if body == written:
            return None
        crowded = self._directory.client(repo).pacer.until_quiet(now.timestamp())
        due = max(after(edited_at, EDIT_EVERY, now), now + timedelta(seconds=crowded))
        if plan.state in WORKING and not plan.hold and plan.runs:
            # A phase that is over in moments should not use the turn of the news that follows it.
            due = max(due, after(plan.since, timedelta(seconds=2), now))
        if due > now:
            return due
        self._edited[plan.key] = now, ""  # unknown, until GitHub has confirmed it
        try:
            await self._issues.edit(repo, shown.id, body)
        except Rejected:
            return None  # the issue is locked, or the comment has just been deleted
        self._edited[plan.key] = self._clock.now(), body
        return None
