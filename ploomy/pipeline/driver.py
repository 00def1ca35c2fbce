"""Snapshot, decide, act: carries out the steps that the rules choose, for either channel."""

import asyncio
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from ploomy.agents.prompting import build_prompt
from ploomy.checkouts import Checkouts, CommitGone, GitFailed
from ploomy.clock import Clock
from ploomy.model import steps
from ploomy.model.plan import Notice, Plan, digest
from ploomy.model.states import State
from ploomy.model.steps import Budget, Conditions, Snapshot, Step, Wait
from ploomy.model.thread import Source, Thread
from ploomy.pipeline.channel import Channel
from ploomy.pipeline.runs import Runs
from ploomy.pipeline.slots import Slots
from ploomy.rules import committing, lifecycle
from ploomy.rules.decide import decide
from ploomy.settings import Settings
from ploomy.store.store import Store
from ploomy.text.document import plan_document
from ploomy.text.filter import Filter

# These can take long or change the issue, so it is read again after them.
_OUTDATE_THE_SNAPSHOT = (steps.Post, steps.Preflight, steps.CheckOut, steps.Gather, steps.Commit)
_PROMPTLY = timedelta(seconds=5)


def publishing_filter(settings: Settings, checkouts: Path, *secrets: str) -> Filter:
    folders = (settings.work_dir, settings.db_path.parent, settings.plans_dir, settings.home.parent)
    return Filter(
        secrets=frozenset(secrets),
        checkouts=str(checkouts.resolve()),
        private_folders=tuple({str(each) for path in folders for each in (path, path.resolve())}),
    )


class Pipeline:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        clock: Clock,
        runs: Runs,
        checkouts: Checkouts,
        wake: Callable[[str], None],
    ) -> None:
        self.runs = runs
        self.slots = Slots(settings.concurrency, wake)
        self._settings = settings
        self._store = store
        self._clock = clock
        self._checkouts = checkouts

    async def advance(self, channel: Channel) -> tuple[Wait, Snapshot]:
        """Take every step that can be taken now. Returns what the plan then waits for."""
        if self.runs.collect(self._plan(channel)):
            self.slots.give_way(channel.key)
        seen = await channel.read(self._plan(channel))
        while True:
            plan = self._plan(channel)
            step = decide(plan, seen, self._conditions(plan, channel))
            if isinstance(step, steps.Forget):
                self._store.forget(plan.key)
                return Wait(), seen
            if isinstance(step, Wait):
                if plan.hold != step.hold:
                    self._store.save(plan.but(hold=step.hold))
                if not (plan.run or step.queued):
                    self.slots.release(plan.key)
                return step, seen
            await self._take(step, plan, channel, seen)
            if isinstance(step, _OUTDATE_THE_SNAPSHOT):
                seen = await channel.read(self._plan(channel))

    def images(self, plan: Plan) -> Path:
        return self._settings.home / "images" / plan.key

    async def _take(self, step: Step, plan: Plan, channel: Channel, seen: Snapshot) -> None:
        """After an `await`, the plan is changed through `update`: others may have changed it."""
        update, key = self._store.update, plan.key
        match step:
            case steps.Update(changed):
                self._store.save(changed)
            case steps.Queue(rank):
                self.slots.request(key, plan.repo_id or 0, rank)
            case steps.Post(Notice(kind="summary")) if await self._file_is_gone(plan, channel):
                update(key, lambda it: it.working(published=None))
            case steps.Post(notice):
                await self._post(notice, plan, channel, seen.thread)
            case steps.React(comment_id):
                await channel.react(comment_id)
                update(key, lambda it: it.but(reactions=it.reactions[1:]))
            case steps.Preflight(agent):
                if await self.runs.preflight(agent):
                    update(key, lambda it: it.but(insisting=False))
            case steps.CheckOut() | steps.CheckCitations():
                await self._use_git(step, plan, channel, seen)
            case steps.Gather():
                await self._gather(step, plan, channel)
            case steps.RunAgent():
                await self._run_agent(step, plan, channel)
            case steps.Commit(outdated):
                self.slots.release(key)
                await self._commit(plan, channel, outdated=outdated)

    async def _post(self, notice: Notice, plan: Plan, channel: Channel, thread: Thread) -> None:
        def in_doubt(it: Plan) -> Plan:
            return it.but(unconfirmed=(notice.key, self._clock.now()))

        self._store.update(plan.key, in_doubt)
        try:
            comment_id = await channel.post(notice, plan, thread, self.runs.clean)
        except Exception:
            self._store.update(plan.key, in_doubt)  # the wait for it to land starts now
            raise
        self._store.update(plan.key, lambda it: it.having_sent(notice.key, comment_id))

    async def _use_git(
        self,
        step: steps.CheckOut | steps.CheckCitations,
        plan: Plan,
        channel: Channel,
        seen: Snapshot,
    ) -> None:
        repo_id, work = plan.repo_id or 0, plan.work
        try:
            if isinstance(step, steps.CheckOut):
                await self._checkouts.prepare(repo_id, step.commit, await channel.remote())
            elif written := work.draft if step.of == "draft" else work.final:
                check = await self._checkouts.check(repo_id, step.commit, written.draft)
                checked = {step.of: written.but(check=check)}
                self._store.update(plan.key, lambda it: it.working(**checked))
        except CommitGone as error:
            if isinstance(seen.source, Source) and seen.source.commit == step.commit:
                raise GitFailed(str(error)) from error
            self._store.update(plan.key, lifecycle.lose_commit)

    async def _gather(self, step: steps.Gather, plan: Plan, channel: Channel) -> None:
        both = plan.work.materials.plus(await channel.gather(step, self.images(plan)))
        previous = plan.work.previous
        if previous is None and plan.state is State.DRAFTING:
            previous = committing.starting_text(plan, await channel.standing_text(plan))
        self._store.update(plan.key, lambda it: it.working(materials=both, previous=previous))

    async def _run_agent(self, step: steps.RunAgent, plan: Plan, channel: Channel) -> None:
        current = await self._current_text(plan, channel) if step.task == "explaining" else None
        checkout = self._checkouts.ready(plan.repo_id or 0, step.commit)
        if checkout and (current is None or self._plan(channel) == plan):
            prompt = build_prompt(plan, step, self.images(plan), current)
            self.runs.start(plan, step, prompt, checkout, self.images(plan))

    async def _commit(self, plan: Plan, channel: Channel, *, outdated: bool) -> None:
        work, update = plan.work, self._store.update
        if outdated and await channel.published_text(plan) != work.document:
            return update(plan.key, lambda it: it.working(document=None))
        text = work.document or await asyncio.to_thread(plan_document, plan, self.runs.clean)
        ours = plan.committed | {digest(text)}
        update(plan.key, lambda it: it.working(document=text).but(committed=ours))
        result = await channel.publish(plan, text)
        return update(plan.key, lambda it: committing.committed(it, result, self._clock.now()))

    async def _file_is_gone(self, plan: Plan, channel: Channel) -> bool:
        """A summary that was held up must not link to a branch that was deleted meanwhile."""
        published = plan.work.published
        if not (published and published.url and published.at):
            return False
        is_late = self._clock.now() > published.at + _PROMPTLY
        return is_late and await channel.published_text(plan) is None

    async def _current_text(self, plan: Plan, channel: Channel) -> str:
        on_branch = await channel.published_text(plan) if _is_on_branch(plan) else None
        return on_branch or (plan.delivery.text if plan.delivery else "")

    def _plan(self, channel: Channel) -> Plan:
        return self._store.plan(channel.key) or channel.blank()

    def _conditions(self, plan: Plan, channel: Channel) -> Conditions:
        now, settings, commit = self._clock.now(), self._settings, plan.work.commit
        midnight = now.astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
        runs_today, usd_today = self._store.spent_since(midnight)
        return Conditions(
            now=now,
            pauses=self.runs.pauses(),
            budget=Budget(
                max_plan_usd=settings.max_plan_usd,
                max_daily_usd=settings.max_daily_usd,
                max_daily_runs=settings.max_daily_runs,
                usd_today=usd_today,
                runs_today=runs_today,
                tomorrow=midnight + timedelta(days=1),
                usd_reserved=sum(self.runs.allowances.values()),
                free_slots=settings.concurrency - len(self.runs.allowances),
            ),
            working_agents=frozenset(self.runs.working),
            codex_patience=channel.codex_patience,
            slot=self.slots.state(plan.key),
            checked_out=bool(commit and self._checkouts.ready(plan.repo_id or 0, commit)),
        )


def _is_on_branch(plan: Plan) -> bool:
    return bool(plan.delivery and plan.delivery.published.url)
