"""One worker for each plan that has something to do, and timers for those that wait."""

from collections.abc import Awaitable, Callable
from datetime import datetime

from ploomy.daemon.tasks import Tasks
from ploomy.model.steps import Wait
from ploomy.store.store import Store


class Scheduler:
    def __init__(
        self, store: Store, tasks: Tasks, advance: Callable[[str], Awaitable[list[Wait]]]
    ) -> None:
        self._store = store
        self._tasks = tasks
        self._advance = advance
        self._woken: set[str] = set()
        self._waits: dict[str, list[Wait]] = {}
        self._last_probe = ""

    def wake(self, key: str) -> None:
        """Have the plan looked at afresh: now, or as soon as its worker has finished this look."""
        self._woken.add(key)
        self._waits.pop(key, None)
        self._tasks.start(("plan", key), lambda: self._work(key))

    def wake_at(self, key: str, at: datetime, *, brief: bool = True) -> None:
        self._waits.setdefault(key, []).append(Wait(at, brief=brief))

    def wake_due(self) -> None:
        now = self._store.clock.now()
        probes = []
        for key, waits in list(self._waits.items()):
            due = [wait for wait in waits if wait.until and wait.until <= now]
            if not all(map(_is_probe, due)):
                self.wake(key)
            elif due:
                probes.append(key)
        # One at a time: fifty paused plans need not all read their issues to learn the same thing.
        if probes and ("plan", self._last_probe) not in self._tasks.running:
            pause = self._store.pauses().get("claude")
            if not (pause and pause.holds(now)):
                self._last_probe = probes[0]
                self.wake(probes[0])

    def wake_waiting(self) -> None:
        for key in list(self._waits):
            self.wake(key)

    def next_brief_timer(self) -> datetime | None:
        waits = (wait for waits in self._waits.values() for wait in waits)
        return min((wait.until for wait in waits if wait.brief and wait.until), default=None)

    async def _work(self, key: str) -> None:
        while key in self._woken:
            self._woken.discard(key)
            self._waits.pop(key, None)
            try:
                waits = await self._advance(key)
            except Exception:
                self.wake_at(key, self._store.clock.now())  # if the daemon goes on
                raise
            if timed := [wait for wait in waits if wait.until]:
                self._waits.setdefault(key, []).extend(timed)


def _is_probe(wait: Wait) -> bool:
    """Whether it only waits to see if Claude is back."""
    hold = wait.hold
    return bool(hold and hold.kind == "claude" and not hold.until and not wait.brief)
