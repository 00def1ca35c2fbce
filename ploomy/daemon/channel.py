"""A GitHub issue as the channel of the pipeline."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from ploomy.checkouts import Remote
from ploomy.clock import Clock
from ploomy.daemon.github import GitHub
from ploomy.daemon.watch.announced import Announcements
from ploomy.daemon.writer import Writer
from ploomy.github.errors import Rejected, Unavailable
from ploomy.github.materials import fetch_materials
from ploomy.github.repos import Repo
from ploomy.model.pauses import Hold
from ploomy.model.plan import Origin, Plan, issue_of
from ploomy.model.pulls import Pulls
from ploomy.model.results import Delivered
from ploomy.model.states import WORKING, State
from ploomy.model.steps import Gather, Read, Snapshot
from ploomy.model.thread import Source, Thread
from ploomy.model.work import Materials
from ploomy.model.writes import Write
from ploomy.pipeline.channel import Gone, OutOfReach
from ploomy.rules.admission import not_served
from ploomy.settings import Settings
from ploomy.text.filter import Filter

MAX_CLOSING_PULLS = 10


class IssueChannel:
    codex_patience = timedelta(minutes=30)
    always_plans = False

    def __init__(
        self,
        key: str,
        github: GitHub,
        settings: Settings,
        clock: Clock,
        announced: Announcements,
        on_rest: Callable[[Plan, Thread], None],
    ) -> None:
        self.key = key
        self.clone_id, self._number = issue_of(key)
        self._github = github
        self._settings = settings
        self._clock = clock
        self._announced = announced
        self._on_rest = on_rest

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
        repo, at = self.repo, self._clock.now()
        try:
            thread, _ = await asyncio.gather(self._thread(repo, plan), self._read_ahead(repo, plan))
        except Rejected as error:
            if not error.moved:
                raise
            # GitHub answers alike for a renamed repository and a transferred issue.
            if await self._has_changed(repo):
                return await self.read(plan)
            if fate := await self._github.issues.fate(repo, self._number):
                self._announced.check(self.key, None)
                raise Gone(fate) from None
            raise
        if plan.origin.issue_id not in (None, thread.id):
            # Another repository may have taken this one's name.
            if await self._has_changed(repo):
                return await self.read(plan)
            raise Unavailable("GitHub shows another issue under this number.")
        self._announced.check(self.key, thread)
        return Snapshot(thread, at)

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
        if wanted.source:
            source = await self._source(repo, plan) if seen.thread.served else not_served(repo.name)
            return replace(seen, source=source)
        if wanted.change_of:
            return replace(seen, change=await github.closing_pulls.change(repo, wanted.change_of))
        if wanted.pulls:
            return replace(seen, pulls=await self._pulls(repo, plan))
        return replace(seen, file=await github.branch.read(repo, plan))

    async def send(self, write: Write, plan: Plan, thread: Thread, clean: Filter) -> Delivered:
        writer = Writer(self._github, self._settings, self.repo, self._number, plan, thread, clean)
        return await writer.send(write)

    def rest(self, plan: Plan, thread: Thread) -> None:
        self._on_rest(plan, thread)

    async def _thread(self, repo: Repo, plan: Plan) -> Thread:
        served = await self._github.directory.serves(repo)
        if plan.state is State.HELD and not served:
            return await self._github.issues.glance(repo, self._number)
        thread = await self._github.issues.read(repo, self._number, plan.comments_needed)
        return thread.but(served=served)

    async def _read_ahead(self, repo: Repo, plan: Plan) -> None:
        """Between two phases the rules will ask for the code's head, which is then at hand."""
        if plan.state in WORKING and not (plan.work.final or plan.runs):
            await self._github.code.source(repo)

    async def _source(self, repo: Repo, plan: Plan) -> Source | Hold:
        source = await self._github.code.source(repo)
        # The default branch may have been renamed.
        no_branch = isinstance(source, Hold) and source.kind == "repository"
        if no_branch and plan.hold != source and await self._has_changed(repo):
            return await self._github.code.source(self.repo)
        return source

    async def _pulls(self, repo: Repo, plan: Plan) -> Pulls:
        assert plan.delivery
        github, number = self._github, self._number
        if not github.directory.may(repo, "pull_requests"):
            return Pulls()
        merged = {each.number: each.merged for each in plan.delivery.pulls}
        if plan.inbox.acts:  # one may have been opened since the last sweep
            listed = await github.lists.pulls(repo, plan.inbox.acts[0].at)
            merged |= {p.number: False for p in listed if number in p.closes and not p.merged_at}
        closing = [
            await github.closing_pulls.read(repo, number, pull, merged=merged[pull])
            for pull in sorted(merged)[-MAX_CLOSING_PULLS:]
        ]
        own = plan.delivery.plan_pull
        reviews = await github.plan_pulls.reviews(repo, plan, own.number) if own else ()
        may_write = github.directory.may(repo, "pull_requests", write=True)
        return Pulls(may_write, tuple(closing), reviews)

    async def _has_changed(self, repo: Repo) -> bool:
        await self._github.directory.refresh()
        now = self.repo
        return (now.name, now.default_branch) != (repo.name, repo.default_branch)
