"""What people do with a delivered plan: approve it, review it by line, check work, or split it."""

from datetime import datetime

from ploomy.model.delivery import PlanPull
from ploomy.model.inbox import Act
from ploomy.model.outbox import STEP_KEY, Write
from ploomy.model.plan import Plan
from ploomy.model.results import Refused
from ploomy.model.states import FINISHED
from ploomy.model.steps import Read, Snapshot, Step, Update, Wait
from ploomy.rules import approval, line_review, pull_check, splitting
from ploomy.rules.commands import reply
from ploomy.rules.jobs import answer_key
from ploomy.rules.line_review import LAG


def next_step(plan: Plan, seen: Snapshot, now: datetime) -> Step | None:
    """A `Wait` only says when to look again."""
    delivery = plan.delivery
    if not (delivery and plan.origin.number and seen.thread.open and seen.thread.served):
        return None
    if plan.inbox.acts:
        return _act(plan, plan.inbox.acts[0], seen, now)
    later: list[datetime] = []
    if plan.state in FINISHED:
        if delivery.approval and seen.file is None:
            return Read(file=True)
        if seen.file and (standing := approval.still_standing(plan, seen.file)) != plan:
            return Update(plan, standing)
        watched = [each for each in delivery.pulls if not each.merged]
        # Open or not: it may be reviewed and merged between two sweeps.
        own = [delivery.plan_pull] if delivery.plan_pull else []
        if seen.pulls:
            heard = line_review.hear(pull_check.hear(plan, seen.pulls), seen.pulls, seen.at)
            if heard != plan:
                return Update(plan, heard)
            later += filter(None, [line_review.burst_ends(seen.pulls, seen.at)])
        elif watched or own:
            return Read(pulls=True)
        changes = [each.updated_at for each in watched] + [each.updated_at for each in own]
        lagging = [at + LAG for at in changes if at and abs(now - at) < LAG]
        if not later and lagging:
            return approval.next_label(plan, seen.thread, now) or Wait(max(lagging))
    step = approval.next_label(plan, seen.thread, now)
    return step or (Wait(later[0], brief=True) if later else None)


def sent(plan: Plan, write: Write, outcome: int | Refused) -> Plan:
    given = 0 if isinstance(outcome, Refused) else outcome
    plan = plan.but(outbox=plan.outbox.having_sent(write.key, given))
    if isinstance(outcome, Refused):
        if write.kind == "step":
            plan = splitting.give_up(plan, write)
        key = f"refused-{write.key}-{len(plan.outbox.sent)}"
        return plan.owing(Write(key=key, kind="reply", text=f"refused {outcome.reason}"))
    if write.kind == "pull" and plan.delivery:
        plan = plan.but(delivery__plan_pull=PlanPull(number=given))
        return reply(plan, write.key.removeprefix("pull-"), f"review {given}")
    if write.key.startswith(STEP_KEY) and plan.delivery:
        return plan.but(delivery__sub_issues={given: "open", **plan.delivery.sub_issues})
    return plan


def _act(plan: Plan, act: Act, seen: Snapshot, now: datetime) -> Step:
    key, rest = act.request.key, plan.but(inbox__acts=plan.inbox.acts[1:])
    answers = {f"reply-{key}", answer_key(act.request)}
    if answers & plan.outbox.sent.keys():  # under a database that is lost
        return Update(plan, rest)
    if plan.state not in FINISHED:
        done = approval.was_given(act, seen.thread)
        return Update(plan, rest if done else reply(rest, key, "under-way"))
    if seen.file is None or (seen.file.on_branch and seen.file.changed_at is None):
        return Read(file=True)
    if act.verb == "approve":
        return Update(plan, approval.approve(rest, act, seen.file, seen.thread, now))
    if act.verb == "split":
        return Update(plan, splitting.split(rest, act, seen.file))
    if seen.pulls is None:
        return Read(pulls=True)
    if not seen.pulls.may_write:
        return Update(plan, reply(rest, key, "needs-permission"))
    if act.verb == "review":
        return Update(plan, _open_review(rest, act, seen))
    checked = pull_check.check(rest, act, seen)
    return checked if isinstance(checked, Read) else Update(plan, checked)


def _open_review(plan: Plan, act: Act, seen: Snapshot) -> Plan:
    if not (seen.file and seen.file.commit):
        return reply(plan, act.request.key, "no-branch")
    return plan.owing(Write(key=f"pull-{act.request.key}", kind="pull"))
