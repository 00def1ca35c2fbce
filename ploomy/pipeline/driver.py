"""Decide, act, apply: the one loop that moves a plan, whichever channel it came from."""

import asyncio
from collections import Counter
from dataclasses import replace
from datetime import timedelta

from cachetools import TTLCache

from ploomy.errors import stops_everything
from ploomy.model import steps
from ploomy.model.plan import Plan
from ploomy.model.results import Result, RunEnded, RunStarted
from ploomy.model.states import FINISHED
from ploomy.model.steps import RunStep, Snapshot, Update, Wait
from ploomy.pipeline.channel import Channel
from ploomy.pipeline.effects import Effects
from ploomy.pipeline.faults import QUIET_ATTEMPTS, explain
from ploomy.rules.admission import unreadable
from ploomy.rules.apply import apply
from ploomy.rules.conversation import hear
from ploomy.rules.decide import decide, tend_runs
from ploomy.rules.sending import after_result
from ploomy.store.store import Store
from ploomy.store.writer import change_plan

BRIEF = timedelta(seconds=65)
BRIEF_ATTEMPTS = 3
MAX_STEPS = 2000
# For this long, a snapshot serves again unless the issue is known to have changed.
RECENT = timedelta(seconds=5)
_MAY_TAKE_LONG = steps.Send | steps.Preflight | steps.CheckOut | steps.Gather


def record(store: Store, key: str, result: Result) -> None:
    """Whatever happens to a plan enters here."""
    now, report = store.clock.now(), result.report if isinstance(result, RunEnded) else None
    change_plan(store, key, lambda plan: apply(plan, result, now), report)


class Driver:
    def __init__(self, store: Store, effects: Effects) -> None:
        self.store = store
        self.effects = effects
        self._attempts: Counter[str] = Counter()  # that ended in an error, in a row
        self._snapshots = TTLCache[str, Snapshot](100, RECENT.seconds, store.clock.elapsed)

    def record(self, key: str, result: Result) -> None:
        record(self.store, key, result)

    async def advance(self, channel: Channel, changed: bool = True) -> Wait:
        """Take every step that can be taken now. Returns what the plan then waits for."""
        last = self._if_recent(self._snapshots.pop(channel.key, None))
        try:
            wait, seen = await self._take_steps(channel, None if changed else last)
            self._rest(channel, wait, seen)
        except Exception as error:
            if stops_everything(error):
                raise
            return self._meet(error, channel)
        return wait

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

    async def _take_steps(self, channel: Channel, seen: Snapshot | None) -> tuple[Wait, Snapshot]:
        key, effects = channel.key, self.effects
        unstored = Plan(key=key, origin=channel.origin(), since=self.store.clock.now())
        searched = None
        for _ in range(MAX_STEPS):
            plan = self.store.plan(key) or unstored
            # `decide` hears the issue too, and must find its long texts already searched.
            # They change with each read, and at pick-up, which lets bystanders' comments in.
            if seen and searched != plan.inbox.frozen:
                await asyncio.to_thread(hear, plan, seen.thread)
                searched = plan.inbox.frozen
                continue
            step = decide(plan, seen, effects.conditions(plan, channel))
            if isinstance(step, RunStep):
                for result in effects.tend(step, plan):
                    self.record(key, result)
                seen = seen and replace(seen, fresh=False)
            elif seen is None or (isinstance(step, steps.Read) and not any(step)):
                seen, searched = await channel.read(plan), None
            elif isinstance(step, steps.Read):
                seen = await channel.read_more(plan, seen, step)
            elif isinstance(step, Wait):
                effects.slots.release(key, keep=len(plan.runs), queued=step.queued)
                return step, seen
            else:
                async for result in effects.take(step, plan, channel, seen.thread):
                    if not self._record_within_caps(key, result):
                        break
                    seen = seen and after_result(seen, result)
                seen = self._if_recent(seen) if isinstance(step, _MAY_TAKE_LONG) else seen
            await asyncio.sleep(0)  # other plans go on, however many steps this one takes
        raise RuntimeError(f"Plan {key} is not at rest after {MAX_STEPS} steps, the last {step!r}")

    def _record_within_caps(self, key: str, result: Result) -> bool:
        with self.store.transaction():
            if isinstance(result, RunStarted) and not self.effects.runs.reserve(result.run):
                return False
            self.record(key, result)
            return True

    def _if_recent(self, seen: Snapshot | None) -> Snapshot | None:
        now = self.store.clock.now()
        return seen if seen and seen.at <= now < seen.at + RECENT else None

    def _rest(self, channel: Channel, wait: Wait, seen: Snapshot) -> None:
        key = channel.key
        del self._attempts[key]
        self._snapshots[key] = Snapshot(seen.thread, seen.at, fresh=False, source=seen.source)
        if not (plan := self.store.plan(key)):
            return
        channel.rest(plan, seen.thread)
        # A plan that still has something to do must be looked at after a restart.
        unfinished = wait.until and (plan.state in FINISHED or wait.brief)
        self.record(
            key, Update(plan, plan.but(inbox__settled=None if unfinished else seen.thread.stamp))
        )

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
