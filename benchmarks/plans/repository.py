"""A task's code before the change, as a repository of one commit."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from benchmarks.plans.tasks import StageFailed, Task

NO_USER_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
AUTHOR = ("-c", "user.name=Maintainer", "-c", "user.email=maintainer@example.com")


def build(task: Task) -> None:
    folder = task.repository.parent
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"), TemporaryDirectory(dir=folder) as scratch:
        if not task.repository.exists():
            _git(scratch, "init", "--initial-branch=main", "draft")
            _commit_tree(task.clone, task.base_commit(), Path(scratch, "draft"))
            Path(scratch, "draft").rename(task.repository)


def export(repository: Path, folder: Path) -> None:
    _git(repository, "checkout-index", "--all", f"--prefix={folder}/")


def _commit_tree(clone: Path, commit: str, repository: Path) -> None:
    """Not `git archive`, which obeys export-ignore and fails where a mirror lacks a large file."""
    listing = _git(clone, "ls-tree", "-rz", "--full-tree", commit).split(b"\0")[:-1]
    entries = {entry: entry.split()[1:3] for entry in listing}
    wanted = b"\n".join(name for kind, name in entries.values() if kind == b"blob")
    found = _git(clone, "cat-file", "--batch-check=%(objectname)", given=wanted).splitlines()
    blobs = {line for line in found if not line.endswith(b" missing")}
    pack = _git(clone, "pack-objects", "--stdout", "--window=0", given=b"\n".join([*blobs, b""]))
    _git(repository, "index-pack", "--stdin", given=pack)
    kept = [entry for entry, (kind, name) in entries.items() if name in blobs or kind == b"commit"]
    _git(repository, "update-index", "-z", "--index-info", given=b"\0".join([*kept, b""]))
    _git(repository, "checkout-index", "--all", "--index")
    _git(repository, *AUTHOR, "commit", "--quiet", "--message=Import the code")


def _git(folder: Path | str, *arguments: str, given: bytes = b"") -> bytes:
    argv = ["git", "-C", folder, *arguments]
    done = subprocess.run(argv, input=given, capture_output=True, env=os.environ | NO_USER_CONFIG)
    if done.returncode:
        raise StageFailed(f"git, in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
