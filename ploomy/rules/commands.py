"""What each `/ploomy` command does. Each runs once, and the reaction follows the effect."""

from datetime import datetime, timedelta

from ploomy.model import writes
from ploomy.model.inbox import Asked, PlanCommand
from ploomy.model.jobs import Job, Request
from ploomy.model.plan import Plan
from ploomy.model.states import QUEUED_OR_WORKING, UNDER_WAY, State
from ploomy.model.thread import Command, Comment, Role, Thread
from ploomy.rules.conversation import MEANT, commands_in, may_answer
from ploomy.rules.jobs import answer_key
from ploomy.rules.labels import why_idle
from ploomy.rules.lifecycle import can_retry, cancel, retry
from ploomy.rules.rejecting import reject
from ploomy.text.replies.attempts import ACTS, VERBS

# Another automation may answer each reply with a command. This ends that conversation.
MAX_REPLIES = 20
FORGOTTEN_AFTER = timedelta(days=30)


def obey(plan: Plan, thread: Thread, now: datetime) -> Plan:
    """Carry out the oldest command that has not run. Bystanders' are passed over in silence."""
    for comment in thread.comments:
        for key, command in commands_in(comment).items():
            if key in plan.inbox.obeyed:
                continue
            plan = plan.but(inbox__obeyed=plan.inbox.obeyed | {key})
            if thread.open and may_answer(comment, thread):
                return _obey(plan, key, command, comment, thread, now)
            if comment.role is Role.MAINTAINER and _since_closing(comment, thread):
                return _answer(plan, comment, writes.Reply(key=reply_key(key), reason="closed"))
    return plan


def recent_commands(thread: Thread, now: datetime) -> list[tuple[str, Command, Comment]]:
    """Maintainers' commands on an issue that has no plan, unless they have taken them back."""
    since = max(now - FORGOTTEN_AFTER, thread.withdrawn_at or now - FORGOTTEN_AFTER)
    return [
        (key, command, comment)
        for comment in thread.comments
        if comment.role is Role.MAINTAINER and comment.created_at >= since
        if thread.open or _since_closing(comment, thread)
        for key, command in commands_in(comment).items()
    ]


def reply_without_plan(thread: Thread, now: datetime) -> writes.Write | None:
    """Nothing need be stored for such an issue: our replies on it show what has been answered."""
    # Under a database that was lost, a plan may have heard this pull request's commands.
    others = (each for each in thread.comments if not each.ours.is_reply)
    roles = {thread.author_role, *(each.role for each in others)}
    if thread.is_pull and Role.PLOOMY in roles:
        return None
    answered = {each.ours.key for each in thread.comments if each.ours.is_reply}
    for key, command, _ in recent_commands(thread, now) if len(answered) < MAX_REPLIES else ():
        if (key := reply_key(key)) in answered:
            continue
        if command.verb == MEANT:
            return writes.Mistyped(key=key, verb=command.text)
        reasons: dict[writes.Reason, bool] = {
            "help": command.verb == "help",
            "unknown": command.verb not in VERBS,
            "pull-unknown": thread.is_pull,
            "closed": not thread.open,
            "no-plan": command.verb != "plan",
        }
        if reason := next((name for name, applies in reasons.items() if applies), None):
            return writes.Reply(key=key, reason=reason)
    return None


def _since_closing(comment: Comment, thread: Thread) -> bool:
    return thread.withdrawn_at is not None and comment.created_at > thread.withdrawn_at


def command_precedes_label(plan: Plan, thread: Thread) -> bool:
    return thread.labelling is not None and any(
        comment.created_at < thread.labelling.at and commands_in(comment).keys() - plan.inbox.obeyed
        for comment in thread.comments
    )


def _obey(
    plan: Plan, key: str, command: Command, comment: Comment, thread: Thread, now: datetime
) -> Plan:
    if was_refused(plan, key):
        return plan
    if command.verb == MEANT:
        return _answer(plan, comment, writes.Mistyped(key=reply_key(key), verb=command.text))
    if refusal := _refusal(plan, command, comment):
        return _answer(plan, comment, writes.Reply(key=reply_key(key), reason=refusal))
    request = Request(key=key, by=comment.author, text=command.text, comment=comment.id)
    if command.verb == "help":
        plan = _answer(plan, comment, writes.Reply(key=reply_key(key), reason="help"))
    elif command.verb in ACTS:
        act = PlanCommand(verb=command.verb, request=request, at=comment.created_at)
        plan = plan.but(inbox__acts=(*plan.inbox.acts, act))
    elif not (command.verb == "plan" and _is_taken_back(comment, thread)):
        plan = _carry_out(plan, command.verb, request, comment.created_at, now)
    return acknowledge(plan, comment)


def _is_taken_back(comment: Comment, thread: Thread) -> bool:
    at = thread.withdrawn_at
    return not thread.labelled and at is not None and comment.created_at < at


def acknowledge(plan: Plan, comment: Comment) -> Plan:
    return plan.enqueue(writes.React(key=f"reaction-{comment.id}", comment=comment.id))


def _refusal(plan: Plan, command: Command, comment: Comment) -> writes.Reason | None:
    """The reply to a command that cannot be carried out; see comments/reply.md.j2."""
    verb = command.verb
    under_way = plan.state in UNDER_WAY
    starts_afresh = verb == "plan" or (verb == "retry" and plan.state is State.CANCELLED)
    undoes = starts_afresh or verb in ("revise", "reject")
    refusals: dict[writes.Reason, bool] = {
        "unknown": verb not in VERBS,
        "maintainers-only": verb not in ("go", "help") and comment.role is not Role.MAINTAINER,
        "writers-only": verb == "approve" and not comment.can_write,
        "nothing-running": verb in ("go", "cancel") and not under_way,
        "nothing-to-retry": verb == "retry" and not can_retry(plan),
        "no-plan": verb in ("revise", "ask", "reject", *ACTS) and not (under_way or plan.delivery),
        "under-way": verb in ("reject", *ACTS) and under_way,
        "approved": undoes and not comment.can_write and _is_approved(plan, comment.updated_at),
        "no-question": verb == "ask" and not command.text.strip(),
    }
    # Another version that is coming may change what the plan follows.
    is_settled = verb == "revise" and not (under_way or plan.inbox.revisions)
    idle = why_idle(command.text.strip(), plan) if is_settled else None
    return next((name for name, applies in refusals.items() if applies), idle)


def refusal_to_revise(plan: Plan, at: datetime, *, can_write: bool) -> writes.Reason | None:
    """Why a tick or a review starts no revision. Only a command revives a rejected plan."""
    if plan.delivery and plan.delivery.rejected:
        return "turned-down"
    return "approved" if not can_write and _is_approved(plan, at) else None


def _is_approved(plan: Plan, at: datetime) -> bool:
    """After sleep, an approval that was given before this time may not be recorded yet."""
    if not (plan.stage and plan.delivery) or plan.delivery.rejected:
        return False
    waiting = any(each.verb == "approve" and each.at <= at for each in plan.inbox.acts)
    return waiting or plan.delivery.approval is not None


def was_refused(plan: Plan, key: str) -> bool:
    """Even under a database that is lost, since our replies are found again on the issue."""
    return reply_key(key) in plan.outbox.sent


def _carry_out(plan: Plan, verb: str, request: Request, at: datetime, now: datetime) -> Plan:
    asked = Asked(by=request.by, at=at)
    match verb:
        case "plan" if plan.needs_asking:
            return plan.but(inbox__asked_again=asked)
        case "plan" if plan.state is State.FAILED:
            return retry(plan, asked, now)
        case "plan" if plan.state in QUEUED_OR_WORKING and not plan.runs:
            return plan.but(person="waiting")  # which puts it first in the queue
        case "retry":
            return retry(plan, asked, now)
        case "go":
            return go_ahead(plan)
        case "cancel":
            return cancel(plan, "a maintainer asked to stop", now)
        case "reject":
            return reject(plan, request.by)
        case "revise":
            return ask_for_revision(plan, request)
        case "ask" if answer_key(request) not in plan.outbox.sent:
            job = Job(kind="explaining", request=request)
            return plan.but(inbox__jobs=(*plan.inbox.jobs, job), person="waiting")
    return plan


def ask_for_revision(plan: Plan, request: Request) -> Plan:
    """It joins a revision that has not begun, and otherwise waits for the next version."""
    work = plan.work
    begun = work.spent.runs or any(run.version == work.version for run in plan.runs)
    if work.order.changes and plan.state in UNDER_WAY and not begun:
        return plan.but(work__order__changes=(*work.order.changes, request))
    return plan.but(inbox__revisions=(*plan.inbox.revisions, request))


def go_ahead(plan: Plan) -> Plan:
    each = plan.open_round
    if each and each.key in plan.outbox.sent:
        return plan.with_round(each.but(go=True))
    if plan.current_rounds and not each:
        # The second half of an answer that was sent in two comments.
        plan = plan.with_round(plan.current_rounds[-1].but(go=True))
    return plan.but(work__questions="none")


def reply_key(command_key: str) -> str:
    return f"reply-{command_key}"


def reply(plan: Plan, key: str, reason: writes.Reason) -> Plan:
    return _limited(plan, writes.Reply(key=reply_key(key), reason=reason))


def reply_once(plan: Plan, key: str, reason: writes.Reason) -> Plan:
    """For what is no command, and so is seen again at every reading."""
    if has_reply(plan, key):
        return plan
    return reply(plan.but(inbox__obeyed=plan.inbox.obeyed | {key}), key, reason)


def has_reply(plan: Plan, key: str) -> bool:
    return key in plan.inbox.obeyed or was_refused(plan, key)


def _answer(plan: Plan, comment: Comment, write: writes.Write) -> Plan:
    """An outsider has a count of their own. A maintainer gets at least a reaction."""
    if comment.role is not Role.MAINTAINER:
        count = plan.work.tries.replies_to_author
        counted = plan.but(work__tries__replies_to_author=count + 1)
        write = write.but(to_outsider=True) if isinstance(write, writes.Reply) else write
        return counted.enqueue(write) if count < MAX_REPLIES else plan
    answered = _limited(plan, write)
    # Replies go on the issue, where someone who is on the pull request does not see them.
    return acknowledge(answered, comment) if answered == plan or comment.on_pull else answered


def _limited(plan: Plan, write: writes.Write) -> Plan:
    if plan.work.tries.replies >= MAX_REPLIES:
        return plan
    return plan.but(work__tries__replies=plan.work.tries.replies + 1).enqueue(write)
