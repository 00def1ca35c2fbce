"""The work a plan needs next. A phase that has a result is skipped, so none is paid for twice."""

import hashlib
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from ploomy.model.conversation import Heard
from ploomy.model.outcomes import AgentName
from ploomy.model.pauses import Hold
from ploomy.model.plan import PLANNING, Notice, Plan, Task, Written
from ploomy.model.repo_config import RepoConfig
from ploomy.model.states import AWAITING, QUEUED_OR_WORKING, State
from ploomy.model.steps import (
    CheckCitations,
    CheckOut,
    Commit,
    Conditions,
    Gather,
    Post,
    Preflight,
    Queue,
    Rank,
    RunAgent,
    Snapshot,
    Step,
    Update,
    Wait,
)
from ploomy.model.thread import Source, Thread
from ploomy.rules import limits, questions
from ploomy.rules.conversation import MAX_OUTSIDERS_RERUNS, hear

RECHECK_SOURCE = timedelta(seconds=30)
_UNAPPROVED = Hold(
    kind="edited",
    cause="The issue's author may have changed it since this plan was asked for.",
    remedy="Read it as it is now, then comment `/ploomy plan` to start.",
    needs_person=True,
)


@dataclass(frozen=True)
class _Need:
    """A phase that needs the checkout: for an agent run, or to check what one wrote."""

    task: Task
    repair: bool = False
    check: Literal["draft", "final"] | None = None


def next_work(plan: Plan, seen: Snapshot, conditions: Conditions) -> Step:
    if plan.run:
        return Wait()
    if plan.state not in QUEUED_OR_WORKING:
        if plan.asks:
            return _meet(_Need("explaining"), plan, hear(plan, seen.thread), seen, conditions)
        settle = questions.ticks_settle_at(plan.open_round) if plan.open_round else None
        if plan.state in AWAITING and settle:
            return Wait(settle, brief=True)
        return Wait(questions.reminder_at(plan))
    if plan.context.unapproved:
        return _wait(plan, _UNAPPROVED, None)
    heard = hear(plan, seen.thread)
    config = seen.source.config if isinstance(seen.source, Source) else RepoConfig()
    state, need = _phase(plan, heard, config)
    queued = plan.state is State.PENDING and isinstance(need, _Need) and conditions.slot != "held"
    if plan.state is not state and not queued:
        return Update(plan.enter(state, conditions.now))
    return _meet(need, plan, heard, seen, conditions) if isinstance(need, _Need) else need


def _phase(plan: Plan, heard: Heard, config: RepoConfig) -> tuple[State, _Need | Step]:
    work = plan.work
    news = heard.from_maintainer or (bool(heard.news) and work.reruns < MAX_OUTSIDERS_RERUNS)
    again = plan.working(reruns=work.reruns + (news and not heard.from_maintainer))
    if asking := plan.open_round:
        state = State.FINALIZING if asking.final else State.QUESTIONING
        if news or work.no_questions:
            return state, Update(again.but(rounds=plan.rounds[:-1]))
        return state, Post(Notice(key=asking.key, kind="questions"))
    if work.draft is None:
        if not work.ready and _may_ask(plan, config):
            return State.QUESTIONING, _Need("questioning")
        return State.DRAFTING, _Need("drafting")
    if work.review is None:
        if need := _checking(work.draft, "drafting", "draft"):
            return State.DRAFTING, need
        return State.REVIEWING, _Need("reviewing")
    if news and work.final and not work.document:
        return State.FINALIZING, Update(again.working(draft=work.final, final=None))
    return State.FINALIZING, _finalizing(plan, heard, news)


def _finalizing(plan: Plan, heard: Heard, news: bool) -> _Need | Step:
    work = plan.work
    if work.published:
        for number, part in enumerate(work.published.parts, start=1):
            key = f"v{work.version}-part-{number}"
            if key not in plan.sent:
                return Post(Notice(key=key, kind="part", text=part))
        return Post(Notice(key=plan.summary_key, kind="summary", late=heard.news))
    if work.document:
        return Commit(outdated=news)
    if work.final is None:
        return _Need("finalizing")
    return _checking(work.final, "finalizing", "final") or Commit(outdated=False)


def _checking(written: Written, task: Task, which: Literal["draft", "final"]) -> _Need | None:
    if written.check is None:
        return _Need(task, check=which)
    untold = any(problem not in written.told for problem in written.check.problems)
    return _Need(task, repair=True) if untold and not written.repaired else None


def _may_ask(plan: Plan, config: RepoConfig) -> bool:
    return (
        not (plan.work.no_questions or plan.work.secrets)
        and len(plan.current_rounds) < config.question_rounds
    )


def _meet(need: _Need, plan: Plan, heard: Heard, seen: Snapshot, conditions: Conditions) -> Step:
    """Clear the way for a need, one obstacle at a time."""
    work, source, now = plan.work, seen.source, conditions.now
    if need.check and work.commit and conditions.checked_out:
        return CheckCitations(need.check, work.commit)
    if isinstance(source, Hold):
        return _wait(plan, source, now + RECHECK_SOURCE)
    reviewing, patience = need.task == "reviewing", conditions.codex_patience
    reason = limits.why_not_codex(plan, conditions.pauses, patience, now) if reviewing else ""
    agent: AgentName = "codex" if reviewing and not reason else "claude"
    if not need.check and (held := _held_back(plan, agent, source.config, conditions)):
        return held
    if agent not in conditions.working_agents and not need.check:
        return Preflight(agent)
    if conditions.slot != "held":
        return Wait(queued=True) if conditions.slot == "queued" else Queue(_rank(plan))
    if work.commit is None:
        return Update(plan.working(branch=source.branch, commit=source.commit))
    if not conditions.checked_out:
        return CheckOut(work.commit)
    if wanted := _ungathered(plan, need.task, heard, seen.thread):
        return wanted
    return RunAgent(
        task=need.task,
        agent=agent,
        commit=work.commit,
        heard=heard,
        config=source.config,
        resume=_conversation(plan, need.task) if agent == "claude" else None,
        repair=need.repair,
        may_ask=_may_ask(plan, source.config) and not need.repair,
        why_not_codex=reason,
        max_usd=limits.allowance(plan, source.config, conditions.budget) * (agent == "claude"),
    )


def _ungathered(plan: Plan, task: Task, heard: Heard, thread: Thread) -> Gather | None:
    known = plan.work.materials

    def named_at(place: int | None) -> datetime:
        comment, asked_at = thread.comment(place), plan.work.asked_at or thread.updated_at
        return max(asked_at, comment.created_at) if comment else asked_at

    wanted = Gather(
        {n: named_at(place) for n, place in heard.issues.items() if n not in known.issues},
        {url: place for url, place in heard.images.items() if url not in known.images},
        tuple(url for url in heard.files if url not in known.files),
    )
    unread = plan.work.previous is None and task == "drafting"
    return wanted if wanted.issues or wanted.images or wanted.files or unread else None


def _conversation(plan: Plan, task: Task) -> str | None:
    """The planner has one conversation. Any other is resumed only where it was cut short."""
    work = plan.work
    if task in PLANNING:
        return work.session[0] if work.session and work.session[1] == work.commit else None
    return (
        work.cut_short[1] if work.cut_short and work.cut_short[::2] == (task, work.commit) else None
    )


def _held_back(
    plan: Plan, agent: AgentName, config: RepoConfig, conditions: Conditions
) -> Step | None:
    if by_user := conditions.pauses.get("user"):
        return _wait(plan, by_user.hold, None)
    if cap := limits.cap_reached(plan, config, conditions.budget):
        return _wait(plan, cap, cap.until)
    paid = conditions.pauses.get("extra-usage")
    if paid and agent == "claude" and conditions.now < paid.retry_at:
        return _wait(plan, paid.hold, paid.retry_at)
    pause = conditions.pauses.get(agent)
    if pause and conditions.now < pause.retry_at and not plan.insisting:
        return _wait(plan, pause.hold, pause.retry_at)
    return None


def _wait(plan: Plan, hold: Hold, until: datetime | None) -> Step:
    """A hold that a person can end is worth one comment of its own."""
    if plan.hold != hold:
        return Update(plan.but(hold=hold, insisting=False))
    if hold.needs_person or hold.kind in ("daily-cap", "extra-usage"):
        mistake = hold.cause if hold.kind in ("config", "repository") else ""
        mistake = str(plan.work.asked_at) if hold.kind == "edited" else mistake
        occasion = f"{mistake} {hold.until} {plan.work.forgiven.runs}"
        digest = hashlib.sha256(occasion.encode()).hexdigest()[:8]
        key = f"v{plan.work.version}-{hold.kind}-{digest}"
        if key not in plan.sent:
            return Post(Notice(key=key, kind="pause"))
    return Wait(until, hold)


def _rank(plan: Plan) -> Rank:
    if plan.urgent:
        return Rank.PERSON_WAITING
    return Rank.UNDER_WAY if plan.work.spent.runs else Rank.NEW
