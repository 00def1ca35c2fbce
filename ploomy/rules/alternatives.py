"""Taking the other course for a choice under To confirm: by a tick, or by typing `1B`."""

import re
from datetime import datetime, timedelta
from functools import reduce

from ploomy.model.answers import OTHER_COURSE, Draft
from ploomy.model.jobs import Request
from ploomy.model.pauses import after
from ploomy.model.plan import Plan
from ploomy.model.states import AWAITING, FINISHED, State
from ploomy.model.thread import Comment, Role, Thread
from ploomy.rules.commands import ask_for_revision

# Ticks that are made together make one revision.
LAST_TICK = timedelta(seconds=15)


def picked(plan: Plan, thread: Thread) -> dict[str, Request]:
    """Every alternative that a maintainer has taken on the latest summary, as a revision."""
    summaries = (each for each in reversed(thread.comments) if each.ours.state == State.DONE)
    summary, delivery = next(summaries, None), plan.delivery
    if not (summary and delivery and summary.ours.key == f"v{delivery.version}-summary"):
        return {}
    taken_by = dict(summary.ticked_by)
    # While a later version asks questions, "1B" answers those.
    asked = (each.id for each in thread.comments if each.ours.state in AWAITING)
    until = min((each for each in asked if each > summary.id), default=float("inf"))
    for comment in thread.comments:
        if summary.id < comment.id < until and comment.role is Role.MAINTAINER:
            chosen = (comment.reply.choices or {}).items()
            taken_by |= {n: comment.author for n, option in chosen if option == OTHER_COURSE}
    requests = (
        Request(key=f"{summary.id}-alternative-{number}", by=by, text=text, comment=summary.id)
        for number, by in sorted(taken_by.items())
        if (
            text := spelt_out(delivery.draft, number) if delivery.draft else _shown(summary, number)
        )
    )
    return {request.key: request for request in requests}


def take(plan: Plan, thread: Thread, now: datetime) -> Plan:
    new = {key: each for key, each in picked(plan, thread).items() if key not in plan.inbox.obeyed}
    if not (new and thread.open):
        return plan.but(inbox__ticked=None)
    ticked = plan.inbox.ticked
    if plan.state in FINISHED and not (ticked and ticked[0] == new.keys()):
        return plan.but(inbox__ticked=(frozenset(new), now))
    if plan.state in FINISHED and ticked and now < after(ticked[1], LAST_TICK, now):
        return plan
    plan = plan.but(inbox__obeyed=plan.inbox.obeyed.union(new), inbox__ticked=None)
    return reduce(ask_for_revision, new.values(), plan)


def in_words(typed: str, draft: Draft | None) -> str | None:
    """Labels such as `1B 3b` spelt out, and other words as they are. None if one names nothing."""
    if not (draft and re.fullmatch(r"(?i)(\d{1,2}b[ ,.]*)+", typed)):
        return typed
    spelt = [spelt_out(draft, int(number)) for number in re.findall(r"\d+", typed)]
    return "\n\n".join(spelt) if all(spelt) else None


def spelt_out(draft: Draft, number: int) -> str:
    other = draft.alternative(number)
    return other and f"Do this: {other}\nIn place of: {draft.assumptions[number - 1]}"


def _shown(summary: Comment, number: int) -> str:
    """For a plan that was found on its issue, with no record of its own."""
    other = summary.ours.alternatives.get(number, "")
    return other and f"For choice {number} under To confirm, do this: {other}"
