"""An event loop whose time passes only while every task waits for a timer, and then at once.

So hours go by in seconds, and the machine's load changes no figure. Work in a thread or a child
process takes no time at all: the clock stands still until it is over.
"""

import asyncio
import selectors
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from ploomy.clock import Clock

START = datetime(2027, 1, 4, 9, tzinfo=UTC)


class EventClock(Clock):
    """It moves with the `EventLoop` that is given it."""

    seconds = 0.0

    def now(self) -> datetime:
        return START + timedelta(seconds=self.seconds)


class _SkippingSelector(selectors.DefaultSelector):
    """The loop asks its selector to wait until the next timer. This one moves the clock there."""

    def __init__(self, clock: EventClock) -> None:
        super().__init__()
        self._clock = clock
        self.outside_work: list[Callable[[], bool]] = []  # each says whether it is over

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if (ready := super().select(0)) or timeout == 0:
            return ready
        self.outside_work = [is_over for is_over in self.outside_work if not is_over()]
        if self.outside_work or timeout is None:
            return super().select()
        # A datetime counts microseconds, so a shorter wait for one would never end.
        self._clock.seconds += max(timeout, 1e-6)
        return []


class EventLoop(asyncio.SelectorEventLoop):
    def __init__(self, clock: EventClock) -> None:
        self._clock, self._skipping = clock, _SkippingSelector(clock)
        super().__init__(self._skipping)

    def time(self) -> float:
        return self._clock.seconds

    def run_in_executor(self, *arguments: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        future: asyncio.Future[Any] = super().run_in_executor(*arguments)
        self._skipping.outside_work.append(future.done)
        return future

    async def subprocess_exec(self, *arguments: Any, **options: Any) -> Any:
        child, protocol = await super().subprocess_exec(*arguments, **options)
        self._skipping.outside_work.append(lambda: child.get_returncode() is not None)
        return child, protocol
