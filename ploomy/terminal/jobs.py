"""Runs one job, a question or a check, against a plan's text, wherever that text came from.

No stored plan is needed. The runs are recorded under the plan's key, and held to this machine's
caps and pauses by the same rules as any other run.
"""

import asyncio
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from ploomy.agents.prompting import Background, prompt_about_text
from ploomy.checkouts import Checkouts, CommitGone, GitFailed, Unreachable
from ploomy.errors import PloomyError
from ploomy.model.jobs import Exchange, Job, Run
from ploomy.model.outcomes import Failed, Paused, Report
from ploomy.model.plan import Origin, Plan
from ploomy.model.roles import AgentName
from ploomy.model.states import State
from ploomy.model.steps import Conditions
from ploomy.model.values import digest
from ploomy.model.work import ReviewerTrouble, Spent, Tries, Work
from ploomy.pipeline.effects import screenshots
from ploomy.rules import limits
from ploomy.rules.checking import subject
from ploomy.rules.exchanges import leading_to
from ploomy.rules.jobs import kind_of, trouble_after
from ploomy.sandbox.sandbox import Project
from ploomy.settings import Settings
from ploomy.store import journal
from ploomy.store.store import Store
from ploomy.terminal.asked import asked_in, keep_asked
from ploomy.terminal.channel import REVIEWER_PATIENCE, Person, TerminalChannel, terminal_folder
from ploomy.terminal.claims import collect_job_run, working_on
from ploomy.terminal.place import Place
from ploomy.terminal.session import sit_out, terminal_driver

NO_ANSWER = "No answer came."
_UNCHANGED = "Nothing has changed since this was last asked, so it costs nothing."
_AT_CAP = "`ploomy revise` starts a new count."
_AT_CHECKS_CAP = (
    "Stop, and report this. Checks are counted afresh each day, "
    "and `PLANNER_MAX_PLAN_USD` sets what a plan may cost."
)


@dataclass(frozen=True)
class PlanText:
    key: str  # its runs are recorded under it, and it names a folder
    origin: Origin
    version: int
    text: str
    request: str = ""  # that it was written for
    # Reads the whole conversation behind it, where this machine has that, in place of `request`.
    background: Callable[[Job, Path], Awaitable[Background]] | None = None
    # What its cap has to count besides the jobs that were run against it.
    spent: Spent = field(default_factory=Spent)
    forgiven: Spent = field(default_factory=Spent)


class JobAnswer(NamedTuple):
    fields: dict[str, Any]  # those of the job's answer type, with secrets taken out
    by: AgentName


class JobRunner:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        person: Person,
        plan: PlanText,
        code: Place,
        job: Job,
    ) -> None:
        self._folder = folder = terminal_folder(settings, plan.key)
        self._driver = terminal_driver(settings, store, folder, person)
        self._runs = self._driver.effects.runs
        self._settings, self._store, self._person = settings, store, person
        self._plan, self._code, self._job = plan, code, job
        self._checkouts = Checkouts(folder, settings.environment)
        self._images = screenshots(settings, plan.key)
        words, work = job.request and job.request.text, job.change and subject("", job.change)
        self._question = words if job.kind == "explaining" else None
        self._earlier = leading_to(self._question, asked_in(folder)) if self._question else ()
        # "Why?" means something else after another answer.
        subject_matter = (plan.text, code.source.commit, job.kind, words, work, *self._earlier[-1:])
        self._fingerprint = digest(repr(subject_matter))
        self._prepared: tuple[Path, Background] | None = None
        self._reviewer_trouble: ReviewerTrouble | None = None

    async def run(self, is_reusable: Callable[[JobAnswer], bool] = bool) -> JobAnswer:
        """The agent reads `code` at its source's commit. The same job is not paid for twice."""
        async with working_on(self._settings, self._driver, self._plan.key):
            known = self._stored_answers()
            if known and is_reusable(known[0]):
                self._person.tell(_UNCHANGED)
                return self._remember(known[0])
            if fault := await self._runs.preflight(self._runs.roles.planner):
                raise PloomyError(fault.cause, fault.remedy)
            while (answers := self._stored_answers()) == known:
                await self._take_step()
            return self._remember(answers[0])

    def _stored_answers(self) -> list[JobAnswer]:
        """The latest first."""
        tries = self._store.tries_at(self._plan.key, self._fingerprint)
        return [JobAnswer(each.answer, each.agent) for each in tries if each.answer]

    def _remember(self, answer: JobAnswer) -> JobAnswer:
        """Keeps a question and its answer, for the next question and for a revision."""
        if self._question:
            said = Exchange(question=self._question, answer=answer.fields["answer"])
            keep_asked(self._folder, (*self._earlier, said))
        return answer

    async def _take_step(self) -> None:
        """Clears one obstacle or, with none left, makes one try."""
        standing, conditions, config = (
            self._standing(),
            self._conditions(),
            self._code.source.config,
        )
        agent, reason = limits.agent_for(kind_of(self._job).role, standing, conditions)
        wait = limits.held_back(standing, self._job.kind, agent, config, conditions)
        if wait and wait.hold:
            if wait.hold.kind == "plan-cap":
                raise PloomyError(wait.hold.cause, _AT_CHECKS_CAP if self._job.change else _AT_CAP)
            await sit_out(wait.hold, wait.until, self._runs, self._person)
        elif agent not in conditions.working_agents:
            await self._runs.preflight(agent)
        elif self._prepared is None:
            self._prepared = await self._prepare()
        else:
            run = Run(
                id=conditions.unused_id,
                job=self._job,
                agent=agent,
                version=self._plan.version,
                commit=self._code.source.commit,
                started_at=conditions.now,
                resume=self._session(agent),
                planner=conditions.roles.planner,
                stand_in_reason=reason,
                plan_text=self._plan.text,
            )
            if run.abilities.reports_cost:
                run = run.but(max_usd=limits.allowance(standing, config, conditions.budget))
            # Stored first, so that the run is counted even if this process is killed.
            with self._store.transaction():
                if not self._runs.reserve(run):
                    return
                card = journal.card(standing)
                self._store.start_job_run(self._plan.key, run, self._fingerprint, card)
            self._note_failure(run, await self._try(run, *self._prepared))

    async def _prepare(self) -> tuple[Path, Background]:
        plan, commit, clone = self._plan, self._code.source.commit, TerminalChannel.clone_id
        try:
            checkout = await self._checkouts.prepare(clone, commit, self._code.remote)
            absent = (*self._code.absent, *await self._checkouts.absent(clone, commit))
        except (CommitGone, GitFailed, Unreachable) as error:
            cause = f"git could not check out the code: {self._runs.clean.redact(str(error))}"
            raise PloomyError(cause, "Run `ploomy doctor`.") from error
        if plan.background:
            background = await plan.background(self._job, self._images)
        else:
            background = Background(plan.origin.title, plan.request)
        return checkout, replace(background, materials=background.materials.but(absent=absent))

    async def _try(self, run: Run, checkout: Path, background: Background) -> Report:
        key, images = self._plan.key, self._images
        prompt = prompt_about_text(run, background, self._earlier, self._code.source.config, images)
        has_images = any(background.materials.images.values())
        origin = self._plan.origin
        self._runs.start(
            key,
            origin,
            run,
            prompt,
            Project(origin.project, checkout),
            images if has_images else None,
        )
        try:
            self._person.show((run,))
            await asyncio.wait([self._runs.started[run.id].task])
        finally:
            await self._runs.stop_all()
            report = collect_job_run(self._driver, key, run)
            self._person.show(())
        return report

    def _note_failure(self, run: Run, report: Report) -> None:
        match report.outcome:
            case Failed() | Paused() if run.has_stand_in:
                self._reviewer_trouble = trouble_after(self._reviewer_trouble, run, report.outcome)
            case Failed(cause, remedy):
                raise PloomyError(NO_ANSWER, f"{cause} {remedy}")

    def _session(self, agent: AgentName) -> str | None:
        """The agent's conversation, where its last try at this job was cut short."""
        tries = self._store.tries_at(self._plan.key, self._fingerprint)
        last = next((each for each in tries if each.agent == agent), None)
        return last.session if last and not last.answer else None

    def _standing(self) -> Plan:
        """What the rules for caps and the journal's card read. It is never stored."""
        plan, today = self._plan, self._runs.budget().tomorrow - timedelta(days=1)
        on_jobs = self._store.spent_on_jobs(plan.key, plan.version, checks_since=today)
        work = Work(
            version=plan.version,
            spent=on_jobs.but(
                runs=plan.spent.runs + on_jobs.runs, cost=plan.spent.cost + on_jobs.cost
            ),
            tries=Tries(reviewer=self._reviewer_trouble, forgiven=plan.forgiven),
        )
        now = self._store.clock.now()
        return Plan(key=plan.key, origin=plan.origin, state=State.DONE, since=now, work=work)

    def _conditions(self) -> Conditions:
        return Conditions(
            now=self._store.clock.now(),
            pauses=self._runs.pauses(),
            budget=self._runs.budget(),
            working_agents=frozenset(self._runs.working),
            live_runs={},
            slots=1,
            queued=None,
            checked_out=self._prepared is not None,
            roles=self._runs.roles,
            reviewer_patience=REVIEWER_PATIENCE,
            always_plans=True,
            runs_tests=False,
            unused_id=uuid.uuid4().hex[:12],
        )
