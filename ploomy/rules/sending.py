"""Which write goes next, and what its outcome does to the plan.

Writes go in order, but one that fails steps aside until it may be tried again, so that it holds
up only those that depend on it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from ploomy.model import results, writes
from ploomy.model.delivery import PlanPull
from ploomy.model.outbox import Attempt, ShownStatus
from ploomy.model.pauses import LONGEST_BACKOFF
from ploomy.model.plan import Plan
from ploomy.model.results import OfWrite, Refused
from ploomy.model.states import UNDER_WAY
from ploomy.model.steps import Read, Send, Snapshot, Step, Wait
from ploomy.model.thread import Comment
from ploomy.model.values import digest
from ploomy.model.writes import Write
from ploomy.rules import committing, splitting, status

# GitHub gives a request ten seconds, so a write can land that long after it seemed to fail.
SETTLE = timedelta(seconds=10)
# The lists in which a new issue is looked for lag behind it.
ISSUES_SETTLE = timedelta(seconds=60)
BRIEF_FAILURES = 3


def queued(plan: Plan) -> Iterator[Write]:
    """The owed writes that wait for no other. Sub-issues are made in their steps' order."""
    splitting_began = False
    for write in plan.outbox.due:
        of_split = isinstance(write, writes.CreateSubIssue | writes.SplitDone)
        if not (of_split and splitting_began):
            yield write
        splitting_began |= of_split


def send(write: Write, plan: Plan, seen: Snapshot, now: datetime) -> Step:
    """Or wait, where an earlier try may yet land or has only just failed."""
    if attempt := plan.outbox.attempts.get(write.key):
        # A time that lies too far ahead shows that the clock has been set back.
        latest = attempt.retry_at if attempt.at <= now else None
        due = max(attempt.at + _settle(write), latest or attempt.at)
        if attempt.at <= now < due:
            soon = due < now + timedelta(seconds=LONGEST_BACKOFF / 2)
            hold = attempt.hold if plan.state in UNDER_WAY else None
            return Wait(due, hold, brief=soon and attempt.failures <= BRIEF_FAILURES)
        if seen.at < attempt.at + _settle(write) <= now:
            return Read()
    return Read() if isinstance(write, writes.Publication) and not seen.fresh else Send(write)


def first_of(
    candidates: Iterable[Write], plan: Plan, seen: Snapshot, now: datetime
) -> tuple[Step | None, list[Wait]]:
    """The step for the first write that can go now, and when those before it can."""
    waits: list[Wait] = []
    for write in candidates:
        if not isinstance(step := send(write, plan, seen, now), Wait):
            return step, waits
        waits.append(step)
    return None, waits


def verdict_in_doubt(plan: Plan, seen: Snapshot, now: datetime) -> Step | None:
    """A comment that ends a phase may yet land, and what people say next depends on it."""
    keys = [plan.summary_key, plan.answer_key, *(each.key for each in plan.current_rounds)]
    for attempt in filter(None, map(plan.outbox.attempts.get, keys)):
        if attempt.at <= now < attempt.at + SETTLE:
            hold = attempt.hold if plan.state in UNDER_WAY else plan.hold
            return Wait(attempt.at + SETTLE, hold, brief=attempt.failures <= BRIEF_FAILURES)
        if seen.at < attempt.at + SETTLE <= now:
            return Read()
    return None


def apply(plan: Plan, result: OfWrite, now: datetime) -> Plan:
    write, attempts = result.write, plan.outbox.attempts
    attempt = attempts.get(write.key, Attempt(at=now)).but(at=now)
    match result:
        case results.Sending() if isinstance(write, writes.Repeatable):
            return plan
        case results.SendFailed(_, retry_at, hold):
            attempt = attempt.but(failures=attempt.failures + 1, retry_at=retry_at, hold=hold)
        case results.Receipt(_, outcome):
            return _received(plan.but(outbox=plan.outbox.done_with(write.key)), write, outcome, now)
    return plan.but(outbox__attempts=attempts | {write.key: attempt})


def after_result(seen: Snapshot, result: results.Result) -> Snapshot | None:
    """The snapshot with our own write in it, or None where only another read can tell."""
    thread = seen.thread
    match result:
        case results.SendFailed():
            return None
        case results.Receipt(write, outcome):
            if isinstance(outcome, Comment):
                thread = thread.with_comment(outcome)
            elif isinstance(write, writes.AddLabel):
                thread = thread.but(marks=thread.marks | {write.name})
            elif isinstance(write, writes.RemoveLabel):
                thread = thread.but(marks=thread.marks - {write.name})
            elif isinstance(write, writes.CommitPlan):
                seen = replace(seen, file=None)
            elif isinstance(write, writes.OpenPull | writes.PostCheck):
                seen = replace(seen, pulls=None)
            fresh = seen.fresh and not isinstance(write, writes.Publication)
            return replace(seen, thread=thread, fresh=fresh)
    return seen


def _settle(write: Write) -> timedelta:
    if isinstance(write, writes.Repeatable):
        return timedelta()
    return ISSUES_SETTLE if isinstance(write, writes.CreateSubIssue) else SETTLE


def _received(plan: Plan, write: Write, outcome: results.Delivered, now: datetime) -> Plan:
    if isinstance(outcome, results.FileOutcome):
        assert isinstance(write, writes.CommitPlan)
        return committing.committed(plan, write, outcome, now)
    if isinstance(outcome, Refused):
        return _refused(plan, write, outcome)
    if isinstance(write, writes.PostStatus | writes.EditStatus):
        plan = plan.but(outbox__status=_shown(plan, write, outcome, now))
    if write.key == status.ROUTINE_EDIT:
        return plan
    given = outcome.id if isinstance(outcome, Comment) else outcome
    plan = plan.but(outbox=plan.outbox.having_sent(write.key, given))
    match write:
        case writes.OpenPull(reply_key=key) if plan.delivery:
            opened = plan.but(delivery__plan_pull=PlanPull(number=given))
            return opened.enqueue(writes.ReviewLink(key=key, pull=given))
        case writes.ClosePull() if plan.delivery and given:
            return plan.but(delivery__plan_pull=PlanPull(number=given, open=False))
        case writes.CreateSubIssue() if plan.delivery:
            return plan.but(delivery__sub_issues={given: "open", **plan.delivery.sub_issues})
    return plan


def _shown(
    plan: Plan, write: writes.PostStatus | writes.EditStatus, outcome: Comment | int, now: datetime
) -> ShownStatus:
    """An edit that would have changed nothing is not made, and has no comment as its outcome."""
    was = plan.outbox.status
    if isinstance(write, writes.PostStatus):
        return ShownStatus()
    if isinstance(outcome, Comment):
        return ShownStatus(facts=write.facts, body=digest(outcome.body), edited_at=now)
    return was.but(facts=write.facts, body=write.replaces)


def _refused(plan: Plan, write: Write, refusal: Refused) -> Plan:
    key = f"refused-{write.key}-{len(plan.outbox.sent)}"
    if isinstance(write, writes.CreateSubIssue):
        plan = splitting.give_up(plan)
    else:
        plan = plan.but(outbox=plan.outbox.having_sent(write.key, 0))
    return plan.enqueue(writes.RefusalNotice(key=key, reason=refusal.reason))
