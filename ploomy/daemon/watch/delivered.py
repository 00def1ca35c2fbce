"""Follows delivered plans until their issues close, with one set of requests a repository."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from ploomy.github.code import Code
from ploomy.github.lists import ListedPull, Lists
from ploomy.github.repos import Repo
from ploomy.model.delivery import Delivery, Pull
from ploomy.model.results import Followed, Result
from ploomy.rules.drift import drift, watched_files
from ploomy.store.store import Store

_EVER = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class _Head:
    branch: str
    commit: str | None


@dataclass(frozen=True)
class _Seen:
    heads: dict[str, _Head]
    pulls: list[ListedPull]
    generation: int


class Follower:
    def __init__(
        self, store: Store, code: Code, lists: Lists, record: Callable[[str, Result], None]
    ) -> None:
        self.branches = store.followed_branches()
        self._store = store
        self._code = code
        self._lists = lists
        self._record = record
        self._seen: dict[int, _Seen] = {}
        self._generations: Counter[int] = Counter()  # rises when the followed plans change

    def cost(self, repo_id: int) -> int:
        """The requests of one sweep: each branch, the pull requests and the comments."""
        return len(self.branches[repo_id]) + 2 if repo_id in self.branches else 0

    async def follow(self, repo: Repo) -> None:
        generation, last = self._generations[repo.id], self._seen.get(repo.id)
        last = last if last and last.generation == generation else None
        # Heads first: a merge that shows in a head then shows in its pull request too.
        heads = {
            branch: await self._head(repo, branch) for branch in self.branches.get(repo.id, ())
        }
        since = last.pulls[0].updated_at if last and last.pulls else _EVER
        pulls = await self._lists.pulls(repo, since)
        if last and last.heads == heads and last.pulls[: len(pulls)] == pulls:
            return
        whole = True
        for key in self._store.followed(repo.id):
            if (plan := self._store.plan(key)) and (was := plan.delivery):
                now = was.but(pulls=await self._closing(repo, plan.origin.number, was, pulls))
                if (head := heads.get(was.branch or "")) and (
                    not last or last.heads != heads or now.pulls != was.pulls
                ):
                    now = await self._with_drift(repo, now, head)
                if now != was:
                    self._record(key, Followed(was, now))
                whole &= all(pull.files is not None for pull in now.pulls)
        # Files that could not be listed are asked for again at the next sweep.
        self._seen[repo.id] = _Seen(heads, pulls if whole else [], generation)
        if any(head.branch != branch for branch, head in heads.items()):
            self.reload(repo.id)

    async def _head(self, repo: Repo, branch: str) -> _Head:
        """A base branch that was renamed or deleted gives way to the default branch."""
        commit = await self._code.head(repo, branch)
        if commit is None and branch != repo.default_branch:
            return await self._head(repo, repo.default_branch)
        return _Head(branch, commit)

    async def _closing(
        self, repo: Repo, number: int | None, delivery: Delivery, listed: list[ListedPull]
    ) -> tuple[Pull, ...]:
        pulls = {pull.number: pull for pull in delivery.pulls}
        for each in listed:
            known = pulls.pop(each.number, None)
            # One that was merged before this version was asked for is part of its starting point.
            past = each.merged_at and delivery.asked_at and each.merged_at < delivery.asked_at
            if number in each.closes and not past:
                files = known.files if known and known.head == each.head else None
                if files is None:
                    files = await self._lists.pull_files(repo, each.number)
                pulls[each.number] = Pull(
                    number=each.number,
                    url=each.url,
                    head=each.head,
                    merged=each.merged_at is not None,
                    files=files,
                )
        return tuple(pulls[number] for number in sorted(pulls))

    async def _with_drift(self, repo: Repo, delivery: Delivery, head: _Head) -> Delivery:
        if head.commit is None:
            return delivery
        if head.commit == delivery.commit:
            return delivery.but(drift=(), branch=head.branch)
        paths = [file.path for file in watched_files(delivery)]
        blobs = await self._code.blobs(repo, head.commit, paths)
        return delivery.but(drift=drift(delivery, blobs), branch=head.branch)

    def reload(self, repo_id: int) -> None:
        """The plans that are followed there may have changed."""
        self.branches.pop(repo_id, None)
        self.branches |= self._store.followed_branches(repo_id)
        self._generations[repo_id] += 1
        self._seen.pop(repo_id, None)
