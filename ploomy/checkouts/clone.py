"""One repository's bare clone and its worktrees. Whoever changes it holds the folder's lock."""

import asyncio
import json
import os
import re
from base64 import b64encode
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from ploomy.checkouts.comparing import compare
from ploomy.checkouts.denied import denied_in
from ploomy.checkouts.deny_rules import denial_here
from ploomy.checkouts.folder import Folder, remove
from ploomy.checkouts.git import Git, GitFailed
from ploomy.model.jobs import Difference
from ploomy.model.values import digest

CLONE = "clone.git"
HISTORY = "history.git"

# Most work began within the first of these. Git takes the second to mean all of the history.
_DEPTHS = (200, 2**31 - 1)
_NETWORK_SETTINGS = (
    r"http\.(.+\.)?(proxy|proxyauthmethod|version|sslbackend|(proxy)?ssl(cainfo|capath|cert|key))"
)
_CONFIG = {
    # A link is written as a plain file, so that none leads an agent out of the checkout.
    "core.symlinks": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "fetch.unpackLimit": "1",
    "repack.writeBitmaps": "false",
    # Git would send the token on to wherever a redirect points.
    "http.followRedirects": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
}
AS_COMMITTED = "* -text -ident -filter -working-tree-encoding\n"
_SEARCH_ALL = "# Not in the repository. It lets a search find files that .gitignore matches.\n!*\n"
_LEFT_BY_A_KILL = ("*.lock", "refs/**/*.lock", "objects/pack/*tmp[-_]*", "objects/pack/*.keep")


@dataclass(frozen=True)
class Remote:
    """A clone URL and its token, or the path of a local checkout."""

    url: str
    token: str | None = field(repr=False)
    folder: Path | None = None  # where the user is, in their own checkout
    # Where it lacks files of the commit that is asked for: a commit to read in its place.
    stand_in: str | None = None


class _Seal(NamedTuple):
    """What a worktree lacks, and what it takes to tell that this machine's rules have changed."""

    folder: str | None
    url: str
    rules: str
    denied: list[str]


class Clone:
    def __init__(self, folder: Folder, environment: Mapping[str, str], *locks: int) -> None:
        self._folder = folder
        self._path = folder.path / CLONE
        self._environment = environment
        self._git = replace(Git.isolated(environment), config=_CONFIG, locks=locks)
        self._here = f"--git-dir={self._path}"

    def worktree(self, commit: str) -> Path | None:
        path = self._folder.path / commit
        if not ((seal := self._read_seal(commit)) and (path / ".git").exists()):
            return None
        folder = Path(seal.folder) if seal.folder else None
        rules = digest(repr(denial_here(self._environment, folder, seal.url)))
        return path if rules == seal.rules else None

    def denied(self, commit: str) -> set[str]:
        """The files that deny rules keep out of a prepared commit's worktree."""
        return set(seal.denied) if (seal := self._read_seal(commit)) else set()

    def distrust(self, commit: str) -> None:
        """Have the next `add` read the whole commit again."""
        self._seal(commit).unlink(missing_ok=True)

    async def add(self, commit: str, remote: Remote) -> Path:
        await self._open(commit)
        if ready := self.worktree(commit):
            return ready
        if self._read_seal(commit) and (self._folder.path / commit / ".git").exists():
            # Only the rules have changed, and an agent may be at work in the folder.
            with suppress(GitFailed):
                return await self._withhold(commit, remote)
        try:
            return await self._add(commit, remote)
        except GitFailed:
            if await self._git.succeeds(self._here, "fsck", "--no-dangling"):
                raise
        await self._create(commit)
        return await self._add(commit, remote)

    async def merge_base(self, work: str, target: str, remote: Remote) -> list[str]:
        """Where `work` left `target`, then the heads of both and of the default branch.

        Only commits are fetched, and none is kept.
        """
        history = self._folder.path / HISTORY
        there = f"--git-dir={history}"
        await self._folder.discard(HISTORY)
        self._folder.claim(HISTORY)
        try:
            await self._git.run("init", "--quiet", "--bare", "--template=", history)
            refs = (f"+{work}:refs/work", f"+{target}:refs/target", "+HEAD:refs/default")
            for depth in _DEPTHS:
                await self._fetch(there, remote, refs, f"--depth={depth}", "--filter=tree:0")
                with suppress(GitFailed):
                    base = await self._git.run(there, "merge-base", "refs/work", "refs/target")
                    names = (ref.rpartition(":")[2] for ref in refs)
                    return (base + await self._git.run(there, "rev-parse", *names)).decode().split()
        finally:
            await self._folder.discard(HISTORY)
        raise GitFailed("It shares no history with the branch that it is to go to.")

    async def add_work(self, base: str, head: str, remote: Remote, *tips: str) -> Difference:
        """Writes the worktree of the commit that a reviewer is to read.

        The deny rules at `tips` hold too, or work could escape one by starting from before it.
        """
        await self._open(base)
        for commit in dict.fromkeys((base, *tips, head)):
            await self._have(commit, remote)
        denial = denial_here(self._environment, None, remote.url)
        found = await compare(self._git, self._path, base, head, denial, *tips)
        await self.add(found.commit, remote)
        # GitHub does not know our own commit, and so could not send only the difference from it.
        await self._git.run(self._here, "update-ref", "refs/heads/latest", base)
        return found

    async def keep_only(self, commits: Collection[str]) -> None:
        """Remove other worktrees, and objects that neither these nor the latest commit need."""
        await self._drop(*self._folder.claimed() - {CLONE, *commits})
        # Each fetch adds one pack, so more packs than commits means that some are spent.
        if len(list(self._path.glob("objects/pack/pack-*.pack"))) > max(1, len(commits)):
            self._clear_leftovers()
            if not await self._git.succeeds(self._here, "repack", "-a", "-d", "-q", "-n"):
                await self._discard()

    async def delete(self) -> None:
        await self._drop(*self._folder.claimed() - {CLONE})
        await self._discard()

    async def read(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return await self._git.run(self._here, *arguments, stdin=stdin)

    def _seal(self, commit: str) -> Path:
        """Written last, and inside the clone, so that it vouches for the files and the objects."""
        return self._path / "worktrees" / commit / "ploomy-complete"

    def _read_seal(self, commit: str) -> _Seal | None:
        try:
            return _Seal(*json.loads(self._seal(commit).read_bytes()))
        except (OSError, ValueError):
            return None

    async def _discard(self) -> None:
        if CLONE in self._folder.claimed():
            # What vouches for the clone goes first, in case we are killed halfway.
            await remove(self._path / "info")
            await remove(self._path / "worktrees")
            await self._folder.discard(CLONE)

    async def _open(self, commit: str) -> None:
        self._folder.claim(CLONE)
        if not (self._path / "info/attributes").exists():
            await self._create(commit)

    async def _create(self, commit: str) -> None:
        await self._discard()
        self._folder.claim(CLONE)
        hashes = "--object-format=" + ("sha256" if len(commit) == 64 else "sha1")
        await self._git.run("init", "--quiet", "--bare", "--template=", hashes, self._path)
        (self._path / "info").mkdir()
        (self._path / "info/attributes").write_text(AS_COMMITTED)

    async def _have(self, commit: str, remote: Remote) -> None:
        self._clear_leftovers()
        for other in self._folder.claimed() - {CLONE}:
            if not self._seal(other).exists():
                await remove(self._seal(other).parent)  # Half an entry can fail any git command.
        if not await self._git.succeeds(self._here, "rev-list", "--objects", "--quiet", commit):
            wanted = f"+{remote.stand_in}:refs/replace/{commit}" if remote.stand_in else commit
            await self._fetch(self._here, remote, [wanted], "--depth=1")
        # The next fetch offers this ref, and so gets only the difference.
        await self._git.run(self._here, "update-ref", "refs/heads/latest", commit)

    async def _add(self, commit: str, remote: Remote) -> Path:
        await self._have(commit, remote)
        await self._drop(commit)
        self._folder.claim(commit)
        path = self._folder.path / commit
        await self._git.run(self._here, "worktree", "add", "--quiet", "--detach", path, commit)
        ignored = ("ls-files", "--cached", "--ignored", "--exclude-per-directory=.gitignore")
        if await self._git.run("-C", path, *ignored) and not (path / ".rgignore").exists():
            (path / ".rgignore").write_text(_SEARCH_ALL)
        return await self._withhold(commit, remote)

    async def _withhold(self, commit: str, remote: Remote) -> Path:
        """Takes denied files out of the worktree, puts back those no longer denied, and seals it.

        Their objects stay in the clone, which is outside the folder that an agent can read.
        """
        path, before = self._folder.path / commit, self.denied(commit)
        denial = denial_here(self._environment, remote.folder, remote.url)
        denied = list(await denied_in(self.read, denial, commit))
        if freed := before.difference(denied):
            names = os.fsencode("".join(f"{name}\0" for name in freed))
            await self._git.run("-C", path, "checkout-index", "-f", "-z", "--stdin", stdin=names)
        await asyncio.to_thread(_delete, path, denied)
        folder = str(remote.folder) if remote.folder else None
        seal = _Seal(folder, remote.url, digest(repr(denial)), denied)
        self._seal(commit).write_text(json.dumps(seal))
        return path

    async def _drop(self, *commits: str) -> None:
        # All stop being ready before the first wait, or a plan could take one that is about to go.
        for commit in commits:
            self.distrust(commit)
        for commit in commits:
            await remove(self._seal(commit).parent)
            await self._folder.discard(commit)

    def _clear_leftovers(self) -> None:
        for pattern in _LEFT_BY_A_KILL:
            for leftover in self._path.glob(pattern):
                leftover.unlink()

    async def _fetch(self, into: str, remote: Remote, wanted: Sequence[str], *options: str) -> None:
        fetch = (into, "fetch", "--quiet", *options, "--no-tags", "--recurse-submodules=no")
        if re.match(r"https?://", remote.url):
            git = await self._online(remote.token)
            await git.run(*fetch, "--", remote.url, *wanted)
        else:
            # The user chose this checkout, and their own list of safe folders is not read here.
            trusting = "--upload-pack=git -c 'safe.directory=*' upload-pack"
            source = remote.url if "://" in remote.url else Path(remote.url).absolute()
            await self._git.run(*fetch, trusting, "--", source, *wanted)

    async def _online(self, token: str | None) -> Git:
        """Git with the user's way out to the network, and the token."""
        found = await Git.as_user(self._environment).settings(_NETWORK_SETTINGS)
        home = self._environment.get("HOME", "~") + os.sep
        config = {n: home + v[2:] if v.startswith("~/") else v for n, v in found.items()}
        secrets: tuple[str, ...] = ()
        if token:
            basic = b64encode(f"x-access-token:{token}".encode()).decode()
            config["http.extraHeader"] = f"Authorization: Basic {basic}"
            secrets = (basic, token)
        return replace(self._git.configured(config), secrets=secrets, online=True)


def _delete(folder: Path, names: Collection[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
