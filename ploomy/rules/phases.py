"""The work a plan needs next. A phase that has a result is skipped, so none is paid for twice."""

from ploomy.model import writes
from ploomy.model.answers import Draft
from ploomy.model.conversation import Conversation
from ploomy.model.jobs import Job
from ploomy.model.pauses import Hold
from ploomy.model.plan import Plan
from ploomy.model.repo_config import RepoConfig
from ploomy.model.states import AWAITING, QUEUED_OR_WORKING, State
from ploomy.model.steps import Conditions, Read, Render, Send, Snapshot, Step, Update, Wait
from ploomy.model.thread import Source
from ploomy.model.work import Written
from ploomy.rules import alternatives, committing, evidence, jobs, questions, starting
from ploomy.rules.conversation import MAX_OUTSIDERS_RERUNS, hear

_UNAPPROVED = Hold.for_maintainers(
    kind="edited",
    cause="The issue's author may have changed it since this plan was asked for.",
    remedy="Read it as it is now, then comment `/ploomy plan` to start.",
)

Need = Job | Draft  # a draft needs its citations checked


def next_work(plan: Plan, seen: Snapshot, conditions: Conditions) -> Step:
    if not all(jobs.is_wanted(plan, run) for run in plan.runs):
        return Wait()  # until it has stopped
    if plan.state not in QUEUED_OR_WORKING:
        if job := jobs.requested(plan):
            return starting.meet([job], plan, hear(plan, seen.thread), seen, conditions)
        settle = plan.open_round and questions.ticks_settle_at(plan.open_round, conditions.now)
        if plan.state in AWAITING and settle:
            return Wait(settle, brief=True)
        if plan.inbox.ticked:
            return Wait(plan.inbox.ticked[1] + alternatives.LAST_TICK, brief=True)
        return Wait(questions.reminder_at(plan))
    if plan.inbox.frozen.unapproved:
        return Wait(hold=_UNAPPROVED)
    heard = hear(plan, seen.thread)
    state, needs = _phase(plan, heard, seen, conditions)
    # What the planner is writing may change what comes next.
    planning = any(jobs.kind_of(run.job).conversation == jobs.PLANNER for run in plan.runs)
    queued = plan.state is State.PENDING and isinstance(needs, list) and not conditions.slots
    if plan.state is not state and not queued:
        return Wait() if planning else Update(plan, plan.enter(state, conditions.now))
    if isinstance(needs, list):
        return starting.meet(needs, plan, heard, seen, conditions)
    return Wait() if planning and not isinstance(needs, Read) else needs


def _phase(
    plan: Plan, heard: Conversation, seen: Snapshot, conditions: Conditions
) -> tuple[State, list[Need] | Step]:
    work, now = plan.work, conditions.now
    if work.order.from_terminal:
        return State.FINALIZING, committing.next_write(plan, (), seen, now, outdated=False) or []
    news = heard.from_maintainer or (bool(heard.news) and work.tries.reruns < MAX_OUTSIDERS_RERUNS)
    again = plan.but(work__tries__reruns=work.tries.reruns + (news and not heard.from_maintainer))
    if asking := plan.open_round:
        state = State.FINALIZING if asking.final else State.QUESTIONING
        if news or (work.questions == "none" and not asking.tried):
            return state, Update(plan, again.but(inbox__rounds=plan.inbox.rounds[:-1]))
        return state, Send(writes.Questions(key=asking.key))
    if work.evidence and work.evidence.doubt:
        return plan.state, Update(plan, evidence.after_doubt(plan, heard, now))
    if work.reply:
        answer = Send(writes.Answer(key=plan.answer_key, text=work.reply, late=heard.news))
        return State.QUESTIONING, Update(plan, again.but(work__reply=None)) if news else answer
    if work.draft is None and work.questions == "any":
        if seen.source is None:
            return plan.state, Read(source=True)
        config = seen.source.config if isinstance(seen.source, Source) else RepoConfig()
        if questions.may_ask(plan, config):
            return State.QUESTIONING, [Job(kind="questioning")]
    if work.review is None:
        return _drafting(plan, conditions.runs_tests)
    if step := committing.next_write(plan, heard.news, seen, now, outdated=news):
        return State.FINALIZING, step
    if work.final and news:
        return State.FINALIZING, Update(plan, again.but(work__draft=work.final, work__final=None))
    return State.FINALIZING, _finalizing(plan, conditions.runs_tests) or Render(plan)


def _finalizing(plan: Plan, runs_tests: bool) -> list[Need]:
    if plan.work.final is None:
        return [Job(kind="finalizing")]
    return _checking(plan.work.final) or [*evidence.aligning_job(plan.work, runs_tests)]


def _drafting(plan: Plan, runs_tests: bool) -> tuple[State, list[Need]]:
    """The reviewer writes its cases beside the draft. A revision is held to what was asked."""
    work = plan.work
    # Where the plan's text is nowhere to be found, it is written afresh.
    revising = bool(work.order.changes and plan.delivery and work.given.previous != "")
    has_cases = revising or work.cases is not None
    cases: list[Need] = [] if has_cases else [evidence.cases_job(work, runs_tests)]
    if work.draft is None:
        return State.DRAFTING, [Job(kind="revising" if revising else "drafting"), *cases]
    if needs := _checking(work.draft):
        return State.DRAFTING, [*needs, *cases]
    return State.REVIEWING, cases or [Job(kind="reviewing")]


def _checking(written: Written) -> list[Need]:
    if written.check is None:
        return [written.draft]
    untold = any(each.mendable and each not in written.told for each in written.check.problems)
    again = (untold and not written.repaired) or (written.unapplied and not written.resent)
    return [Job(kind="repairing")] if again else []
