"""Waits at the keyboard until the driver has brought one plan, or one answer, to its end."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from ploomy.checkouts import Checkouts
from ploomy.errors import PloomyError
from ploomy.model.jobs import Job
from ploomy.model.plan import Plan
from ploomy.model.results import Cancel, OnlyJob, Retry, Swept
from ploomy.model.states import AWAITING, FINISHED, State
from ploomy.model.steps import Update, Wait
from ploomy.model.thread import Thread
from ploomy.pipeline.driver import Driver
from ploomy.pipeline.effects import Effects
from ploomy.pipeline.runs import Runs, installed_agents, publishing_filter
from ploomy.rules.jobs import answer_key
from ploomy.rules.lifecycle import aside
from ploomy.settings import Settings
from ploomy.store.store import Store
from ploomy.terminal.channel import Person, TerminalChannel, terminal_folder

PATIENCE = timedelta(seconds=30)
RESUME = "Run the same command again to go on; finished phases are kept."
GOES_ON = "The same command goes on from there"
IN_USE = ("Another terminal is working on this very plan.", "Wait for that one.")
STOPPED = f"it was stopped in the terminal. {GOES_ON}"


def terminal_driver(
    settings: Settings, store: Store, folder: Path, person: Person | None
) -> Driver:
    settings = settings.model_copy(update={"concurrency": min(settings.concurrency, 2)})
    agents, clean = installed_agents(settings, store.clock), publishing_filter(settings, folder)
    # A shell may be signed in otherwise than the daemon, so neither pauses the other.
    activity = person.show_activity if person else None
    runs = Runs(settings, store, agents, clean, lambda _: None, {}, activity)
    return Driver(store, Effects(settings, store, runs, Checkouts(folder, settings.environment)))


class TerminalSession:
    def __init__(
        self, settings: Settings, store: Store, channel: TerminalChannel, person: Person
    ) -> None:
        self._settings = settings
        self._store = store
        self._channel = channel
        self._person = person
        self._driver = terminal_driver(settings, store, channel.folder, person)
        self.runs = self._driver.effects.runs

    async def plan(self, request: str | Thread) -> Plan:
        return await self._run(lambda: self._begin(request), _is_done)

    async def revise(self, what: str) -> Plan:
        return await self._run(lambda: self._ask_for_revision(what), _is_done)

    async def answer(self, job: Job, about: Plan) -> str:
        """The text of the answer to a question or a check."""
        assert job.request
        channel, key = self._channel, answer_key(job.request)
        if channel.is_begun and (known := channel.answer(key)):
            self._person.tell("Nothing has changed since this was last asked, so it costs nothing.")
            return known
        await self._run(lambda: self._ask(job, about), lambda plan: not plan.inbox.jobs)
        if (answer := channel.answer(key)) is None:
            raise PloomyError("No answer came.", channel.failure)
        return answer

    async def _run(self, start: Callable[[], None], is_over: Callable[[Plan], bool]) -> Plan:
        key = self._channel.key
        if fault := await self.runs.preflight("claude"):
            raise PloomyError(fault.cause, fault.remedy)
        cancel_abandoned(self._settings, self._driver)
        with claimed(self._settings, key) as ours:
            if not ours:
                raise PloomyError(*IN_USE)
            start()
            because = STOPPED
            try:
                return await self._drive(is_over)
            except PloomyError as error:
                because = f"{error.cause} {GOES_ON}"
                raise
            finally:
                await self._driver.stop()
                self._driver.record(key, Cancel(because))
                self._driver.record(key, OnlyJob(None))
                await Checkouts(self._channel.folder, self._settings.environment).tidy(dict)

    def _begin(self, request: str | Thread) -> None:
        earlier = self._store.plan(self._channel.key)
        if earlier and not earlier.delivery and self._channel.is_begun:
            return self._resume(earlier)
        if earlier:
            self._driver.record(earlier.key, Update(earlier, None))
        return self._channel.begin(request)

    def _ask(self, job: Job, about: Plan) -> None:
        key, delivery = self._channel.key, about.delivery
        assert delivery
        if key != about.key:
            was = self._store.plan(key)
            self._driver.record(
                key, Update(was or about, aside(about, was, self._store.clock.now()))
            )
        if not self._channel.is_begun:
            self._channel.begin(delivery.request or about.origin.title)
        self._driver.record(key, OnlyJob(job))

    def _ask_for_revision(self, what: str) -> None:
        plan = self._store.plan(self._channel.key)
        assert plan and plan.delivery
        if not self._channel.is_begun:
            self._channel.begin(plan.delivery.request or plan.origin.title)
        asked = [each.text for each in plan.work.order.changes]
        if plan.state is not State.DONE and asked == [what]:
            return self._resume(plan)
        return self._channel.say(f"/ploomy revise\n{what}")

    def _resume(self, plan: Plan) -> None:
        if plan.work.spent.runs:
            self._person.tell("Going on from where this request was stopped.")
        self._driver.record(plan.key, Retry(resume=True))

    async def _drive(self, is_over: Callable[[Plan], bool]) -> Plan:
        while True:
            wait, *_ = await self._driver.advance(self._channel)
            plan = self._store.plan(self._channel.key)
            assert plan
            if is_over(plan):
                return plan
            await self._wait(plan, wait)

    async def _wait(self, plan: Plan, wait: Wait) -> None:
        seconds = (wait.until - self._store.clock.now()).total_seconds() if wait.until else None
        if plan.runs:
            tasks = [each.task for each in self.runs.started.values()]
            await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        elif plan.state in AWAITING and plan.open_round:
            self._channel.say(await self._person.answer(plan.open_round.questions, self.runs.clean))
        elif plan.failure and plan.failure.sweeps_left:
            self._person.tell(f"{plan.failure.cause} Trying again.")
            self._driver.record(plan.key, Swept(plan.failure.sweeps_left))
        elif plan.failure:
            raise PloomyError(plan.failure.cause, f"{plan.failure.remedy} {RESUME}".strip())
        elif hold := wait.hold:
            patience = self._channel.codex_patience if hold.kind == "codex" else PATIENCE
            if hold.needs_person or seconds is None or seconds > patience.total_seconds():
                until = (
                    f" It ends at {hold.until.astimezone():%H:%M on %-d %B}." if hold.until else ""
                )
                if hold.kind == "plan-cap" and plan.state in FINISHED:
                    raise PloomyError(hold.cause, "`ploomy revise` starts a new count.")
                remedy = "" if hold.kind == "plan-cap" else hold.remedy
                raise PloomyError(hold.cause + until, f"{remedy} {RESUME}".strip())
            self._person.tell(f"{hold.cause} Trying again.")
            await self._store.clock.sleep(seconds)
        elif seconds is not None and plan.inbox.jobs:
            await self._store.clock.sleep(seconds)
        else:
            raise PloomyError("The plan was cancelled.", RESUME)


def _is_done(plan: Plan) -> bool:
    return plan.state is State.DONE


def cancel_abandoned(settings: Settings, driver: Driver) -> None:
    """A `ploomy plan` that was killed must not stay on the board, nor its runs go uncounted."""
    for plan in driver.store.busy():
        if plan.origin.number is None:
            with claimed(settings, plan.key) as abandoned:
                if abandoned:
                    driver.tend_runs(plan.key)
                    driver.record(plan.key, Cancel(STOPPED))
                    driver.record(plan.key, OnlyJob(None))


@contextmanager
def claimed(settings: Settings, key: str) -> Iterator[bool]:
    terminal_folder(settings, key).mkdir(mode=0o700, parents=True, exist_ok=True)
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
