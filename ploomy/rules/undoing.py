"""Undoing an approval takes write access. Any new version would undo it.

Commands and reviews are refused where they are heard, by `refusal`. The rest is refused here.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from ploomy.model import writes
from ploomy.model.plan import Plan
from ploomy.model.thread import Comment, Role, Thread
from ploomy.rules.commands import refusal_to_revise, reply, was_refused


def refuse_label(plan: Plan, thread: Thread) -> Plan:
    """The request's label, applied again, would start the plan afresh."""
    label, by = thread.labelling, thread.labeller()
    if not (label and by and thread.open and label.id != plan.inbox.labelling):
        return plan
    key, noted = f"label-{label.id}", plan.but(inbox__labelling=label.id)
    if was_refused(plan, key):
        return noted
    reason = refusal_to_revise(plan, label.at, can_write=by in thread.writers)
    return reply(noted, key, reason) if reason == "approved" else plan


def explain_lost_label(plan: Plan, thread: Thread) -> Plan:
    """We do not put it back by ourselves, since that would start people's workflows again."""
    if not (thread.approval_unlabelled and thread.open and plan.delivery):
        return plan
    key = f"unlabel-{thread.approval_unlabelled}"
    return _refuse(plan, key, "label-taken") if plan.delivery.approval else plan


def refuse_alternatives(plan: Plan, thread: Thread) -> Plan:
    for key, by, at in _choices(plan, thread) if thread.open else ():
        if reason := refusal_to_revise(plan, at, can_write=by in thread.writers):
            plan = _refuse(plan, key, reason)
    return plan


def without_refused(plan: Plan, thread: Thread) -> Thread:
    """So that a refused choice is not taken once the approval has gone, and hides nobody else's."""

    def heard(comment: Comment) -> Comment:
        if comment.reply.choices and _is_refused(plan, _key(comment, comment.author)):
            return comment.but(reply=replace(comment.reply, choices=None))
        ticks = comment.ticked_by.items()
        kept = {box: by for box, by in ticks if not _is_refused(plan, _key(comment, by))}
        return comment.but(ticked_by=kept) if ticks else comment

    return thread.but(comments=tuple(map(heard, thread.comments)))


def _choices(plan: Plan, thread: Thread) -> Iterator[tuple[str, str, datetime]]:
    """A key, the person and the time, for each choice since the delivered version was announced."""
    announced = plan.delivery and plan.outbox.sent.get(plan.delivery.announcement_key)
    if not (announced and plan.stage):
        return
    for comment in (each for each in thread.comments if each.id >= announced.id):
        typed = comment.role is Role.MAINTAINER and comment.reply.choices
        for by in [comment.author] if typed else comment.ticked_by.values():
            yield _key(comment, by), by, comment.updated_at


def _key(comment: Comment, by: str) -> str:
    return f"{comment.id}-choice-{by}"


def _is_refused(plan: Plan, key: str) -> bool:
    return key in plan.inbox.obeyed or was_refused(plan, key)


def _refuse(plan: Plan, key: str, reason: writes.Reason) -> Plan:
    if _is_refused(plan, key):
        return plan
    return reply(plan.but(inbox__obeyed=plan.inbox.obeyed | {key}), key, reason)
