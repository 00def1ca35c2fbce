"""An approval is of one announced version. Labels show it, and start other people's workflows."""

from ploomy.model import writes
from ploomy.model.answers import APPROVE
from ploomy.model.delivery import Approval
from ploomy.model.inbox import PlanCommand
from ploomy.model.jobs import Request
from ploomy.model.plan import Plan
from ploomy.model.states import FINISHED
from ploomy.model.steps import PlanFile
from ploomy.model.thread import APPROVED_LABEL, READY_LABEL, Comment, Thread
from ploomy.rules import status
from ploomy.rules.commands import reply
from ploomy.rules.rejecting import times_cleared


def approve(plan: Plan, command: PlanCommand, file: PlanFile, thread: Thread) -> Plan:
    """`versions.follow` has seen the file, so any text there is the delivered version."""
    delivery, request = plan.delivery, command.request
    assert delivery
    if was_given(command, thread):
        return plan
    if not _means_the_delivered_version(plan, command, thread):
        return reply(plan, request.key, "superseded")
    if delivery.approval and not _lost_its_label(delivery.approval, thread):
        return plan
    commit = delivery.published.commit
    if not (commit and file.commit and (file.text, file.tests) == (delivery.text, delivery.tests)):
        return reply(plan, request.key, "no-branch")
    given = Approval(key=request.key, by=request.by, at=command.at, commit=commit, text=file.text)
    return plan.but(delivery__approval=given)


def note_ticks(plan: Plan, thread: Thread) -> Plan:
    """Ticking Approve is a command, and taking that tick off again takes the approval back."""
    if not (thread.open and plan.delivery):
        return plan
    given = plan.delivery.approval
    for comment in thread.comments:
        key = f"{comment.id}-approve-tick"
        is_unticked = APPROVE not in comment.ours.ticks
        if given and given.key.startswith(key) and is_unticked and comment.updated_at > given.at:
            return plan.but(delivery=plan.delivery.unapproved())
        if (tick := comment.approve_tick) and (
            key := f"{key}-{tick.at.timestamp():.0f}"
        ) not in plan.inbox.obeyed:
            request = Request(key=key, by=tick.by, text="", comment=comment.id)
            command = PlanCommand(verb="approve", request=request, at=tick.at)
            return plan.but(
                inbox__obeyed=plan.inbox.obeyed | {key}, inbox__acts=(*plan.inbox.acts, command)
            )
    return plan


def found_on(thread: Thread, announcement: Comment) -> Approval | None:
    """The approval that the status comment names. Its text is read with the plan's file."""
    ours = thread.status.ours if thread.status else None
    if not (ours and ours.approved_commit and ours.approved_by):
        return None
    if announcement.ours.commit not in (None, ours.approved_commit):
        return None
    # Dated so that the label is set only if it never was for this version.
    at = announcement.created_at
    if thread.approved_at and APPROVED_LABEL in thread.marks:
        at = min(at, thread.approved_at)
    key = ours.approval_key or "0-approved-earlier"
    return Approval(key=key, by=ours.approved_by, at=at, commit=ours.approved_commit, text="")


def was_given(asked: PlanCommand | Approval, thread: Thread) -> bool:
    """Whether we have set the label since, even if under a database that is lost."""
    return thread.approved_at is not None and thread.approved_at >= asked.at


def next_write(plan: Plan, thread: Thread) -> writes.Write | None:
    """Each label is set or removed once for each turn of events, so people's own changes stay."""
    if not (plan.delivery and plan.origin.number and thread.open and thread.served):
        return None
    if plan.delivery.rejected:
        return None
    given, stands = plan.delivery.approval, plan.state in FINISHED
    if plan.inbox.acts or (given and was_given(given, thread) and READY_LABEL not in thread.marks):
        return None
    wanted = APPROVED_LABEL if given else READY_LABEL if stands else None
    turn = given.key if given else f"v{plan.work.version}-{plan.delivery.withdrawn}-{stands}"
    if not given and (times := times_cleared(plan)):  # the issue was closed, and is open again
        turn += f"-{times}"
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


def _lost_its_label(given: Approval, thread: Thread) -> bool:
    return thread.approval_unlabelled is not None and was_given(given, thread)


def _means_the_delivered_version(plan: Plan, command: PlanCommand, thread: Thread) -> bool:
    assert plan.delivery
    if not (announced := plan.outbox.sent.get(plan.delivery.announcement_key)):
        return False
    if command.saw is None:  # a tick in the announcement itself, or a comment after it
        return announced.id <= (command.request.comment or 0)
    # GitHub can move a review to a later commit, so its text alone proves nothing.
    comment = thread.comment(announced.id)
    saw_it = command.saw == plan.delivery.text + plan.delivery.tests
    return bool(comment and comment.created_at < command.at and saw_it)
