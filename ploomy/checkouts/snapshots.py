"""Uncommitted work as a commit, in a repository of ours that borrows the checkout's objects.

That repository lasts for one command. So nothing depends on it later, and no work piles up in it.
"""

import fcntl
import os
import shutil
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ploomy.checkouts.git import Git
from ploomy.checkouts.local import LocalCheckout, without_programs
from ploomy.checkouts.partial import missing_files
from ploomy.citations.pointers import PLACEHOLDER

# The same work always makes the same commit, so a later command knows it again.
SIGNATURE = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in {"NAME": "Ploomy", "EMAIL": "", "DATE": "@0 +0000"}.items()
}
_CONFIG = {
    "core.splitIndex": "false",
    "core.sparseCheckout": "false",
    "index.sparse": "false",
    # It guards against a lossy commit, and nothing is ever checked out over the user's files.
    "core.safecrlf": "false",
}


class Snapshots:
    def __init__(self, path: Path, checkout: LocalCheckout, git: Git) -> None:
        self.path = path
        self._checkout = checkout
        ours = {"GIT_INDEX_FILE": f"{path}/index", "GIT_OBJECT_DIRECTORY": f"{path}/objects"}
        git = replace(git, environment={**git.environment, **ours, **SIGNATURE})
        self._git = git.configured(_CONFIG)

    async def take(self, also: Collection[str] = ()) -> tuple[str, tuple[str, ...]]:
        """The commit, which holds the untracked files in `also`, and the changed files it lacks."""
        checkout, wanted, run = self._checkout, [*self._checkout.changed, *also], self._run
        if not (wanted or checkout.dropped):
            return checkout.commit, ()
        await run("read-tree", checkout.commit)
        # A file with a filter may be committed encrypted, and lie here in the clear.
        found = (await run("check-attr", "-z", "--stdin", "filter", lines=wanted)).split("\0")
        filters = dict(zip(found[::3], found[2::3], strict=False))
        lacking = tuple(path for path in wanted if filters[path] not in ("unspecified", "unset"))
        await run("update-index", "--force-remove", "-z", "--stdin", lines=checkout.dropped)
        taken = set(wanted) - set(lacking)
        await run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", lines=taken)
        tree = await run("write-tree", "--missing-ok")
        if tree == await run("rev-parse", f"{checkout.commit}^{{tree}}"):
            return checkout.commit, lacking
        return await run("commit-tree", "--no-gpg-sign", "-m", checkout.commit, tree), lacking

    async def stand_in(self, commit: str) -> tuple[str | None, list[str]]:
        """A whole commit with a placeholder for each file that is not here, and those files."""
        if not (missing := await missing_files(self._git, self._checkout, commit)):
            return None, []
        (self.path / "placeholder").write_text(PLACEHOLDER)
        blob = await self._run("hash-object", "-w", "--no-filters", self.path / "placeholder")
        await self._run("read-tree", commit)
        entries = (f"{each.mode} {blob}\t{each.path}" for each in missing)
        await self._run("update-index", "-z", "--index-info", lines=entries)
        tree = await self._run("write-tree", "--missing-ok")
        # The last line of a commit of ours can list files that no agent may read.
        last_line = (await self._run("cat-file", "commit", commit)).rstrip().rpartition("\n")[2]
        (self.path / "message").write_bytes(os.fsencode(f"{commit}\n\n{last_line}\n"))
        made = await self._run("commit-tree", "--no-gpg-sign", "-F", self.path / "message", tree)
        return made, [each.path for each in missing]

    async def _run(self, *arguments: str | Path, lines: Iterable[str] = ()) -> str:
        listed = b"".join(os.fsencode(line) + b"\0" for line in lines)
        output = await self._git.run("-C", self._checkout.root, *arguments, stdin=listed)
        return os.fsdecode(output).removesuffix("\n")


@asynccontextmanager
async def snapshots_of(
    checkout: LocalCheckout, root: Path, environment: Mapping[str, str]
) -> AsyncIterator[Snapshots]:
    with _scratch_folder(root.absolute()) as path:
        hashes = "--object-format=" + ("sha256" if len(checkout.commit) == 64 else "sha1")
        await Git.isolated(environment).run(
            "init", "--quiet", "--bare", "--template=", hashes, path
        )
        (path / "objects/info/alternates").write_bytes(os.fsencode(checkout.objects) + b"\n")
        git = await without_programs(Git.as_user(environment), checkout.root)
        yield Snapshots(path, checkout, git)


@contextmanager
def _scratch_folder(root: Path) -> Iterator[Path]:
    """Each is locked while in use. Any other was left by a command that was killed, and goes."""
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        with _locked(root, fcntl.LOCK_EX):
            for other in root.iterdir():
                with suppress(OSError), _locked(other, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    shutil.rmtree(other)
            path = Path(stack.enter_context(TemporaryDirectory(dir=root)))
            stack.enter_context(_locked(path, fcntl.LOCK_EX))
        yield path


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
