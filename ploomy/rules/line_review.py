"""Reviews of the plan's own pull request. Line comments make a revision, and each gets a reply."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from ploomy.model.inbox import PlanCommand
from ploomy.model.jobs import Request
from ploomy.model.pauses import after
from ploomy.model.plan import Plan
from ploomy.model.pulls import PlanReview, Reviews
from ploomy.model.writes import ReplyInThread
from ploomy.rules.commands import refusal_to_revise, reply, was_refused
from ploomy.text.clipping import clip

# GitHub makes each single comment a review of its own.
BURST = timedelta(seconds=60)
# A pull request's comments can lag behind its reviews, and both behind the list of pull requests.
LAG = timedelta(seconds=30)
MAX_COMMENT_CHARS = 10_000


def hear(plan: Plan, reviews: Reviews, now: datetime) -> Plan:
    """All that has been said becomes one revision, once the last burst is over."""
    assert plan.delivery
    if (given := plan.delivery.approval) and given.key in reviews.dismissed:
        return plan.but(delivery=plan.delivery.unapproved())
    if burst_ends(reviews, now):
        return plan
    inbox = plan.inbox
    # One that says nothing yet may be waiting for its comments to be listed.
    new = [each for each in reviews.new if each.key not in inbox.obeyed and _says_something(each)]
    plan = plan.but(inbox__obeyed=inbox.obeyed.union(each.key for each in new))
    if reviews.holds_code:
        return reply(plan, "holds-code", "holds-code") if new else plan
    approvals = (
        PlanCommand(
            verb="approve",
            request=Request(key=each.key, by=each.by, text=""),
            at=each.at,
            saw=each.approves,
        )
        for each in new
        if each.approves is not None and each.can_write and not _revises(each)
    )
    plan = plan.but(inbox__acts=(*inbox.acts, *approvals))
    return _ask_for_revision(plan, list(filter(_revises, new)))


def _ask_for_revision(plan: Plan, reviews: list[PlanReview]) -> Plan:
    """A person who is refused gets one reply, to their last review. It covers those before it."""
    for place, review in enumerate(reviews):
        from_here = [each for each in reviews[place:] if each.by == review.by]
        if any(was_refused(plan, each.key) for each in from_here):
            continue
        if reason := refusal_to_revise(plan, review.at, can_write=review.can_write):
            plan = reply(plan, review.key, reason) if len(from_here) == 1 else plan
        else:
            plan = plan.but(inbox__revisions=(*plan.inbox.revisions, *_requests(review)))
    return plan


def burst_ends(reviews: Reviews, now: datetime) -> datetime | None:
    ends = [after(each.at, LAG, now) for each in reviews.new if not each.comments]
    last = max(filter(_revises, reviews.new), key=lambda each: each.at, default=None)
    if last and len(last.comments) == 1 and not last.body and last.approves is None:
        ends.append(after(last.at, BURST, now))
    return max((end for end in ends if end > now), default=None)


def next_reply(plan: Plan) -> ReplyInThread | None:
    """One for each thread, however many of its comments this version answers."""
    threads: dict[int, list[tuple[int, Request]]] = {}
    for number, request in enumerate(plan.work.order.changes, start=1):
        if request.thread:
            threads.setdefault(request.thread, []).append((number, request))
    for thread, asked in threads.items():
        if (key := f"thread-{asked[0][1].key}") not in plan.outbox.sent:
            said = "\n\n".join(filter(None, (plan.work.replies.get(n) for n, _ in asked)))
            return ReplyInThread(key=key, thread=thread, text=said)
    return None


def _says_something(review: PlanReview) -> bool:
    return bool(review.comments or review.requests_changes) or review.approves is not None


def _revises(review: PlanReview) -> bool:
    return review.requests_changes or any(each.id == each.thread for each in review.comments)


def _requests(review: PlanReview) -> Iterator[Request]:
    if review.body or not review.comments:
        yield Request(key=review.key, by=review.by, text=clip(review.body, MAX_COMMENT_CHARS))
    for each in review.comments:
        quoted = "".join(f"> {line}\n" for line in each.lines.splitlines())
        place = f"On these lines:\n{quoted}" if quoted else "On the whole plan:\n"
        text = f"{clip(place, MAX_COMMENT_CHARS)}\n{clip(each.text, MAX_COMMENT_CHARS)}"
        yield Request(key=f"0-line-{each.id}", by=review.by, text=text, thread=each.thread)
