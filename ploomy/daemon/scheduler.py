"""One worker for each plan that has something to do, and timers for those that wait."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from ploomy.clock import Clock
from ploomy.daemon.issue_front import IssueFront, IssueGone
from ploomy.daemon.pipeline import Pipeline
from ploomy.daemon.setbacks import setback
from ploomy.daemon.status import StatusEditor
from ploomy.daemon.tasks import Tasks
from ploomy.errors import stops_everything
from ploomy.planning.plan import Plan
from ploomy.planning.states import State
from ploomy.planning.thread import Thread
from ploomy.store.store import Store

BRIEF = timedelta(seconds=65)
BRIEF_ATTEMPTS = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Timer:
    at: datetime
    brief: bool


class Scheduler:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        tasks: Tasks,
        pipeline: Pipeline,
        status: StatusEditor,
        front_of: Callable[[str], IssueFront],
        on_read: Callable[[Plan, Thread], None],
    ) -> None:
        self._pipeline = pipeline
        self._store = store
        self._clock = clock
        self._tasks = tasks
        self._front_of = front_of
        self._status = status
        self._on_read = on_read
        self._woken: set[str] = set()
        self._timers: dict[str, list[Timer]] = {}
        self._setbacks: dict[str, int] = {}

    def wake(self, key: str) -> None:
        """Have the plan looked at afresh: now, or as soon as its worker has finished this look."""
        self._woken.add(key)
        self._tasks.start(("plan", key), lambda: self._work(key))

    def wake_due(self) -> None:
        now = self._clock.now()
        for key, timers in list(self._timers.items()):
            if any(timer.at <= now for timer in timers):
                del self._timers[key]
                self.wake(key)

    def wake_waiting(self) -> None:
        for key in list(self._timers):
            self.wake(key)

    def next_brief_timer(self) -> datetime | None:
        timers = (timer for timers in self._timers.values() for timer in timers)
        return min((timer.at for timer in timers if timer.brief), default=None)

    async def _work(self, key: str) -> None:
        front = self._front_of(key)
        while key in self._woken:
            self._woken.discard(key)
            self._timers.pop(key, None)
            try:
                await self._look(front)
                self._setbacks.pop(key, None)
            except Exception as error:
                if stops_everything(error):
                    raise
                self._set_back(front, error)

    async def _look(self, front: IssueFront) -> None:
        wait, seen = await self._pipeline.advance(front)
        self._set_timer(front.key, wait.until, brief=wait.brief)
        if not (plan := self._store.plan(front.key)):
            return
        self._on_read(plan, seen.thread)
        due = await self._status.update(front.repo, plan, seen.thread, self._pipeline.runs.clean)
        self._set_timer(front.key, due, brief=bool(due and due < self._clock.now() + BRIEF))
        if due is None and plan.stamp != seen.thread.stamp:
            settled = plan.but(stamp=seen.thread.stamp)
            self._store.update(front.key, lambda it: settled if it == plan else it)

    def _set_back(self, front: IssueFront, error: Exception) -> None:
        key, now = front.key, self._clock.now()
        attempts = self._setbacks.get(key, 0)
        self._setbacks[key] = attempts + 1
        plan = self._store.plan(key) or front.blank()
        cause = self._pipeline.runs.clean.redact(str(error))
        log.debug("%s: %s", plan.name, cause)
        if plan.state is State.HELD and isinstance(error, IssueGone):
            self._store.forget(key)
            return
        result = setback(plan, error, cause, attempts, now)
        self._store.update(key, lambda _: result.plan)
        if not plan.run:
            self._pipeline.slots.release(key)
        if at := result.retry_at:
            self._set_timer(key, at, brief=attempts < BRIEF_ATTEMPTS and at < now + BRIEF)

    def _set_timer(self, key: str, at: datetime | None, *, brief: bool) -> None:
        if at:
            self._timers.setdefault(key, []).append(Timer(at, brief))
