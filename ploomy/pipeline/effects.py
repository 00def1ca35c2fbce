"""An effect for each step. Each is safe to repeat, and stores nothing: it yields results."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from ploomy.agents.prompting import build_prompt
from ploomy.checkouts import Checkouts, CommitGone, GitFailed
from ploomy.github.errors import Rejected, Unavailable
from ploomy.model import results, steps
from ploomy.model.plan import Plan
from ploomy.model.results import Result
from ploomy.model.steps import Conditions, Effect, RunStep
from ploomy.model.thread import Thread
from ploomy.pipeline.channel import Channel
from ploomy.pipeline.faults import failed_send, unstored_failure
from ploomy.pipeline.runs import Runs
from ploomy.pipeline.slots import Slots
from ploomy.rules.jobs import commit_to_read
from ploomy.sandbox.sandbox import Project
from ploomy.settings import Settings
from ploomy.store.store import Store
from ploomy.text.manuscript import to_file
from ploomy.text.tests_patch import tests_so_far


class Effects:
    def __init__(self, settings: Settings, store: Store, runs: Runs, checkouts: Checkouts) -> None:
        self.runs = runs
        self.slots = Slots(settings.concurrency, runs.wake)
        self._settings = settings
        self._store = store
        self._checkouts = checkouts

    def conditions(self, plan: Plan, channel: Channel) -> Conditions:
        commit = commit_to_read(plan)
        return Conditions(
            now=self._store.clock.now(),
            pauses=self.runs.pauses(),
            budget=self.runs.budget(),
            working_agents=frozenset(self.runs.working),
            live_runs=self.runs.live(),
            slots=self.slots.held[plan.key],
            queued=self.slots.queued.get(plan.key),
            checked_out=bool(commit and self._checkouts.ready(channel.clone_id, commit)),
            roles=self.runs.roles,
            reviewer_patience=channel.reviewer_patience,
            always_plans=channel.always_plans,
            runs_tests=channel.runs_tests,
            unused_id=uuid.uuid4().hex[:12],
        )

    async def take(
        self, step: Effect, plan: Plan, channel: Channel, thread: Thread
    ) -> AsyncIterator[Result]:
        """A result is stored before the effect goes on, so an intent is stored before its act."""
        match step:
            case steps.Send(write):
                yield results.Sending(write)
                try:
                    outcome = await channel.send(write, plan, thread, self.runs.clean)
                except (Rejected, Unavailable) as error:
                    if not self._store.plan(plan.key):  # so no attempt can be kept with it
                        now = self._store.clock.now()
                        raise unstored_failure(error, now) from None
                    yield failed_send(error, write, plan, self.runs.clean, self._store.clock.now())
                else:
                    yield results.Receipt(write, outcome)
            case steps.StartRun(run):
                if checkout := self._checkouts.ready(channel.clone_id, run.commit):
                    images = screenshots(self._settings, plan.key)
                    prompt = build_prompt(plan, step, images, self._store.earlier_choices(plan))
                    yield results.RunStarted(run)
                    shown = any(plan.work.given.materials.images.values())
                    project = Project(plan.origin.project, checkout, step.config.setup)
                    earlier = tests_so_far(plan.work) if run.job.kind == "aligning" else ""
                    self.runs.start(
                        plan.key,
                        plan.origin,
                        run,
                        prompt,
                        project,
                        images if shown else None,
                        earlier,
                    )
            case _:
                if result := await self._result(step, plan, channel):
                    yield result

    def tend(self, step: RunStep, plan: Plan) -> Iterator[Result]:
        if isinstance(step, steps.StopRun):
            self.runs.stop(step.run)
        else:
            yield from self.runs.collect(step.run)
            self.slots.give_way(plan.key, keep=len(plan.runs) - 1)

    async def _result(self, step: Effect, plan: Plan, channel: Channel) -> Result | None:
        match step:
            case steps.Update():
                return step
            case steps.Queue(rank):
                self.slots.request(plan.key, channel.clone_id, rank)
            case steps.Preflight(agent) if await self.runs.preflight(agent):
                return results.AgentUnusable(agent)
            case steps.CheckOut(commit, is_latest):
                try:
                    await self._checkouts.prepare(channel.clone_id, commit, await channel.remote())
                except CommitGone as error:
                    if is_latest:
                        raise GitFailed(str(error)) from error
                    return results.CommitLost(commit)
            case steps.CheckCitations(draft, commit):
                check = await self._checkouts.check(channel.clone_id, commit, draft)
                return results.Checked(draft, check)
            case steps.Gather():
                found = await channel.gather(step, screenshots(self._settings, plan.key))
                if step.absent_from:
                    absent = await self._checkouts.absent(channel.clone_id, step.absent_from)
                    found = found.but(absent=(*(found.absent or ()), *absent))
                return results.Gathered(found)
            case steps.Render():
                self.slots.release(plan.key, keep=len(plan.runs))
                text = await asyncio.to_thread(to_file, step.plan, self.runs.clean)
                return results.Rendered(text)
        return None


def screenshots(settings: Settings, key: str) -> Path:
    return settings.home / "images" / key
