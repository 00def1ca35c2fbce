"""The next step for a plan, from one snapshot. Recovery is this same function, called again."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from ploomy.planning import lifecycle, questions
from ploomy.planning.admission import admit
from ploomy.planning.commands import obey
from ploomy.planning.hearing import hear
from ploomy.planning.pauses import LONGEST_BACKOFF
from ploomy.planning.phases import next_work
from ploomy.planning.plan import Notice, Plan
from ploomy.planning.states import AWAITING, UNDER_WAY, State
from ploomy.planning.steps import (
    Conditions,
    Forget,
    Post,
    Preflight,
    Queue,
    React,
    Snapshot,
    Step,
    Update,
    Wait,
)
from ploomy.planning.thread import STATUS_KEY, Source, Thread

RECHECK_OWNER = timedelta(hours=1)
# Whoever deletes a comment this often means it.
MAX_POSTINGS = 3


def decide(plan: Plan, seen: Snapshot, conditions: Conditions) -> Step:
    thread, now = seen.thread, conditions.now
    if plan.state is State.HELD:
        return _first_look(plan, thread, now)
    for changed in _changes(plan, seen, now):
        if changed != plan:
            return Update(changed)
    if plan.reactions:
        return React(plan.reactions[0])
    step = next_work(plan, seen, conditions)
    if isinstance(step, Update | Preflight | Queue):
        return step
    if notice := next(_owed(plan, thread), None):
        return Post(notice)
    if isinstance(step, Wait) and step.until is None:
        return Wait(_label_event_due(thread, now), step.hold, step.queued)
    return step


def _first_look(plan: Plan, thread: Thread, now: datetime) -> Step:
    if not (thread.open and thread.labelled):
        return Forget()
    admitted = admit(lifecycle.describe(plan, thread), thread, now)
    if admitted != plan and (admitted.state is not State.HELD or admitted.hold):
        return Update(admitted)
    return Wait(_label_event_due(thread, now) if thread.served else now + RECHECK_OWNER, plan.hold)


def _changes(plan: Plan, seen: Snapshot, now: datetime) -> Iterator[Plan]:
    """What the issue may have changed, in the order in which it must be taken in."""
    thread = seen.thread
    # What we have already posted comes first: a plan that was delivered cannot be cancelled.
    yield lifecycle.note_own_comments(lifecycle.describe(plan, thread), thread)
    yield lifecycle.deliver(plan, now)
    yield questions.await_answer(plan, now)
    yield obey(plan, thread, now)
    yield lifecycle.note_labelling(plan, thread)
    yield lifecycle.withdraw(plan, thread, now)
    yield lifecycle.start_again(plan, thread, now)
    yield questions.note_ticks(plan, thread, now)
    if plan.state in AWAITING:
        source = seen.source if isinstance(seen.source, Source) else None
        yield questions.take_answer(plan, hear(plan, thread), source, seen.at)


def _owed(plan: Plan, thread: Thread) -> Iterator[Notice]:
    """Comments that are due. Of those deleted by a person, only two are needed again."""

    def is_missing(key: str) -> bool:
        sent = plan.sent.get(key)
        return not sent or (not thread.comment(sent.comment_id) and sent.times < MAX_POSTINGS)

    has_news = plan.followed and plan.delivery and (plan.delivery.drift or plan.delivery.pulls)
    if (plan.state in UNDER_WAY or has_news) and is_missing(STATUS_KEY):
        yield Notice(key=STATUS_KEY, kind="status")
    if plan.state in AWAITING and plan.open_round and is_missing(plan.open_round.key):
        yield Notice(key=plan.open_round.key, kind="questions")
    yield from plan.outbox


def _label_event_due(thread: Thread, now: datetime) -> datetime | None:
    """When to look again for the event behind a label; the longer it is missing, the later."""
    if not (thread.open and thread.labelled and thread.served) or thread.labelling:
        return None
    missing_for = (now - thread.updated_at).total_seconds()
    return now + timedelta(seconds=min(max(missing_for, 2), LONGEST_BACKOFF))
