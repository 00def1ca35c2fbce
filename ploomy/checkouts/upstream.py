"""Reading the repository that a clone comes from, with the user's own git and its sign-in.

Only objects are added to the clone. Its refs, FETCH_HEAD and files stay as they are.
"""

import asyncio
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from ploomy.checkouts.git import CommitGone, Git, GitFailed
from ploomy.checkouts.local import OWNER_AND_NAME
from ploomy.citations.paths import leaves_the_checkout

_PREFERRED = ("upstream", "origin")
# With ssh's other names for it: ssh.github.com, and aliases such as github.com-work or work.
_GITHUB_COM = re.compile(r"(.+\.)?github\.com([-_][^.]*)?|[^.]*")
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class GitRemote(NamedTuple):
    name: str
    url: str
    repo: str  # owner/name

    @property
    def host(self) -> str:
        return re.split("[:/]", re.sub(r"^([\w+]+://)?([^/]*@)?", "", self.url))[0].casefold()

    @property
    def is_on_another_server(self) -> bool:
        return not _GITHUB_COM.fullmatch(self.host)

    def address_of(self, repo: str) -> str:
        """What git is to fetch from. Another repository is reached the same way as this one."""
        before, _, after = self.url.rpartition(self.repo)
        return self.name if repo.casefold() == self.repo.casefold() else before + repo + after


async def remotes_of(folder: Path, environment: Mapping[str, str]) -> list[GitRemote]:
    """Those on a server, with `upstream` first and then `origin`. None outside a clone."""
    try:
        urls = await Git.as_user(environment).settings(r"remote\..+\.url", folder)
    except GitFailed:
        return []
    remotes = [
        GitRemote(key.removeprefix("remote.").removesuffix(".url"), url, found[1])
        for key, url in urls.items()
        if (found := OWNER_AND_NAME.fullmatch(url))
    ]
    return sorted(remotes, key=lambda each: (*_PREFERRED, each.name).index(each.name))


@dataclass(frozen=True)
class Upstream:
    git: Git
    root: Path
    address: str
    branches: dict[str, str]  # their latest commits, as the server has just listed them
    _fetched: set[str] = field(default_factory=set)

    @classmethod
    async def of(cls, folder: Path, address: str, environment: Mapping[str, str]) -> Self:
        git = Git.downloading(environment)
        up, listed = await asyncio.gather(
            git.run("-C", folder, "rev-parse", "--show-cdup"),
            git.run("-C", folder, "ls-remote", "--heads", "--", address),
        )
        pairs = (line.partition("\trefs/heads/") for line in os.fsdecode(listed).split("\n"))
        branches = {name: commit for commit, _, name in pairs if name}
        return cls(git, folder / up.decode().strip(), address, branches)

    async def fetch(self, commits: Iterable[str | None]) -> None:
        if wanted := set(filter(_COMMIT.fullmatch, filter(None, commits))) - self._fetched:
            options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-prune", "--refmap=")
            await self._run(
                "fetch", *options, "--recurse-submodules=no", "--", self.address, *sorted(wanted)
            )
            self._fetched.update(wanted)

    async def fetch_if_kept(self, commit: str) -> bool:
        """For a commit that may be on no branch any more."""
        with suppress(CommitGone, GitFailed):
            await self.fetch([commit])
        return commit in self._fetched

    async def file(self, commit: str, path: str) -> bytes:
        """Empty where there is no such file."""
        listed = await self._run("ls-tree", "--full-tree", "--end-of-options", commit, path)
        kind, blob = listed.decode().split()[1:3] or ("", "")
        return await self._run("cat-file", "blob", blob) if kind == "blob" else b""

    async def objects(self, commit: str, paths: Collection[str]) -> dict[str, str]:
        """The blob or tree at each of these paths that exists."""
        inside = [path for path in paths if "\0" not in path and not leaves_the_checkout(path)]
        command = ("--literal-pathspecs", "ls-tree", "--full-tree", "-t", "-z", commit, "--")
        listed = await self._run(*command, *inside)
        entries = (each.partition("\t") for each in listed.decode(errors="replace").split("\0"))
        return {path: about.split()[2] for about, _, path in entries if about and path in paths}

    async def content(self, blob: str, limit: int) -> bytes | None:
        """None if it is no file, or has `limit` bytes or more."""
        ask = ("-C", self.root, "cat-file", "--batch-check")
        _, kind, *size = (await self.git.run(*ask, stdin=f"{blob}\n".encode())).split()
        is_readable = kind == b"blob" and int(size[0]) < limit
        return await self._run("cat-file", "blob", blob) if is_readable else None

    async def _run(self, command: str, *arguments: str) -> bytes:
        return await self.git.run("-C", self.root, command, *arguments)
