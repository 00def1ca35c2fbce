"""Changing a delivered plan by a label: an alternative under To confirm, or another answer."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import reduce

from ploomy.model.answers import OTHER_COURSE, Choice
from ploomy.model.decisions import Decision
from ploomy.model.jobs import Request
from ploomy.model.pauses import after
from ploomy.model.plan import Plan
from ploomy.model.states import FINISHED, State
from ploomy.model.thread import Comment, Role, Thread
from ploomy.model.who_decided import number_in, question_in
from ploomy.rules import decisions
from ploomy.rules.commands import ask_for_revision
from ploomy.rules.conversation import said_in
from ploomy.rules.numbering import gist

# Ticks that are made together make one revision.
LAST_TICK = timedelta(seconds=15)


def picked(plan: Plan, thread: Thread) -> dict[str, Request]:
    """Every other course that a maintainer has taken since the latest summary, as a revision."""
    summaries = (each for each in reversed(thread.comments) if each.ours.state == State.DONE)
    summary, delivery = next(summaries, None), plan.delivery
    if not (summary and delivery and summary.ours.key == f"v{delivery.version}-summary"):
        return {}
    taken_by = dict(summary.ticked_by)
    answers: dict[int, tuple[Comment, Decision]] = {}
    for comment in thread.comments:
        if comment.id > summary.id and comment.role is Role.MAINTAINER:
            own = {it.number: (comment, it) for it in decisions.answers_in(comment, plan, thread)}
            answers |= own
            for number, option in (decisions.labels_in(comment, plan, thread) or {}).items():
                if option == OTHER_COURSE and number not in own:
                    taken_by[number] = comment.author
    requests = [*_alternatives(plan, summary, taken_by)]
    for comment, answer in answers.values():
        if not is_in_plan(answer, plan, thread.but(comments=_up_to(summary, thread))):
            key = f"{comment.id}-answer-{answer.label}"
            request = Request(key=key, by=comment.author, text="", comment=comment.id)
            requests.append(decisions.taking(request, answer))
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
    # A version that is under way hears an answer as it hears any other comment.
    wanted = (it for it in new.values() if plan.state in FINISHED or not it.decisions[0].question)
    return reduce(ask_for_revision, list(wanted), plan)


def is_in_plan(answer: Decision, plan: Plan, thread: Thread | None = None) -> bool:
    """Whether the delivered plan is known to follow this answer to a question."""
    assert plan.delivery
    draft = plan.delivery.draft
    for line in draft.decisions if draft else ():
        if number_in(line) == answer.number:
            return line.startswith(f"**{answer.label}**")
    for choice in draft.assumptions if draft else ():
        if question_in(choice) == answer.number:
            return gist(choice).endswith(gist(f"{answer.question} {answer.text}"))
    rounds = decisions.posted_rounds(plan)
    at = max((at for at, each in rounds.items() if answer.number in each.offered), default=None)
    if at is None or not answer.question or not (thread or rounds[at].go):
        return False
    said = [each for each in said_in(plan, thread) if each.id > at] if thread else []
    is_revised = bool(draft) and plan.delivery.version > rounds[at].version
    if draft and not is_revised:
        said = [each for each in said if each.mark in plan.work.heard]
    theirs = decisions.by_author(at, plan, thread, said) if thread else ()
    given = (*theirs, *decisions.by_maintainers({at: rounds[at]}, said))
    if taken := [each.option for each in given if each.number == answer.number]:
        return taken[-1] == answer.option and not is_revised
    # The recommendation stands, unless someone's words may have changed it.
    since = draft.decisions if draft and is_revised else ()
    if any(map(decisions.has_own_words, said)) or not all(map(number_in, since)):
        return False
    return answer.option == rounds[at].offered[answer.number].recommended


def _alternatives(plan: Plan, summary: Comment, taken_by: dict[int, str]) -> Iterator[Request]:
    """Of a plan that was found on its issue, only what the summary shows is known."""
    draft = plan.delivery.draft if plan.delivery else None
    shown = (
        Choice(number=number, text=f"choice {number} under To confirm", alternative=other)
        for number, other in summary.ours.alternatives.items()
    )
    for choice in draft.choices if draft else shown:
        if choice.alternative and choice.number in taken_by:
            key, by = f"{summary.id}-alternative-{choice.number}", taken_by[choice.number]
            request = Request(key=key, by=by, text="", comment=summary.id)
            yield decisions.taking(request, decisions.alternative(choice, by))


def _up_to(last: Comment, thread: Thread) -> tuple[Comment, ...]:
    return tuple(each for each in thread.comments if each.id <= last.id)
