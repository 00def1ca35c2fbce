"""Locks that end with their process: the one daemon's on a database, and those on its runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from ploomy.errors import PloomyError


@contextmanager
def daemon_lock(db_path: Path) -> Iterator[None]:
    db_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = _lock(db_path)
    try:
        # `daemon_is_running` holds the lock for an instant, so do not give up at once.
        lock.acquire(timeout=0.5)
    except Timeout:
        raise PloomyError(
            f"Another Ploomy daemon is already running on {db_path}.",
            "See `ploomy service status`, or stop the other one first.",
        ) from None
    try:
        yield
    finally:
        lock.release()


def daemon_is_running(db_path: Path) -> bool:
    if not db_path.exists():
        return False
    try:
        # Long enough to outlast another process that is asking the same.
        with _lock(db_path).acquire(timeout=0.02, poll_interval=0.005):
            return False
    except Timeout:
        return True


class RunLocks:
    """A process locks each run that it has reserved money for, so others can tell if it died."""

    def __init__(self, db_path: Path) -> None:
        self._folder = db_path.resolve().with_name("run-locks")
        self._held: dict[str, BaseFileLock] = {}

    def hold(self, run_id: str) -> None:
        self._held[run_id] = self._lock(run_id)
        self._held[run_id].acquire()

    def remove(self, run_id: str) -> None:
        if lock := self._held.pop(run_id, None):
            lock.release()
        (self._folder / run_id).unlink(missing_ok=True)

    def is_abandoned(self, run_id: str) -> bool:
        if run_id in self._held:
            return False
        try:
            with self._lock(run_id).acquire(blocking=False):
                return True
        except Timeout:
            return False

    def _lock(self, run_id: str) -> BaseFileLock:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        return FileLock(self._folder / run_id, mode=0o600)


def trouble_file(db_path: Path) -> Path:
    """Where the running daemon says why it cannot write to the database."""
    return Path(f"{db_path.resolve()}.trouble")


def _lock(db_path: Path) -> FileLock:
    return FileLock(f"{db_path.resolve()}.lock")
