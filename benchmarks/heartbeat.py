"""`python -m benchmarks.heartbeat FILE` is `ploomy run`, which lists its stalls in FILE."""

import asyncio
import sys
import time
from pathlib import Path

BEAT = 0.005


def clocks() -> tuple[float, float]:
    return time.perf_counter(), time.process_time()


def beat(loop: asyncio.BaseEventLoop, file: Path, last: tuple[float, float]) -> None:
    now = clocks()
    if (late := now[0] - last[0] - BEAT) > BEAT:
        with file.open("a") as stalls:
            print(late, min(late, now[1] - last[1]), file=stalls)
    loop.call_later(BEAT, beat, loop, file, now)


if __name__ == "__main__":
    from ploomy.cli.app import main

    file, run_forever = Path(sys.argv[1]), asyncio.BaseEventLoop.run_forever

    def run_beating(self: asyncio.BaseEventLoop) -> None:
        beat(self, file, clocks())
        run_forever(self)

    asyncio.BaseEventLoop.run_forever = run_beating  # type: ignore[method-assign]
    sys.argv[1:] = ["run"]
    main()
