"""The daemon: wires the parts together, and gives them their beat."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta

from ploomy.agents.agent import Agent
from ploomy.checkouts import Checkouts
from ploomy.clock import Clock
from ploomy.daemon.channel import GitHub, IssueChannel
from ploomy.daemon.housekeeping import Housekeeping
from ploomy.daemon.log import narrate
from ploomy.daemon.scheduler import Scheduler
from ploomy.daemon.status import StatusEditor
from ploomy.daemon.tasks import Tasks
from ploomy.daemon.watch.delivered import Follower
from ploomy.daemon.watch.issues import Watcher
from ploomy.daemon.watch.polling import Polling
from ploomy.errors import PloomyError
from ploomy.github.app import App
from ploomy.github.branch import PlanBranch
from ploomy.github.code import Code
from ploomy.github.connection import Connection
from ploomy.github.errors import Rejected, Unavailable
from ploomy.github.issues import Issues
from ploomy.github.lists import Lists
from ploomy.github.repos import Directory
from ploomy.model.outcomes import AgentName
from ploomy.model.pauses import HoldKind, Pause
from ploomy.model.plan import Asked, Plan
from ploomy.model.states import State
from ploomy.model.thread import Thread
from ploomy.pipeline.driver import Pipeline, publishing_filter
from ploomy.pipeline.runs import Runs
from ploomy.rules import lifecycle
from ploomy.settings import Credentials, Settings
from ploomy.store.journal import Entry
from ploomy.store.store import Store

BEAT = 0.5
SLEPT = timedelta(seconds=60)

log = logging.getLogger(__name__)


class Daemon:
    def __init__(
        self,
        settings: Settings,
        credentials: Credentials,
        store: Store,
        clock: Clock,
        connection: Connection,
        agents: Mapping[AgentName, Agent],
        checkouts: Checkouts,
    ) -> None:
        self._store = store
        self._clock = clock
        self._tasks = Tasks()
        self._directory = Directory(App(connection, credentials, clock), settings.allowed_owners)
        code, label = Code(self._directory), settings.issue_label
        lists = Lists(self._directory, label)
        github = GitHub(
            self._directory, Issues(self._directory, label), code, PlanBranch(self._directory, code)
        )
        clean = publishing_filter(settings, settings.work_dir, credentials.private_key)
        wake = self._wake
        self.runs = Runs(settings, store, clock, agents, store, clean, wake)
        self.runs.on_recovery = self._wake_held
        pipeline = Pipeline(settings, store, clock, self.runs, checkouts, wake)
        self._scheduler = Scheduler(
            store,
            clock,
            self._tasks,
            pipeline,
            StatusEditor(github, label, clock),
            lambda key: IssueChannel(github, settings, clock, key),
            self._note_read,
        )
        self._watcher = Watcher(store, lists, clock, wake, self._scheduler.wake_at)
        follower = Follower(store, code, lists, wake)
        self._polling = Polling(
            settings,
            clock,
            self._tasks,
            self._directory,
            self._watcher,
            follower,
            store.last_used(),
            self._count_sweep,
            lambda repo_ids: self._wake_all(lambda plan: plan.repo_id in repo_ids),
        )
        self._housekeeping = Housekeeping(store, checkouts, pipeline.images, follower.branches)
        self._failed: dict[str, int] = {}
        self._github_pause: Pause | None = store.pauses().get("github")
        self._last_beat = clock.now()
        for plan in store.busy():
            self._note_change(plan, [])
        store.listeners += [narrate, self._note_change]

    async def start(self) -> None:
        """Check what is vital, and take up every plan that was left unfinished."""
        claude, codex = await asyncio.gather(
            self.runs.preflight("claude"), self.runs.preflight("codex")
        )
        if claude and claude.kind == "unusable":
            raise PloomyError(claude.cause, claude.remedy)
        if claude:
            log.warning("%s %s", claude.cause, claude.remedy)
        if codex:
            log.warning("%s Claude will review in its place. %s", codex.cause, codex.remedy)
        with suppress(Unavailable, Rejected):
            await self._polling.discover()
        self._wake_all(lambda plan: plan.repo_id not in self._directory.repos)

    async def run(self) -> None:
        while True:
            self.beat()
            await self._clock.sleep(BEAT)

    async def once(self) -> None:
        """One sweep of every repository, and all the work that it finds."""
        if not self._directory.is_whole:
            try:
                await self._polling.discover()
            except (Unavailable, Rejected) as error:
                raise PloomyError(str(error), "Try again, or run `ploomy doctor`.") from None
        self._take_requests()
        for repo_id in self._directory.repos:
            self._polling.sweep(repo_id)
        while True:
            if not await self.wait_for_work():
                if not (timer := self._scheduler.next_brief_timer()):
                    return
                await self._clock.sleep(min((timer - self._clock.now()).total_seconds(), BEAT))

    def beat(self) -> None:
        """Start whatever is due. Nothing here waits."""
        now = self._clock.now()
        if abs(now - self._last_beat) > SLEPT:
            self._polling.hurry()
        if now < self._last_beat - SLEPT:
            self._scheduler.wake_waiting()
        self._last_beat = now
        self._polling.start_due()
        self._chores()

    async def wait_for_work(self, *, agents: bool = True) -> bool:
        """Wait until some of the work under way is done. False if there was none."""
        self._chores()
        busy = [*self._tasks.running.values(), *(self.runs.running if agents else ())]
        if busy:
            await asyncio.wait(busy, timeout=BEAT, return_when=asyncio.FIRST_COMPLETED)
        return bool(busy)

    async def stop(self) -> None:
        await self._tasks.close()
        await self.runs.stop_all()

    def _chores(self) -> None:
        self._tasks.raise_error()
        self._take_requests()
        self._scheduler.wake_due()
        self._show_github_pause()
        if self._housekeeping.is_due:
            self._tasks.start("housekeeping", self._housekeeping.tidy)

    def _wake(self, key: str) -> None:
        self._scheduler.wake(key)

    def _wake_all(self, chosen: Callable[[Plan], bool]) -> None:
        for plan in self._store.busy():
            if plan.repo_id is not None and chosen(plan):
                self._wake(plan.key)

    def _wake_held(self, kind: HoldKind) -> None:
        self._wake_all(lambda plan: plan.hold is not None and plan.hold.kind == kind)

    def _change(self, key: str, change: Callable[[Plan], Plan]) -> None:
        self._store.update(key, change)
        self._wake(key)

    def _take_requests(self) -> None:
        now = self._clock.now()
        for action, key in self._store.requests():
            if key is None:
                self._wake_held("user")
            elif action == "retry":
                self._change(
                    key, lambda it: lifecycle.retry(it, Asked(by=it.work.requester, at=now), now)
                )
            else:
                because = "it was cancelled on Ploomy's machine"
                self._change(key, lambda it: lifecycle.cancel(it, because, now))  # noqa: B023

    def _count_sweep(self, repo_id: int) -> None:
        for key in [key for key, repo in self._failed.items() if repo == repo_id]:
            self._change(key, lambda it: lifecycle.count_sweep(it, self._clock.now()))

    def _note_change(self, plan: Plan, entries: list[Entry]) -> None:
        if plan.repo_id is None or plan.state is State.HELD:
            return
        if plan.failure and plan.failure.sweeps_left:
            self._failed[plan.key] = plan.repo_id
        else:
            self._failed.pop(plan.key, None)
        if any(kind == "state" for kind, _ in entries):
            self._polling.last_used[plan.repo_id] = plan.since
            self._polling.share_out_again()

    def _note_read(self, plan: Plan, thread: Thread) -> None:
        before = len(self._watcher.conversations)
        self._watcher.note_read(plan, thread)
        if len(self._watcher.conversations) != before:
            self._polling.share_out_again()

    def _show_github_pause(self) -> None:
        """So that the board can say why nothing moves."""
        app, now = self._directory.app, self._clock.now()
        limits = (each.limit for each in app.clients.values() if each.limit)
        pause = app.connection.offline or next((p for p in limits if p.retry_at > now), None)
        if pause != self._github_pause:
            was, self._github_pause = self._github_pause, pause
            self._store.set_pause("github", pause)
            if pause and not was and app.connection.offline:
                log.warning("%s Ploomy keeps trying.", pause.hold.cause)
            elif was and not pause:
                log.info("GitHub is answering again.")
