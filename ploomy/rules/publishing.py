"""A plan from a terminal becomes an issue's plan, with no run.

It enters at the last phase, as a finished text, and is then committed and announced like any other.
Only that text and its tests cross over. The request and the conversation stay in the terminal, and
so do the review's words, which quote them.
"""

from datetime import datetime

from ploomy.model.plan import Plan
from ploomy.model.states import AWAITING, UNDER_WAY, State
from ploomy.model.thread import Thread
from ploomy.model.values import digest
from ploomy.model.work import Given, Order, Work, Written
from ploomy.rules.conversation import commands_in, freeze
from ploomy.rules.lifecycle import describe, note_own_comments
from ploomy.rules.numbering import next_number, renumbered


def mark_of(private: Plan) -> str:
    """Names a terminal's plan as it now reads."""
    assert private.delivery
    return f"{private.key}:{digest(private.delivery.text)}"


def is_published(private: Plan, plan: Plan) -> bool:
    """Whether this very text has been posted on that issue, or is on its way."""
    on_its_way = plan.work.order.from_terminal and _is_moving(plan)
    return plan.published_from == mark_of(private) and bool(plan.delivery or on_its_way)


def refusal(plan: Plan, thread: Thread) -> tuple[str, str] | None:
    """Why this issue cannot take a plan, and what to do about it."""
    name = f"{thread.repo}#{plan.origin.number}"
    if thread.is_pull:
        return f"{name} is a pull request.", "Name an issue."
    if not thread.open:
        return f"{name} is closed.", "Reopen it, or name another issue."
    states = [each.ours.state for each in thread.comments]
    if plan.delivery or State.DONE in states:
        remedy = "To change it, edit its file on GitHub, or comment `/ploomy revise <what>`."
        return f"{name} has a plan already.", remedy
    # With no record here, only our questions on the issue show that a plan has been begun.
    was_begun = plan.state is State.HELD and not AWAITING.isdisjoint(states)
    if _is_moving(plan) or plan.runs or was_begun:
        remedy = "To use yours instead, comment `/ploomy cancel` there, and then publish again."
        return f"A plan for {name} is under way.", remedy
    return None


def ready_to_commit(
    plan: Plan, thread: Thread, private: Plan, final: Written, branch: str, now: datetime
) -> Plan:
    """The issue's plan, lacking only its file's text. `branch` has the commit on GitHub."""
    made = private.delivery
    assert made
    version, review = _next_version(plan, thread), made.reviews[-1]
    why = f"It stays in the terminal: `ploomy read --review {private.key}`."
    evidence = private.work.evidence if private.work.trial and private.work.final == final else None
    work = Work(
        version=version,
        order=Order(at=thread.updated_at, needs_label=False, from_terminal=True),
        branch=branch,
        commit=made.commit,
        questions="none",
        given=Given(tests="" if evidence else made.tests),
        evidence=evidence,
        review=review.withheld(why).but(version=version, not_seen=()),
        edited_since_review=made.by_hand,
        final=final.but(base=""),  # so that all of it is filtered, the user's own edits too
    )
    # Whatever has asked for a plan so far is answered by this one.
    commands = {key for comment in thread.comments for key in commands_in(comment)}
    plan = note_own_comments(describe(plan, thread), thread).enter(State.FINALIZING, now)
    if any(each.number < next_number(plan) for each in final.draft.choices):
        work = _with_new_numbers(plan.but(work=work))
    return plan.but(
        work=work,
        published_from=mark_of(private),
        person="waiting",
        inbox__frozen=freeze(thread, thread.updated_at).but(unapproved=False),
        inbox__labelling=thread.labelling.id if thread.labelling else None,
        inbox__obeyed=plan.inbox.obeyed | commands,
        inbox__asked_again=None,
        inbox__revisions=(),
        outbox__due=(),
        outbox__attempts={},
    )


def _with_new_numbers(plan: Plan) -> Work:
    """Questions on the issue have taken those that its choices had. Its tests still fit it."""
    work = renumbered(plan).work
    assert work.final
    evidence = work.evidence and work.evidence.but(aligned_with=digest(work.final.text))
    return work.but(evidence=evidence)


def _is_moving(plan: Plan) -> bool:
    return plan.state in UNDER_WAY and not plan.gave_up


def _next_version(plan: Plan, thread: Thread) -> int:
    """Our comments are known by their version, so one that was begun is not used again."""
    posted = (each.ours.version for each in thread.comments if each.ours.gave_up)
    answered = (each.ours.version for each in thread.comments if each.ours.state == State.ANSWERED)
    return 1 + max(0 if plan.state is State.HELD else plan.work.version, 0, *posted, *answered)
