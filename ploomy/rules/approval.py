"""An approval is of one commit of the plan. Labels show it, and start other people's workflows."""

import re
from datetime import datetime, timedelta

from ploomy.model.delivery import Approval
from ploomy.model.inbox import Act
from ploomy.model.jobs import Request
from ploomy.model.outbox import Write
from ploomy.model.pauses import LONGEST_BACKOFF
from ploomy.model.plan import Plan
from ploomy.model.states import FINISHED, State
from ploomy.model.steps import PlanFile, Send, Step, Wait
from ploomy.model.thread import APPROVED_LABEL, READY_LABEL, Thread
from ploomy.rules.commands import reply

_APPROVER = re.compile(r"^\*\*Approved\*\* by `([^`]+)`", re.MULTILINE)


def approve(plan: Plan, act: Act, file: PlanFile, thread: Thread, now: datetime) -> Plan:
    assert plan.delivery
    key, plan = act.request.key, still_standing(plan, file)
    if plan.delivery and plan.delivery.approval:
        return plan
    again = was_given(act, thread)
    if not (file.commit and _stood(plan, act, file, thread)):
        return plan if again else reply(plan, key, "superseded" if file.commit else "no-branch")
    if again and thread.status and thread.status.approved_commit != file.commit:
        return plan  # it has been taken back, whatever the commit's date says
    given = Approval(
        key=key, by=act.request.by, at=act.at, noted_at=now, commit=file.commit, text=file.text
    )
    plan = plan.but(delivery__approval=given)
    if APPROVED_LABEL in thread.marks and not again:
        # It is left from an earlier approval, or a person set it. A workflow hears only a new one.
        return plan.owing(Write(key=f"unlabel-{key}", kind="unlabel", text=APPROVED_LABEL))
    return plan


def found_on(thread: Thread) -> tuple[Act, ...]:
    """The approval that the status comment names, to be taken up before any later one."""
    status = thread.status
    named = status and status.approved_commit and _APPROVER.search(status.body)
    if not (named and thread.approved_at):
        return ()
    request = Request(key="0-approved-earlier", by=named[1], text="")
    return (Act(verb="approve", request=request, at=thread.approved_at),)


def was_given(asked: Act | Approval, thread: Thread) -> bool:
    """Whether we have set the label since, even if under a database that is lost."""
    return thread.approved_at is not None and thread.approved_at >= asked.at


def still_standing(plan: Plan, file: PlanFile) -> Plan:
    delivery = plan.delivery
    edited = delivery and delivery.approval and file.text != delivery.approval.text
    return plan.but(delivery=delivery.unapproved()) if delivery and edited else plan


def next_label(plan: Plan, thread: Thread, now: datetime) -> Step | None:
    """Each label is set or removed once for each turn of events, so people's own changes stay."""
    assert plan.delivery
    if due := plan.outbox.first("unlabel"):
        return Send(due)
    given, stands = plan.delivery.approval, plan.state in FINISHED
    named = thread.status and thread.status.approved_commit
    if given and not was_given(given, thread) and named != given.commit:
        waited = abs((now - given.noted_at).total_seconds())
        return Wait(
            now + timedelta(seconds=min(max(waited, 1), LONGEST_BACKOFF)), brief=waited < 60
        )
    wanted = APPROVED_LABEL if given else READY_LABEL if stands else None
    turn = given.key if given else f"v{plan.work.version}-{plan.delivery.withdrawn}-{stands}"
    writes = [
        Write(key=f"unlabel-{name}-{turn}", kind="unlabel", text=name)
        for name in sorted(thread.marks - {wanted})
    ]
    # What was read of the labels may be older than our own last change, so it is not consulted.
    if wanted and not (given and was_given(given, thread)):
        writes.append(Write(key=f"label-{wanted}-{turn}", kind="label", text=wanted))
    return next((Send(each) for each in writes if each.key not in plan.outbox.sent), None)


def _stood(plan: Plan, act: Act, file: PlanFile, thread: Thread) -> bool:
    """Whether the file is as it was when the approval was given."""
    summaries = [each for each in thread.comments if each.marked_state == State.DONE]
    if summaries and act.comment and summaries[-1].id > act.comment:
        return False
    if act.saw is not None and act.saw != file.text:
        return False
    is_announced = bool(
        summaries and plan.delivery and plan.delivery.published.commit == file.commit
    )
    if is_announced and summaries[-1].created_at <= act.at:
        return True
    return file.changed_at is not None and file.changed_at < act.at
