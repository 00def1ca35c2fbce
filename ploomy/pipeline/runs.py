"""Agent runs: started in the background, and collected even if the daemon died meanwhile."""

import asyncio
import logging
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from ploomy.agents.agent import Agent, AgentRequest
from ploomy.agents.claude import Claude
from ploomy.agents.codex import Codex
from ploomy.agents.spool import Spool
from ploomy.clock import Clock
from ploomy.errors import stops_everything
from ploomy.model.answers import Answer
from ploomy.model.jobs import Run
from ploomy.model.outcomes import Failed, Paused, Report
from ploomy.model.pauses import Pause, Service, extend, until_reset
from ploomy.model.plan import Origin
from ploomy.model.results import RunEnded
from ploomy.model.roles import AgentName
from ploomy.model.steps import Budget
from ploomy.rules import limits
from ploomy.rules.jobs import kind_of
from ploomy.sandbox.sandbox import Project
from ploomy.sandbox.trial import write_tests
from ploomy.settings import Settings
from ploomy.store.lock import RunLocks
from ploomy.store.store import Store
from ploomy.store.transcripts import Transcript, Transcripts
from ploomy.text.filter import Filter
from ploomy.text.speech import repo_name

ACTIVITY = "activity"

log = logging.getLogger(__name__)


class Started(NamedTuple):
    key: str
    run: Run
    task: asyncio.Task[Report]


def installed_agents(settings: Settings, clock: Clock) -> dict[AgentName, Agent]:
    """Both, whatever their roles, since a run from before a change of roles is still collected."""
    environment, effort = settings.environment, settings.effort
    codex = Codex(environment, settings.codex_model, clock, effort=effort)
    codex.keeps_sessions = settings.roles.planner == "codex"
    return {
        "claude": Claude(environment, settings.claude_model, clock, effort=effort),
        "codex": codex,
    }


def publishing_filter(settings: Settings, checkouts: Path, *secrets: str) -> Filter:
    folders = (settings.work_dir, settings.db_path.parent, settings.plans_dir, settings.home.parent)
    return Filter(
        secrets=frozenset(secrets),
        checkouts=str(checkouts.resolve()),
        private_folders=tuple({str(each) for path in folders for each in (path, path.resolve())}),
    )


@dataclass
class Runs:
    settings: Settings
    store: Store
    agents: Mapping[AgentName, Agent]
    clean: Filter  # learns each CLI's secrets
    wake: Callable[[str], None]
    # Where given, the agents' pauses are kept here, and those in the store do not apply.
    own_pauses: dict[Service, Pause] | None = None
    on_activity: Callable[[str], None] | None = None
    working: set[AgentName] = field(default_factory=set)  # checked, and not paused since
    started: dict[str, Started] = field(default_factory=dict)  # by id, until it is collected
    running: set[asyncio.Task[Report]] = field(default_factory=set)  # until its plan is woken
    _preflights: dict[AgentName, asyncio.Task[Paused | None]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Settled once, so that a CLI which is missing while it updates does not lose its role.
        self.roles = self.settings.roles
        self._locks = RunLocks(self.store.path)
        Transcripts(self.settings.home).expire(self.store.clock.now())
        if self.settings.extra_usage:
            self.store.set_pause("extra-usage", None)

    def pauses(self) -> dict[Service, Pause]:
        stored = self.store.pauses()
        if self.own_pauses is None:
            return stored
        return self.own_pauses | {name: stored[name] for name in stored if name == "extra-usage"}

    def budget(self) -> Budget:
        settings, now = self.settings, self.store.clock.now()
        midnight = now.astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
        reserved = self._reserved_since(midnight)
        runs_today, usd_today = self.store.spent_since(midnight)
        return Budget(
            max_plan_usd=settings.max_plan_usd,
            max_daily_usd=settings.max_daily_usd,
            max_daily_runs=settings.max_daily_runs,
            usd_today=usd_today,
            runs_today=runs_today,
            tomorrow=midnight + timedelta(days=1),
            usd_reserved=reserved,
            free_slots=settings.concurrency - len(self.started),
        )

    def reserve(self, run: Run) -> bool:
        """Call it in the transaction that stores the run's start.

        False where another process has meanwhile taken what was left of the day's caps.
        """
        if not limits.fits_the_day(run, self.budget()):
            return False
        if run.max_usd:
            self._locks.hold(run.id)
            self.store.reserve(run.id, run.max_usd)
        return True

    def live(self) -> dict[str, Literal["running", "stopping"]]:
        return {
            run.id: "stopping" if task.cancelling() else "running"
            for _, run, task in self.started.values()
            if not task.done()
        }

    async def preflight(self, name: AgentName) -> Paused | None:
        """Plans that ask at the same time share one check."""
        if name not in self._preflights or self._preflights[name].done():
            self._preflights[name] = asyncio.create_task(self._preflight(name))
        return await self._preflights[name]

    def start(
        self,
        key: str,
        origin: Origin,
        run: Run,
        prompt: str,
        project: Project,
        images: Path | None,
        tests: str = "",
    ) -> None:
        request = AgentRequest(
            prompt=prompt,
            answer_type=kind_of(run.job).answer,
            checkout=project.worktree,
            folder=self._folder(run.id),
            timeout=self.settings.agent_timeout,
            name=f"Ploomy: {repo_name(origin.repo)}"
            + (f" issue {origin.number}" if origin.number else ""),
            resume=run.resume,
            max_usd=run.max_usd,
            extra_usage=self.settings.extra_usage,
            images=images,
            on_activity=partial(self._note_activity, run),
        )
        task = asyncio.create_task(self._run(run, request, project, tests))
        task.add_done_callback(self.running.discard)
        task.add_done_callback(lambda _: self.wake(key))
        self.running.add(task)
        self.started[run.id] = Started(key, run, task)

    def stop(self, run: Run) -> None:
        self.started[run.id].task.cancel()

    async def stop_all(self) -> set[str]:
        """Returns the plans whose runs are still to be collected."""
        for each in self.started.values():
            each.task.cancel()
        await asyncio.gather(*(each.task for each in self.started.values()), return_exceptions=True)
        return {each.key for each in self.started.values()}

    def collect(self, run: Run) -> Iterator[RunEnded]:
        """The result of a run that is over. Its files go once the caller has stored that."""
        started, now = self.started.pop(run.id, None), self.store.clock.now()
        if started and not started.task.cancelled():
            report = _result(started.task)
        else:
            report = self.agents[run.agent].report(self._folder(run.id), kind_of(run.job).answer)
        if report.counts_whole_session and run.resume:
            report = _less(report, *self.store.tokens_in_session(run.resume))
        if isinstance(outcome := report.outcome, Paused | Failed):
            outcome = replace(outcome, cause=self.clean.redact(outcome.cause))
            report = replace(report, outcome=outcome)
        if isinstance(outcome, Paused):
            self._set_pause(run.agent, outcome)
        elif report.output_tokens and run.agent in self.working and run.agent in self.pauses():
            self._set_pause(run.agent, None)
            for plan in self.store.busy():
                if plan.hold and plan.hold.kind == run.agent:
                    self.wake(plan.key)
        if report.extra_usage and not self.settings.extra_usage:
            self.store.set_pause("extra-usage", until_reset(report.extra_usage, now))
        # The machine may have slept, or the daemon been down, for most of the time since.
        seconds = min((now - run.started_at).total_seconds(), self.settings.agent_timeout)
        if not report.only_met_a_pause:
            self._keep_transcript(run, report)
        yield RunEnded(run, report, max(seconds, 0))
        self._locks.remove(run.id)
        shutil.rmtree(self._folder(run.id), ignore_errors=True)

    def _reserved_since(self, start: datetime) -> float:
        """A run whose process has died can spend no more, and counts at what its output shows."""
        reserved = self.store.reserved_since(start)
        for run_id in [each for each in reserved if self._locks.is_abandoned(each)]:
            self.store.settle(
                run_id, self.agents["claude"].report(self._folder(run_id), Answer).cost
            )
            self._locks.remove(run_id)
            del reserved[run_id]
        return sum(reserved.values())

    def _note_activity(self, run: Run, activity: str) -> None:
        with suppress(OSError), (self._folder(run.id) / ACTIVITY).open("ab") as file:
            file.write(f"{activity}\n".encode(errors="replace"))
        if self.on_activity:
            self.on_activity(activity)

    def _keep_transcript(self, run: Run, report: Report) -> None:
        prompt, read = (
            self.clean.redact(file.read_text("utf-8", "replace")) if file.exists() else ""
            for file in (Spool(self._folder(run.id)).stdin, self._folder(run.id) / ACTIVITY)
        )
        answer = self.clean.redact_all(report.answer_as_json)
        kept = Transcript(prompt=prompt, read=tuple(read.splitlines()), answer=answer)
        Transcripts(self.settings.home).keep(run.id, kept, self.store.clock.now())

    async def _preflight(self, name: AgentName) -> Paused | None:
        fault, _ = await asyncio.gather(self.agents[name].check(), self._learn_secrets(name))
        if fault:
            self._set_pause(name, fault)
        else:
            self.working.add(name)
        return fault

    async def _run(self, run: Run, request: AgentRequest, project: Project, tests: str) -> Report:
        name, agent = run.agent, self.agents[run.agent]
        request.folder.mkdir(mode=0o700, parents=True)
        if run.job.with_tests:
            assert isinstance(agent, Codex)
            return await write_tests(request, project, tests, self.settings, agent, self.clean)
        # The user may have signed in to another account since the last run.
        report, _ = await asyncio.gather(agent.run(request), self._learn_secrets(name))
        return report

    async def _learn_secrets(self, name: AgentName) -> None:
        found = await self.agents[name].secrets()
        if not found <= self.clean.secrets:
            self.clean = replace(self.clean, secrets=self.clean.secrets | found)

    def _set_pause(self, name: AgentName, fault: Paused | None) -> None:
        now = self.store.clock.now()
        pause = extend(self.pauses().get(name), name, fault, now) if fault else None
        if pause:
            self.working.discard(name)
        if self.own_pauses is None:
            self.store.set_pause(name, pause)
        elif pause:
            self.own_pauses[name] = pause
        else:
            del self.own_pauses[name]

    def _folder(self, run_id: str) -> Path:
        return self.settings.home / "runs" / run_id


def _less(report: Report, input_tokens: int, output_tokens: int) -> Report:
    return replace(
        report,
        input_tokens=max(report.input_tokens - input_tokens, 0),
        output_tokens=max(report.output_tokens - output_tokens, 0),
    )


def _result(task: asyncio.Task[Report]) -> Report:
    try:
        return task.result()
    except Exception as error:
        if stops_everything(error):
            raise
        log.exception("An agent run could not be carried out")
        cause = f"The agent could not be run ({type(error).__name__})."
        return Report(Failed(cause, "The details are in `ploomy service logs`."))
