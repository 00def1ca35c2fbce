"""One worker for each plan that has something to do, and timers for those that wait."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from ploomy.clock import Clock
from ploomy.daemon.channel import IssueChannel, IssueGone
from ploomy.daemon.errors import setback
from ploomy.daemon.status import StatusEditor
from ploomy.daemon.tasks import Tasks
from ploomy.errors import stops_everything
from ploomy.model.plan import Plan
from ploomy.model.states import State
from ploomy.model.thread import Thread
from ploomy.pipeline.driver import Pipeline
from ploomy.store.store import Store

BRIEF = timedelta(seconds=65)
BRIEF_ATTEMPTS = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Timer:
    at: datetime
    brief: bool = False
    probe: bool = False  # to see whether Claude is back


class Scheduler:
    def __init__(
        self,
        store: Store,
        clock: Clock,
        tasks: Tasks,
        pipeline: Pipeline,
        status: StatusEditor,
        channel_of: Callable[[str], IssueChannel],
        on_read: Callable[[Plan, Thread], None],
    ) -> None:
        self._pipeline = pipeline
        self._store = store
        self._clock = clock
        self._tasks = tasks
        self._channel_of = channel_of
        self._status = status
        self._on_read = on_read
        self._woken: set[str] = set()
        self._timers: dict[str, list[Timer]] = {}
        self._setbacks: dict[str, int] = {}
        self._last_probe = ""

    def wake(self, key: str) -> None:
        """Have the plan looked at afresh: now, or as soon as its worker has finished this look."""
        self._woken.add(key)
        self._timers.pop(key, None)
        self._tasks.start(("plan", key), lambda: self._work(key))

    def wake_at(self, key: str, at: datetime) -> None:
        self._set(key, Timer(at, brief=True))

    def wake_due(self) -> None:
        now = self._clock.now()
        probes = []
        for key, timers in list(self._timers.items()):
            due = [timer for timer in timers if timer.at <= now]
            if any(not timer.probe for timer in due):
                self.wake(key)
            elif due:
                probes.append(key)
        # One at a time: fifty paused plans need not all read their issues to learn the same thing.
        if probes and ("plan", self._last_probe) not in self._tasks.running:
            pause = self._store.pauses().get("claude")
            if not (pause and now < pause.retry_at):
                self._last_probe = probes[0]
                self.wake(probes[0])

    def wake_waiting(self) -> None:
        for key in list(self._timers):
            self.wake(key)

    def next_brief_timer(self) -> datetime | None:
        timers = (timer for timers in self._timers.values() for timer in timers)
        return min((timer.at for timer in timers if timer.brief), default=None)

    async def _work(self, key: str) -> None:
        channel = self._channel_of(key)
        while key in self._woken:
            self._woken.discard(key)
            self._timers.pop(key, None)
            try:
                await self._look(channel)
            except Exception as error:
                if stops_everything(error):
                    raise
                self._set_back(channel, error)

    async def _look(self, channel: IssueChannel) -> None:
        wait, seen = await self._pipeline.advance(channel)
        if wait.until:
            probe = bool(wait.hold and wait.hold.kind == "claude" and not wait.hold.until)
            brief = wait.brief and self._setbacks.get(channel.key, 0) <= BRIEF_ATTEMPTS
            self._set(channel.key, Timer(wait.until, brief, probe and not wait.brief))
        if not (plan := self._store.plan(channel.key)):
            self._setbacks.pop(channel.key, None)
            return
        if plan.unconfirmed:
            return
        self._on_read(plan, seen.thread)
        due = await self._status.update(channel.repo, plan, seen.thread, self._pipeline.runs.clean)
        self._setbacks.pop(channel.key, None)
        if due:
            self._set(channel.key, Timer(due, brief=due < self._clock.now() + BRIEF))
        elif plan.stamp != seen.thread.stamp:
            settled = plan.but(stamp=seen.thread.stamp)
            self._store.update(channel.key, lambda it: settled if it == plan else it)

    def _set_back(self, channel: IssueChannel, error: Exception) -> None:
        key, now = channel.key, self._clock.now()
        attempts = self._setbacks.get(key, 0)
        self._setbacks[key] = attempts + 1
        plan = self._store.plan(key) or channel.blank()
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
            self._set(key, Timer(at, brief=attempts < BRIEF_ATTEMPTS and at < now + BRIEF))

    def _set(self, key: str, timer: Timer) -> None:
        self._timers.setdefault(key, []).append(timer)
