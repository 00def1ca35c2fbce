"""The status comment: when it is posted, and when it is edited."""

from datetime import datetime, timedelta

from ploomy.model import writes
from ploomy.model.pauses import after
from ploomy.model.plan import Plan
from ploomy.model.states import UNDER_WAY, WORKING, State
from ploomy.model.steps import Wait
from ploomy.model.thread import STATUS_KEY, Comment, Thread
from ploomy.model.values import digest

ROUTINE_EDIT = "status-edit"
EDIT_EVERY = timedelta(seconds=10)
SHORT_PHASE = timedelta(seconds=2)
# Whoever deletes a comment this often means it.
MAX_POSTINGS = 3


def is_missing(plan: Plan, key: str, thread: Thread) -> bool:
    """Whether this comment was never posted, or has been deleted and is worth posting again."""
    sent = plan.outbox.sent.get(key)
    return not sent or (not thread.comment(sent.id) and sent.times < MAX_POSTINGS)


def _only_waits_its_turn(plan: Plan) -> bool:
    """Nothing has been done for it yet, and nobody has spoken to it since it was labelled."""
    outbox = plan.outbox
    begun = plan.runs or plan.work.spent.runs or STATUS_KEY in {*outbox.sent, *outbox.attempts}
    queued = plan.hold.kind == "daily-cap" if plan.hold else plan.state is State.PENDING
    return queued and not begun and plan.person == "away"


def acknowledgement(plan: Plan, thread: Thread) -> writes.Write | None:
    """A comment mails every subscriber, so an issue in the queue gets a reaction instead."""
    if _only_waits_its_turn(plan):
        return None if "seen" in plan.outbox.sent else writes.React(key="seen", comment=None)
    it = plan.delivery
    news = it and (it.drift, it.pulls, it.checkups, it.approval, it.sub_issues, it.request_changed)
    is_rejected = it and it.rejected and thread.open
    is_wanted = plan.state in UNDER_WAY or is_rejected or (plan.followed and any(news or ()))
    return writes.PostStatus() if is_wanted and is_missing(plan, STATUS_KEY, thread) else None


def showing(plan: Plan, thread: Thread, key: str) -> writes.Write:
    """The write that makes the status comment true, however often it has been deleted."""
    if not (shown := _comment(plan, thread)):
        return writes.PostStatus()
    return writes.EditStatus(key=key, facts=_facts(plan), replaces=digest(shown.body))


def routine_edit(plan: Plan, thread: Thread, now: datetime) -> writes.Write | Wait | None:
    last, shown = plan.outbox.status, _comment(plan, thread)
    if not shown or (last.facts, last.body) == (_facts(plan), digest(shown.body)):
        return None
    due = after(last.edited_at, EDIT_EVERY, now) if last.edited_at else now
    if plan.state in WORKING and not plan.hold and plan.runs:
        # So that a short phase does not use up the one edit allowed every 10 s.
        due = max(due, after(plan.since, SHORT_PHASE, now))
    return Wait(due, brief=True) if due > now else showing(plan, thread, ROUTINE_EDIT)


def _comment(plan: Plan, thread: Thread) -> Comment | None:
    sent = plan.outbox.sent.get(STATUS_KEY)
    return thread.comment(sent.id) if sent else None


def _facts(plan: Plan) -> str:
    """Changes whenever the comment's words may. An edit that changes no word costs no request."""
    whole = {"origin", "state", "hold", "failure", "cancelled_because", "delivery"}
    asked = plan.open_round
    more = (plan.work.version, bool(plan.inbox.revisions))
    questions = asked and (asked.ticks, plan.outbox.sent.get(asked.key))
    return digest(f"{plan.model_dump_json(include=whole)} {more} {questions}")
