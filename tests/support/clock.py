import asyncio
from datetime import UTC, datetime, timedelta

from ploomy.clock import Clock


class ManualClock(Clock):
    """Stands still until a test advances it or the code sleeps."""

    def __init__(self, start=datetime(2027, 1, 4, 9, 0, tzinfo=UTC)):
        self._now = start

    def now(self):
        return self._now

    def advance(self, seconds):
        self._now += timedelta(seconds=seconds)

    async def sleep(self, seconds):
        until = self._now + timedelta(seconds=seconds)
        await asyncio.sleep(0)
        self._now = max(self._now, until)
