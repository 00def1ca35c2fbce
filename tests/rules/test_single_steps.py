"""One call of `decide` or `apply` a row."""

from dataclasses import replace
from datetime import timedelta

import pytest

from ploomy.model import results, steps
from ploomy.model.outbox import Attempt
from ploomy.model.outcomes import Failed, Interrupted, Paused, Report
from ploomy.model.pauses import Hold
from ploomy.model.work import Session
from ploomy.model.writes import React, Reply
from ploomy.rules.apply import apply
from ploomy.rules.decide import decide
from tests.rules.desk import COMMIT, Desk
from tests.rules.test_stories import asked, done, during, gave_up

NOTE = Reply(key="note", reason="help")
REACTION = React(key="reaction-1", comment=1)
HOLD = Hold(kind="github", cause="It is down.")
DRAFTING, DONE, ASKED = during("drafting").wait(20).go(), done(), asked()
[RUN] = DRAFTING.plan.runs
IDLE = DRAFTING.plan.but(runs=())
NOW = DRAFTING.now
SOON = NOW + timedelta(seconds=10)
GONE = "0" * 40
IN_DOUBT = {"note": Attempt(at=NOW)}

# fmt: off
DECISIONS = {  # the plan, what differs in the conditions, the step
    "a run under way": (DRAFTING.plan, {}, steps.Wait()),
    "a run that is over": (DRAFTING.plan, {"live_runs": {}}, steps.CollectRun(RUN)),
    "a cancelled plan's run": (DRAFTING.plan.but(state="CANCELLED", work__version=2), {}, steps.StopRun(RUN)),
    "an agent that is not checked": (IDLE, {"working_agents": frozenset()}, steps.Preflight("claude")),
    "no slot": (IDLE, {"slots": 0}, steps.Queue(steps.Rank.UNDER_WAY)),
    "no slot, and a person waits": (IDLE.but(person="waiting"), {"slots": 0, "queued": steps.Rank.NEW}, steps.Queue(steps.Rank.PERSON_WAITING)),
    "in the queue": (IDLE, {"slots": 0, "queued": steps.Rank.UNDER_WAY}, steps.Wait(queued=True)),
    "no checkout": (IDLE, {"checked_out": False}, steps.CheckOut(COMMIT, is_latest=True)),
    "an older commit": (IDLE.but(work__commit=GONE), {"checked_out": False}, steps.CheckOut(GONE, is_latest=False)),
    "a file that is unread": (IDLE.but(work__given__previous=None), {}, steps.Read(file=True)),
    "a comment that is owed": (IDLE.enqueue(NOTE), {}, steps.Send(NOTE)),
    "a reaction goes first": (IDLE.enqueue(NOTE).enqueue(REACTION), {}, steps.Send(REACTION)),
    "a comment that may yet land": (DRAFTING.plan.enqueue(NOTE).but(outbox__attempts=IN_DOUBT), {}, steps.Wait(SOON, brief=True)),
    "holds up no other": (IDLE.enqueue(NOTE).enqueue(NOTE.but(key="next")).but(outbox__attempts=IN_DOUBT), {}, steps.Send(NOTE.but(key="next"))),
}


def ended(outcome, **used):
    return results.RunEnded(RUN, Report(outcome, "s", **used), 5)


KEPT = {"planner": Session(id="s", commit=COMMIT)}
EFFECTS = {  # the plan, the result, a look at the plan afterwards, what it shows
    "an update": (IDLE, steps.Update(IDLE, DONE.plan), lambda it: it, DONE.plan),
    "an update that came too late": (ASKED.plan, steps.Update(IDLE, DONE.plan), lambda it: it, ASKED.plan),
    "a request for a plan that is not stored": (None, results.Retry(), lambda it: it, None),
    "sending a comment": (IDLE, results.Sending(NOTE), lambda it: it.outbox.attempts, IN_DOUBT),
    "sending a reaction": (IDLE, results.Sending(REACTION), lambda it: it, IDLE),
    "a receipt": (IDLE.enqueue(NOTE), results.Receipt(NOTE, 7), lambda it: (it.outbox.due, it.outbox.sent["note"].id), ((), 7)),
    "a text rendered for a cancelled plan": (DONE.plan, results.Rendered("Plan"), lambda it: it, DONE.plan),
    "a commit that was pushed away": (IDLE, results.CommitLost(COMMIT), lambda it: it.work.commit, None),
    "a retry that meets an unusable agent": (IDLE.but(person="retrying"), results.AgentUnusable("claude"), lambda it: it.person, "waiting"),
    "a run that is stopped": (DRAFTING.plan, ended(Interrupted(), cost=3, resumable=True), lambda it: (it.total_cost, it.work.sessions), (3.25, KEPT)),
    "a run that times out": (DRAFTING.plan, ended(Failed("Slow."), resumable=True), lambda it: (it.state, it.work.sessions), ("FAILED", KEPT)),
    "a conversation that is lost": (DRAFTING.plan, ended(Interrupted()), lambda it: it.work.sessions, {}),
    "a run that only met a pause": (DRAFTING.plan, ended(Paused("outage", "")), lambda it: (it.work.spent.runs, it.work.sessions), (2, IDLE.work.sessions)),
    "a run that worked, and then met one": (DRAFTING.plan, ended(Paused("outage", ""), worked=True), lambda it: it.work.spent.runs, 3),
    "a run that is stored already": (IDLE, ended(Interrupted(), cost=3), lambda it: it, IDLE),
    "resuming in the terminal": (gave_up().plan, results.Retry(resume=True), lambda it: (it.state, it.work.version), ("PENDING", 1)),
    "cancelling a delivered plan": (DONE.plan, results.Cancel("so"), lambda it: it, DONE.plan),
    "drift of an earlier version": (DONE.plan, results.Followed(DONE.plan.delivery.but(version=0), None), lambda it: it, DONE.plan),
    "an issue that is gone": (IDLE.enqueue(NOTE), results.IssueGone("it was deleted"), lambda it: (it.state, it.is_busy), ("CANCELLED", False)),
    "a held issue that is gone": (Desk().label("stranger").go().plan, results.IssueGone("so"), lambda it: it, None),
    "an outage": (IDLE, results.Blocked(HOLD), lambda it: (it.state, it.hold), ("DRAFTING", HOLD)),
    "an outage after delivery": (DONE.plan, results.Blocked(HOLD), lambda it: it, DONE.plan),
    "a step that broke": (IDLE, results.Broke(Failed("Cause.", "Remedy."), False), lambda it: it.failure.sweeps_left, 1),
}
# fmt: on


@pytest.mark.parametrize("situation", DECISIONS)
def test_the_next_step(situation):
    plan, differences, expected = DECISIONS[situation]
    step = decide(plan, DRAFTING.snapshot(), replace(DRAFTING.conditions(), **differences))
    assert (type(step), step) == (type(expected), expected)


@pytest.mark.parametrize("situation", EFFECTS)
def test_what_a_result_does(situation):
    plan, result, look, expected = EFFECTS[situation]
    assert look(apply(plan, result, NOW)) == expected
