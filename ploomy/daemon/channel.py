"""A GitHub issue as the channel of the pipeline."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from cachetools import TTLCache

from ploomy.checkouts import Remote
from ploomy.clock import Clock
from ploomy.daemon.beyond import Beyond
from ploomy.daemon.status import StatusEditor
from ploomy.daemon.watch.announced import Announcements
from ploomy.github import rendering
from ploomy.github.branch import PlanBranch
from ploomy.github.code import Code
from ploomy.github.errors import Rejected, Unavailable
from ploomy.github.issues import Issues
from ploomy.github.materials import fetch_materials
from ploomy.github.repos import Directory, Repo
from ploomy.model.outbox import Write
from ploomy.model.pauses import Hold
from ploomy.model.plan import Origin, Plan, issue_of
from ploomy.model.results import Delivered, FileOutcome
from ploomy.model.states import State
from ploomy.model.steps import Gather, Read, Snapshot
from ploomy.model.thread import Source, Thread
from ploomy.model.work import Materials, Published
from ploomy.pipeline.channel import Gone, OutOfReach
from ploomy.rules.admission import not_served
from ploomy.settings import Settings
from ploomy.store.files import PlanFiles
from ploomy.text.document import unfolded
from ploomy.text.filter import Filter, split

# Steps come in bursts. Within one, an issue that has not changed is read with two requests.
BURST_SECONDS = 5


@dataclass(frozen=True)
class GitHub:
    directory: Directory
    issues: Issues
    code: Code
    branch: PlanBranch
    beyond: Beyond
    status: StatusEditor
    readings: TTLCache[str, Snapshot]  # the latest whole ones, by plan
    announced: Announcements
    on_read: Callable[[Plan, Thread], None]


class IssueChannel:
    codex_patience = timedelta(minutes=30)
    always_plans = False

    def __init__(self, github: GitHub, settings: Settings, clock: Clock, key: str) -> None:
        self.key = key
        self.clone_id, self._number = issue_of(key)
        self._github = github
        self._settings = settings
        self._clock = clock

    @property
    def repo(self) -> Repo:
        directory = self._github.directory
        if repo := directory.repos.get(self.clone_id):
            return repo
        if not directory.is_whole:
            raise Unavailable("GitHub has not listed the App's repositories.")
        raise OutOfReach(directory.why_missing(self.clone_id))

    def origin(self) -> Origin:
        origin = Origin(repo_id=self.clone_id, number=self._number)
        if not (repo := self._github.directory.repos.get(self.clone_id)):
            return origin
        url = f"{repo.url}/issues/{self._number}"
        return origin.but(repo=repo.name, repo_url=repo.url, url=url)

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
                self._github.announced.check(self.key, None)
                raise Gone(fate) from None
            raise
        # Another repository may have taken this one's name, or the default branch changed.
        another = plan.origin.issue_id not in (None, seen.thread.id)
        no_branch = isinstance(seen.source, Hold) and seen.source.kind == "repository"
        if (another or (no_branch and plan.hold != seen.source)) and await self._has_changed(repo):
            return await self.read(plan)
        if another:
            raise Unavailable("GitHub shows another issue under this number.")
        self._github.announced.check(self.key, seen.thread)
        return seen

    async def remote(self) -> Remote:
        repo = self.repo
        token = await self._github.directory.app.clone_token(repo.installation_id, repo.id)
        return Remote(repo.clone_url, token)

    async def gather(self, wanted: Gather, images: Path) -> Materials:
        repo, github = self.repo, self._github
        client = github.directory.client(repo)
        return await fetch_materials(client, github.issues, repo, self._number, wanted, images)

    async def read_more(self, plan: Plan, seen: Snapshot, wanted: Read) -> Snapshot:
        repo, github = self.repo, self._github
        if wanted.change_of:
            return replace(seen, change=await github.beyond.closing.change(repo, wanted.change_of))
        if wanted.pulls:
            return replace(seen, pulls=await github.beyond.pulls(repo, plan))
        return replace(seen, file=await github.branch.read(repo, plan))

    async def send(self, write: Write, plan: Plan, thread: Thread, clean: Filter) -> Delivered:
        github = self._github
        if write.kind == "file":
            return await self._publish(plan, write.text)
        if write.kind == "reaction":
            for comment_id in filter(None, write.comments):
                await github.issues.react(self.repo, comment_id)
            return 0
        github.readings.pop(self.key, None)
        if write.kind in ("label", "unlabel"):
            return await github.beyond.mark(self.repo, self._number, write)
        body = rendering.comment(write, plan, thread, clean, self._settings.issue_label)
        if write.kind in ("pull", "thread", "checkup", "step"):
            title = rendering.title(write, plan, clean)
            return await github.beyond.send(self.repo, plan, write, body, title)
        return await github.issues.post(self.repo, self._number, body)

    async def show(self, plan: Plan, thread: Thread, clean: Filter) -> datetime | None:
        self._github.on_read(plan, thread)
        return await self._github.status.update(self.repo, plan, thread, clean)

    async def _publish(self, plan: Plan, text: str) -> FileOutcome:
        files = PlanFiles(self._settings.plans_dir)
        files.keep_copy(f"{self.repo.name}/{self._number}.plan.md", text)
        result = await self._github.branch.publish(self.repo, plan, text)
        if isinstance(result, Published) and result.refusal:
            return result.but(parts=tuple(split(unfolded(text), rendering.MAX_TEXT_CHARS)))
        return result

    async def _read(self, repo: Repo, plan: Plan) -> Snapshot:
        at, readings = self._clock.now(), self._github.readings
        last = readings.get(self.key)
        if (
            last
            and last.at <= at
            and await self._github.issues.is_unchanged(repo, self._number, last.thread)
        ):
            return replace(last, at=at)
        readings.pop(self.key, None)
        thread, source = await self._read_whole(repo, plan)
        seen = Snapshot(thread, source, at)
        if (
            isinstance(source, Source)
            and thread.labelling
            and thread.id == plan.origin.issue_id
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
