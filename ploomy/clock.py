"""Time, replaceable in tests."""

import asyncio
from datetime import UTC, datetime


class Clock:
    """Wall-clock time: tokens expire and limits reset while a laptop sleeps."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    def timestamp(self) -> float:
        return self.now().timestamp()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
