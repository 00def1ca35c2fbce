"""The daemon: wires the parts together, and gives them their beat."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from ploomy.agents.agent import Agent
from ploomy.checkouts import Checkouts
from ploomy.daemon.channel import IssueChannel
from ploomy.daemon.github import GitHub
from ploomy.daemon.housekeeping import Housekeeping
from ploomy.daemon.log import log_entry
from ploomy.daemon.scheduler import Scheduler, Urgency
from ploomy.daemon.stall import Stall
from ploomy.daemon.tasks import Tasks
from ploomy.daemon.watch.announced import Announcements
from ploomy.daemon.watch.delivered import Follower
from ploomy.daemon.watch.issues import Watcher
from ploomy.daemon.watch.polling import Polling
from ploomy.errors import PloomyError
from ploomy.github.app import App
from ploomy.github.connection import Connection
from ploomy.github.errors import Rejected, Unavailable
from ploomy.github.ledger import Ledger
from ploomy.github.repos import Directory
from ploomy.model.pauses import Pause
from ploomy.model.plan import Plan, is_issue_key, issue_of
from ploomy.model.results import Cancel, Followed, Result, Retry, Revise, Swept
from ploomy.model.roles import ABILITIES, AgentName
from ploomy.model.states import State
from ploomy.model.steps import Wait
from ploomy.model.thread import Thread
from ploomy.pipeline.driver import Driver
from ploomy.pipeline.effects import Effects
from ploomy.pipeline.runs import Runs, publishing_filter
from ploomy.rules.questions import reminder_at
from ploomy.settings import Credentials, Settings
from ploomy.store.reader import Reader
from ploomy.store.store import Store

BEAT = 0.5
JOURNAL_BATCH = 500
SLEPT = timedelta(seconds=60)
MINUTE = timedelta(minutes=1)
# The share of a minute's points that delivering a plan takes, and that a look at one may take.
DELIVERY_LOAD, LOOK_LOAD = 0.055, 0.03
MAX_QUICK_PLANS = 10
_MOVES = ("state", "closed", "reopened", "approval", "steps", "edited")

log = logging.getLogger(__name__)


class Daemon:
    def __init__(
        self,
        settings: Settings,
        credentials: Credentials,
        store: Store,
        connection: Connection,
        agents: Mapping[AgentName, Agent],
        checkouts: Checkouts,
    ) -> None:
        self._store = store
        self._clock = clock = store.clock
        self._tasks = Tasks()
        self._stall = Stall(settings.db_path, clock)
        ledger = Ledger(Path(f"{settings.db_path}.requests"))
        self._directory = directory = Directory(
            App(connection, credentials, clock, ledger), settings.allowed_owners
        )
        github = GitHub(directory, settings.issue_label, clock)
        announced = Announcements(clock, lambda *when: self._scheduler.wake_at(*when, brief=False))

        async def advance(key: str, changed: bool) -> Wait:
            channel = IssueChannel(
                key, github, checkouts, settings, clock, announced, self._note_read
            )
            return await self.driver.advance(channel, changed)

        clean = publishing_filter(settings, settings.work_dir, credentials.private_key)
        self.runs = Runs(settings, store, agents, clean, self._wake_for_run)
        planner = self.runs.roles.planner
        self._scheduler = Scheduler(store, self._tasks, advance, self._load, self._stall, planner)
        self.driver: Driver = Driver(store, Effects(settings, store, self.runs, checkouts))
        self._watcher = Watcher(
            store,
            github.lists,
            clock,
            self._wake,
            announced,
            lambda *pull: self._follower.plan_of(*pull),
        )
        self._follower = Follower(
            store,
            github.code,
            github.lists,
            github.sub_issues,
            lambda key, result: self._record(key, result, Urgency.ROUTINE),
        )
        self._polling = Polling(
            settings,
            clock,
            self._tasks,
            directory,
            self._watcher,
            self._follower,
            store.last_used(),
            self._count_sweep,
            self._take_up,
        )
        self._housekeeping = Housekeeping(settings, store, checkouts, self._follower.branches)
        self._journal, self._last_entry = Reader(settings.db_path), store.last_id()
        self._github_pause: Pause | None = store.pauses().get("github")
        self._last_beat = clock.now()

    async def start(self) -> None:
        """Check what is vital, and take up every plan that was left unfinished."""
        roles = self.runs.roles
        for unused in ABILITIES.keys() - set(roles):
            self.runs.store.set_pause(unused, None)
        # Where one agent has both roles, these share one check.
        planner, reviewer = await asyncio.gather(*map(self.runs.preflight, roles))
        if planner and planner.kind == "unusable":
            raise PloomyError(planner.cause, planner.remedy)
        if planner:
            log.warning("%s %s", planner.cause, planner.remedy)
        if reviewer and roles.second_agent:
            stand_in = f"{roles.planner.title()} will review in its place."
            log.warning("%s %s %s", reviewer.cause, stand_in, reviewer.remedy)
        with suppress(Unavailable, Rejected):
            await self._polling.discover()
        log.info("%s", roles.in_words)
        self._wake_all(lambda plan: plan.origin.repo_id not in self._directory.repos)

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
            working = await self.wait_for_work()
            if self._stall.error:
                raise self._stall.error
            if not working:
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
        self._chores(self._polling.start_due)

    async def wait_for_work(self, *, agents: bool = True) -> bool:
        """Wait until some of the work under way is done. False if there was none."""
        self._chores()
        busy = [*self._tasks.running.values(), *(self.runs.running if agents else ())]
        if busy:
            await asyncio.wait(busy, timeout=BEAT, return_when=asyncio.FIRST_COMPLETED)
        return bool(busy)

    async def stop(self) -> None:
        await self._tasks.close()
        await self.driver.stop()
        self._read_journal()

    def _chores(self, first: Callable[[], None] = lambda: None) -> None:
        with self._stall.caught():
            self._tasks.raise_error()
            if self._stall.holds:
                return
            first()
            self._take_requests()
            self._read_journal()
            self._scheduler.wake_due()
            self._show_github_pause()
            if self._housekeeping.is_due:
                self._tasks.start("housekeeping", self._housekeeping.tidy)

    def _wake(self, key: str, urgency: Urgency) -> None:
        if is_issue_key(key):
            self._scheduler.wake(key, urgency)

    def _wake_for_run(self, key: str) -> None:
        """A run has ended, or one can start. Only a plan that has not begun waits its turn."""
        if is_issue_key(key) and (plan := self._store.plan(key)):
            is_new = not (plan.runs or plan.work.spent.runs) and plan.person == "away"
            self._scheduler.wake(key, Urgency.ROUTINE if is_new else Urgency.NOW, changed=False)

    def _wake_all(self, chosen: Callable[[Plan], bool]) -> None:
        for plan in filter(chosen, self._store.busy()):
            self._wake(plan.key, _urgency(plan))

    def _load(self, key: str, urgency: Urgency) -> float:
        """The share of GitHub's limits that is in use, or that plans under way will soon need."""
        if not (repo := self._directory.repos.get(issue_of(key)[0])):
            return 0
        now = self._clock.now()
        quick = {it.key for it in self.runs.started.values() if now - it.run.started_at < MINUTE}
        promised = DELIVERY_LOAD * min(len(quick), MAX_QUICK_PLANS)
        promised += LOOK_LOAD * len(self._scheduler.working - quick)
        spent = self._directory.client(repo).pacer.load(now.timestamp())
        return spent if urgency >= Urgency.SOON else spent + promised

    def _take_up(self, repo_ids: set[int]) -> None:
        """These repositories have come into reach, or gone out of it."""
        for plan in self._store.busy():
            if (repo_id := plan.origin.repo_id) not in repo_ids:
                continue
            if plan.only_awaits_an_answer and repo_id in self._directory.repos:
                self._watcher.take_up(plan)
                if due := reminder_at(plan):
                    self._scheduler.wake_at(plan.key, due, brief=False)
            else:
                self._wake(plan.key, _urgency(plan))

    def _record(self, key: str, result: Result, urgency: Urgency = Urgency.NOW) -> None:
        self.driver.record(key, result)
        if not isinstance(result, Followed) or result.is_news:
            self._wake(key, urgency)

    def _take_requests(self) -> None:
        for action, key, words in self._store.requests():
            if key is None:
                self._wake_all(lambda plan: plan.hold is not None and plan.hold.kind == "user")
            elif words:
                self._record(key, Revise(words))
            elif action == "publish":  # the command has stored the plan itself
                self._wake(key, Urgency.NOW)
            elif action == "retry":
                self._record(key, Retry())
            else:
                self._record(key, Cancel("it was cancelled on Ploomy's machine"))

    def _count_sweep(self, repo_id: int) -> None:
        for key in self._store.failed(repo_id):
            self._record(key, Swept(), Urgency.ROUTINE)

    def _read_journal(self) -> None:
        """All that follows from a change to a plan, and is not one of its steps."""
        while self._last_entry < self._store.last_id():
            entries = self._journal.entries(self._last_entry, JOURNAL_BATCH)
            self._last_entry = entries[-1].id
            entries = [entry for entry in entries if entry.card.number]
            for entry in entries:
                log_entry(entry)
            moved = {e.plan_key for e in entries if e.kind in _MOVES}
            for key in {entry.plan_key for entry in entries}:
                if (plan := self._store.plan(key)) and plan.state is not State.HELD:
                    self._note(plan, moved=key in moved)

    def _note(self, plan: Plan, *, moved: bool) -> None:
        self._housekeeping.note(plan)
        if moved:
            repo_id, _ = issue_of(plan.key)
            self._watcher.note(plan)
            self._polling.last_used[repo_id] = plan.since
            self._polling.share_out_again()
            if plan.delivery:
                self._follower.reload(repo_id)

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
            self._store.set_pause("github", pause)
            was, self._github_pause = self._github_pause, pause
            if pause and not was and app.connection.offline:
                log.warning("%s %s Ploomy keeps trying.", pause.hold.cause, pause.hold.remedy)
            elif was and not pause:
                log.info("GitHub is answering again.")


def _urgency(plan: Plan) -> Urgency:
    if plan.runs or plan.person != "away":
        return Urgency.SOON
    return Urgency.BACKLOG if plan.state is State.PENDING else Urgency.ROUTINE
