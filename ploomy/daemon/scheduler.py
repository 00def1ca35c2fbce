"""One worker for each plan that has something to do, and timers for those that wait.

A plan that no person is waiting for takes its turn only while GitHub's limits have room to spare,
so that a flood of work never uses up the requests that people are owed.
"""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from enum import Enum
from functools import partial

from ploomy.daemon.stall import Stall
from ploomy.daemon.tasks import Tasks
from ploomy.model.roles import AgentName
from ploomy.model.steps import Wait
from ploomy.store.store import Store

MAX_WORKERS = 30


class Urgency(float, Enum):
    """The share of GitHub's limits that may be in use when a plan's turn begins."""

    BACKLOG = 0.78  # more than polling alone ever takes
    ROUTINE = 0.86
    SOON = 0.93
    BY_HAND = 0.98  # a label or a tick that a person has just set
    NOW = float("inf")


class Scheduler:
    def __init__(
        self,
        store: Store,
        tasks: Tasks,
        advance: Callable[[str, bool], Awaitable[Wait]],
        load: Callable[[str, Urgency], float],
        stall: Stall,
        planner: AgentName,
    ) -> None:
        self._planner = planner
        self._stall = stall
        self._store = store
        self._tasks = tasks
        self._advance = advance
        self._load = load
        self._woken: set[str] = set()
        self._changed: set[str] = set()  # whose issues must be read again
        self._turns: dict[str, Urgency] = {}  # the latest last
        self.working: set[str] = set()
        self._waits: dict[str, list[Wait]] = {}
        self._last_probe = ""

    def wake(self, key: str, urgency: Urgency = Urgency.NOW, *, changed: bool = True) -> None:
        """Have the plan looked at. If its worker is looking now, it then looks again."""
        self._waits.pop(key, None)
        self._changed.update([key] * changed)
        self._turns[key] = max(urgency, self._turns.pop(key, urgency))
        if urgency is Urgency.NOW and not self._is_stalled:
            self._start(key)
        else:
            self._start_turns_soon()

    def wake_at(self, key: str, at: datetime, *, brief: bool = True) -> None:
        self._waits.setdefault(key, []).append(Wait(at, brief=brief))

    def wake_due(self) -> None:
        now = self._store.clock.now()
        probes = []
        for key, waits in list(self._waits.items()):
            due = [wait for wait in waits if wait.until and wait.until <= now]
            if not all(_is_probe(wait, self._planner) for wait in due):
                self.wake(key, Urgency.SOON if any(w.brief for w in due) else Urgency.ROUTINE)
            elif due:
                probes.append(key)
        # One at a time: fifty paused plans need not all read their issues to learn the same thing.
        if probes and self._last_probe not in self.working:
            pause = self._store.pauses().get(self._planner)
            if not (pause and pause.holds(now)):
                self._last_probe = probes[0]
                self.wake(probes[0])
        self._start_turns()

    def _start_turns_soon(self) -> None:
        """Once the caller has woken all that it means to."""

        async def start() -> None:
            self._start_turns()

        if self._turns:
            self._tasks.start("turns", start)

    def _start_turns(self) -> None:
        """The most urgent first, and of those the latest, which a person has just caused."""
        for key in sorted(self._turns, key=self._turns.__getitem__)[::-1]:
            if self._is_stalled or len(self.working) >= MAX_WORKERS:
                return
            if self._load(key, self._turns[key]) < self._turns[key]:
                self._start(key)

    def wake_waiting(self) -> None:
        for key in list(self._waits):
            self.wake(key, Urgency.ROUTINE)

    def next_brief_timer(self) -> datetime | None:
        if self._turns:
            return self._store.clock.now() + timedelta(seconds=1)
        waits = (wait for waits in self._waits.values() for wait in waits)
        return min((wait.until for wait in waits if wait.brief and wait.until), default=None)

    @property
    def _is_stalled(self) -> bool:
        """With a full disk, say, each new try would fail at once and count towards the caps."""
        return self._tasks.has_error or self._stall.holds

    def _start(self, key: str) -> None:
        del self._turns[key]
        self._woken.add(key)
        self.working.add(key)
        self._tasks.start(("plan", key), partial(self._work, key))

    async def _work(self, key: str) -> None:
        try:
            while key in self._woken:
                changed = key in self._changed
                self._woken.discard(key)
                self._changed.discard(key)
                self._waits.pop(key, None)
                if (wait := await self._advance(key, changed)).until:
                    self._waits.setdefault(key, []).append(wait)
        except Exception:
            self.wake_at(key, self._store.clock.now())  # if the daemon goes on
            raise
        finally:
            self.working.discard(key)
            self._start_turns_soon()


def _is_probe(wait: Wait, planner: AgentName) -> bool:
    """Whether it only waits to see if the planner is back."""
    hold = wait.hold
    return bool(hold and hold.kind == planner and not hold.until and not wait.brief)
