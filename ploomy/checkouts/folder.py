"""One repository's folder under the root: its lock, and which of its entries are ours."""

import asyncio
import fcntl
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from ploomy.checkouts.git import GitFailed

CLAIMS = ".ploomy-claims"


class Folder:
    """The root may be shared, so an entry is claimed before it is made, and only those go."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._claims = path / CLAIMS

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[int]:
        """Keep other tasks and processes out. Gives the descriptor that holds the lock."""
        while (lock := self._try_lock()) is None:
            await asyncio.sleep(0.02)
        try:
            yield lock
        finally:
            with suppress(OSError):  # Each stays unless it is empty.
                self._claims.rmdir()
                self.path.rmdir()
            os.close(lock)

    def claimed(self) -> set[str]:
        return {claim.name for claim in self._claims.iterdir()}

    def claim(self, name: str) -> None:
        if name not in self.claimed() and os.path.lexists(self.path / name):
            raise GitFailed(
                f"{self.path / name} is in the way, and Ploomy did not make it. "
                "Move it, or set PLANNER_WORK_DIR to another folder."
            )
        (self._claims / name).touch()

    def last_claimed(self, name: str) -> float:
        try:
            return (self._claims / name).stat().st_mtime
        except FileNotFoundError:
            return 0

    async def discard(self, name: str) -> None:
        if name in self.claimed():
            await remove(self.path / name)
            (self._claims / name).unlink()

    def _try_lock(self) -> int | None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._claims.mkdir(parents=True, exist_ok=True)
        try:
            lock = os.open(self._claims, os.O_RDONLY)
        except FileNotFoundError:
            return None
        held = False
        try:
            with suppress(BlockingIOError, FileNotFoundError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # The last holder may have removed the folder since we opened it.
                held = os.path.samestat(os.fstat(lock), self._claims.stat())
        finally:
            if not held:
                os.close(lock)
        return lock if held else None


async def remove(path: Path) -> None:
    """Delete a tree off the event loop. Cancelling waits, so that the lock outlasts the work."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    removal = asyncio.get_running_loop().run_in_executor(None, shutil.rmtree, path)
    try:
        await asyncio.shield(removal)
    finally:
        await asyncio.wait([removal])
