"""Rounds of questions: reading the ticks, and knowing when a round is answered."""

import re
from datetime import datetime, timedelta

from ploomy.model.answers import OPTION_LETTERS
from ploomy.model.conversation import Heard
from ploomy.model.plan import Notice, Plan, Round
from ploomy.model.states import AWAITING, QUEUED_OR_WORKING, UNDER_WAY, State
from ploomy.model.thread import Source, Thread

LAST_TICK = timedelta(seconds=3)
REMIND_AFTER = timedelta(days=3)
GO_AHEAD = (0, 0)

# These read the boxes that github/comments/questions.md.j2 writes.
_TICK = re.compile(r"^[-*] \[[xX]\] \*\*(?:(\d)([A-H])|Go ahead)\*\*", re.MULTILINE)
_FIRST_OPTION = re.compile(r"^[-*] \[[ xX]\] \*\*\dA\*\*", re.MULTILINE)


def label(question: int, option: int) -> str:
    return f"{question}{OPTION_LETTERS[option - 1]}"


def ticks_in(body: str) -> tuple[tuple[int, int], ...]:
    return tuple(
        (int(question), OPTION_LETTERS.index(letter) + 1) if question else GO_AHEAD
        for question, letter in _TICK.findall(body)
    )


def ticked(each: Round, question: int) -> list[int]:
    return [option for number, option in each.ticks if number == question]


def takes_recommended(each: Round) -> bool:
    return each.go or GO_AHEAD in each.ticks


def ticks_settle_at(each: Round) -> datetime | None:
    """When the ticks will count as the answer; None while they are not a whole one."""
    numbers = range(1, (len(each.questions) or len(_FIRST_OPTION.findall(each.text))) + 1)
    one_each = bool(numbers) and all(len(ticked(each, number)) == 1 for number in numbers)
    whole = one_each or GO_AHEAD in each.ticks
    return each.ticked_at + LAST_TICK if whole and each.ticked_at else None


def reminder_at(plan: Plan) -> datetime | None:
    each = plan.open_round
    if plan.state not in AWAITING or each is None or _reminder(each).key in plan.sent:
        return None
    return plan.since + REMIND_AFTER


def note_ticks(plan: Plan, thread: Thread, now: datetime) -> Plan:
    for each in plan.current_rounds if plan.state in UNDER_WAY else ():
        comment = thread.comment(plan.sent[each.key].comment_id) if each.key in plan.sent else None
        if comment and (ticks := ticks_in(comment.body)) != each.ticks:
            return plan.with_round(each.but(ticks=ticks, ticked_at=now))
    return plan


def await_answer(plan: Plan, now: datetime) -> Plan:
    each = plan.open_round
    if each and each.key in plan.sent and plan.state in QUEUED_OR_WORKING:
        return plan.enter(State.AWAITING_USER_FINAL if each.final else State.AWAITING_USER, now)
    return plan


def take_answer(plan: Plan, heard: Heard, source: Source | None, now: datetime) -> Plan:
    each = plan.open_round
    if each is None or plan.state not in AWAITING:
        return plan
    settled = ticks_settle_at(each)
    if not (each.go or heard.answered or (settled and settled <= now)):
        due = reminder_at(plan)
        if due and due <= now and _reminder(each) not in plan.outbox:
            return plan.owing(_reminder(each))
        return plan
    outbox = tuple(notice for notice in plan.outbox if notice.kind != "reminder")
    plan = plan.with_round(each.but(answered=True)).but(urgent=True, outbox=outbox)
    if plan.state is State.AWAITING_USER_FINAL:
        return plan.enter(State.FINALIZING, now)
    if source:
        # The answer may have taken days, and nothing is written yet: move to today's code.
        plan = plan.working(branch=source.branch, commit=source.commit)
    ready = plan.work.ready or takes_recommended(each)
    return plan.working(ready=ready).enter(State.QUESTIONING, now)


def _reminder(each: Round) -> Notice:
    return Notice(key=f"{each.key}-reminder", kind="reminder")
