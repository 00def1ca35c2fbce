"""The next step for a plan, from one snapshot. Recovery is this same function, called again."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from ploomy.model.pauses import LONGEST_BACKOFF
from ploomy.model.plan import Notice, Plan
from ploomy.model.states import AWAITING, UNDER_WAY, State
from ploomy.model.steps import (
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
from ploomy.model.thread import STATUS_KEY, Source, Thread
from ploomy.rules import lifecycle, questions
from ploomy.rules.admission import admit, catch_up
from ploomy.rules.commands import command_precedes_label, correct, obey
from ploomy.rules.conversation import hear
from ploomy.rules.phases import next_work

RECHECK_OWNER = timedelta(hours=1)
# GitHub gives a request ten seconds, so a comment can land that long after it seemed to fail.
SETTLE = timedelta(seconds=10)
# Whoever deletes a comment this often means it.
MAX_POSTINGS = 3


def decide(plan: Plan, seen: Snapshot, conditions: Conditions) -> Step:
    thread, now = seen.thread, conditions.now
    held = plan.state is State.HELD
    if held and (first := _first_look(plan, thread, now)):
        return first
    # What we have posted comes first: a plan that was delivered cannot be cancelled.
    noted = plan if held else catch_up(lifecycle.describe(plan, thread), thread, now)
    noted = lifecycle.note_own_comments(noted, thread)
    if noted != plan:
        return Update(noted)
    if plan.unconfirmed:
        sent_at = plan.unconfirmed[1]
        if sent_at <= seen.at < sent_at + SETTLE:
            return Wait(sent_at + SETTLE, plan.hold, brief=True)
        return Update(plan.but(unconfirmed=None))
    if held:
        return _while_held(plan, thread, now)
    if changed := next((each for each in _changes(plan, seen, now) if each != plan), None):
        return Update(changed)
    if plan.reactions:
        return React(plan.reactions[0])
    step = next_work(plan, seen, conditions)
    if isinstance(step, Update | Preflight | Queue):
        return step
    if notice := next(_owed(plan, thread), None):
        return Post(notice)
    if isinstance(step, Wait) and (again := _look_again(thread, now)):
        return replace(step, until=min(again, step.until or again))
    return step


def _first_look(plan: Plan, thread: Thread, now: datetime) -> Step | None:
    if not (thread.open and thread.labelled):
        return Forget()
    admitted = admit(lifecycle.describe(plan, thread), thread, now)
    if admitted != plan and (admitted.state is not State.HELD or admitted.hold):
        return Update(admitted)
    return None if plan.hold else Wait(_look_again(thread, now))


def _while_held(plan: Plan, thread: Thread, now: datetime) -> Step:
    if (corrected := correct(plan, thread)) != plan:
        return Update(corrected)
    if plan.outbox:
        return Post(plan.outbox[0])
    return Wait(_look_again(thread, now) if thread.served else now + RECHECK_OWNER, plan.hold)


def _changes(plan: Plan, seen: Snapshot, now: datetime) -> Iterator[Plan]:
    """What the issue may have changed, in the order in which it must be taken in."""
    thread = seen.thread
    yield lifecycle.deliver(plan, now)
    yield questions.await_answer(plan, now)
    # After sleep, commands and a new label are seen at once. They count in the order they came.
    so_far = thread.but(labelling=None) if command_precedes_label(plan, thread) else thread
    yield lifecycle.note_labelling(plan, so_far)
    yield lifecycle.start_again(plan, so_far, now)
    yield obey(plan, thread, now)
    yield lifecycle.withdraw(plan, thread, now)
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


def _look_again(thread: Thread, now: datetime) -> datetime | None:
    """GitHub's lists can lag behind the issue. The longer one has, the later we look."""
    lag = (now - thread.updated_at).total_seconds()
    event_missing = thread.labelled and thread.labelling is None
    # The count can stay too high for good, since it includes hidden accounts' comments.
    comments_missing = (thread.lacks_comments or thread.lacks_edits) and lag < LONGEST_BACKOFF
    if not (thread.open and thread.served and (event_missing or comments_missing)):
        return None
    return now + timedelta(seconds=min(max(lag, 2), LONGEST_BACKOFF))
