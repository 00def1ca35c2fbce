"""Rounds of questions: reading the ticks, and knowing when a round is answered."""

from datetime import datetime, timedelta

from ploomy.model.answers import GO_AHEAD, Question
from ploomy.model.conversation import Conversation
from ploomy.model.inbox import Round
from ploomy.model.jobs import Run
from ploomy.model.pauses import after
from ploomy.model.plan import Plan
from ploomy.model.repo_config import RepoConfig
from ploomy.model.states import AWAITING, QUEUED_OR_WORKING, UNDER_WAY, State
from ploomy.model.thread import Thread
from ploomy.model.writes import Reminder
from ploomy.rules.numbering import with_new_round

LAST_TICK = timedelta(seconds=3)
REMIND_AFTER = timedelta(days=3)


def may_ask(plan: Plan, config: RepoConfig) -> bool:
    return plan.work.questions != "none" and len(plan.current_rounds) < config.question_rounds


def ask(plan: Plan, run: Run, questions: tuple[Question, ...], intro: str = "") -> Plan:
    key, final = f"v{run.version}-questions-{run.id}", plan.work.draft is not None
    asked = Round(key=key, version=run.version, questions=questions, final=final, intro=intro)
    return with_new_round(plan, asked)


def asked_enough(plan: Plan) -> Plan:
    return plan.but(work__questions="after review") if plan.work.questions == "any" else plan


def ticked(each: Round, question: int) -> list[int]:
    return [option for number, option in each.ticks if number == question]


def takes_recommended(each: Round) -> bool:
    return each.go or GO_AHEAD in each.ticks


def ticks_settle_at(each: Round, now: datetime) -> datetime | None:
    """When the ticks will count as the answer; None while they are not a whole one."""
    one_each = bool(each.numbers) and all(len(ticked(each, n)) == 1 for n in each.numbers)
    whole = one_each or GO_AHEAD in each.ticks
    return after(each.ticked_at, LAST_TICK, now) if whole and each.ticked_at else None


def reminder_at(plan: Plan) -> datetime | None:
    each = plan.open_round
    if plan.state not in AWAITING or each is None or _reminder(each).key in plan.outbox.sent:
        return None
    return plan.since + REMIND_AFTER


def note_ticks(plan: Plan, thread: Thread, now: datetime) -> Plan:
    for each in plan.current_rounds if plan.state in UNDER_WAY else ():
        sent = plan.outbox.sent.get(each.key)
        comment = sent and thread.comment(sent.id)
        if comment and (ticks := comment.ours.ticks) != each.ticks:
            return plan.with_round(each.but(ticks=ticks, ticked_at=now))
    return plan


def await_answer(plan: Plan, now: datetime) -> Plan:
    each = plan.open_round
    if each and each.key in plan.outbox.sent and plan.state in QUEUED_OR_WORKING:
        return plan.enter(State.AWAITING_USER_FINAL if each.final else State.AWAITING_USER, now)
    return plan


def take_answer(plan: Plan, heard: Conversation, now: datetime) -> Plan:
    each = plan.open_round
    if each is None or plan.state not in AWAITING:
        return plan
    settled = ticks_settle_at(each, now)
    if not (each.go or heard.answered or (settled and settled <= now)):
        due = reminder_at(plan)
        return plan.enqueue(_reminder(each)) if due and due <= now else plan
    plan = plan.but(person="waiting", outbox=plan.outbox.without(Reminder))
    plan = plan.with_round(each.but(answered=True))
    if plan.state is State.AWAITING_USER_FINAL:
        return plan.enter(State.FINALIZING, now)
    # The answer may have taken days, and nothing is written yet: move to today's code.
    plan = plan.but(work__commit=None)
    return (asked_enough(plan) if takes_recommended(each) else plan).enter(State.QUESTIONING, now)


def _reminder(each: Round) -> Reminder:
    return Reminder(key=f"{each.key}-reminder")
