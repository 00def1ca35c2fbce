"""Undoing an approval takes write access. Any new version would undo it.

Commands and reviews are refused where they are heard, by `refusal`. The rest is refused here.
"""

from dataclasses import replace

from ploomy.model.plan import Plan
from ploomy.model.thread import Comment, Thread
from ploomy.rules.alternatives import courses
from ploomy.rules.commands import has_reply, refusal_to_revise, reply, reply_once, was_refused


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
    return reply_once(plan, key, "label-taken") if plan.delivery.approval else plan


def refuse_alternatives(plan: Plan, thread: Thread) -> Plan:
    if not (thread.open and plan.stage):
        return plan
    for each, it in courses(plan, without_refused(plan, thread)):
        reason = refusal_to_revise(plan, each.at, can_write=it.by in thread.writers)
        if reason and each.key not in plan.inbox.obeyed:
            return reply_once(plan, _key(each.comment, it.by), reason)
    return plan


def without_refused(plan: Plan, thread: Thread) -> Thread:
    """So that a refused choice is not taken once the approval has gone, and hides nobody else's."""

    def heard(comment: Comment) -> Comment:
        if comment.reply.choices and has_reply(plan, _key(comment, comment.author)):
            return comment.but(reply=replace(comment.reply, choices=None))
        ticks = comment.ticked_by.items()
        kept = {n: it for n, it in ticks if not has_reply(plan, _key(comment, it.by))}
        return comment.but(ticked_by=kept) if ticks else comment

    return thread.but(comments=tuple(map(heard, thread.comments)))


def _key(comment: Comment, by: str) -> str:
    return f"{comment.id}-choice-{by}"
