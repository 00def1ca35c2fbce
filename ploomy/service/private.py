"""Keeping ~/.ploomy, and the secrets in it, to its user."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile


def is_open(path: Path) -> bool:
    """Whether anyone but its owner has any right to it."""
    return path.exists() and bool(path.stat().st_mode & 0o077)


def can_write_in(folder: Path) -> bool:
    """The folder need not exist yet."""
    nearest = nearest_existing(folder)
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)


def nearest_existing(folder: Path) -> Path:
    return next(each for each in (folder, *folder.parents) if os.access(each, os.F_OK))


def make_private(home: Path, *, deep: bool = False) -> None:
    """Close the folder and what lies in it; if it was found open, its logs and plans too."""
    if not home.is_dir():
        return
    paths = [home.resolve(), *home.iterdir()]
    if deep or is_open(home):
        paths += [*home.glob("logs/*"), *home.glob("plans/**/*")]
    for path in paths:
        with suppress(OSError):  # gone meanwhile, or mounted read-only
            mode = path.lstat().st_mode
            if mode & 0o077 and not stat.S_ISLNK(mode):
                path.chmod(mode & 0o700)


def write_private(path: Path, content: bytes) -> None:
    """Whole or not at all, and never readable by others, even for a moment."""
    path = path.resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)
