"""What people do with a delivered plan: approve it, review it by line, check work, or split it."""

from datetime import datetime

from ploomy.model import writes
from ploomy.model.inbox import PlanCommand
from ploomy.model.plan import Plan
from ploomy.model.states import FINISHED
from ploomy.model.steps import Read, Snapshot, Step, Update, Wait
from ploomy.rules import approval, line_review, pull_check, splitting, versions
from ploomy.rules.commands import reply, reply_key
from ploomy.rules.jobs import answer_key
from ploomy.rules.line_review import LAG


def next_step(plan: Plan, seen: Snapshot, now: datetime) -> Step | None:
    """A `Wait` only says when to look again."""
    delivery = plan.delivery
    if not (delivery and plan.origin.number and seen.thread.open and seen.thread.served):
        return None
    command = next(iter(plan.inbox.acts), None)
    if plan.state not in FINISHED:
        return _act(plan, command, seen) if command else None
    if seen.file is None and (command or delivery.approval or delivery.unread_push):
        return Read(file=True)
    if seen.file and (until := versions.may_be_stale(plan, seen.file, now)):
        return Wait(until, brief=True)
    if seen.file and (followed := versions.follow(plan, seen.file, now)) != plan:
        return Update(plan, followed)
    if command and command.verb != "approve":
        return _act(plan, command, seen)
    # What was asked for before an approval comes first, and then there is nothing to approve.
    if step := _hear_pulls(plan, seen):
        return step
    if command:
        return None if plan.inbox.ticked else _act(plan, command, seen)
    if seen.pulls and seen.pulls.failed:
        return Wait(now + LAG)
    changes = [each.updated_at for each in delivery.work_pulls]
    changes += [delivery.plan_pull.updated_at] if delivery.plan_pull else []
    lagging = [at + LAG for at in changes if at and abs(now - at) < LAG]
    return Wait(max(lagging)) if lagging else None


def _hear_pulls(plan: Plan, seen: Snapshot) -> Step | None:
    assert plan.delivery
    if seen.pulls is None:
        # Its own counts open or not: it may be reviewed and merged between two sweeps.
        watched = plan.delivery.plan_pull or plan.delivery.work_pulls
        return Read(pulls=True) if watched else None
    heard = line_review.hear(pull_check.hear(plan, seen.pulls), seen.pulls.reviews, seen.at)
    if heard != plan:
        return Update(plan, heard)
    ends = line_review.burst_ends(seen.pulls.reviews, seen.at)
    return Wait(ends, brief=True) if ends else None


def _act(plan: Plan, act: PlanCommand, seen: Snapshot) -> Step:
    key, rest = act.request.key, plan.but(inbox__acts=plan.inbox.acts[1:])
    answers = {reply_key(key), answer_key(act.request)}
    if answers & plan.outbox.sent.keys():  # under a database that is lost
        return Update(plan, rest)
    if plan.stage in (None, "turned down"):
        done = approval.was_given(act, seen.thread)
        reason: writes.Reason = "turned-down" if plan.stage else "under-way"
        return Update(plan, rest if done else reply(rest, key, reason))
    assert seen.file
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
