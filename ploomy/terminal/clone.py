"""Plans as any clone can read them: the text through its git, and the approval from the issue."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Final, Literal

from ploomy.checkouts.git import CommitGone, GitFailed, Unreachable
from ploomy.checkouts.upstream import GitRemote, Upstream, remotes_of
from ploomy.errors import PloomyError
from ploomy.github import approvals
from ploomy.github.client import Client
from ploomy.github.errors import Rejected, Unavailable, remedy_for
from ploomy.github.visiting import client_for
from ploomy.model.delivery import Approval, Delivery, Drift
from ploomy.model.on_github import SeenIssue, SeenRepo
from ploomy.model.plan import Origin
from ploomy.model.repo_config import RepoConfig
from ploomy.model.thread import Ours
from ploomy.model.work import Published
from ploomy.rules import believing
from ploomy.settings import Settings
from ploomy.text.plan_file import PlanDocument, parse
from ploomy.text.repo_config import CONFIG_PATH, Mistake, read_config
from ploomy.text.step_files import files_of

_CHANGES: Final[dict[str, Literal["created", "renamed or deleted"]]] = {
    "A": "created",
    "D": "renamed or deleted",
}
_SIGN_IN = "For a private repository, or past GitHub's limit, run `gh auth login` or set GH_TOKEN."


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
    repo, issue = _guessed(remote, name or remote.repo), None
    try:
        async with _reading(settings, remote, name) as (client, repo):
            issue = await approvals.read_issue(client, repo, number)
        unread = ""
    except PloomyError as error:  # git may still be able to read the text
        unread = f"{error.cause} {error.remedy}"
    async with _fetching(settings, remote, repo, [number], app) as plans:
        return await plans.read(number, issue, unread)


async def untaken_plans(settings: Settings, app: str | None) -> list[FetchedPlan]:
    """Those whose issue is labelled as approved, whether or not that can be believed."""
    if not (remotes := await remotes_of(Path.cwd(), settings.environment)):
        cause = f"{Path.cwd()} is not in a clone of a repository on GitHub."
        raise PloomyError(cause, "Run this in one. `git remote -v` shows where a clone is from.")
    async with _reading(settings, remotes[0], None) as (client, repo):
        issues = await approvals.labelled_approved(client, repo)
        labelled = [each.approved_label.at for each in issues if each.approved_label]
        pulls = await approvals.pulls_since(client, repo, min(labelled)) if labelled else []
    if not (issues := [each for each in issues if not believing.is_taken(each, pulls)]):
        return []
    numbers = [each.number for each in issues]
    async with _fetching(settings, remotes[0], repo, numbers, app) as plans:
        return [await plans.read(each.number, each) for each in issues]


def _guessed(remote: GitRemote, name: str) -> SeenRepo:
    """For when GitHub's API cannot be read. A host with no dot is an alias of ssh's."""
    host = remote.host if "." in remote.host else "github.com"
    return SeenRepo(name, f"https://{host}/{name}", default_branch="")


@asynccontextmanager
async def _reading(
    settings: Settings, remote: GitRemote, name: str | None
) -> AsyncIterator[tuple[Client, SeenRepo]]:
    wanted = name or remote.repo
    # Another server's repository must not be mistaken for its namesake on github.com.
    is_elsewhere = "." in remote.host and "github.com" not in remote.host
    if is_elsewhere and settings.github_api_url == "https://api.github.com":
        remedy = f"For GitHub Enterprise, set PLANNER_GITHUB_API_URL=https://{remote.host}/api/v3."
        raise PloomyError(f"This clone is from {remote.host}, and not from github.com.", remedy)
    try:
        async with client_for(settings, wanted) as (client, own_app):
            repo = await approvals.read_repo(client, wanted, or_parent=name is None)
            yield client, repo._replace(own_app=own_app)
    except (Rejected, Unavailable) as error:
        cause = f"GitHub's API did not show {wanted}: {str(error).rstrip('.')}."
        is_renamed = isinstance(error, Rejected) and error.status == 301
        remedy = "Give its new name with `git remote set-url`." if is_renamed else _SIGN_IN
        raise PloomyError(cause, remedy_for(error) or remedy) from None


@asynccontextmanager
async def _fetching(
    settings: Settings, remote: GitRemote, repo: SeenRepo, numbers: Sequence[int], app: str | None
) -> AsyncIterator["_Plans"]:
    try:
        upstream = await Upstream.of(Path.cwd(), remote.address_of(repo.name), settings.environment)
        branches = await upstream.branches()
        # The App's name is read only from a branch that GitHub itself calls the default.
        default = branches.get(repo.default_branch)
        heads = [branches.get(Origin(number=number).branch, "") for number in numbers]
        await upstream.fetch([default or "", *heads])
        config = read_config(await upstream.file(default, CONFIG_PATH) if default else b"")
        yield _Plans(upstream, repo, branches, config, app)
    except (CommitGone, GitFailed, Unreachable) as error:
        cause = f"git could not fetch from {repo.name}: {error}"
        raise PloomyError(cause, "Make `git fetch` work here, with no prompt.") from None


class _Plans:
    def __init__(
        self,
        upstream: Upstream,
        repo: SeenRepo,
        branches: dict[str, str],
        config: RepoConfig | Mistake,
        app: str | None,
    ) -> None:
        self._upstream, self._repo, self._branches = upstream, repo, branches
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
        )
        status = believing.status_of(issue, app) if issue else Ours()
        announced = (believing.announcement_of(issue, app) if issue else None) or Ours()
        head, base = self._branches.get(origin.branch), self._branches.get(self._base_branch)
        texts = await self._texts(origin.path, head, status.approved_commit, announced.commit)
        commit = next(filter(texts.get, texts), None)
        text = texts[commit] if commit else ""
        document = parse(text)
        verdict: Approval | str
        if not issue:
            verdict = unread
        else:
            verdict = believing.approval_of(issue, app, head, texts) if app else self._why_no_app
        await self._upstream.fetch([base or ""])
        delivery = Delivery(
            version=announced.version if announced.key else document.version,
            published=Published(url=f"{repo.url}/blob/{commit}/{origin.path}", commit=commit),
            branch=self._base_branch or None,
            commit=document.commit,
            text=text,
            drift=await self._drift(document, base),
            request_changed=status.request_changed,
            approval=None if isinstance(verdict, str) else verdict,
        )
        # The planner's title, since an outsider may have written the issue's.
        origin = origin.but(title=document.title)
        return FetchedPlan(origin, delivery, verdict if isinstance(verdict, str) else "", base)

    async def _texts(self, path: str, *commits: str | None) -> dict[str, str]:
        """The plan's file at each commit that can still be had, in the same order."""
        return {
            commit: (await self._upstream.file(commit, path)).decode(errors="replace")
            for commit in dict.fromkeys(filter(None, commits))
            if await self._upstream.fetch_if_kept(commit)
        }

    async def _drift(self, plan: PlanDocument, base: str | None) -> tuple[Drift, ...]:
        """Worked out here, since the daemon may have been asleep while the code moved."""
        if not (base and plan.commit) or plan.commit == base:
            return ()
        if not await self._upstream.fetch_if_kept(plan.commit):
            return ()
        changes = await self._upstream.changes(plan.commit, base)
        paths = {file.path for step in plan.steps for file in files_of(step.body)[0]}
        return tuple(
            Drift(path=path, change=_CHANGES.get(letter, "changed"))
            for path, letter in changes.items()
            if path in paths
        )
