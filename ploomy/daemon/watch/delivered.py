"""Follows delivered plans until their issues close, with one set of requests a repository."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from ploomy.daemon.watch.drift import with_drift
from ploomy.github.code import Code
from ploomy.github.lists import ListedPull, Lists
from ploomy.github.repos import Repo
from ploomy.github.sub_issues import SubIssue, SubIssues
from ploomy.model.delivery import Delivery, PlanPull, Pull
from ploomy.model.plan import Origin, issue_of
from ploomy.model.results import Followed, Result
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
    plan_branches: dict[str, str]
    pushed_at: str  # when the repository was last pushed to, as of that list
    any_approved: bool
    sub_issues: list[SubIssue] | None  # polled only while some plan there is split
    generation: int


class Follower:
    def __init__(
        self,
        store: Store,
        code: Code,
        lists: Lists,
        sub_issues: SubIssues,
        record: Callable[[str, Result], None],
    ) -> None:
        self.branches = store.followed_branches()
        self._store = store
        self._code = code
        self._lists = lists
        self._sub_issues = sub_issues
        self._record = record
        self._seen: dict[int, _Seen] = {}
        self._generations: Counter[int] = Counter()  # rises when the followed plans change

    def cost(self, repo_id: int) -> int:
        """The requests of one sweep: each branch, the pull requests and the comments, and more."""
        seen = self._seen.get(repo_id)
        more = seen.any_approved + (seen.sub_issues is not None) if seen else 0
        return len(self.branches[repo_id]) + 2 + more if repo_id in self.branches else 0

    async def follow(self, repo: Repo) -> None:
        generation, last = self._generations[repo.id], self._seen.get(repo.id)
        last = last if last and last.generation == generation else None
        seen = await self._look(repo, last, generation)
        if last and seen == replace(last, pulls=last.pulls[: len(seen.pulls)]):
            return
        whole = True
        keys = self._store.followed(repo.id)
        planned = {issue_of(key)[1] for key in keys}
        for key in keys:
            if (plan := self._store.plan(key)) and (was := plan.delivery):
                now = await self._with_news(repo, plan.origin, was, seen)
                now = now.but(other_pulls=_others(repo, plan.origin, now, seen.pulls, planned))
                pulls = (*now.pulls, *now.step_pulls)
                if (head := seen.heads.get(was.branch or "")) and (
                    not last or last.heads != seen.heads or pulls != (*was.pulls, *was.step_pulls)
                ):
                    now = await self._with_drift(repo, now, head)
                if now != was:
                    self._record(key, Followed(was, now))
                    # It is dropped if the plan changed meanwhile.
                    whole &= bool((plan := self._store.plan(key)) and plan.delivery == now)
                whole &= all(pull.files is not None for pull in pulls if pull.merged)
        # Files that could not be listed are asked for again at the next sweep.
        self._seen[repo.id] = seen if whole else replace(seen, pulls=[], heads={})
        if any(head.branch != branch for branch, head in seen.heads.items()):
            self.reload(repo.id)

    async def plan_of(self, repo: Repo, pull: int) -> str | None:
        """The key of the plan that hears commands on this pull request."""
        if repo.id in self.branches:
            await self.follow(repo)  # it may have been opened since the last sweep
        followed = filter(None, map(self._store.plan, self._store.followed(repo.id)))
        for plan in (*followed, *self._store.busy()):
            if plan.origin.repo_id == repo.id and (it := plan.delivery):
                known = (it.plan_pull, *it.pulls, *it.step_pulls, *it.other_pulls)
                if any(each and each.number == pull for each in known):
                    return plan.key
        return None

    async def _look(self, repo: Repo, last: _Seen | None, generation: int) -> _Seen:
        if last:
            approved, split = last.any_approved, last.sub_issues is not None
        else:
            approved, split = self._store.any_approved_or_split(repo.id)
        # Heads first: a merge that shows in a head then shows in its pull request too.
        heads = {
            branch: await self._head(repo, branch) for branch in self.branches.get(repo.id, ())
        }
        since = last.pulls[0].updated_at if last and last.pulls else _EVER
        # The list of repositories tells of a push minutes late, which is too late for an approval.
        known = last if last and last.pushed_at == repo.pushed_at and not approved else None
        return _Seen(
            heads,
            await self._lists.pulls(repo, since),
            known.plan_branches if known else await self._lists.plan_branches(repo),
            repo.pushed_at,
            approved,
            await self._sub_issues.ours(repo) if split else None,
            generation,
        )

    async def _with_news(self, repo: Repo, origin: Origin, was: Delivery, seen: _Seen) -> Delivery:
        ours = (each for each in seen.sub_issues or () if each.step.endswith(f" {origin.number}"))
        steps = was.sub_issues | {each.number: each.standing for each in ours}
        now = was.but(
            sub_issues=steps,
            pulls=await self._closing(repo, {origin.number or 0}, was, was.pulls, seen.pulls),
            step_pulls=await self._closing(repo, set(steps), was, was.step_pulls, seen.pulls),
        )
        if (head := seen.plan_branches.get(origin.branch)) != was.branch_head:
            now = now.but(branch_head=head, unread_push=True)
        own = [
            each
            for each in seen.pulls
            if (each.branch, each.from_repo) == (origin.branch, repo.id)
            and origin.number not in each.closes
        ]
        latest = max(own, key=lambda each: each.number, default=None)
        if latest is None or (was.plan_pull and latest.number < was.plan_pull.number):
            return now
        is_open = latest.state == "open"
        if was.is_in_merge(latest.merged_at, latest.head):
            # Its branch is likely to be deleted.
            commit = was.published.commit or latest.head
            now = now.but(published__url=f"{repo.url}/blob/{commit}/{origin.path}")
        return now.but(
            plan_pull=PlanPull(number=latest.number, open=is_open, updated_at=latest.updated_at)
        )

    async def _head(self, repo: Repo, branch: str) -> _Head:
        """A base branch that was renamed or deleted gives way to the default branch."""
        commit = await self._code.head(repo, branch)
        if commit is None and branch != repo.default_branch:
            return await self._head(repo, repo.default_branch)
        return _Head(branch, commit)

    async def _closing(
        self,
        repo: Repo,
        issues: set[int],
        delivery: Delivery,
        before: tuple[Pull, ...],
        listed: list[ListedPull],
    ) -> tuple[Pull, ...]:
        pulls = {pull.number: pull for pull in before}
        for each in listed:
            known = pulls.pop(each.number, None)
            # One that was merged before this version was asked for is part of its starting point.
            past = each.merged_at and delivery.asked_at and each.merged_at < delivery.asked_at
            if issues & each.closes and not past:
                files = known.files if known and known.head == each.head else None
                if files is None and each.merged_at:  # its changes are no drift
                    files = await self._lists.pull_files(repo, each.number)
                pulls[each.number] = _pull(each, files)
        return tuple(pulls[number] for number in sorted(pulls))

    async def _with_drift(self, repo: Repo, delivery: Delivery, head: _Head) -> Delivery:
        if head.commit is None:
            return delivery
        return await with_drift(self._code, repo, delivery.but(branch=head.branch), head.commit)

    def reload(self, repo_id: int) -> None:
        """The plans that are followed there may have changed."""
        self.branches.pop(repo_id, None)
        self.branches |= self._store.followed_branches(repo_id)
        self._generations[repo_id] += 1
        self._seen.pop(repo_id, None)


def _others(
    repo: Repo, origin: Origin, delivery: Delivery, listed: list[ListedPull], planned: set[int]
) -> tuple[Pull, ...]:
    """A comment on a pull request shows in this list, so no other is polled for `/ploomy check`."""
    issues = {origin.number or 0, *delivery.sub_issues}
    closing = {pull.number for pull in (*delivery.pulls, *delivery.step_pulls)}
    pulls = {pull.number: pull for pull in delivery.other_pulls}
    for each in listed:
        pulls.pop(each.number, None)
        is_the_plans = (each.branch, each.from_repo) == (origin.branch, repo.id)
        is_for_another_plan = (each.closes & planned) - issues
        names_it = each.names & issues and not (is_the_plans or is_for_another_plan)
        if (names_it or each.number in delivery.checkups) and each.number not in closing:
            pulls[each.number] = _pull(each, None)
    return tuple(pulls[number] for number in sorted(pulls))


def _pull(listed: ListedPull, files: tuple[str, ...] | None) -> Pull:
    return Pull(
        number=listed.number,
        url=listed.url,
        head=listed.head,
        merged=listed.merged_at is not None,
        files=files,
        updated_at=listed.updated_at,
    )
