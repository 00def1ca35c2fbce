"""Runs one CLI in a process group that ends with the run, and with the daemon."""

import asyncio
import math
import os
import signal
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ploomy.agents.spool import Event, EventReader, Spool

GRACE = 2.0
"""Seconds that a CLI has to save its transcript and exit, after its final event or SIGINT."""
LOOK_EVERY = 0.1
# Holds off idle sleep for as long as `cat` runs. A closed lid still puts the machine to sleep.
STAY_AWAKE = (
    "caffeinate -i /bin/cat"
    if sys.platform == "darwin"
    else "systemd-inhibit --what=idle --who=Ploomy --why=Planning /bin/cat"
)

# Standard input is a pipe that only the daemon can write to. However the daemon dies, the pipe
# closes, `read` returns, and the group has $2 seconds to heed SIGINT before it is killed. The CLI
# replaces the shell, reading the file $1. The command $3 runs beside it, and may fail.
LIFELINE = """
exec 3<&0 <"$1"
(
  trap '' INT
  read -r _ <&3
  [ "$2" = 0 ] || { kill -s INT 0; command -p sleep "$2"; }
  kill -s KILL 0
) >/dev/null 2>&1 &
[ -z "$3" ] || $3 <&3 >/dev/null 2>&1 &
shift 3
exec "$@" 3<&-
"""


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    environment: Mapping[str, str]
    cwd: Path
    interrupt: bool = False
    """Whether to end it with SIGINT first, so that it can say what it used."""
    stay_awake: bool = False


async def run_process(
    command: Command,
    spool: Spool,
    timeout: float,
    is_final: Callable[[Event], bool] = lambda _: False,
    first_event_within: float = math.inf,
) -> int | None:
    """The exit code, or None if we ended it. `is_final` sees each event soon after it is printed.

    The deadline is on the loop's monotonic clock, which stands still while the machine sleeps.
    """
    now = asyncio.get_running_loop().time
    events = EventReader(spool.stdout)
    async with _started(command, spool) as exited:
        deadline, silence = now() + timeout, now() + first_event_within
        while not exited.done() and (left := min(deadline, silence) - now()) > 0:
            await asyncio.wait([exited], timeout=min(LOOK_EVERY, left))
            for event in events.new_events():
                silence = math.inf
                if is_final(event):
                    deadline = min(deadline, now() + GRACE)
        return exited.result() if exited.done() else None


async def run_bounded(command: Command, spool: Spool, timeout: float, max_bytes: int) -> int | None:
    """For a program that prints no events. None if we ended it, for its time or its output."""
    now = asyncio.get_running_loop().time
    async with _started(command, spool) as exited:
        deadline = now() + timeout
        while not exited.done() and now() < deadline and spool.size() <= max_bytes:
            await asyncio.wait([exited], timeout=min(LOOK_EVERY, deadline - now()))
        return exited.result() if exited.done() else None


@asynccontextmanager
async def _started(command: Command, spool: Spool) -> AsyncIterator[asyncio.Task[int]]:
    spool.stdin.touch()
    grace = GRACE if command.interrupt else 0
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb"):
        with (
            os.fdopen(reading, "rb") as lifeline,
            spool.stdout.open("wb") as stdout,
            spool.stderr.open("wb") as stderr,
        ):
            process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", LIFELINE, "ploomy-agent", spool.stdin.absolute(), str(grace)),
                STAY_AWAKE if command.stay_awake else "",
                *command.argv,
                stdin=lifeline,
                stdout=stdout,
                stderr=stderr,
                cwd=command.cwd,
                env=command.environment,
                start_new_session=True,
            )
        exited = asyncio.create_task(process.wait())
        try:
            yield exited
        finally:
            await _end(process.pid, exited, grace)


async def _end(group: int, exited: asyncio.Task[int], grace: float) -> None:
    """Being cancelled again does not cut the grace short."""
    cancelled = None
    if grace and not exited.done():
        _signal(group, signal.SIGINT)
    kill = asyncio.get_running_loop().call_later(grace, _signal, group, signal.SIGKILL)
    while not exited.done():
        try:
            await asyncio.wait([exited])
        except asyncio.CancelledError as error:
            cancelled = error
    kill.cancel()
    _signal(group, signal.SIGKILL)
    if cancelled:
        raise cancelled


def _signal(group: int, number: signal.Signals) -> None:
    # macOS refuses a signal to a group that holds only zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
