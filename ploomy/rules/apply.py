"""What a result does to a plan. Nothing else changes one."""

from datetime import datetime

from ploomy.model import results
from ploomy.model.inbox import Asked
from ploomy.model.plan import Plan
from ploomy.model.results import FromOutside, Result
from ploomy.model.states import UNDER_WAY, State
from ploomy.model.steps import Update
from ploomy.rules import jobs, lifecycle, sending
from ploomy.rules.commands import ask_for_revision, go_ahead


def apply(plan: Plan | None, result: Result, now: datetime) -> Plan | None:
    """None is a plan that is not stored."""
    if isinstance(result, Update):
        return result.after if plan in (None, result.before) else plan
    if plan is None or (isinstance(result, results.IssueGone) and plan.state is State.HELD):
        return None
    if isinstance(result, results.Typed):
        return _typed(plan, result, now)
    if isinstance(result, results.OfWrite):
        return sending.apply(plan, result, now)
    if isinstance(result, FromOutside):
        return _from_outside(plan, result, now)
    return _of_step(plan, result, now)


def _of_step(plan: Plan, result: Result, now: datetime) -> Plan:
    match result:
        case results.Rendered(text) if plan.state is State.FINALIZING:
            return plan.but(work__document=text)
        case results.AgentUnusable():
            return lifecycle.tried(plan)
        case results.CommitLost(commit) if commit == plan.work.commit:
            return lifecycle.lose_commit(plan)
        case results.Gathered(more):
            return plan.but(work__given__materials=plan.work.given.materials.plus(more))
        case results.Checked(draft, check):
            return jobs.checked(plan, draft, check)
        case results.RunStarted(run):
            return plan.but(runs=(*plan.runs, run), hold=None, person="away")
        case results.RunEnded(run, report, seconds) if run in plan.runs:
            return jobs.finish(plan, run, report, seconds, now)
    return plan


def _typed(plan: Plan, result: results.Typed, now: datetime) -> Plan:
    match result:
        case results.Retry(resume=True):
            return lifecycle.resume(plan, now)
        case results.Retry():
            return lifecycle.retry(plan, Asked(by=plan.work.order.by, at=now), now)
        case results.Cancel(because):
            return lifecycle.cancel(plan, because, now)
        case results.Revise(request) if request.key not in plan.inbox.obeyed:
            obeyed = plan.inbox.obeyed | {request.key}
            return ask_for_revision(plan.but(inbox__obeyed=obeyed), request)
        case results.Edited(text, check):
            return lifecycle.deliver_edited(plan, text, now, check)
        case results.GoAhead():
            return go_ahead(plan)
        case results.ActedOn(version, found) if plan.delivery and plan.delivery.version == version:
            last = found.in_brief(now) if found else plan.delivery.last_check
            return plan.but(delivery__acted_on=True, delivery__last_check=last)
    return plan


def _from_outside(plan: Plan, result: FromOutside, now: datetime) -> Plan:
    match result:
        case results.Swept(sweeps):
            return lifecycle.count_sweeps(plan, sweeps, now)
        case results.Followed(before, after) if plan.delivery == before:
            settled = None if result.is_news else plan.inbox.settled
            return plan.but(delivery=after, inbox__settled=settled)
        case results.IssueGone(because):
            closed_as = plan.origin.closed_as if plan.origin.closed else "gone"
            ended = lifecycle.end(plan, because, now)
            return ended.but(inbox__settled=because, origin__closed_as=closed_as)
        case results.Blocked(hold) if plan.state in UNDER_WAY:
            return plan.but(hold=hold)
        case results.Broke(fault, repeatedly):
            if not (job := jobs.requested(plan)):
                return lifecycle.fail(plan, fault, now)
            return jobs.unanswered(plan, job, fault) if repeatedly else plan
    return plan
