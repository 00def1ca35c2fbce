"""The options that maintainers have ticked or typed since a plan was written."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from ploomy.model.answers import OTHER_COURSE, Choice
from ploomy.model.decisions import Decision
from ploomy.model.plan import Plan
from ploomy.model.states import State
from ploomy.model.thread import Comment, Role, Thread, Tick
from ploomy.model.who_decided import number_in, question_in
from ploomy.rules import decisions
from ploomy.rules.conversation import said_in
from ploomy.text.contents import choices_in


class Taken(NamedTuple):
    """An option that a maintainer named, by a tick in that comment or as its whole text."""

    key: str
    comment: Comment
    at: datetime
    decision: Decision | None  # None where it names nothing that can be taken


def last_words(plan: Plan, thread: Thread) -> list[tuple[Taken, Decision]]:
    """For each question or choice, the option that was named last."""
    in_order = sorted(taken(plan, thread), key=lambda each: each.at)
    last = {it.number: (each, it) for each in in_order if (it := each.decision)}
    return [last[number] for number in sorted(last)]


def taken(plan: Plan, thread: Thread) -> Iterator[Taken]:
    if not (latest := latest_summary(plan, thread)):
        return
    summary = None
    for comment in thread.comments:
        summary = comment if comment.ours.state == State.DONE else summary
        if comment is not summary and comment.id < latest.id and comment.ticked_by:
            # A question's boxes are past, since the earlier answer's tick may be there too.
            yield from (Taken("", comment, it.at, None) for it in comment.ticked_by.values())
        elif summary and (labels := _labels(comment, summary, plan, thread)):
            yield from _of_labels(labels, comment, summary, latest, plan, thread)


def _labels(comment: Comment, summary: Comment, plan: Plan, thread: Thread) -> dict[int, Tick]:
    if comment is summary:
        return comment.ticked_by
    if comment.role is not Role.MAINTAINER or not comment.reply.choices:
        return {}
    typed = decisions.labels_in(comment, plan, thread) or comment.reply.choices
    return {n: Tick(by=comment.author, at=comment.updated_at, option=x) for n, x in typed.items()}


def _of_labels(
    labels: dict[int, Tick],
    comment: Comment,
    summary: Comment,
    latest: Comment,
    plan: Plan,
    thread: Thread,
) -> Iterator[Taken]:
    """`summary` is the one that they were ticked in, or typed under."""
    choices, is_recent = standing(plan, summary, latest), comment.id > latest.id
    answers = {it.number: it for it in decisions.answers_in(comment, plan, thread)}
    for number, it in labels.items():
        decision = answers.get(number) if is_recent else None
        is_alternative = it.option == OTHER_COURSE and number not in answers
        if number in choices and number not in answers:
            decision = decisions.on_choice(choices[number], it.option, plan, it.by)
        elif is_recent and not decision:
            decision = decisions.option_of(plan, number, it.option, it.by)
        own = f"{comment.id}-answer-{decision.label if decision else number}"
        yield Taken(
            f"{summary.id}-alternative-{number}" if is_alternative else own,
            comment,
            it.at,
            decision,
        )


def standing(plan: Plan, summary: Comment, latest: Comment) -> dict[int, Choice]:
    """Those of that summary's version that the delivered one has too, word for word."""
    assert plan.delivery
    delivery, ours = plan.delivery, summary.ours
    if not delivery.draft:  # it was found on its issue, so only what its summary shows is known
        return {
            number: Choice(
                number=number,
                text=ours.choices.get(number, f"choice {number} under To confirm"),
                alternative=ours.alternatives.get(number, ""),
            )
            for number in (ours.choices | ours.alternatives if summary is latest else ())
        }
    choices = {each.number: each for each in delivery.draft.choices}
    if summary is latest:
        return choices
    # A summary with no box to agree is an earlier release's, which used its numbers again.
    then = choices_in(delivery.earlier.get(ours.version, "")) if ours.choices else []
    now = choices_in(delivery.text) if then else []
    return {it.number: choices[it.number] for it in then if it in now and it.number in choices}


def latest_summary(plan: Plan, thread: Thread) -> Comment | None:
    summaries = (each for each in reversed(thread.comments) if each.ours.state == State.DONE)
    summary, key = next(summaries, None), plan.delivery and plan.delivery.announcement_key
    return summary if summary and key and summary.ours.key == key else None


def is_in_plan(answer: Decision, plan: Plan, thread: Thread | None = None) -> bool:
    """Whether the delivered plan is known to follow this option."""
    assert plan.delivery
    draft = plan.delivery.draft
    for line in draft.decisions if draft else ():
        if number_in(line) == answer.number:
            return line.startswith(f"**{answer.label}**")
    for choice in draft.choices if draft else ():
        is_made = decisions.is_made_by(choice, answer)
        if is_made or question_in(choice.text) == answer.number:
            return is_made
    rounds = decisions.posted_rounds(plan)
    at = max((at for at, each in rounds.items() if answer.number in each.offered), default=None)
    if at is None or not answer.question or not (thread or rounds[at].go):
        return False
    said = [each for each in said_in(plan, thread) if each.id > at] if thread else []
    is_revised = bool(draft) and plan.delivery.version > rounds[at].version
    if draft and not is_revised:
        said = [each for each in said if each.mark in plan.work.heard]
    theirs = decisions.by_author(at, plan, thread, said) if thread else ()
    given = (*theirs, *decisions.by_maintainers({at: rounds[at]}, thread, said))
    if taken := [each.option for each in given if each.number == answer.number]:
        return taken[-1] == answer.option and not is_revised
    # The recommendation stands, unless someone's words may have changed it.
    since = draft.decisions if draft and is_revised else ()
    if any(map(decisions.has_own_words, said)) or not all(map(number_in, since)):
        return False
    return answer.option == rounds[at].offered[answer.number].recommended


def why_idle(typed: str, plan: Plan) -> Literal["no-option", "followed"] | None:
    """A revision is not paid for where a label names nothing, or only what the plan does."""
    if not (plan.delivery and plan.delivery.draft and (found := decisions.named(typed, plan))):
        return None
    if not all(found):
        return "no-option"
    return "followed" if all(each and is_in_plan(each, plan) for each in found) else None
