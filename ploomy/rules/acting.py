"""What people do with a delivered plan: approve it, review it by line, check work, or split it."""

from datetime import datetime

from ploomy.model import writes
from ploomy.model.inbox import PlanCommand
from ploomy.model.plan import Plan
from ploomy.model.states import FINISHED
from ploomy.model.steps import Read, Snapshot, Step, Update, Wait
from ploomy.rules import approval, line_review, pull_check, splitting
from ploomy.rules.commands import reply, reply_key
from ploomy.rules.jobs import answer_key
from ploomy.rules.line_review import LAG


def next_step(plan: Plan, seen: Snapshot, now: datetime) -> Step | None:
    """A `Wait` only says when to look again."""
    delivery = plan.delivery
    if not (delivery and plan.origin.number and seen.thread.open and seen.thread.served):
        return None
    if plan.inbox.acts:
        return _act(plan, plan.inbox.acts[0], seen)
    if plan.state not in FINISHED:
        return None
    if delivery.approval and seen.file is None:
        return Read(file=True)
    if seen.file and (standing := approval.still_standing(plan, seen.file)) != plan:
        return Update(plan, standing)
    watched = delivery.work_pulls
    # Open or not: it may be reviewed and merged between two sweeps.
    own = [delivery.plan_pull] if delivery.plan_pull else []
    if seen.pulls:
        heard = line_review.hear(pull_check.hear(plan, seen.pulls), seen.pulls, seen.at)
        if heard != plan:
            return Update(plan, heard)
        if ends := line_review.burst_ends(seen.pulls, seen.at):
            return Wait(ends, brief=True)
        if seen.pulls.failed:
            return Wait(now + LAG)
    elif watched or own:
        return Read(pulls=True)
    changes = [each.updated_at for each in watched] + [each.updated_at for each in own]
    lagging = [at + LAG for at in changes if at and abs(now - at) < LAG]
    return Wait(max(lagging)) if lagging else None


def _act(plan: Plan, act: PlanCommand, seen: Snapshot) -> Step:
    key, rest = act.request.key, plan.but(inbox__acts=plan.inbox.acts[1:])
    answers = {reply_key(key), answer_key(act.request)}
    if answers & plan.outbox.sent.keys():  # under a database that is lost
        return Update(plan, rest)
    if plan.state not in FINISHED:
        done = approval.was_given(act, seen.thread)
        return Update(plan, rest if done else reply(rest, key, "under-way"))
    if seen.file is None or (seen.file.on_branch and seen.file.changed_at is None):
        return Read(file=True)
    if act.verb == "approve":
        return Update(plan, approval.approve(rest, act, seen.file, seen.thread))
    if act.verb == "split":
        return Update(plan, splitting.split(rest, act, seen.file))
    if seen.pulls is None:
        return Read(pulls=True)
    if not seen.pulls.may_write:
        return Update(plan, reply(rest, key, "needs-permission"))
    if act.verb == "review":
        return Update(plan, _open_review(rest, act, seen))
    return Update(plan, pull_check.check(rest, act, seen))


def _open_review(plan: Plan, act: PlanCommand, seen: Snapshot) -> Plan:
    if not (seen.file and seen.file.commit):
        return reply(plan, act.request.key, "no-branch")
    key = act.request.key
    return plan.enqueue(writes.OpenPull(key=f"pull-{key}", reply_key=reply_key(key)))
