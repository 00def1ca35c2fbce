"""Agent runs: started in the background, and collected even if the daemon died meanwhile."""

import asyncio
import logging
import shutil
import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from ploomy.agents.agent import Agent, Request
from ploomy.agents.claude import Claude
from ploomy.agents.codex import Codex
from ploomy.clock import Clock
from ploomy.errors import stops_everything
from ploomy.model.outcomes import AgentName, Failed, Paused, Report
from ploomy.model.pauses import Pause, Service, extend, until_reset
from ploomy.model.plan import Plan, Run
from ploomy.model.steps import RunAgent
from ploomy.rules.jobs import ANSWER_TYPES, finish, is_unwanted
from ploomy.settings import Settings
from ploomy.store.journal import Entry
from ploomy.store.store import Store
from ploomy.text.filter import Filter

log = logging.getLogger(__name__)


class PauseBook(Protocol):
    def pauses(self) -> dict[Service, Pause]: ...

    def set_pause(self, service: Service, pause: Pause | None) -> None: ...


def installed_agents(settings: Settings, clock: Clock) -> dict[AgentName, Agent]:
    return {
        "claude": Claude(settings.environment, settings.claude_model, clock),
        "codex": Codex(settings.environment, settings.codex_model, clock),
    }


class Runs:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        clock: Clock,
        agents: Mapping[AgentName, Agent],
        book: PauseBook,
        clean: Filter,
        wake: Callable[[str], None],
    ) -> None:
        self.book = book
        self.clean = clean  # learns each CLI's secrets
        self.working: set[AgentName] = set()  # checked, and not paused since
        self.tasks: dict[str, asyncio.Task[Report]] = {}
        self.running: set[asyncio.Task[Report]] = set()  # whose plans have not been woken yet
        self.on_activity: Callable[[str], None] | None = None
        self.on_recovery: Callable[[AgentName], None] = lambda _: None
        self._settings = settings
        self._store = store
        self._clock = clock
        self._agents = agents
        self._wake = wake
        self._preflights: dict[AgentName, asyncio.Task[Paused | None]] = {}
        self.allowances: dict[str, float] = {}  # of the runs under way, by plan
        store.listeners.append(self._stop_if_unwanted)
        if settings.extra_usage:
            store.set_pause("extra-usage", None)

    def pauses(self) -> dict[Service, Pause]:
        """The pause against paid usage is always stored, so that it outlasts a terminal's run."""
        paid = self._store.pauses().get("extra-usage")
        return self.book.pauses() | ({"extra-usage": paid} if paid else {})

    async def preflight(self, name: AgentName) -> Paused | None:
        """Plans that ask at the same time share one check."""
        if name not in self._preflights or self._preflights[name].done():
            self._preflights[name] = asyncio.create_task(self._preflight(name))
        return await self._preflights[name]

    def start(self, plan: Plan, step: RunAgent, prompt: str, checkout: Path, images: Path) -> None:
        run = Run(
            id=uuid.uuid4().hex[:12],
            task=step.task,
            agent=step.agent,
            version=plan.work.version,
            commit=step.commit,
            started_at=self._clock.now(),
            resume=step.resume,
            max_usd=step.max_usd,
            repair=step.repair,
            may_ask=step.may_ask,
            why_not_codex=step.why_not_codex,
            heard=step.heard.marks,
            left_out=step.heard.left_out,
        )
        self._store.save(plan.but(run=run, hold=None, urgent=False, insisting=False))
        request = Request(
            prompt=prompt,
            answer_type=ANSWER_TYPES[run.task],
            checkout=checkout,
            folder=self._folder(run),
            timeout=self._settings.agent_timeout,
            resume=run.resume,
            max_usd=run.max_usd or None,
            images=images if any(plan.work.materials.images.values()) else None,
            on_activity=self.on_activity,
        )
        self.allowances[plan.key] = run.max_usd
        self.tasks[plan.key] = asyncio.create_task(self._run(run.agent, request))
        self.tasks[plan.key].add_done_callback(partial(self._ended, plan.key))
        self.running.add(self.tasks[plan.key])

    def collect(self, plan: Plan) -> bool:
        """Store the result of the plan's run, if it has one that is over."""
        run, task = plan.run, self.tasks.get(plan.key)
        if run is None or (task and not task.done()):
            return False
        self.tasks.pop(plan.key, None)
        self.allowances.pop(plan.key, None)
        if task and not task.cancelled():
            report = _result(task)
        else:
            report = self._agents[run.agent].report(self._folder(run), ANSWER_TYPES[run.task])
        if isinstance(outcome := report.outcome, Paused | Failed):
            outcome = replace(outcome, cause=self.clean.redact(outcome.cause))
            report = replace(report, outcome=outcome)
        if isinstance(outcome, Paused):
            self._pause(run.agent, outcome)
        elif report.output_tokens and run.agent in self.working:
            self._end_pause(run.agent)
        now = self._clock.now()
        if report.extra_usage and not self._settings.extra_usage:
            self._store.set_pause("extra-usage", until_reset(report.extra_usage, now))
        # The machine may have slept, or the daemon been down, for most of the time since.
        seconds = min((now - run.started_at).total_seconds(), self._settings.agent_timeout)
        self._store.save(finish(plan, run, report, max(seconds, 0), now), report)
        shutil.rmtree(self._folder(run), ignore_errors=True)
        return True

    async def stop_all(self) -> None:
        """End the agents, and keep whatever they had finished."""
        for task in self.tasks.values():
            task.cancel()
        await asyncio.gather(*self.tasks.values(), return_exceptions=True)
        for key in list(self.tasks):
            if plan := self._store.plan(key):
                self.collect(plan)

    async def _preflight(self, name: AgentName) -> Paused | None:
        fault, _ = await asyncio.gather(self._agents[name].check(), self._learn_secrets(name))
        if fault:
            self._pause(name, fault)
        else:
            self.working.add(name)
        return fault

    async def _run(self, name: AgentName, request: Request) -> Report:
        request.folder.mkdir(mode=0o700, parents=True)
        # The user may have signed in to another account since the last run.
        report, _ = await asyncio.gather(self._agents[name].run(request), self._learn_secrets(name))
        return report

    def _ended(self, key: str, task: asyncio.Task[Report]) -> None:
        self.running.discard(task)
        self._wake(key)

    async def _learn_secrets(self, name: AgentName) -> None:
        found = await self._agents[name].secrets()
        if not found <= self.clean.secrets:
            self.clean = replace(self.clean, secrets=self.clean.secrets | found)

    def _pause(self, name: AgentName, fault: Paused) -> None:
        self.working.discard(name)
        pause = extend(self.book.pauses().get(name), name, fault, self._clock.now())
        self.book.set_pause(name, pause)

    def _end_pause(self, name: AgentName) -> None:
        if name in self.book.pauses():
            self.book.set_pause(name, None)
            self.on_recovery(name)

    def _stop_if_unwanted(self, plan: Plan, _entries: list[Entry]) -> None:
        if plan.run and plan.key in self.tasks and is_unwanted(plan, plan.run):
            self.tasks[plan.key].cancel()

    def _folder(self, run: Run) -> Path:
        return self._settings.home / "runs" / run.id


def _result(task: asyncio.Task[Report]) -> Report:
    try:
        return task.result()
    except Exception as error:
        if stops_everything(error):
            raise
        log.exception("An agent run could not be carried out")
        cause = f"The agent could not be run ({type(error).__name__})."
        return Report(Failed(cause, "The details are in `ploomy service logs`."))
