"""A throwaway copy of the code, as a git repository of its own with no history."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from ploomy.agents.process import Command, run_bounded
from ploomy.agents.spool import Spool
from ploomy.checkouts.clone import AS_COMMITTED
from ploomy.checkouts.git import DEADLINE_SECONDS, Git, GitFailed
from ploomy.checkouts.snapshots import SIGNATURE
from ploomy.sandbox.folders import remove

# With these, git writes one pack, and spends no time on making it small.
_QUICK = {"core.compression": "0", "core.bigFileThreshold": "1", "gc.auto": "0"}
_LINK = "120000"


class Copy:
    """The sandbox keeps `.git` read-only, so git can be trusted with it afterwards."""

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self._folder = folder
        self._live, self._saved = folder / "live", folder / "saved"
        self.code, self.home = self._live / "code", self._live / "home"
        self.code.mkdir(parents=True)
        self.home.mkdir()
        git = Git.isolated(environment)
        self._git = replace(git, environment={**git.environment, **SIGNATURE})

    async def fill_from(self, worktree: Path) -> None:
        """Tracked files become those of `worktree`. What `setup` has installed stays."""
        store, index = self.code / ".git", self._folder / "index"
        if not store.exists():
            await self._git.run("init", "--quiet", "--template=", "-b", "main", self.code)
            (store / "info").mkdir()
            (store / "info/attributes").write_text(AS_COMMITTED)
        variables = {**self._git.environment, "GIT_INDEX_FILE": str(index)}
        git, there = replace(self._git, environment=variables), f"--git-dir={store}"
        await git.configured(_QUICK).run("-C", worktree, there, "--work-tree=.", "add", "-Af")
        # A worktree holds each link as a plain file. In the sandbox, none can lead anywhere.
        listed = os.fsdecode(await self._git.run("-C", worktree, "ls-files", "--stage", "-z"))
        links = [each for each in listed.split("\0") if each.startswith(_LINK)]
        kept = (f"{each}\0" for each in links if (worktree / each.partition("\t")[2]).exists())
        await git.run(there, "update-index", "-z", "--index-info", stdin=os.fsencode("".join(kept)))
        tree = (await git.run(there, "write-tree")).decode().strip()
        index.unlink()
        await self._git.run("-C", self.code, "read-tree", "-u", "--reset", tree)
        await self._git.run("-C", self.code, "commit", "--quiet", "--allow-empty", "-m", "The code")

    async def add(self, diff: str, replacing: Iterable[str] = ()) -> None:
        """Through git, which writes nothing outside the copy, or beyond a link."""
        if paths := [f":(literal){path}" for path in replacing]:
            await self._git.run("-C", self.code, "rm", "-qf", "--ignore-unmatch", "--", *paths)
        if diff:
            await self._git.run("-C", self.code, "apply", "--recount", stdin=diff.encode())

    async def save(self) -> None:
        """Keeps it as it is now. An environment holds its own path, so each use is at that path."""
        self._live.rename(self._saved)
        await self.restore()

    async def restore(self) -> None:
        await remove(self._live)
        copying = Command(("cp", "-a", "saved", "live"), {"PATH": os.defpath}, self._folder)
        if await run_bounded(copying, spool := Spool(self._folder), DEADLINE_SECONDS, 1 << 20) != 0:
            raise GitFailed(f"The code could not be copied. {spool.errors()[-200:]}")

    async def new_paths(self) -> list[str]:
        """Since it was saved, but for those that the saved code ignores."""
        saved = self._saved / "code"
        where = ("-C", self.code, f"--git-dir={saved / '.git'}", "--work-tree=.")
        listed = await self._git.run(*where, "ls-files", "--others", "--exclude-standard", "-z")
        paths = os.fsdecode(listed).split("\0")[:-1]
        new = [path for path in paths if not os.path.lexists(saved / path)]
        # Asked again, since the copy's own .gitignore may have been changed.
        names = os.fsencode("".join(f"./{path}\0" for path in new))
        try:
            ignored = await self._git.run("-C", saved, "check-ignore", "-z", "--stdin", stdin=names)
        except GitFailed:  # as it does where none is ignored
            return new
        return [path for path in new if os.fsencode(f"./{path}") not in ignored.split(b"\0")]
