"""Decide, act, apply: the one loop that moves a plan, whichever channel it came from."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from datetime import timedelta

from ploomy.errors import stops_everything
from ploomy.model import steps
from ploomy.model.plan import Plan
from ploomy.model.results import Result, RunEnded
from ploomy.model.states import FINISHED
from ploomy.model.steps import RunStep, Snapshot, Update, Wait
from ploomy.pipeline.channel import Channel
from ploomy.pipeline.effects import Effects
from ploomy.pipeline.faults import QUIET_ATTEMPTS, explain
from ploomy.rules.admission import unreadable
from ploomy.rules.apply import apply
from ploomy.rules.conversation import hear
from ploomy.rules.decide import decide, tend_runs
from ploomy.store.store import Store
from ploomy.store.writer import change_plan

BRIEF = timedelta(seconds=65)
BRIEF_ATTEMPTS = 3
# These can take long or change the issue, so it is read again after them.
_OUTDATE_THE_SNAPSHOT = steps.Send | steps.Preflight | steps.CheckOut | steps.Gather


def record(store: Store, key: str, result: Result) -> None:
    """Whatever happens to a plan enters here."""
    now, report = store.clock.now(), result.report if isinstance(result, RunEnded) else None
    change_plan(store, key, lambda plan: apply(plan, result, now), report)


class Driver:
    def __init__(self, store: Store, effects: Effects) -> None:
        self.store = store
        self.effects = effects
        self._attempts: Counter[str] = Counter()  # that ended in an error, in a row

    def record(self, key: str, result: Result) -> None:
        record(self.store, key, result)

    async def advance(self, channel: Channel) -> list[Wait]:
        """Take every step that can be taken now. Returns what the plan then waits for."""
        try:
            wait, seen = await self._take_steps(channel)
            return await self._rest(channel, wait, seen)
        except Exception as error:
            if stops_everything(error):
                raise
            return [self._meet(error, channel)]

    def tend_runs(self, key: str) -> None:
        """Stop the plan's unwanted runs and store those that are over, with no channel."""
        runs = self.effects.runs
        while (plan := self.store.plan(key)) and (step := tend_runs(plan, runs.live())):
            for result in self.effects.tend(step, plan):
                self.record(key, result)
        self.effects.slots.release(key, keep=len(plan.runs) if plan else 0)

    async def stop(self) -> None:
        """End the agents, and keep whatever they had finished."""
        for key in await self.effects.runs.stop_all():
            self.tend_runs(key)

    async def _take_steps(self, channel: Channel) -> tuple[Wait, Snapshot]:
        key, effects = channel.key, self.effects
        unstored = Plan(key=key, origin=channel.origin(), since=self.store.clock.now())
        seen: Snapshot | None = None
        while True:
            plan = self.store.plan(key) or unstored
            step = decide(plan, seen, effects.conditions(plan, channel))
            results: Iterable[Result] = ()
            if isinstance(step, RunStep):
                results = effects.tend(step, plan)
            elif seen is None:
                seen = await channel.read(plan)
                # `decide` hears it too, and then finds each text already searched.
                await asyncio.to_thread(hear, plan, seen.thread)
            elif isinstance(step, steps.Read):
                seen = await channel.read_more(plan, seen, step)
            elif isinstance(step, Wait):
                effects.slots.release(key, keep=len(plan.runs), queued=step.queued)
                return step, seen
            else:
                async for result in effects.take(step, plan, channel, seen.thread):
                    self.record(key, result)
                seen = None if isinstance(step, _OUTDATE_THE_SNAPSHOT) else seen
            for result in results:
                self.record(key, result)

    async def _rest(self, channel: Channel, wait: Wait, seen: Snapshot) -> list[Wait]:
        key, plan = channel.key, self.store.plan(channel.key)
        if plan and plan.outbox.unconfirmed:
            return [wait._replace(brief=self._attempts[key] <= BRIEF_ATTEMPTS)]
        due = await channel.show(plan, seen.thread, self.effects.runs.clean) if plan else None
        del self._attempts[key]
        if due:
            return [wait, Wait(due, brief=due < self.store.clock.now() + BRIEF)]
        # A finished plan that still waits for something must be woken after a restart.
        if plan and not (wait.until and plan.state in FINISHED):
            self.record(key, Update(plan, plan.but(inbox__settled=seen.thread.stamp)))
        return [wait]

    def _meet(self, error: Exception, channel: Channel) -> Wait:
        key = channel.key
        now, attempts = self.store.clock.now(), self._attempts[key]
        self._attempts[key] += 1
        result, retry_at = explain(error, self.effects.runs.clean, attempts, now)
        if result and attempts >= QUIET_ATTEMPTS and not self.store.plan(key):
            result = unreadable(Plan(key=key, origin=channel.origin(), since=now), result)
        if result:
            self.record(key, result)
        self.tend_runs(key)
        brief = attempts < BRIEF_ATTEMPTS and retry_at is not None and retry_at < now + BRIEF
        return Wait(retry_at, brief=brief)
