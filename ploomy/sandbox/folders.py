"""Where copies and download caches are kept, and how they go."""

import asyncio
import os
import secrets
import subprocess
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ploomy.model.values import digest

COPIES, CACHES = ".ploomy-copies", ".ploomy-downloads"
CACHE_KEPT_SECONDS = 30 * 24 * 3600
# Go's modules, and whatever a test likes, are in folders that may not be written.
_REMOVE = 'rm -rf "$1" || { chmod -R u+rwx "$1" && rm -rf "$1"; }'


@asynccontextmanager
async def throwaway_folder(work_dir: Path) -> AsyncIterator[Path]:
    """Its lock shows that it is in use, so that one whose process has died can be removed."""
    await remove_abandoned(work_dir)
    (root := work_dir.resolve() / COPIES).mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = root / secrets.token_hex(4)
    with FileLock(lock := folder.with_suffix(".lock")):
        try:
            folder.mkdir()
            yield folder
        finally:
            await remove(folder)
            lock.unlink(missing_ok=True)


def cache_of(work_dir: Path, repository: str) -> Path:
    """One each, so that no repository's `setup` can plant a package for another."""
    cache = work_dir.resolve() / CACHES / digest(repository)
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.utime(cache)
    return cache


async def remove_abandoned(work_dir: Path) -> None:
    for folder in (work_dir / COPIES).glob("?" * 8):
        with suppress(Timeout), FileLock(lock := folder.with_suffix(".lock"), blocking=False):
            await remove(folder)
            lock.unlink(missing_ok=True)
    for cache in (work_dir / CACHES).glob("*"):
        with suppress(FileNotFoundError):  # another process has just removed it
            if cache.stat().st_mtime < time.time() - CACHE_KEPT_SECONDS:
                await remove(cache)


async def remove(folder: Path) -> None:
    """It goes on to its end even if we are cancelled."""
    command = ("/bin/sh", "-c", _REMOVE, "sh", folder)
    await asyncio.shield(
        asyncio.to_thread(subprocess.run, command, env={"PATH": os.defpath}, capture_output=True)
    )
