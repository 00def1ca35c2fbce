"""Waits at the keyboard until the driver has brought one plan to its end."""

import asyncio
import uuid
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from ploomy.checkouts import Checkouts
from ploomy.errors import PloomyError
from ploomy.model.answers import Question
from ploomy.model.inbox import Round
from ploomy.model.jobs import Request
from ploomy.model.pauses import Hold
from ploomy.model.plan import Plan
from ploomy.model.results import Cancel, CommitLost, GoAhead, Retry, Revise, Swept
from ploomy.model.states import AWAITING, QUESTIONS_OPEN, State
from ploomy.model.steps import Update, Wait
from ploomy.model.thread import Thread
from ploomy.pipeline.driver import Driver
from ploomy.pipeline.effects import Effects
from ploomy.pipeline.runs import Runs, installed_agents, publishing_filter
from ploomy.rules.decisions import spelt_out
from ploomy.settings import Settings
from ploomy.store.store import Store
from ploomy.terminal.channel import REVIEWER_PATIENCE, USER, Person, TerminalChannel
from ploomy.terminal.claims import GOES_ON, IN_USE, STOPPED, working_on

PATIENCE = timedelta(seconds=30)
RESUME = "Run the same command again to go on; finished phases are kept."


class OpenQuestions(PloomyError):
    """Nobody was there to answer. The plan is kept as it stands."""

    def __init__(self, key: str, questions: dict[int, Question]) -> None:
        command = f'ploomy answer {key} "{min(questions, default=1)}A …"'
        remedy = f"Run `{command}`, or with --yes to take the recommendations."
        super().__init__("The plan has questions, and no answer came.", remedy)
        self.key = key
        self.questions = questions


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
        return await self._run(lambda: self._begin(request))

    async def revise(self, what: str) -> Plan:
        return await self._run(lambda: self._ask_for_revision(what))

    async def answer(self, words: str) -> Plan:
        """With no words, it only goes on, and the person is asked as usual."""
        return await self._run(lambda: self._answer(words))

    async def _run(self, start: Callable[[], None]) -> Plan:
        key = self._channel.key
        if fault := await self.runs.preflight(self.runs.roles.planner):
            raise PloomyError(fault.cause, fault.remedy)
        async with working_on(self._settings, self._driver, key):
            start()
            because = STOPPED
            try:
                return await self._drive()
            except OpenQuestions:
                because = QUESTIONS_OPEN
                raise
            except PloomyError as error:
                because = f"{error.cause} {GOES_ON}"
                raise
            finally:
                await self._driver.stop()
                self._driver.record(key, Cancel(because))

    def _begin(self, request: str | Thread) -> None:
        earlier = self._store.plan(self._channel.key)
        if earlier and earlier.delivery:  # another terminal has finished it just now
            raise PloomyError(*IN_USE)
        if earlier and self._channel.is_begun:
            return self._resume(earlier)
        if earlier:
            self._driver.record(earlier.key, Update(earlier, None))
        return self._channel.begin(request)

    def _ask_for_revision(self, what: str) -> None:
        plan = self._store.plan(self._channel.key)
        assert plan and plan.delivery
        if not self._channel.is_begun:
            self._channel.begin(plan.delivery.request or plan.origin.title)
        request, asked = revision_request(plan, USER, what), plan.work.order.changes
        if plan.state is not State.DONE and [each.text for each in asked] == [request.text]:
            return self._resume(plan)
        return self._driver.record(plan.key, Revise(request))

    def _answer(self, words: str) -> None:
        plan = self._store.plan(self._channel.key)
        if not plan or plan.state is State.DONE:  # another terminal has finished it just now
            raise PloomyError(*IN_USE)
        if words and plan.open_round:
            self._channel.say(words)
        elif words and words != self._channel.last_said():  # the same command only goes on
            remedy = f"`ploomy answer {plan.key} --yes` goes on. Then revise the plan."
            raise PloomyError("The plan's questions have been answered already.", remedy)
        self._resume(plan)

    def _resume(self, plan: Plan) -> None:
        if plan.work.spent.runs:
            self._person.tell("Going on from where this request was stopped.")
        if plan.work.commit and plan.work.commit != self._channel.commit:
            self._person.tell("The code has changed since. What is written is checked against it.")
            self._driver.record(plan.key, CommitLost(plan.work.commit))
        self._driver.record(plan.key, Retry(resume=True))

    async def _drive(self) -> Plan:
        while True:
            wait = await self._driver.advance(self._channel)
            plan = self._store.plan(self._channel.key)
            assert plan
            if plan.state is State.DONE:
                return plan
            await self._wait(plan, wait)

    async def _wait(self, plan: Plan, wait: Wait) -> None:
        seconds = (wait.until - self._store.clock.now()).total_seconds() if wait.until else None
        if plan.runs:
            tasks = [each.task for each in self.runs.started.values()]
            await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        elif plan.state in AWAITING and plan.open_round:
            await self._ask(plan.key, plan.open_round)
        elif plan.failure and plan.failure.sweeps_left:
            self._person.tell(f"{plan.failure.cause} Trying again.")
            self._driver.record(plan.key, Swept(plan.failure.sweeps_left))
        elif plan.failure:
            raise PloomyError(plan.failure.cause, f"{plan.failure.remedy} {RESUME}".strip())
        elif wait.hold:
            await sit_out(wait.hold, wait.until, self.runs, self._person)
        else:
            raise PloomyError(f"No plan was made, because {plan.cancelled_because}.", RESUME)

    async def _ask(self, key: str, asked: Round) -> None:
        clean = self.runs.clean
        redacted = clean.redact_all([each.model_dump(mode="json") for each in asked.questions])
        questions = dict(enumerate(map(Question.model_validate, redacted), start=asked.first))
        try:
            words = await self._person.answer(questions)
        except EOFError:
            raise OpenQuestions(key, questions) from None
        if words:
            self._channel.say(words)
        else:
            self._driver.record(key, GoAhead())


def revision_request(plan: Plan, by: str, what: str) -> Request:
    # A request's key starts with the id of its comment, and this one has none.
    return spelt_out(Request(key=f"0-revise-{uuid.uuid4().hex}", by=by, text=what), plan)


async def sit_out(hold: Hold, until: datetime | None, runs: Runs, person: Person) -> None:
    """Waits for a hold that will soon be over. Any other ends the command."""
    clock = runs.store.clock
    patience = REVIEWER_PATIENCE if hold.kind == runs.roles.second_agent else PATIENCE
    if hold.needs_person or until is None or until - clock.now() > patience:
        ends = f" It ends at {hold.until.astimezone():%H:%M on %-d %B}." if hold.until else ""
        remedy = "" if hold.kind == "plan-cap" else hold.remedy
        raise PloomyError(hold.cause + ends, f"{remedy} {RESUME}".strip())
    person.tell(f"{hold.cause} Trying again.")
    await clock.sleep((until - clock.now()).total_seconds())
