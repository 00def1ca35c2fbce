"""Uncommitted work as a commit, in a repository of ours that borrows the checkout's objects."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ploomy.checkouts.git import Git
from ploomy.checkouts.local import LocalCheckout, without_programs
from ploomy.model.values import digest

# The same work always makes the same commit, so a stopped plan is found again.
SIGNATURE = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in {"NAME": "Ploomy", "EMAIL": "", "DATE": "@0 +0000"}.items()
}


class Snapshots:
    def __init__(self, root: Path, checkout: LocalCheckout, environment: Mapping[str, str]) -> None:
        self.path = root.absolute() / f"{digest(str(checkout.objects))}.git"
        self._checkout = checkout
        self._environment = environment
        self._git = Git.isolated(environment)

    async def take(self, also: Collection[str] = ()) -> tuple[str, tuple[str, ...]]:
        """The commit, which holds the untracked files in `also`, and the changed files it lacks."""
        await self._create()
        checkout, wanted = self._checkout, [*self._checkout.changed, *also]
        if not (wanted or checkout.dropped):
            return checkout.commit, ()
        git = await without_programs(Git.as_user(self._environment), checkout.root)
        git = git.configured({"core.splitIndex": "false", "core.sparseCheckout": "false"})
        with TemporaryDirectory(dir=self.path) as scratch:
            ours = {
                "GIT_INDEX_FILE": f"{scratch}/index",
                "GIT_OBJECT_DIRECTORY": str(self.path / "objects"),
            }
            git = replace(git, environment={**git.environment, **ours, **SIGNATURE})

            async def run(*arguments: str, paths: Iterable[str] = ()) -> str:
                listed = b"".join(os.fsencode(path) + b"\0" for path in paths)
                return os.fsdecode(await git.run("-C", checkout.root, *arguments, stdin=listed))

            await run("read-tree", checkout.commit)
            # A file with a filter may be committed encrypted, and lie here in the clear.
            found = (await run("check-attr", "-z", "--stdin", "filter", paths=wanted)).split("\0")
            filters = dict(zip(found[::3], found[2::3], strict=False))
            lacking = tuple(
                path for path in wanted if filters[path] not in ("unspecified", "unset")
            )
            await run("update-index", "--force-remove", "-z", "--stdin", paths=checkout.dropped)
            taken = set(wanted) - set(lacking)
            await run(
                "update-index", "--add", "--remove", "--replace", "-z", "--stdin", paths=taken
            )
            tree = (await run("write-tree")).strip()
            if tree == (await run("rev-parse", f"{checkout.commit}^{{tree}}")).strip():
                return checkout.commit, lacking
            made = await run("commit-tree", "--no-gpg-sign", "-m", checkout.commit, tree)
        return made.strip(), lacking

    async def has(self, commit: str) -> bool:
        await self._create()
        return await self._git.succeeds(f"--git-dir={self.path}", "cat-file", "-e", commit)

    async def _create(self) -> None:
        borrowed = self.path / "objects/info/alternates"
        if not borrowed.exists():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            hashes = "--object-format=" + ("sha256" if len(self._checkout.commit) == 64 else "sha1")
            await self._git.run("init", "--quiet", "--bare", "--template=", hashes, self.path)
            borrowed.write_bytes(os.fsencode(self._checkout.objects) + b"\n")
