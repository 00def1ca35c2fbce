"""How a plan starts, starts again, fails, is withdrawn and is delivered."""

from datetime import datetime
from itertools import count

from ploomy.model.plan import Asked, Delivery, Failure, Notice, Plan, PlannedFile, Work
from ploomy.model.states import FINISHED, UNDER_WAY, State
from ploomy.model.thread import Thread
from ploomy.rules.conversation import as_it_reads_now, freeze

RETRY_AFTER_SWEEPS = (1, 2, 4)


def describe(plan: Plan, thread: Thread) -> Plan:
    return plan.but(
        issue_id=thread.id,
        repo=thread.repo,
        repo_url=thread.repo_url,
        url=thread.url,
        title=plan.context.issue[0] if plan.context.issue else thread.title,
        author_can_write=thread.author_can_write,
        closed=not thread.open,
    )


def note_own_comments(plan: Plan, thread: Thread) -> Plan:
    """A comment whose sending was never confirmed is found again by its key."""
    for comment in thread.comments:
        key = comment.key
        if key and not (key in plan.sent and thread.comment(plan.sent[key].comment_id)):
            plan = plan.having_sent(key, comment.id)
    return plan


def note_labelling(plan: Plan, thread: Thread) -> Plan:
    """A label applied again while the plan is under way asks for nothing new."""
    if plan.state in UNDER_WAY and not plan.needs_asking and thread.labelling:
        return plan.but(labelling=thread.labelling.id)
    return plan


def withdraw(plan: Plan, thread: Thread, now: datetime) -> Plan:
    if plan.state in UNDER_WAY and plan.work.needs_label and thread.open and not thread.labelled:
        return cancel(plan, "the label was removed", now)
    if not thread.open:
        return end(plan, "the issue was closed", now)
    return plan


def end(plan: Plan, because: str, now: datetime) -> Plan:
    """The issue is closed or gone, so nothing more is owed to it."""
    ended = cancel(plan, because, now)
    return ended.but(closed=True, asks=(), revisions=(), reactions=(), outbox=(), hold=None)


def cancel(plan: Plan, because: str, now: datetime) -> Plan:
    if plan.state not in UNDER_WAY:
        return plan.but(asked_again=None)
    return (
        plan.working(materials=plan.work.materials.frozen())
        .enter(State.CANCELLED, now)
        .but(
            cancelled_because=because,
            revisions=(),
            asks=(),
            outbox=_replies(plan),
            asked_again=None,
        )
    )


def start_again(plan: Plan, thread: Thread, now: datetime) -> Plan:
    if not (thread.open and plan.needs_asking):
        return plan
    label, asked = thread.labelling, plan.asked_again
    if label and label.id != plan.labelling and (labeller := thread.labeller()):
        asked = asked if asked and asked.at >= label.at else Asked(by=labeller, at=label.at)
    never_began = plan.context.unapproved and plan.state in UNDER_WAY
    work = Work(
        version=plan.work.version + (not never_began),
        asked_at=thread.updated_at,
        needs_label=thread.labelled,
    )
    fresh = plan.but(failures=0, asked_again=None, outbox=_replies(plan))
    if asked:
        fresh = fresh.but(work=work.but(requester=asked.by), context=freeze(thread, asked.at))
        return fresh.but(labelling=label.id if label else plan.labelling).enter(State.PENDING, now)
    if plan.revisions and plan.state in FINISHED:
        changes = tuple(as_it_reads_now(request, thread) for request in plan.revisions)
        work = work.but(requester=changes[-1].by, changes=changes, ready=True)
        work = work.but(materials=plan.work.materials.frozen())
        first = State.DRAFTING if plan.state is State.DONE else State.PENDING
        return fresh.but(work=work, revisions=(), urgent=True).enter(first, now)
    return plan


def _replies(plan: Plan) -> tuple[Notice, ...]:
    """What is still owed to people once a version is over."""
    return tuple(notice for notice in plan.outbox if notice.kind in ("reply", "explanation"))


def can_retry(plan: Plan) -> bool:
    stuck = plan.state in (State.FAILED, State.CANCELLED) or plan.hold is not None
    return stuck and plan.state is not State.HELD and not plan.closed


def retry(plan: Plan, asked: Asked, now: datetime) -> Plan:
    if not can_retry(plan):
        return plan
    if plan.state is State.CANCELLED or plan.context.unapproved:
        return plan.but(asked_again=asked)
    if plan.hold and plan.hold.kind == "plan-cap":
        plan = plan.working(forgiven=plan.work.spent)
    outbox = tuple(notice for notice in plan.outbox if notice.kind != "failure")
    plan = plan.but(failures=0, urgent=True, insisting=True, outbox=outbox)
    return plan.enter(State.PENDING, now) if plan.state is State.FAILED else plan


def fail(plan: Plan, cause: str, remedy: str, now: datetime, *, retry: bool = True) -> Plan:
    if plan.state not in UNDER_WAY or plan.state is State.FAILED:
        return plan
    retrying = retry and plan.failures < len(RETRY_AFTER_SWEEPS)
    sweeps = RETRY_AFTER_SWEEPS[plan.failures] if retrying else None
    failed = plan.enter(State.FAILED, now).but(
        failure=Failure(cause=cause, remedy=remedy, sweeps_left=sweeps), failures=plan.failures + 1
    )
    keys = (f"v{plan.work.version}-failure-{number}" for number in count(len(plan.sent)))
    key = next(key for key in keys if key not in plan.sent)
    return (
        failed
        if retrying
        else failed.owing(Notice(key=key, kind="failure", text=f"{cause} {remedy}"))
    )


def count_sweep(plan: Plan, now: datetime) -> Plan:
    if plan.failure is None or plan.failure.sweeps_left is None:
        return plan
    if plan.failure.sweeps_left > 1:
        return plan.but(failure=plan.failure.but(sweeps_left=plan.failure.sweeps_left - 1))
    return plan.enter(State.PENDING, now)


def lose_commit(plan: Plan) -> Plan:
    """The commit was pushed away. What is written stays, and is checked against today's code."""
    draft, final = (each and each.but(check=None) for each in (plan.work.draft, plan.work.final))
    return plan.working(commit=None, draft=draft, final=final)


def deliver(plan: Plan, now: datetime) -> Plan:
    work = plan.work
    if plan.state is not State.FINALIZING or plan.summary_key not in plan.sent:
        return plan
    if not (work.published and work.final and work.final.check and work.document):
        return plan
    blobs = {citation.path: citation.blob for citation in work.final.check.verified}
    files = {
        file.path: PlannedFile(path=file.path, action=file.action, blob=blobs.get(file.path))
        for file in work.final.draft.files
        if file.action != "read"
    }
    delivery = Delivery(
        version=work.version,
        asked_at=work.asked_at,
        published=work.published.but(parts=()),
        branch=work.branch,
        commit=work.commit,
        text=work.document,
        draft=work.final.draft,
        files=tuple(files.values()),
        pulls=tuple(pull for pull in plan.delivery.pulls if not pull.merged)
        if plan.delivery
        else (),
    )
    slim = plan.working(
        draft=None, previous=None, document=None, published=None, materials=work.materials.frozen()
    )
    return slim.but(delivery=delivery, failures=0, urgent=False).enter(State.DONE, now)
