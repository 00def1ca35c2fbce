"""The checkouts that plans share: made when one is needed, removed when none is."""

import asyncio
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ploomy.checkouts.absent import what_is_absent
from ploomy.checkouts.clone import CLONE, Clone, Remote
from ploomy.checkouts.folder import CLAIMS, Folder
from ploomy.checkouts.git import GitFailed
from ploomy.checkouts.objects import find_pointers, read_files, read_tree
from ploomy.citations.check import check_plan, files_to_read
from ploomy.citations.paths import Paths
from ploomy.model.answers import Draft
from ploomy.model.citations import DENIED, MISSING, Check
from ploomy.model.jobs import Difference

MAX_IDLE_CLONES = 20


class Checkouts:
    def __init__(self, root: Path, environment: Mapping[str, str]) -> None:
        self._root = root.absolute()
        self._environment = environment

    def ready(self, repo_id: int, commit: str) -> Path | None:
        """The commit's worktree, if it is complete."""
        return Clone(self._folder(repo_id), self._environment).worktree(_full(commit))

    async def prepare(self, repo_id: int, commit: str, remote: Remote) -> Path:
        """The commit's worktree, fetched and written if need be."""
        if ready := self.ready(repo_id, commit):
            return ready
        folder = self._folder(repo_id)
        async with folder.locked() as lock:
            return await Clone(folder, self._environment, lock).add(commit, remote)

    async def prepare_pull(
        self, repo_id: int, number: int, target: str, remote: Remote
    ) -> tuple[Difference, str, str]:
        """Its work, ready to be read, then its merge base with `target`, and its head."""
        folder = self._folder(repo_id)
        async with folder.locked() as lock:
            clone = Clone(folder, self._environment, lock)
            found = await clone.merge_base(f"refs/pull/{number}/head", target, remote)
            base, head, *tips = map(_full, found)
            return await clone.add_work(base, head, remote, *tips), base, head

    def texts(self, repo_id: int, commit: str, paths: Iterable[str]) -> dict[str, str]:
        """Those of these files that a prepared commit has."""
        return texts_in(self._folder(repo_id).path / _full(commit), paths)

    async def check(self, repo_id: int, commit: str, draft: Draft) -> Check:
        """Check a tidied draft against a prepared commit. It waits for no fetch."""
        with self._reading(repo_id, commit) as clone:
            tree, submodules, links = await read_tree(clone, _full(commit))
            denied = clone.denied(commit)
            tree = {path: blob for path, blob in tree.items() if path not in denied}
            wanted = files_to_read(draft, tree) - submodules
            contents = await read_files(clone, {path: tree[path] for path in wanted})
        check = await asyncio.to_thread(check_plan, draft, tree, contents, submodules, links)
        unseen = Paths(denied)
        problems = (
            each.but(reason=DENIED, nearest=())
            if each.reason == MISSING and each.path in unseen
            else each
            for each in check.problems
        )
        return check.but(problems=tuple(problems))

    async def absent(self, repo_id: int, commit: str) -> tuple[str, ...]:
        """Sentences on what a prepared commit's worktree lacks."""
        with self._reading(repo_id, commit) as clone:
            tree, submodules, _ = await read_tree(clone, _full(commit))
            files = {path: blob for path, blob in tree.items() if path not in submodules}
            return what_is_absent(
                submodules, await find_pointers(clone, files), clone.denied(commit)
            )

    async def tidy(self, needed: Callable[[], Mapping[int, Collection[str]]]) -> None:
        """Keep the listed commits. A repository listed with none keeps only its clone."""
        idle = 0
        for repo_id in self._most_recent_first():
            folder = self._folder(repo_id)
            async with folder.locked() as lock:
                clone = Clone(folder, self._environment, lock)
                commits = needed().get(repo_id)
                if commits is not None and not commits:
                    idle += 1
                if commits is None or (not commits and idle > MAX_IDLE_CLONES):
                    await clone.delete()
                else:
                    await clone.keep_only(commits)

    @contextmanager
    def _reading(self, repo_id: int, commit: str) -> Iterator[Clone]:
        clone = Clone(self._folder(repo_id), self._environment)
        try:
            yield clone
        except GitFailed:
            clone.distrust(_full(commit))
            raise

    def _folder(self, repo_id: int) -> Folder:
        return Folder(self._root / str(repo_id))

    def _most_recent_first(self) -> list[int]:
        names = (claims.parent.name for claims in self._root.glob(f"*/{CLAIMS}"))
        ours = [int(name) for name in names if re.fullmatch(r"-?[0-9]+", name)]
        return sorted(ours, key=lambda repo_id: -self._folder(repo_id).last_claimed(CLONE))


def texts_in(folder: Path, paths: Iterable[str]) -> dict[str, str]:
    """A path from a file that people can edit may lead anywhere."""
    inside = (path for path in paths if (folder / path).resolve().is_relative_to(folder.resolve()))
    files = {path: folder / path for path in inside if (folder / path).is_file()}
    return {path: file.read_text("utf-8-sig", "replace") for path, file in files.items()}


def _full(commit: str) -> str:
    """A commit becomes a folder's name and an argument of git's, so nothing else may pass."""
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit):
        raise GitFailed(f"{commit!r} is not a full commit id.")
    return commit
