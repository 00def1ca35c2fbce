"""Plans as any clone can read them: the text through its git, and the approval from the issue."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ploomy.checkouts.base import USUAL_DEFAULTS
from ploomy.checkouts.git import CommitGone, GitFailed, Unreachable
from ploomy.checkouts.upstream import GitRemote, Upstream, remotes_of
from ploomy.citations.symbols import MAX_SEARCHED_BYTES
from ploomy.errors import PloomyError
from ploomy.model.delivery import Approval, Delivery, Drift
from ploomy.model.on_github import SeenIssue, SeenRepo
from ploomy.model.plan import Origin
from ploomy.model.repo_config import RepoConfig
from ploomy.model.thread import Ours
from ploomy.model.work import Published
from ploomy.rules import believing
from ploomy.rules.drift import Comparison, drift, without_own_work
from ploomy.settings import Settings
from ploomy.text.plan_file import PlanDocument, parse
from ploomy.text.repo_config import CONFIG_PATH, Mistake, read_config
from ploomy.text.step_files import cited_in

if TYPE_CHECKING:
    from ploomy.github.approvals import Visit

_Visiting = Callable[[], AbstractAsyncContextManager["Visit"]]


@dataclass(frozen=True)
class FetchedPlan:
    origin: Origin
    delivery: Delivery  # with no text where the repository has no plan for the issue
    why_unapproved: str
    base: str | None  # the latest commit of the branch that the work will go to

    @property
    def ref(self) -> str:
        return f"{self.origin.repo}#{self.origin.number}"


async def fetch_plan(
    settings: Settings, remote: GitRemote, name: str | None, number: int, app: str | None
) -> FetchedPlan:
    """With no `name`, of the repository that `remote` is, or is a fork of."""
    repo, issue, unread = _guessed(remote, name or remote.repo), None, ""
    async with (
        _git_errors_explained(repo.name),
        _early_fetch(settings, remote, repo.name, number) as early,
    ):
        try:
            async with _reading(settings, remote, name) as visit:
                repo = visit.repo
                issue = await visit.issue(number)
        except PloomyError as error:  # git may still be able to read the text
            unread = f"{error.cause} {error.remedy}"
        again = partial(_reading, settings, remote, repo.name)
        plans = await _plans_of(await early(repo.name), repo, [number], app, again)
        return await plans.read(number, issue, unread)


async def untaken_plans(settings: Settings, app: str | None) -> list[FetchedPlan]:
    """Those whose issue is labelled as approved, whether or not that can be believed."""
    if not (remotes := await remotes_of(Path.cwd(), settings.environment)):
        cause = f"{Path.cwd()} is not in a clone of a repository on GitHub."
        raise PloomyError(cause, "Run this in one. `git remote -v` shows where a clone is from.")
    remote = remotes[0]
    async with (
        _git_errors_explained(remote.repo),
        _early_fetch(settings, remote, remote.repo) as early,
    ):
        async with _reading(settings, remote, None) as visit:
            issues = await visit.labelled_approved()
            labelled = [each.approved_label.at for each in issues if each.approved_label]
            pulls = await visit.pulls_since(min(labelled)) if labelled else []
        if not (issues := [each for each in issues if not believing.is_taken(each, pulls)]):
            return []
        numbers = [each.number for each in issues]
        again = partial(_reading, settings, remote, visit.repo.name)
        plans = await _plans_of(await early(visit.repo.name), visit.repo, numbers, app, again)
        found = [await plans.read(each.number, each) for each in issues]
        return [each for each in found if not each.delivery.rejected]


def _guessed(remote: GitRemote, name: str) -> SeenRepo:
    """For when GitHub's API cannot be read. A host with no dot is an alias of ssh's."""
    host = remote.host if "." in remote.host else "github.com"
    return SeenRepo(name, f"https://{host}/{name}", default_branch="")


@asynccontextmanager
async def _reading(
    settings: Settings, remote: GitRemote, name: str | None
) -> AsyncIterator["Visit"]:
    # Another server's repository must not be mistaken for its namesake on github.com.
    if remote.is_on_another_server and settings.github_api_url == "https://api.github.com":
        remedy = f"For GitHub Enterprise, set PLANNER_GITHUB_API_URL=https://{remote.host}/api/v3."
        raise PloomyError(f"This clone is from {remote.host}, and not from github.com.", remedy)
    # githubkit takes as long to import as git takes to fetch, so the two go on together.
    await asyncio.to_thread(import_module, "ploomy.github.approvals")
    from ploomy.github.approvals import visit_to

    async with visit_to(settings, name or remote.repo, or_parent=name is None) as visit:
        yield visit


@asynccontextmanager
async def _early_fetch(
    settings: Settings, remote: GitRemote, likely: str, number: int | None = None
) -> AsyncIterator[Callable[[str], Awaitable[Upstream]]]:
    """Starts on the likely repository while GitHub is asked which one is meant."""

    async def fetch(name: str) -> Upstream:
        upstream = await Upstream.of(Path.cwd(), remote.address_of(name), settings.environment)
        if number and (head := upstream.branches.get(Origin(number=number).branch)):
            await upstream.fetch([head, *map(upstream.branches.get, USUAL_DEFAULTS)])
        return upstream

    started = asyncio.create_task(fetch(likely))
    try:
        yield lambda name: started if name.casefold() == likely.casefold() else fetch(name)
        if number:  # a fetch that is killed leaves part of a pack in the clone
            await asyncio.wait([started])
    finally:
        started.cancel()
        await asyncio.gather(started, return_exceptions=True)


@asynccontextmanager
async def _git_errors_explained(name: str) -> AsyncIterator[None]:
    try:
        yield
    except (CommitGone, GitFailed, Unreachable) as error:
        cause = f"git could not fetch from {name}: {error}"
        raise PloomyError(cause, "Make `git fetch` work here, with no prompt.") from None


async def _plans_of(
    upstream: Upstream, repo: SeenRepo, numbers: Sequence[int], app: str | None, visiting: _Visiting
) -> "_Plans":
    # The App's name is read only from a branch that GitHub itself calls the default.
    default = upstream.branches.get(repo.default_branch)
    heads = (upstream.branches.get(Origin(number=each).branch) for each in numbers)
    await upstream.fetch([default, *heads])
    config = read_config(await upstream.file(default, CONFIG_PATH) if default else b"")
    return _Plans(upstream, repo, config, app, visiting)


class _Plans:
    def __init__(
        self,
        upstream: Upstream,
        repo: SeenRepo,
        config: RepoConfig | Mistake,
        app: str | None,
        visiting: _Visiting,
    ) -> None:
        self._visiting = visiting
        self._upstream, self._repo, self._branches = upstream, repo, upstream.branches
        if isinstance(config, Mistake):
            self._why_no_app = f"{config.hold().cause} {config.problem}"
            config = RepoConfig()
        else:
            self._why_no_app = (
                f'{repo.name} names no App. Add `app = "its-name"` to {CONFIG_PATH} '
                "on the default branch, or give --app."
            )
        self._app = (app or config.app or repo.own_app or "").removesuffix("[bot]")
        self._base_branch = config.base_branch or repo.default_branch

    async def read(self, number: int, issue: SeenIssue | None, unread: str = "") -> FetchedPlan:
        repo, app = self._repo, self._app
        origin = Origin(
            number=number,
            repo=repo.name,
            repo_url=repo.url,
            url=f"{repo.url}/issues/{number}",
            closed=bool(issue and not issue.open),
            closed_as="not planned" if issue and issue.not_planned else "completed",
        )
        status = believing.status_of(issue, app) if issue else Ours()
        announced = (believing.announcement_of(issue, app) if issue else None) or Ours()
        head, base = self._branches.get(origin.branch), self._branches.get(self._base_branch)
        texts = await self._texts(origin.path, head, status.approved_commit, announced.commit)
        commit = next(filter(texts.get, texts), None)
        text = texts[commit] if commit else ""
        document = parse(text)
        tests = await self._texts(origin.tests_path, *texts)
        verdict: Approval | str
        if not issue:
            verdict = unread
        else:
            verdict = (
                believing.approval_of(issue, app, head, texts, tests) if app else self._why_no_app
            )
        await self._upstream.fetch([base])
        delivery = Delivery(
            version=announced.version if announced.key else document.version,
            published=Published(url=f"{repo.url}/blob/{commit}/{origin.path}", commit=commit),
            branch=self._base_branch or None,
            commit=document.commit,
            text=text,
            tests=tests[commit] if commit else "",
            drift=await self._drift(document, base, issue),
            rejected=believing.rejected_by(issue, app) if issue else "",
            request_changed=status.request_changed,
            approval=None if isinstance(verdict, str) else verdict,
        )
        # The planner's title, since an outsider may have written the issue's.
        origin = origin.but(title=document.title)
        return FetchedPlan(origin, delivery, verdict if isinstance(verdict, str) else "", base)

    async def _texts(self, path: str, *commits: str | None) -> dict[str, str]:
        """The file at each commit that can still be had, in the same order."""
        return {
            commit: (await self._upstream.file(commit, path)).decode(errors="replace")
            for commit in dict.fromkeys(filter(None, commits))
            if await self._upstream.fetch_if_kept(commit)
        }

    async def _drift(
        self, plan: PlanDocument, base: str | None, issue: SeenIssue | None
    ) -> tuple[Drift, ...]:
        """Worked out here, since the daemon may have been asleep while the code moved."""
        if not (base and plan.commit) or plan.commit == base:
            return ()
        if not await self._upstream.fetch_if_kept(plan.commit):
            return ()
        upstream, cited = self._upstream, cited_in(plan.text)
        paths = {each.path for each in cited}
        before, after = await asyncio.gather(
            upstream.objects(plan.commit, paths), upstream.objects(base, paths)
        )
        comparison = Comparison(cited, before, after)
        contents = {
            blob: await upstream.content(blob, MAX_SEARCHED_BYTES)
            for blobs in comparison.to_read.values()
            for blob in blobs
        }
        found = drift(comparison, contents)
        return without_own_work(found, await self._own_work(plan, issue)) if found else ()

    async def _own_work(self, plan: PlanDocument, issue: SeenIssue | None) -> set[str]:
        """The files that were merged for the plan. What came before it is its starting point."""
        key = f"v{plan.version}-summary"
        if issue and (delivered := [each.at for each in issue.comments if each.says.key == key]):
            with suppress(PloomyError):  # the warning stands, as when the daemon cannot list them
                async with self._visiting() as visit:
                    return await visit.files_merged_for(issue, max(delivered))
        return set()
