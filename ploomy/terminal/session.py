"""`ploomy plan`: drives one plan to its end, with the person at the keyboard."""

import asyncio
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Protocol

from filelock import FileLock, Timeout

from ploomy.checkouts import Checkouts, GitFailed
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.model.answers import Question
from ploomy.model.pauses import Pause, Service
from ploomy.model.plan import Plan
from ploomy.model.states import AWAITING, State
from ploomy.model.steps import Wait
from ploomy.pipeline.driver import Pipeline, publishing_filter
from ploomy.pipeline.runs import Runs, installed_agents
from ploomy.rules import lifecycle
from ploomy.settings import Settings
from ploomy.store.store import Store
from ploomy.terminal.channel import TerminalChannel, terminal_folder
from ploomy.text.filter import Filter

PATIENCE = timedelta(seconds=30)
RESUME = "Run the same command again to go on; finished phases are kept."
GOES_ON = "The same `ploomy plan` goes on from there"
STOPPED = f"it was stopped in the terminal. {GOES_ON}"


class Person(Protocol):
    def show(self, plan: Plan) -> None: ...

    def show_activity(self, activity: str) -> None: ...

    def tell(self, news: str) -> None: ...

    async def answer(self, questions: tuple[Question, ...], clean: Filter) -> str: ...


class _OwnPauses:
    """A shell may be signed in otherwise than the daemon, so neither pauses the other."""

    def __init__(self) -> None:
        self._pauses: dict[Service, Pause] = {}

    def pauses(self) -> dict[Service, Pause]:
        return dict(self._pauses)

    def set_pause(self, service: Service, pause: Pause | None) -> None:
        self._pauses.pop(service, None)
        if pause:
            self._pauses[service] = pause


class TerminalSession:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        clock: Clock,
        channel: TerminalChannel,
        person: Person,
    ) -> None:
        self._settings = settings = settings.model_copy(update={"concurrency": 1})
        self._store = store
        self._clock = clock
        self._channel = channel
        self._person = person
        self._checkouts = Checkouts(channel.folder, settings.environment)
        agents, clean = (
            installed_agents(settings, clock),
            publishing_filter(settings, channel.folder),
        )
        self.runs = Runs(settings, store, clock, agents, _OwnPauses(), clean, lambda _: None)
        self.runs.on_activity = person.show_activity
        self._pipeline = Pipeline(
            settings, store, clock, self.runs, self._checkouts, lambda _: None
        )
        store.listeners.append(
            lambda plan, _: person.show(plan) if plan.key == channel.key else None
        )

    async def plan(self) -> Plan:
        key = self._channel.key
        if fault := await self.runs.preflight("claude"):
            raise PloomyError(fault.cause, fault.remedy)
        cancel_abandoned(self._settings, self._store, self._clock)
        with _claimed(self._settings, key) as ours:
            if not ours:
                raise PloomyError("This very plan is being made elsewhere.", "Wait for that one.")
            self._begin()
            because = STOPPED
            try:
                done = await self._drive()
            except PloomyError as error:
                because = f"{error.cause} {GOES_ON}"
                raise
            finally:
                await self.runs.stop_all()
                self._store.update(key, lambda it: lifecycle.cancel(it, because, self._clock.now()))
                await self._checkouts.tidy(dict)
            shutil.rmtree(self._channel.folder)
        return done

    def _begin(self) -> None:
        self._channel.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        earlier = self._store.plan(self._channel.key)
        if earlier and earlier.state is not State.DONE and self._channel.is_begun:
            if earlier.work.spent.runs:
                self._person.tell("Going on from where this request was stopped.")
            resumed = earlier.working(forgiven=earlier.work.spent)
            resumed = resumed.but(failures=0, outbox=(), unconfirmed=None)
            self._store.save(resumed.enter(State.PENDING, self._clock.now()))
        else:
            self._store.forget(self._channel.key)
            self._channel.start_afresh()

    async def _drive(self) -> Plan:
        while True:
            try:
                wait, _ = await self._pipeline.advance(self._channel)
            except GitFailed as error:
                cause = f"git could not copy this checkout's HEAD: {error}"
                raise PloomyError(cause, "See whether `git fsck` finds a fault.") from None
            plan = self._store.plan(self._channel.key)
            assert plan
            if plan.state is State.DONE:
                return plan
            await self._wait(plan, wait)

    async def _wait(self, plan: Plan, wait: Wait) -> None:
        now = self._clock.now()
        if plan.run:
            await asyncio.wait([self.runs.tasks[plan.key]])
        elif plan.state in AWAITING and plan.open_round:
            self._channel.say(await self._person.answer(plan.open_round.questions, self.runs.clean))
        elif plan.failure and plan.failure.sweeps_left:
            self._person.tell(f"{plan.failure.cause} Trying again.")
            self._store.save(plan.enter(State.PENDING, now))
        elif plan.failure:
            raise PloomyError(plan.failure.cause, f"{plan.failure.remedy} {RESUME}".strip())
        elif hold := wait.hold:
            patience = self._channel.codex_patience if hold.kind == "codex" else PATIENCE
            if hold.needs_person or not wait.until or wait.until > now + patience:
                until = (
                    f" It ends at {hold.until.astimezone():%H:%M on %-d %B}." if hold.until else ""
                )
                remedy = "" if hold.kind == "plan-cap" else hold.remedy
                raise PloomyError(hold.cause + until, f"{remedy} {RESUME}".strip())
            self._person.tell(f"{hold.cause} Trying again.")
            await self._clock.sleep((wait.until - now).total_seconds())
        else:
            raise PloomyError("The plan was cancelled.", RESUME)


def cancel_abandoned(settings: Settings, store: Store, clock: Clock) -> None:
    """A `ploomy plan` that was killed must not stay on the board as if it were working."""
    for plan in store.busy():
        if plan.repo_id is None:
            with _claimed(settings, plan.key) as abandoned:
                if abandoned:
                    store.update(plan.key, lambda it: lifecycle.cancel(it, STOPPED, clock.now()))


@contextmanager
def _claimed(settings: Settings, key: str) -> Iterator[bool]:
    lock = FileLock(terminal_folder(settings, key) / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()
