"""The lock that keeps two daemons off one database, and tells others that one is running."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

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


def trouble_file(db_path: Path) -> Path:
    """Where the running daemon says why it cannot write to the database."""
    return Path(f"{db_path.resolve()}.trouble")


def _lock(db_path: Path) -> FileLock:
    return FileLock(f"{db_path.resolve()}.lock")
