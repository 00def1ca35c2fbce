"""A GitHub issue as the channel of the pipeline."""

import asyncio
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path

from ploomy.checkouts import Remote
from ploomy.clock import Clock
from ploomy.github import rendering
from ploomy.github.attachments import fetch_files, fetch_images
from ploomy.github.branch import PlanBranch
from ploomy.github.code import Code
from ploomy.github.errors import Rejected, Unavailable
from ploomy.github.issues import Issues
from ploomy.github.repos import Directory, Repo
from ploomy.model.pauses import Hold
from ploomy.model.plan import Materials, Notice, Plan, Published, SecretFound, Standing, issue_of
from ploomy.model.states import State
from ploomy.model.steps import Gather, Snapshot
from ploomy.model.thread import Source, Thread
from ploomy.rules.admission import not_served
from ploomy.settings import Settings
from ploomy.store.files import PlanFiles
from ploomy.text.filter import Filter, split

# Steps come in bursts. Within one, an issue that has not changed is read with two requests.
BURST = timedelta(seconds=5)


class IssueGone(Exception):
    """Its text says what became of the issue."""


class RepoMissing(Exception):
    """Its text says why the App cannot use the repository."""


@dataclass(frozen=True)
class GitHub:
    directory: Directory
    issues: Issues
    code: Code
    branch: PlanBranch
    readings: dict[str, Snapshot] = field(default_factory=dict)  # the latest whole ones, by plan


class IssueChannel:
    codex_patience = timedelta(minutes=30)

    def __init__(self, github: GitHub, settings: Settings, clock: Clock, key: str) -> None:
        self.key = key
        self._github = github
        self._settings = settings
        self._clock = clock
        self._repo_id, self._number = issue_of(key)

    @property
    def repo(self) -> Repo:
        directory = self._github.directory
        if repo := directory.repos.get(self._repo_id):
            return repo
        if not directory.is_whole:
            raise Unavailable("GitHub has not listed the App's repositories.")
        raise RepoMissing(directory.why_missing(self._repo_id))

    def blank(self) -> Plan:
        now = self._clock.now()
        return Plan(key=self.key, repo_id=self._repo_id, number=self._number, since=now)

    async def read(self, plan: Plan) -> Snapshot:
        repo = self.repo
        try:
            seen = await self._read(repo, plan)
        except Rejected as error:
            if not error.moved:
                raise
            # GitHub answers alike for a renamed repository and a transferred issue.
            if await self._has_changed(repo):
                return await self.read(plan)
            if fate := await self._github.issues.fate(repo, self._number):
                raise IssueGone(fate) from None
            raise
        # Another repository may have taken this one's name, or the default branch changed.
        another = plan.issue_id not in (None, seen.thread.id)
        no_branch = isinstance(seen.source, Hold) and seen.source.kind == "repository"
        if (another or (no_branch and plan.hold != seen.source)) and await self._has_changed(repo):
            return await self.read(plan)
        if another:
            raise Unavailable("GitHub shows another issue under this number.")
        return seen

    async def remote(self) -> Remote:
        repo = self.repo
        token = await self._github.directory.app.mint(
            repo.installation_id, repository_ids=[repo.id], permissions={"contents": "read"}
        )
        return Remote(repo.clone_url, token)

    async def gather(self, wanted: Gather, images: Path) -> Materials:
        repo, github = self.repo, self._github
        client = github.directory.client(repo)
        return Materials(
            issues={n: await github.issues.linked(repo, n, at) for n, at in wanted.issues.items()},
            files=await fetch_files(client, repo, wanted.files),
            images=await fetch_images(client, repo, self._number, wanted.images, images),
        )

    async def post(self, notice: Notice, plan: Plan, thread: Thread, clean: Filter) -> int:
        self._github.readings.pop(self.key, None)
        body = rendering.comment(notice, plan, thread, clean, self._settings.issue_label)
        return await self._github.issues.post(self.repo, self._number, body)

    async def react(self, comment_id: int) -> None:
        await self._github.issues.react(self.repo, comment_id)

    async def published_text(self, plan: Plan) -> str | None:
        return await self._github.branch.text(self.repo, plan)

    async def standing_text(self, plan: Plan) -> str | None:
        return await self._github.branch.standing(self.repo, plan)

    async def publish(self, plan: Plan, text: str) -> Published | Standing | SecretFound:
        files = PlanFiles(self._settings.plans_dir)
        files.keep_copy(f"{self.repo.name}/{self._number}.plan.md", text)
        result = await self._github.branch.publish(self.repo, plan, text)
        if isinstance(result, Published) and result.refusal:
            return result.but(parts=tuple(split(text, rendering.MAX_TEXT_CHARS)))
        return result

    async def _read(self, repo: Repo, plan: Plan) -> Snapshot:
        at, readings = self._clock.now(), self._github.readings
        for key in [key for key, each in readings.items() if not each.at <= at < each.at + BURST]:
            del readings[key]
        last = readings.get(self.key)
        if last and await self._github.issues.is_unchanged(repo, self._number, last.thread):
            return replace(last, at=at)
        readings.pop(self.key, None)
        thread, source = await self._read_whole(repo, plan)
        seen = Snapshot(thread, source, at)
        if (
            isinstance(source, Source)
            and thread.labelling
            and thread.id == plan.issue_id
            and not thread.lacks_edits
        ):
            readings[self.key] = seen
        return seen

    async def _read_whole(self, repo: Repo, plan: Plan) -> tuple[Thread, Source | Hold]:
        github = self._github
        if plan.state is State.HELD and not await github.directory.serves(repo):
            return await github.issues.glance(repo, self._number), not_served(repo.name)
        served, thread, source = await asyncio.gather(
            github.directory.serves(repo),
            github.issues.read(repo, self._number, plan.comments_needed),
            github.code.source(repo),
        )
        return thread.but(served=served), source if served else not_served(repo.name)

    async def _has_changed(self, repo: Repo) -> bool:
        await self._github.directory.refresh()
        now = self.repo
        return (now.name, now.default_branch) != (repo.name, repo.default_branch)
