"""`python -m benchmarks.fast_clock ORIGIN` is `ploomy run` on a clock that runs fast.

It imports nothing that the daemon does not, since its memory is measured.
"""

import asyncio
import sys
import time
from datetime import UTC, datetime

from ploomy.clock import Clock

SPEED = 200


class FastClock(Clock):
    """Processes that are given the same origin agree on the time."""

    def __init__(self, origin: float) -> None:
        self.origin = origin

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.origin + (time.time() - self.origin) * SPEED, UTC)

    async def sleep(self, seconds: float) -> None:
        # Any shorter, and the daemon would do nothing but beat.
        await asyncio.sleep(max(seconds / SPEED, 0.02))


if __name__ == "__main__":
    from ploomy.cli.app import main

    fast = FastClock(float(sys.argv[1]))
    Clock.now, Clock.sleep = fast.now, fast.sleep  # type: ignore[method-assign, assignment]
    sys.argv[1:] = ["run"]
    main()
