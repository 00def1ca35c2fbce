"""The first look at a labelled issue: start it, hold it, or take it up where it stands."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from ploomy.model.delivery import Delivery
from ploomy.model.inbox import Inbox, Round
from ploomy.model.jobs import Request
from ploomy.model.pauses import Hold
from ploomy.model.plan import Failure, Plan
from ploomy.model.results import Blocked, Broke, Result
from ploomy.model.states import AWAITING, State
from ploomy.model.steps import Update
from ploomy.model.thread import Comment, Role, Thread
from ploomy.model.work import Order, Published, Work
from ploomy.rules.alternatives import picked
from ploomy.rules.approval import found_on
from ploomy.rules.commands import recent_commands
from ploomy.rules.conversation import commands_in, freeze, freeze_again, hear
from ploomy.rules.questions import asked_enough
from ploomy.text.replies.read import visible

_ENDS = (State.DONE, State.ANSWERED)
_STOPPED_EARLIER = Failure(
    cause="This plan had stopped before Ploomy lost its record of it.",
    remedy="Ploomy's last comment on the issue says why.",
    sweeps_left=None,
    public="This plan had stopped earlier. Ploomy's last comment on the issue says why.",
)
_EVENT_LAG = timedelta(seconds=30)
# The events of a renamed label keep its old name, and nothing in them ties the two together.
_UNEXPLAINED = Hold(
    kind="label",
    cause="GitHub does not say who applied the label, which may have been renamed.",
    remedy="A maintainer can comment `/ploomy plan`, or apply the label again, to start.",
)
_NOT_ASKED = Hold(
    kind="label",
    cause="The label was not applied by a maintainer.",
    remedy="A maintainer can comment `/ploomy plan` to start.",
)


def admit(plan: Plan, thread: Thread, now: datetime) -> Plan:
    if not thread.served:
        return plan.but(hold=not_served(thread.repo))
    status = next((each for each in thread.comments if each.ours.cancelled_version), None)
    admitted = _admit(plan, thread, now, cancelled=bool(status and thread.labelling))
    if status is None or (thread.labelling is None and admitted.state is State.HELD):
        return admitted
    return _still_cancelled(admitted, thread, status, now)


def unreadable(plan: Plan, trouble: Result) -> Update | None:
    """An issue that has never been read is held with the reason, or no board would show it."""
    if isinstance(trouble, Broke):
        it = trouble.fault
        hold = Hold(kind="repository", cause=it.cause, remedy=it.remedy, public=it.public)
        trouble = Blocked(hold)
    if not (isinstance(trouble, Blocked) and plan.origin.url):
        return None
    return Update(plan, plan.but(hold=trouble.hold))


def catch_up(plan: Plan, thread: Thread, now: datetime) -> Plan:
    """A database restored from a backup is behind the issue, and what is posted there wins."""
    posts, outbox = _posts(thread), plan.outbox
    if not posts or plan.runs:
        return plan
    last = posts[-1]
    expected = [*outbox.sent, *(each.key for each in outbox.due)]
    expected += [each.key for each in plan.inbox.rounds]
    expected += [plan.answer_key] if plan.work.reply else []
    expected += [plan.summary_key] if plan.work.published else []
    expected += outbox.attempts
    known = any(sent.id >= last.id for sent in outbox.sent.values())
    if known or last.ours.key is None or last.ours.key in expected:
        return plan
    emptied = plan.but(inbox=Inbox(), outbox__due=(), delivery=None)
    return _take_up(emptied, thread, posts, plan.work.order.by, now)


def _posts(thread: Thread) -> list[Comment]:
    """Our comments that say where a plan stands."""
    delivered = {each.ours.version for each in thread.comments if each.ours.state == State.DONE}
    return [
        each
        for each in thread.comments
        if each.ours.state in {*_ENDS, *AWAITING}
        or (each.ours.gave_up and each.ours.version not in delivered)
    ]


def _admit(plan: Plan, thread: Thread, now: datetime, *, cancelled: bool) -> Plan:
    asked = _asked(thread, now)
    posts = _posts(thread)
    if posts and (asked or cancelled or posts[-1].ours.state in _ENDS):
        return _take_up(plan, thread, posts, asked[0] if asked else thread.author, now)
    if asked is None and thread.labelling:
        return plan.but(hold=_NOT_ASKED)
    if asked is None:
        may_come = abs(now - thread.updated_at) < _EVENT_LAG
        return plan if may_come else plan.but(hold=_UNEXPLAINED)
    requester, at = asked
    earlier = (comment for comment in thread.comments if comment.created_at < at)
    return plan.enter(State.PENDING, now).but(
        work=Work(order=Order(by=requester, at=at, needs_label=thread.labelled)),
        inbox__frozen=freeze(thread, at),
        inbox__labelling=thread.labelling.id if thread.labelling else None,
        inbox__obeyed=plan.inbox.obeyed | _commands(earlier),
    )


def _asked(thread: Thread, now: datetime) -> tuple[str, datetime] | None:
    """The maintainer who asked for a plan, and when."""
    if thread.labelling and (labeller := thread.labeller()):
        return labeller, thread.labelling.at
    recent = [comment for *_, comment in recent_commands(thread, now)]
    for comment in thread.comments if thread.labelled else recent:
        on_label = thread.labelling is None or comment.created_at >= thread.labelling.at
        if on_label and _says_plan(comment):
            return comment.author, comment.created_at
    return None


def _take_up(plan: Plan, thread: Thread, posts: list[Comment], by: str, now: datetime) -> Plan:
    """Rebuild a plan from what our App posted under another database, or as the old daemon."""
    last = posts[-1]
    done = next((each for each in reversed(posts) if each.ours.state == State.DONE), None)
    version = last.ours.version
    if done and done is not last:
        version = max(version, done.ours.version + 1)
    before = thread.but(comments=tuple(each for each in thread.comments if each.id < last.id))
    labelling = thread.labelling
    plan = plan.but(
        work=Work(version=version, order=Order(by=by)),
        inbox__frozen=freeze_again(thread, _pick_up(thread, last)),
        inbox__labelling=labelling.id if labelling and labelling.at <= last.created_at else None,
        inbox__obeyed=_commands(before.comments),
        inbox__reviews_from=done.created_at if done else None,
    )
    for post in posts:
        if post.ours.state in AWAITING:
            plan = _with_round(plan, post, version if not done or post.id > done.id else 0)
    if done:
        plan = plan.but(delivery=_delivery(plan, thread, done))
    if last.ours.key and last.ours.key not in plan.outbox.sent:
        # Or `catch_up` would take this post for news, and undo a later cancellation.
        plan = plan.but(outbox=plan.outbox.having_sent(last.ours.key, last.id))
    if last.ours.state in _ENDS:
        return plan.enter(State(last.ours.state), now)
    plan = plan.but(
        inbox__obeyed=plan.inbox.obeyed.union(picked(plan, before)),
        delivery=plan.delivery.unapproved() if plan.delivery else None,
    )
    changes = (*_revisions(before, done.id), *picked(plan, before).values()) if done else ()
    plan = plan.but(
        work__order__changes=changes, work__order__needs_label=thread.labelled and not changes
    )
    # Questions about a review come after the first ones; their draft was only in the database.
    if changes or last.ours.state == State.AWAITING_USER_FINAL:
        plan = asked_enough(plan)
    if last.ours.state not in AWAITING:
        return plan.enter(State.FAILED, now).but(failure=_STOPPED_EARLIER)
    plan = plan.with_round(plan.inbox.rounds[-1].but(answered=False, ticks=()))
    return plan.but(work__given__heard=hear(plan, before).marks).enter(State.AWAITING_USER, now)


def _pick_up(thread: Thread, last: Comment) -> Comment:
    """Our first comment since the plan was last asked for."""
    asked = [each.created_at for each in thread.comments if _says_plan(each)]
    asked += [thread.labelling.at] if thread.labelling and thread.labeller() else []
    since = max((at for at in asked if at <= last.created_at), default=None)
    ours = (each for each in thread.comments if each.role is Role.PLOOMY)
    return next(each for each in ours if since is None or each.created_at >= since)


def _says_plan(comment: Comment) -> bool:
    verbs = (command.verb for command in comment.reply.commands)
    return comment.role is Role.MAINTAINER and "plan" in verbs


def _still_cancelled(plan: Plan, thread: Thread, status: Comment, now: datetime) -> Plan:
    """Only what was said or labelled after our status comment last said so asks again."""
    version = max(plan.work.version, status.ours.cancelled_version or 1)
    earlier = (each for each in thread.comments if each.created_at <= status.updated_at)
    label = thread.labelling
    cancelled = plan.but(work__version=version).enter(State.CANCELLED, now)
    return cancelled.but(
        cancelled_because="it was cancelled earlier",
        inbox__labelling=label.id if label and label.at <= status.updated_at else None,
        inbox__obeyed=_commands(earlier).union(picked(plan, thread)),
        inbox__reviews_from=status.updated_at,
    )


def _commands(comments: Iterable[Comment]) -> frozenset[str]:
    return frozenset(key for comment in comments for key in commands_in(comment))


def _delivery(plan: Plan, thread: Thread, summary: Comment) -> Delivery:
    found = Delivery(version=summary.ours.version, asked_at=summary.created_at)
    if thread.status:
        found = found.but(rejected=thread.status.ours.rejected.get(found.version, ""))
    link = summary.ours.plan_link
    if link and link[2] == plan.origin.path and not summary.plan_text:
        url = f"{thread.repo_url}/blob/{plan.origin.branch}/{plan.origin.path}"
        published = Published(url=url, commit=summary.ours.commit)
        return found.but(published=published, approval=found_on(thread, summary))
    # The branch was refused, or belongs to the repository that the issue was transferred from.
    parts = [c for c in thread.comments if c.ours.is_part and c.ours.version == found.version]
    text = "\n\n".join(visible(each.body).strip() for each in parts)
    return found.but(text=text or summary.plan_text)


def _with_round(plan: Plan, post: Comment, version: int) -> Plan:
    key = post.ours.key or f"questions-{post.id}"
    found = Round(
        key=key,
        version=version,
        questions=(),
        text=post.body,
        first=min(post.ours.numbers, default=1),
        count=len(post.ours.numbers),
        recovered=post.ours.questions,
        ticks=post.ours.ticks,
        answered=True,
    )
    return plan.but(
        inbox__rounds=(*plan.inbox.rounds, found), outbox=plan.outbox.having_sent(key, post.id)
    )


def _revisions(thread: Thread, after: int) -> tuple[Request, ...]:
    return tuple(
        Request(key=key, by=comment.author, text=command.text, comment=comment.id)
        for comment in thread.comments
        if comment.id > after and comment.role is Role.MAINTAINER
        for key, command in commands_in(comment).items()
        if command.verb == "revise"
    )


def not_served(repo: str) -> Hold:
    owner = repo.partition("/")[0]
    return Hold(
        kind="owner",
        cause=f"The account {owner} is not one that this Ploomy serves.",
        remedy=f"To admit it, add {owner} to PLANNER_ALLOWED_OWNERS and restart Ploomy.",
    )
