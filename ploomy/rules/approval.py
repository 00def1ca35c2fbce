"""An approval is of one commit of the plan. Labels show it, and start other people's workflows."""

from ploomy.model import writes
from ploomy.model.delivery import Approval
from ploomy.model.inbox import PlanCommand
from ploomy.model.jobs import Request
from ploomy.model.plan import Plan
from ploomy.model.states import FINISHED, State
from ploomy.model.steps import PlanFile
from ploomy.model.thread import APPROVED_LABEL, READY_LABEL, Thread
from ploomy.rules import status
from ploomy.rules.commands import reply


def approve(plan: Plan, act: PlanCommand, file: PlanFile, thread: Thread) -> Plan:
    assert plan.delivery
    key, plan = act.request.key, still_standing(plan, file)
    if plan.delivery and plan.delivery.approval:
        return plan
    again = was_given(act, thread)
    if not (file.commit and _stood(plan, act, file, thread)):
        return plan if again else reply(plan, key, "superseded" if file.commit else "no-branch")
    if again and thread.status and thread.status.ours.approved_commit != file.commit:
        return plan  # it has been taken back, whatever the commit's date says
    given = Approval(key=key, by=act.request.by, at=act.at, commit=file.commit, text=file.text)
    return plan.but(delivery__approval=given)


def found_on(thread: Thread) -> tuple[PlanCommand, ...]:
    """The approval that the status comment names, to be taken up before any later one."""
    ours = thread.status.ours if thread.status else None
    if not (ours and ours.approved_commit and ours.approved_by and thread.approved_at):
        return ()
    request = Request(key="0-approved-earlier", by=ours.approved_by, text="")
    return (PlanCommand(verb="approve", request=request, at=thread.approved_at),)


def was_given(asked: PlanCommand | Approval, thread: Thread) -> bool:
    """Whether we have set the label since, even if under a database that is lost."""
    return thread.approved_at is not None and thread.approved_at >= asked.at


def still_standing(plan: Plan, file: PlanFile) -> Plan:
    delivery = plan.delivery
    edited = delivery and delivery.approval and file.text != delivery.approval.text
    return plan.but(delivery=delivery.unapproved()) if delivery and edited else plan


def next_write(plan: Plan, thread: Thread) -> writes.Write | None:
    """Each label is set or removed once for each turn of events, so people's own changes stay."""
    if not (plan.delivery and plan.origin.number and thread.open and thread.served):
        return None
    given, stands = plan.delivery.approval, plan.state in FINISHED
    if plan.inbox.acts or (given and was_given(given, thread) and READY_LABEL not in thread.marks):
        return None
    wanted = APPROVED_LABEL if given else READY_LABEL if stands else None
    turn = given.key if given else f"v{plan.work.version}-{plan.delivery.withdrawn}-{stands}"
    is_new = not (given and was_given(given, thread))
    added = writes.AddLabel(key=f"label-{wanted}-{turn}", name=wanted or "")
    if given and is_new and not {added.key, f"status-{turn}"} & plan.outbox.sent.keys():
        # A workflow that the label starts reads the approved commit in the status comment.
        return status.showing(plan, thread, f"status-{turn}")
    # A workflow hears only a label that is newly set, so one left from before is taken off first.
    renewed = given and is_new and added.key not in plan.outbox.sent
    owed: list[writes.Write] = [
        writes.RemoveLabel(key=f"unlabel-{name}-{turn}", name=name)
        for name in sorted(thread.marks)
        if name != wanted or (renewed and added.key not in plan.outbox.attempts)
    ]
    # What was read of the labels may be older than our own last change, so it is not consulted.
    owed += [added] if wanted and is_new else []
    return next((each for each in owed if each.key not in plan.outbox.sent), None)


def _stood(plan: Plan, act: PlanCommand, file: PlanFile, thread: Thread) -> bool:
    """Whether the file is as it was when the approval was given."""
    summaries = [each for each in thread.comments if each.ours.state == State.DONE]
    if summaries and act.request.comment and summaries[-1].id > act.request.comment:
        return False
    if act.saw is not None and act.saw != file.text:
        return False
    is_announced = bool(
        summaries and plan.delivery and plan.delivery.published.commit == file.commit
    )
    if is_announced and summaries[-1].created_at <= act.at:
        return True
    return file.changed_at is not None and file.changed_at < act.at
