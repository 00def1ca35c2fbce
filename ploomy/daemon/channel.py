"""A GitHub issue as the channel of the pipeline."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from ploomy.checkouts import Checkouts, CommitGone, GitFailed, Remote, Unreachable
from ploomy.clock import Clock
from ploomy.daemon.github import GitHub
from ploomy.daemon.watch.announced import Announcements
from ploomy.daemon.writer import Writer
from ploomy.github.errors import Offline, RateLimited, Rejected, Unavailable
from ploomy.github.materials import fetch_materials
from ploomy.github.repos import Repo
from ploomy.model.jobs import Change, Unreadable
from ploomy.model.pauses import Hold
from ploomy.model.plan import Origin, Plan, issue_of
from ploomy.model.pulls import Pulls, Reviews, WorkPull
from ploomy.model.results import Delivered
from ploomy.model.states import WORKING, State
from ploomy.model.steps import Gather, Read, Snapshot
from ploomy.model.thread import Comment, Source, Thread
from ploomy.model.work import Materials
from ploomy.model.writes import Write
from ploomy.pipeline.channel import Gone, OutOfReach
from ploomy.rules import pull_check
from ploomy.rules.admission import not_served
from ploomy.rules.checking import change_from
from ploomy.settings import Settings
from ploomy.text.filter import Filter
from ploomy.text.tests_patch import read_patch

# Anyone can name an issue in a pull request. Beyond the latest, only those that change are read.
PULLS_ALWAYS_READ = 10


class IssueChannel:
    reviewer_patience = timedelta(minutes=30)
    always_plans = False

    def __init__(
        self,
        key: str,
        github: GitHub,
        checkouts: Checkouts,
        settings: Settings,
        clock: Clock,
        announced: Announcements,
        on_rest: Callable[[Plan, Thread], None],
    ) -> None:
        self.key = key
        self.clone_id, self._number = issue_of(key)
        self._github = github
        self._checkouts = checkouts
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

    @property
    def runs_tests(self) -> bool:
        repo = self._github.directory.repos.get(self.clone_id)
        return bool(repo and self._settings.runs_tests_of(repo.name))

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
            text = pull_check.plan_text(plan, seen.file)
            tests = plan.delivery.tests if plan.delivery else ""
            return replace(seen, change=await self._change(repo, wanted.change_of, text, tests))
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
        needed, maintainers = plan.comments_needed, plan.inbox.maintainers
        thread = await self._github.issues.read(repo, self._number, needed, maintainers)
        for comment in await self._commands_on_own_pull(repo, plan):
            thread = thread.with_comment(comment)
        if plan.state is State.HELD:
            thread = await self._with_transferred_plan(repo, thread)
        return thread.but(served=served)

    async def _commands_on_own_pull(self, repo: Repo, plan: Plan) -> list[Comment]:
        """They count as if they had been given on the issue."""
        own, since = plan.delivery and plan.delivery.plan_pull, plan.inbox.reviews_from
        if not (own and self._github.directory.may(repo, "pull_requests")):
            return []
        with suppress(Rejected):  # GitHub has taken it down
            said = await self._github.closing_pulls.commands(repo, own.number)
            return [each for each in said if not since or each.created_at > since]
        return []

    async def _with_transferred_plan(self, repo: Repo, thread: Thread) -> Thread:
        """An issue takes its comments along, and leaves its plan's file behind."""
        summary = next((c for c in reversed(thread.comments) if c.ours.state == State.DONE), None)
        if not (summary and summary.ours.plan_link):
            return thread
        name, ref, path = summary.ours.plan_link
        for other in self._github.directory.repos.values():
            if other.name.casefold() == name.casefold() and other.id != repo.id:
                file = await self._github.code.file(other, path, summary.ours.commit or ref)
                text = file.content.decode(errors="replace") if file else ""
                return thread.with_comment(summary.but(plan_text=text))
        return thread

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
        github = self._github
        if not github.directory.may(repo, "pull_requests"):
            return Pulls()
        work, failed = await self._work_pulls(repo, plan)
        own = plan.delivery.plan_pull
        reviews = await github.plan_pulls.reviews(repo, plan, own.number) if own else Reviews()
        may_write = github.directory.may(repo, "pull_requests", write=True)
        return Pulls(may_write, work, reviews, failed)

    async def _work_pulls(
        self, repo: Repo, plan: Plan
    ) -> tuple[tuple[WorkPull, ...], frozenset[int]]:
        """Those that were read, and those that failed. One that fails holds up nothing else."""
        assert plan.delivery
        delivery, issue, read = plan.delivery, self._number, self._github.closing_pulls.read
        closing = {each.number for each in (*delivery.pulls, *delivery.step_pulls)}
        changed = sorted((it.updated_at or plan.since, it.number) for it in delivery.work_pulls)
        quiet = {number: at for at, number in changed[:-PULLS_ALWAYS_READ]}
        checks = [act for act in plan.inbox.acts if act.verb == "check"]
        named = set(filter(None, map(pull_check.pull_named, checks)))
        if checks:  # one may have been opened since the last sweep
            with suppress(Rejected, Unavailable):
                listed = await self._github.lists.pulls(repo, checks[0].at)
                closing |= {it.number for it in listed if issue in it.closes and not it.merged_at}
        work, failed = [], set()
        for number in sorted({number for _, number in changed} | closing | named):
            since = None if number in named else quiet.get(number)
            try:
                work.append(
                    await read(repo, issue, number, closes=number in closing, quiet_since=since)
                )
            except (Offline, RateLimited):
                raise
            except Unavailable:
                failed.add(number)
            except Rejected:
                continue  # it is an issue's number, or GitHub has taken it down
        return tuple(work), frozenset(failed)

    async def _change(
        self, repo: Repo, number: int, plan_text: str, tests: str
    ) -> Change | Unreadable:
        try:
            target = await self._github.closing_pulls.target(repo, number)
            found, base, head = await self._checkouts.prepare_pull(
                repo.id, number, target, await self.remote()
            )
        except (Offline, RateLimited):
            raise
        except Unreachable:  # Git's own words can name the proxy.
            return Unreadable(number, "The code cannot be fetched from GitHub just now.")
        except (Rejected, Unavailable, CommitGone, GitFailed) as error:
            return Unreadable(number, f"{str(error).rstrip('.')}.")
        patch = read_patch(tests)
        fates = patch.fate_in(self._checkouts.texts(repo.id, found.commit, patch.files))
        return change_from(found, plan_text, base, head).but(pull=number, test_files=fates)

    async def _has_changed(self, repo: Repo) -> bool:
        await self._github.directory.refresh()
        now = self.repo
        return (now.name, now.default_branch) != (repo.name, repo.default_branch)
