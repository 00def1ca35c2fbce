"""Time, replaceable in tests."""

from datetime import UTC, datetime


class Clock:
    """Wall-clock time: tokens expire and limits reset while a laptop sleeps."""

    _last = _elapsed = 0.0

    def now(self) -> datetime:
        return datetime.now(UTC)

    def timestamp(self) -> float:
        return self.now().timestamp()

    def elapsed(self) -> float:
        """Seconds that never run backwards: a clock that is set back ages all, as sleep does."""
        now = self.timestamp()
        self._elapsed += abs(now - self._last)
        self._last = now
        return self._elapsed

    async def sleep(self, seconds: float) -> None:
        import asyncio  # here, since the views need only the time, and should start fast

        await asyncio.sleep(seconds)
