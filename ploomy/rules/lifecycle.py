"""How a plan starts, starts again, fails, is withdrawn and is delivered."""

from collections.abc import Iterable
from datetime import datetime
from itertools import count

from ploomy.model import writes
from ploomy.model.answers import Draft
from ploomy.model.citations import Check, Citation
from ploomy.model.delivery import Delivery, PlannedFile
from ploomy.model.inbox import Asked
from ploomy.model.outbox import Outbox
from ploomy.model.outcomes import Failed
from ploomy.model.plan import Failure, Plan
from ploomy.model.states import FINISHED, UNDER_WAY, State
from ploomy.model.thread import STATUS_KEY, Role, Thread
from ploomy.model.trouble import on_issue
from ploomy.model.values import digest
from ploomy.model.work import Given, Order, Tries, Work
from ploomy.rules.conversation import MAX_ISSUE_CHARS, as_it_reads_now, freeze
from ploomy.rules.rejecting import CLEARING_UP
from ploomy.text.clipping import clip
from ploomy.text.contents import contents
from ploomy.text.evidence import in_full
from ploomy.text.manuscript import from_file
from ploomy.text.review import not_seen
from ploomy.text.tests_patch import patch_of

RETRY_AFTER_SWEEPS = (1, 2, 4)


def describe(plan: Plan, thread: Thread) -> Plan:
    frozen = plan.inbox.frozen.issue
    origin = plan.origin.but(
        issue_id=thread.id,
        repo=thread.repo,
        repo_url=thread.repo_url,
        url=thread.url,
        title=frozen[0] if frozen else thread.title,
        author_can_write=thread.author_can_write,
        closed=not thread.open,
        closed_as="not planned" if thread.not_planned else "completed",
    )
    spoken = (each.author for each in thread.comments if each.role is Role.MAINTAINER)
    return plan.but(origin=origin, inbox__maintainers=plan.inbox.maintainers.union(spoken))


def note_own_comments(plan: Plan, thread: Thread) -> Plan:
    """A comment whose sending was never confirmed is found again by its key."""
    outbox = plan.outbox
    for comment in thread.comments:
        key = comment.ours.key
        if key and not (key in outbox.sent and thread.comment(outbox.sent[key].id)):
            outbox = outbox.having_sent(key, comment.id)
    last = max((plan.inbox.last_number, *(each.ours.last_number for each in thread.comments)))
    return plan.but(outbox=outbox, inbox__last_number=last)


def note_labelling(plan: Plan, thread: Thread) -> Plan:
    """A label applied again while the plan is under way asks for nothing new.

    Nor does the first label on an issue whose plan came from a terminal.
    """
    is_first = plan.published_from and plan.inbox.labelling is None and plan.delivery
    if thread.labelling and (is_first or (plan.state in UNDER_WAY and not plan.needs_asking)):
        return plan.but(inbox__labelling=thread.labelling.id)
    return plan


def withdraw(plan: Plan, thread: Thread, now: datetime) -> Plan:
    if not thread.open:
        due = plan.outbox.due
        return end(plan, "the issue was closed", now, tuple(filter(_is_for_closed_issue, due)))
    if plan.state in UNDER_WAY and plan.work.order.needs_label and not thread.labelled:
        return cancel(plan, "the label was removed", now)
    return plan


def _is_for_closed_issue(write: writes.Write) -> bool:
    is_refusal = isinstance(write, writes.Reply) and write.reason == "closed"
    return is_refusal or isinstance(write, CLEARING_UP)


def end(plan: Plan, because: str, now: datetime, still_due: tuple[writes.Write, ...] = ()) -> Plan:
    """The issue is closed or gone, so nothing more is owed to it."""
    ended = cancel(plan, because, now).but(inbox__jobs=(), inbox__revisions=(), inbox__acts=())
    return ended.but(origin__closed=True, outbox=_only(plan.outbox, still_due), hold=None)


def _only(outbox: Outbox, due: tuple[writes.Write, ...], *keys: str) -> Outbox:
    kept = {*keys, *(each.key for each in due)}
    return outbox.but(due=due, attempts={k: it for k, it in outbox.attempts.items() if k in kept})


def cancel(plan: Plan, because: str, now: datetime) -> Plan:
    plan = plan.but(inbox__asked_again=None)
    if plan.state not in UNDER_WAY and not plan.waits_for_answer:
        return plan
    return plan.enter(State.CANCELLED, now).but(
        cancelled_because=because,
        inbox__revisions=(),
        inbox__jobs=(),
        outbox=_still_owed(plan),
        work__given__materials=plan.work.given.materials.frozen(),
    )


def start_again(plan: Plan, thread: Thread, now: datetime) -> Plan:
    if not (thread.open and plan.needs_asking):
        return plan
    inbox, label, asked = plan.inbox, thread.labelling, plan.inbox.asked_again
    if label and label.id != inbox.labelling and (labeller := thread.labeller()):
        asked = asked if asked and asked.at >= label.at else Asked(by=labeller, at=label.at)
    never_began = inbox.frozen.unapproved and plan.state in UNDER_WAY
    order = Order(at=thread.updated_at, needs_label=thread.labelled)
    work = Work(version=plan.work.version + (not never_began), order=order)
    fresh = plan.but(work=work, inbox__asked_again=None, outbox=_still_owed(plan))
    fresh = fresh.but(delivery=plan.delivery and plan.delivery.unapproved())
    if asked:
        return fresh.enter(State.PENDING, now).but(
            published_from="",
            work__order__by=asked.by,
            work__order__insists=plan.state is State.ANSWERED or plan.work.order.insists,
            inbox__frozen=freeze(thread, asked.at),
            inbox__labelling=label.id if label else inbox.labelling,
        )
    if inbox.revisions and plan.state in FINISHED:
        changes = tuple(as_it_reads_now(request, thread) for request in inbox.revisions)
        return fresh.enter(State.DRAFTING if plan.state is State.DONE else State.PENDING, now).but(
            work__order=order.but(by=changes[-1].by, changes=changes),
            work__questions="after review",
            work__given__materials=plan.work.given.materials.frozen(),
            inbox__revisions=(),
            person="waiting",
        )
    return plan


def _still_owed(plan: Plan) -> Outbox:
    """What is still owed to people once a version is over."""
    outbox = plan.outbox.without(writes.Failure, writes.Reminder, writes.SecretNotice)
    return _only(outbox, outbox.due, STATUS_KEY)


def can_retry(plan: Plan) -> bool:
    stuck = plan.state in (State.FAILED, State.CANCELLED) or plan.hold is not None
    return stuck and plan.state is not State.HELD and not plan.origin.closed


def retry(plan: Plan, asked: Asked, now: datetime) -> Plan:
    if not can_retry(plan):
        return plan
    if (plan.state is State.CANCELLED and not plan.hold) or plan.inbox.frozen.unapproved:
        return plan.but(inbox__asked_again=asked)
    if plan.hold and plan.hold.kind == "plan-cap":
        plan = plan.but(work__tries__forgiven=plan.work.spent)
    at_once = {key: each.but(retry_at=None) for key, each in plan.outbox.attempts.items()}
    outbox = plan.outbox.without(writes.Failure).but(attempts=at_once)
    plan = plan.but(work__tries__failures=0, person="retrying", outbox=outbox)
    return plan.enter(State.PENDING, now) if plan.state is State.FAILED else plan


def tried(plan: Plan) -> Plan:
    """A `retry` gets one try at a paused service."""
    return plan.but(person="waiting") if plan.person == "retrying" else plan


def resume(plan: Plan, now: datetime) -> Plan:
    """Go on with the same version, from wherever it was stopped."""
    tries = Tries(forgiven=plan.work.spent)
    plan = plan.but(work__tries=tries, outbox__due=(), outbox__attempts={})
    return plan.enter(State.PENDING, now)


def fail(plan: Plan, fault: Failed, now: datetime) -> Plan:
    if plan.state not in UNDER_WAY or plan.state is State.FAILED:
        return plan
    failures, sent = plan.work.tries.failures, plan.outbox.sent
    retrying = fault.retry and failures < len(RETRY_AFTER_SWEEPS)
    sweeps = RETRY_AFTER_SWEEPS[failures] if retrying else None
    failure = Failure(
        cause=fault.cause, remedy=fault.remedy, public=fault.public, sweeps_left=sweeps
    )
    failed = plan.enter(State.FAILED, now).but(failure=failure, work__tries__failures=failures + 1)
    keys = (f"v{plan.work.version}-failure-{number}" for number in count(len(sent)))
    key = next(key for key in keys if key not in sent)
    told = writes.Failure(key=key, text=on_issue(fault))
    return failed if retrying else failed.enqueue(told)


def count_sweeps(plan: Plan, sweeps: int, now: datetime) -> Plan:
    if plan.failure is None or plan.failure.sweeps_left is None:
        return plan
    left = plan.failure.sweeps_left - sweeps
    return plan.but(failure__sweeps_left=left) if left > 0 else plan.enter(State.PENDING, now)


def lose_commit(plan: Plan) -> Plan:
    """The commit was pushed away. What is written stays, and is checked against today's code."""
    draft, final = (each and each.but(check=None) for each in (plan.work.draft, plan.work.final))
    return plan.but(work__commit=None, work__draft=draft, work__final=final)


def request_of(plan: Plan, thread: Thread) -> str:
    """For the hand-off. An outsider's words never go to an agent that can write."""
    if plan.inbox.frozen.issue or thread.author_role is not Role.MAINTAINER:
        return ""
    repeats_title = thread.body.lstrip("# ").startswith(thread.title.removesuffix("…"))
    return thread.body if repeats_title else f"{thread.title}\n\n{thread.body}".strip()


def request_digest(title: str, body: str) -> str:
    return digest(f"{title}\n{clip(body, MAX_ISSUE_CHARS)}")


def deliver(plan: Plan, thread: Thread, now: datetime) -> Plan:
    work = plan.work
    if plan.state is State.QUESTIONING and plan.answer_key in plan.outbox.sent:
        return plan.but(work__given=Given(), person="away").enter(State.ANSWERED, now)
    if plan.state is not State.FINALIZING or plan.summary_key not in plan.outbox.sent:
        return plan
    if not (work.published and work.final and work.final.check and work.review):
        return plan
    was = plan.delivery or Delivery(version=0)
    delivery = Delivery(
        version=work.version,
        asked_at=work.order.at,
        published=work.published.but(parts=()),
        branch=work.branch,
        commit=work.commit,
        beneath=work.beneath,
        text=work.document,
        tests=patch_of(work) if work.published.refusal is None else "",
        evidence=in_full(work) if work.evidence else "",
        earlier=was.texts,
        draft=work.final.draft,
        request=request_of(plan, thread),
        request_digest=request_digest(*plan.inbox.frozen.issue or (thread.title, thread.body)),
        branch_head=work.published.commit,
        reviews=(*was.reviews, work.review.but(not_seen=not_seen(work.given))),
        files=planned_files(work.final.draft, work.final.check.verified),
        pulls=tuple(pull for pull in was.pulls if not pull.merged),
        plan_pull=was.plan_pull,
        sub_issues=was.sub_issues,
    )
    given = work.given.but(previous=None, tests="", materials=work.given.materials.frozen())
    slim = work.but(given=given, draft=None, document="", published=None)
    return plan.but(work=slim, delivery=delivery, person="away").enter(State.DONE, now)


def deliver_edited(plan: Plan, text: str, now: datetime, check: Check | None = None) -> Plan:
    if not (was := plan.delivery) or plan.state in UNDER_WAY:
        return plan
    version = plan.work.version + 1
    delivery = with_text(was, text, check)
    delivery = delivery.but(version=version, by_hand=True, earlier=was.texts, acted_on=False)
    delivery = delivery.but(evidence="", last_check=None, rejected="")
    work = Work(version=version, branch=was.branch, commit=was.commit, beneath=was.beneath)
    return plan.but(work=work, delivery=delivery).enter(State.DONE, now)


def with_text(delivery: Delivery, text: str, check: Check | None = None) -> Delivery:
    """With its draft and files read from `text`. With no check, only known files have a blob."""
    draft = contents(from_file(text, delivery.draft))
    files = planned_files(draft, (*delivery.files, *(check.verified if check else ())))
    drift = tuple(each for each in delivery.drift if any(it.path == each.path for it in files))
    return delivery.but(text=text, draft=draft, files=files, drift=drift, compared={})


def planned_files(draft: Draft, known: Iterable[Citation | PlannedFile]) -> tuple[PlannedFile, ...]:
    blobs = {each.path: each.blob for each in known}
    actions = {file.path: file.action for file in draft.files}
    return tuple(
        PlannedFile(path=path, action=action, blob=blobs.get(path))
        for path, action in actions.items()
    )
