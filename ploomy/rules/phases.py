"""The work a plan needs next. A phase that has a result is skipped, so none is paid for twice."""

from datetime import datetime

from ploomy.model.answers import Draft
from ploomy.model.conversation import Heard
from ploomy.model.jobs import Job
from ploomy.model.outbox import Write
from ploomy.model.pauses import Hold
from ploomy.model.plan import Plan
from ploomy.model.repo_config import RepoConfig
from ploomy.model.states import AWAITING, QUEUED_OR_WORKING, State
from ploomy.model.steps import Conditions, Render, Send, Snapshot, Step, Update, Wait
from ploomy.model.thread import Source
from ploomy.model.work import Written
from ploomy.rules import committing, jobs, questions, starting
from ploomy.rules.conversation import MAX_OUTSIDERS_RERUNS, hear

_UNAPPROVED = Hold(
    kind="edited",
    cause="The issue's author may have changed it since this plan was asked for.",
    remedy="Read it as it is now, then comment `/ploomy plan` to start.",
    needs_person=True,
)

Need = Job | Draft  # a draft needs its citations checked


def next_work(plan: Plan, seen: Snapshot, conditions: Conditions) -> Step:
    if not all(jobs.is_wanted(plan, run) for run in plan.runs):
        return Wait()  # until it has stopped
    if plan.state not in QUEUED_OR_WORKING:
        if job := jobs.requested(plan):
            return starting.meet([job], plan, hear(plan, seen.thread), seen, conditions)
        settle = questions.ticks_settle_at(plan.open_round) if plan.open_round else None
        if plan.state in AWAITING and settle:
            return Wait(settle, brief=True)
        return Wait(questions.reminder_at(plan))
    if plan.inbox.frozen.unapproved:
        return Wait(hold=_UNAPPROVED)
    heard = hear(plan, seen.thread)
    state, needs = _phase(plan, heard, seen, conditions.now)
    # What the planner is writing may change what comes next.
    planning = any(jobs.KINDS[run.job.kind].conversation == jobs.PLANNER for run in plan.runs)
    queued = plan.state is State.PENDING and isinstance(needs, list) and not conditions.slots
    if plan.state is not state and not queued:
        return Wait() if planning else Update(plan, plan.enter(state, conditions.now))
    if isinstance(needs, list):
        return starting.meet(needs, plan, heard, seen, conditions)
    return Wait() if planning else needs


def _phase(
    plan: Plan, heard: Heard, seen: Snapshot, now: datetime
) -> tuple[State, list[Need] | Step]:
    work = plan.work
    news = heard.from_maintainer or (bool(heard.news) and work.tries.reruns < MAX_OUTSIDERS_RERUNS)
    again = plan.but(work__tries__reruns=work.tries.reruns + (news and not heard.from_maintainer))
    if asking := plan.open_round:
        state = State.FINALIZING if asking.final else State.QUESTIONING
        if news or work.questions == "none":
            return state, Update(plan, again.but(inbox__rounds=plan.inbox.rounds[:-1]))
        return state, Send(Write(key=asking.key, kind="questions"))
    if work.draft is None:
        config = seen.source.config if isinstance(seen.source, Source) else RepoConfig()
        if work.questions == "any" and questions.may_ask(plan, config):
            return State.QUESTIONING, [Job(kind="questioning")]
        return State.DRAFTING, [Job(kind="drafting")]
    if work.review is None:
        if needs := _checking(work.draft, "drafting"):
            return State.DRAFTING, needs
        return State.REVIEWING, [Job(kind="reviewing")]
    if step := committing.next_write(plan, heard, seen, now, outdated=news):
        return State.FINALIZING, step
    if work.final is None:
        return State.FINALIZING, [Job(kind="finalizing")]
    if news:
        return State.FINALIZING, Update(plan, again.but(work__draft=work.final, work__final=None))
    return State.FINALIZING, _checking(work.final, "finalizing") or Render(plan)


def _checking(written: Written, kind: str) -> list[Need]:
    if written.check is None:
        return [written.draft]
    untold = any(problem not in written.told for problem in written.check.problems)
    return [Job(kind=kind, repair=True)] if untold and not written.repaired else []
