"""Labels and ticks on a delivered plan: each confirms what it says, or revises it."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import reduce

from ploomy.model.decisions import Decision
from ploomy.model.jobs import Request
from ploomy.model.pauses import after
from ploomy.model.plan import Plan
from ploomy.model.states import FINISHED, State
from ploomy.model.thread import Role, Thread
from ploomy.rules import decisions
from ploomy.rules.commands import acknowledge, ask_for_revision, reply_once
from ploomy.rules.conversation import said_in
from ploomy.rules.labels import Taken, is_in_plan, last_words, latest_summary, standing, taken

# Ticks that are made together make one revision.
LAST_TICK = timedelta(seconds=15)


def courses(plan: Plan, thread: Thread) -> Iterator[tuple[Taken, Decision]]:
    """What maintainers have taken that the delivered plan does not follow."""
    for each, decision in last_words(plan, thread):
        if not _is_followed(decision, plan, thread):
            yield each, decision


def picked(plan: Plan, thread: Thread) -> dict[str, Request]:
    return {
        each.key: decisions.taking(
            Request(key=each.key, by=it.by, text="", comment=each.comment.id), it
        )
        for each, it in courses(plan, thread)
    }


def take(plan: Plan, thread: Thread, now: datetime) -> Plan:
    new = {key: each for key, each in picked(plan, thread).items() if key not in plan.inbox.obeyed}
    if not (new and thread.open):
        return plan.but(inbox__ticked=None)
    ticked = plan.inbox.ticked
    if plan.state in FINISHED and not (ticked and ticked[0] == new.keys()):
        return plan.but(inbox__ticked=(frozenset(new), now))
    if plan.state in FINISHED and ticked and now < after(ticked[1], LAST_TICK, now):
        return plan
    plan = plan.but(inbox__obeyed=plan.inbox.obeyed.union(new), inbox__ticked=None)
    # A version that is under way hears an answer as it hears any other comment.
    said = () if plan.state in FINISHED else said_in(plan, thread)
    heard = {(each.id, answer) for each in said for answer in each.answers}
    wanted = [it for it in new.values() if (it.comment, it.decisions[0]) not in heard]
    return reduce(ask_for_revision, wanted, plan)


def note_confirmed(plan: Plan, thread: Thread) -> Plan:
    """It costs no run. The list holds still during a revision, whose text starts from it."""
    if not (plan.delivery and plan.state in FINISHED and thread.open):
        return plan
    agreed = (it for _, it in last_words(plan, thread) if _stands(it, plan, thread))
    return plan.but(delivery__confirmed=tuple(agreed))


def answer_idle(plan: Plan, thread: Thread) -> Plan:
    """A label or a tick that starts no revision must not look as if it had been missed."""
    summary = latest_summary(plan, thread)
    if not (summary and plan.state is State.DONE and thread.open):
        return plan
    for each in taken(plan, thread):
        is_typed = each.comment.role is Role.MAINTAINER
        if not (each.comment.id > summary.id if is_typed else each.at > summary.created_at):
            continue
        if each.decision is None:
            plan = reply_once(
                plan, f"{each.comment.id}-idle", "no-option" if is_typed else "old-box"
            )
        elif is_typed and _is_followed(each.decision, plan, thread):
            plan = acknowledge(plan, each.comment)
    return plan


def _is_followed(decision: Decision, plan: Plan, thread: Thread) -> bool:
    summary = latest_summary(plan, thread)
    before = tuple(each for each in thread.comments if summary and each.id <= summary.id)
    return _stands(decision, plan, thread) or is_in_plan(
        decision, plan, thread.but(comments=before)
    )


def _stands(decision: Decision, plan: Plan, thread: Thread) -> bool:
    summary = latest_summary(plan, thread)
    choices = standing(plan, summary, summary).values() if summary else ()
    return any(decisions.is_made_by(each, decision) for each in choices)
