"""What follows from what people and agents do: a situation a row, through `decide` and `apply`."""

from dataclasses import replace
from datetime import timedelta

import pytest

from ploomy.model import results
from ploomy.model.outcomes import Failed, Interrupted, Paused, Report
from ploomy.model.pauses import paused_by_user, until_reset
from ploomy.model.repo_config import RepoConfig
from ploomy.model.steps import PlanFile
from ploomy.text.document import handoff_prompt
from tests.rules.desk import SLOW, START, Desk
from tests.support.phases import DEFAULT_ANSWERS, DRAFT, new_summary
from tests.support.world import ASKS, FINDING, QUESTION, READY

FINAL, CLEAN = DEFAULT_ANSWERS["final"], DEFAULT_ANSWERS["review"]
FINDS = CLEAN | {"findings": [FINDING]}
MISCITED = DRAFT | {"files": [DRAFT["files"][0] | {"symbol": "missing"}]}
CHOICES = {
    "assumptions": ["It is optional.", "It is plain."],
    "alternatives": ["Require it.", "Shout it."],
}
ANSWERED = READY | {"outcome": "answered", "reply": "It already does."}
LACKING = {
    "outcome": "needs_information",
    "reply": "I see no cause.",
    "questions": [{"question": "Which version?"}],
}
BLIND = CLEAN | {"could_read_code": False}
ASTRAY = {"edits": [{"find": "no such words", "replace": "these"}]}
REFUSED = Failed("It declined.", retry=False)
OUTAGE = Paused("outage", "It is down.")
WRITES = "drafting cases reviewing FILE SUMMARY DONE"
REVISES = "revising reviewing FILE SUMMARY DONE"
PLANS = f"questioning {WRITES}"
DAY = 86400


def limit(minutes):
    return Paused("limit", "It is limited.", until=START + timedelta(minutes=minutes))


def since(desk):
    desk.go().effects.clear()
    return desk


def new(author="reporter"):
    return Desk(author).label()


def asked(author="reporter"):
    return since(new(author).answer("questioning", ASKS, READY))


def two_asked():
    return since(new().answer("questioning", READY | {"questions": [QUESTION] * 2}, READY))


def during(kind, *then):
    return since(new().answer(kind, SLOW, *then))


def done():
    return since(new())


def offered():
    return since(new().answer("drafting", DRAFT | CHOICES))


def gave_up():
    return since(new().answer("questioning", REFUSED, READY))


def cancelled():
    return since(asked().say("/ploomy cancel"))


def capped():
    return since(new().set(cost=13))


def spent(desk, **today):
    return desk.set(budget=replace(desk.budget, **today))


def on_extra_usage():
    return new().set(pauses={"extra-usage": until_reset(limit(120), START)})


def sweeps(desk, count):
    for _ in range(count):
        desk.go().record(results.Swept())
    return desk


def nudged(desk, times):
    for number in range(times):
        desk.go().say(f"Any news? ({number})", "reporter").finish()
    return desk


def again(desk, times, deed):
    for _ in range(times):
        deed(desk.go())
    return desk


# fmt: off
STORIES = {
    # Who can start a plan
    "a maintainer's label": (new, PLANS),
    "a stranger's label": (lambda: Desk().label("stranger").say("/ploomy plan", "stranger"), "HELD"),
    "then a maintainer's command": (lambda: Desk().label("stranger").go().say("/ploomy plan"), f"REACTION {PLANS}"),
    "a workflow's label on a maintainer's issue": (lambda: Desk("maintainer").label("ci[bot]"), PLANS),
    "a workflow's label on a stranger's issue": (lambda: Desk().label("ci[bot]"), "HELD"),
    "a held issue that closes is forgotten": (lambda: Desk().label("stranger").go().close(), ""),
    "an account that is not served": (lambda: new().change(served=False), "HELD"),
    "a mention in place of the command, while held": (lambda: Desk().label("stranger").say("@ploomy plan"), "MISTYPED HELD"),
    "an outsider's edit before pick-up": (lambda: new().edit("reporter", body="New").go().forget(), "PAUSE PENDING"),
    "an outsider's new title before pick-up": (lambda: new().edit("reporter", title="New"), "PAUSE PENDING"),
    "an edit that GitHub does not explain": (lambda: new().wait(60).change(lacks_edits=True), "PAUSE PENDING"),
    "an outsider's edit before the label": (lambda: Desk().edit("reporter", body="New").label(), PLANS),
    "the edited issue, asked for again": (lambda: since(new().edit("reporter", body="New")).say("/ploomy plan"), f"REACTION {PLANS}"),
    "an outsider's edit after a second request": (lambda: done().say("/ploomy plan").edit("reporter", body="New"), "REACTION PAUSE PENDING"),
    # Questions
    "an answer": (lambda: asked().say("1A"), PLANS),
    "the author's answer": (lambda: asked().say("Optional.", "reporter"), PLANS),
    "strangers and bots": (lambda: asked().say("1B", "stranger").say("/ploomy cancel", "stranger").say("/ploomy go", "ci[bot]"), "AWAITING_USER"),
    "a bare quote": (lambda: asked().say("> Should the name be required?\n> /ploomy go\n"), "AWAITING_USER"),
    "a tick for each question": (lambda: two_asked().tick("1B", "2A"), PLANS),
    "a tick for one of two": (lambda: two_asked().tick("1B"), "AWAITING_USER"),
    "two ticks for one": (lambda: two_asked().tick("1B", "2A", "2B"), "AWAITING_USER"),
    "ticking Go ahead": (lambda: asked().tick("Go ahead"), WRITES),
    "go": (lambda: asked().say("/PLOOMY Go.\r\n", "reporter"), f"REACTION {WRITES}"),
    "go before any question": (lambda: new().say("/ploomy go"), f"REACTION {WRITES}"),
    "go while the planner reads": (lambda: during("questioning", ASKS).say("/ploomy go").go().finish(), f"REACTION {WRITES}"),
    "a maintainer's edit of their issue": (lambda: asked("maintainer").edit("maintainer", body="Optional"), PLANS),
    "and a bot's after it": (lambda: asked("maintainer").edit("maintainer", body="A").edit("sync[bot]", body="B"), PLANS),
    "a bot's edit alone": (lambda: asked("maintainer").edit("sync[bot]", body="Mirrored"), "AWAITING_USER"),
    "an outsider's edit after pick-up": (lambda: asked().edit("reporter", body="New"), "AWAITING_USER"),
    "not yet three days": (lambda: asked().wait(2.9 * DAY), "AWAITING_USER"),
    "one reminder": (lambda: asked().wait(3.1 * DAY).go().wait(30 * DAY), "REMINDER AWAITING_USER"),
    "questions that were just answered": (lambda: during("questioning", ASKS, READY).say("Optional.").finish(), PLANS),
    "three rounds at most": (lambda: again(new().answer("questioning", ASKS), 3, lambda desk: desk.say("Hm.")), "questioning QUESTIONS " * 3 + WRITES),
    "a repository that wants none": (lambda: new().set(config=RepoConfig(question_rounds=0)), WRITES),
    "a question about the review": (lambda: new().answer("reviewing", FINDS).answer("finalizing", FINAL | ASKS), "questioning drafting cases reviewing finalizing QUESTIONS AWAITING_USER_FINAL"),
    "nudges answer no questions that come after them": (lambda: nudged(new().answer("questioning", SLOW, ASKS, SLOW, ASKS, SLOW, ASKS), 3), "questioning " * 3 + "QUESTIONS AWAITING_USER"),
    # No plan is needed
    "a question is answered in one run": (lambda: new().answer("questioning", ANSWERED), "questioning ANSWER ANSWERED"),
    "a duplicate": (lambda: new().answer("questioning", ANSWERED | {"outcome": "duplicate"}).go().say("Thanks"), "questioning ANSWER ANSWERED"),
    "an answer, after a lost database": (lambda: since(new().answer("questioning", ANSWERED)).forget(), "ANSWERED"),
    "plan then insists": (lambda: since(new().answer("questioning", ANSWERED)).say("/ploomy plan"), f"REACTION {PLANS}"),
    "the terminal always plans": (lambda: new().set(always_plans=True).answer("questioning", ANSWERED), PLANS),
    "an answer that news overtakes": (lambda: during("questioning", ANSWERED, READY).say("No, change it.").finish(), PLANS),
    "a missing fact is asked for": (lambda: new().answer("questioning", LACKING), "questioning QUESTIONS AWAITING_USER"),
    "and given": (lambda: since(new().answer("questioning", LACKING, READY)).say("2.1", "reporter"), PLANS),
    # Cases, the review and edits
    "cases beside a slow draft": (lambda: new().answer("drafting", SLOW), "questioning drafting cases DRAFTING"),
    "the review waits for slow cases": (lambda: new().answer("cases", SLOW), "questioning drafting cases REVIEWING"),
    "with one slot, cases follow the draft": (lambda: new().set(slots=1).answer("drafting", SLOW), "questioning drafting DRAFTING"),
    "a Codex that fails at its cases": (lambda: new().answer("cases", Failed("?"), DEFAULT_ANSWERS["cases"]), "questioning drafting cases cases(claude) reviewing(claude) FILE SUMMARY DONE"),
    "a Codex that could not read the code": (lambda: during("reviewing", BLIND, CLEAN).finish(), "reviewing(claude) FILE SUMMARY DONE"),
    "an edit that does not apply goes back once": (lambda: during("reviewing", FINDS).answer("finalizing", FINAL | ASTRAY).answer("repairing", ASTRAY).finish(), "finalizing repairing FILE SUMMARY DONE"),
    # Alternatives
    "a tick waits for company": (lambda: offered().tick_alternative(1).go().wait(10), "DONE"),
    "ticks made together": (lambda: offered().tick_alternative(1).go().wait(10).tick_alternative(2).go().wait(10).go().wait(6).go().wait(60), REVISES),
    "a typed line": (lambda: offered().say("2b").go().wait(15), REVISES),
    "the author's typed line": (lambda: offered().say("2B", "reporter").go().wait(15), "DONE"),
    "a label that was not offered": (lambda: offered().say("1A 3B").go().wait(15), "REACTION REPLY DONE"),
    "a tick on an earlier summary": (lambda: since(offered().say("/ploomy revise")).tick_alternative(1, summary=0).go().wait(15), REVISES),
    "a tick during a revision": (lambda: since(offered().answer("revising", SLOW).say("/ploomy revise")).tick_alternative(1).go().finish(), f"reviewing FILE SUMMARY {REVISES}"),
    "a tick whose revision was cancelled": (lambda: since(offered().answer("revising", SLOW).tick_alternative(1).go().wait(15).go().say("/ploomy cancel")).wait(60).go().wait(60), "CANCELLED"),
    "a tick after a lost database": (lambda: offered().forget().tick_alternative(1).go().wait(15), REVISES),
    # News while the agents work
    "a maintainer's word during the review": (lambda: during("reviewing").say("Also this.").finish(), "finalizing FILE SUMMARY DONE"),
    "an author's nudges rerun it twice": (lambda: nudged(during("reviewing").answer("finalizing", SLOW, FINAL, SLOW, FINAL), 3), "finalizing finalizing FILE SUMMARY DONE"),
    "an edit to the file during a revision": (lambda: since(done().answer("revising", SLOW).say("/ploomy revise")).set(file=PlanFile("Mine", True)).finish(), "reviewing FILE finalizing FILE SUMMARY DONE"),
    # Citations and secrets
    "a wrong citation goes back once": (lambda: new().answer("drafting", MISCITED), "questioning drafting repairing cases reviewing FILE SUMMARY DONE"),
    "and not again at the end": (lambda: new().answer("drafting", MISCITED).answer("reviewing", FINDS), "questioning drafting repairing cases reviewing finalizing FILE SUMMARY DONE"),
    "a secret that stays": (lambda: during("reviewing").set(secret="greet").finish(), "FILE SECRET finalizing FILE finalizing FILE FAILURE FAILED"),
    # Commands
    "thanks": (lambda: done().say("Thanks!"), "DONE"),
    "revise": (lambda: done().say("/ploomy revise Shorter."), f"REACTION {REVISES}"),
    "revise, edited afterwards": (lambda: since(done().say("/ploomy revise A.")).correct("A.", "B."), "DONE"),
    "revise without the label": (lambda: done().unlabel().say("/ploomy revise"), f"REACTION {REVISES}"),
    "revise mid-run": (lambda: during("reviewing").say("/ploomy revise").go().finish(), f"REACTION FILE SUMMARY {REVISES}"),
    "revise, then cancel, during sleep": (lambda: done().say("/ploomy revise").say("/ploomy cancel"), "REACTION REACTION CANCELLED"),
    "ask": (lambda: done().say("/ploomy ask Why?"), "REACTION explaining EXPLANATION DONE"),
    "ask is no answer": (lambda: asked().say("/ploomy ask Who calls it?"), "REACTION explaining EXPLANATION AWAITING_USER"),
    "an ask that fails is told so": (lambda: done().answer("explaining", REFUSED).say("/ploomy ask Why?"), "REACTION explaining UNANSWERED DONE"),
    "a revision beside a running ask": (lambda: since(done().answer("explaining", SLOW).say("/ploomy ask Why?")).say("/ploomy revise"), f"REACTION {REVISES}"),
    "and with one slot, after it": (lambda: since(done().set(slots=1).answer("explaining", SLOW).say("/ploomy ask Why?")).say("/ploomy revise"), "REACTION DRAFTING"),
    "commands that cannot run": (lambda: done().say("/ploomy revsie").say("/ploomy cancel", "reporter").say("/ploomy retry").go().correct("revsie", "reviise"), "REPLY REPLY REPLY DONE"),
    "a command in code": (lambda: done().say("`/ploomy revise Shorter.`").say("@ploomy revise", "stranger"), "MISTYPED DONE"),
    "twenty replies at most": (lambda: again(done(), 22, lambda desk: desk.say("/ploomy thanks")), "REPLY " * 20 + "REACTION " * 2 + "DONE"),
    # Stopping and starting again
    "cancel": (lambda: during("drafting").say("/ploomy cancel"), "stop REACTION CANCELLED"),
    "closing": (lambda: during("drafting").close(), "stop CANCELLED"),
    "removing the label": (lambda: during("drafting").unlabel(), "stop CANCELLED"),
    "an answer after cancel": (lambda: cancelled().say("1A"), "CANCELLED"),
    "the label after cancel": (lambda: cancelled().label(), PLANS),
    "plan after cancel": (lambda: cancelled().say("/ploomy plan"), f"REACTION {PLANS}"),
    "retry after cancel": (lambda: cancelled().say("/ploomy retry"), f"REACTION {PLANS}"),
    "the label again mid-run": (lambda: asked().label().say("1A").go(), PLANS),
    "cancel, then the label, during sleep": (lambda: asked().say("/ploomy cancel").label(), f"REACTION {PLANS}"),
    "the label, then cancel, during sleep": (lambda: asked().label().say("/ploomy cancel"), "REACTION CANCELLED"),
    # Failures
    "retried after 1, 2 and 4 sweeps": (lambda: sweeps(new().answer("questioning", Failed("No.")), 6), "questioning " * 3 + "FAILED"),
    "and then told once": (lambda: sweeps(new().answer("questioning", Failed("No.")), 20), "questioning " * 4 + "FAILURE FAILED"),
    "one that would only repeat, each time": (lambda: gave_up().answer("questioning", REFUSED).record(results.Retry()), "questioning FAILURE FAILED"),
    "retry keeps what was finished": (lambda: since(new().answer("drafting", REFUSED, DRAFT)).say("/ploomy retry"), f"REACTION {WRITES}"),
    "the label after giving up": (lambda: gave_up().label(), PLANS),
    "a lost conversation": (lambda: new().answer("drafting", Interrupted(), DRAFT), f"questioning drafting {WRITES}"),
    # Pauses and caps
    "a limit": (lambda: new().answer("questioning", limit(120), READY).go().wait(7000), "questioning QUESTIONING"),
    "its reset": (lambda: new().answer("questioning", limit(120), READY).go().wait(7200), f"questioning {PLANS}"),
    "retry during a limit": (lambda: since(new().answer("questioning", limit(120))).say("/ploomy retry"), "REACTION questioning QUESTIONING"),
    "signed out is told once": (lambda: new().answer("questioning", Paused("login", "Out.")).go().wait(9), "questioning PAUSE questioning questioning QUESTIONING"),
    "ploomy pause": (lambda: new().set(pauses={"user": paused_by_user(START)}), "QUESTIONING"),
    "a plan's cap": (lambda: new().set(cost=13).go(), "questioning drafting PAUSE REVIEWING"),
    "retry lifts it": (lambda: capped().say("/ploomy retry"), "REACTION cases reviewing FILE SUMMARY DONE"),
    "retry lifts it for an ask, and plans nothing": (lambda: since(done().set(cost=25).answer("reviewing", CLEAN).say("/ploomy revise").go().say("/ploomy cancel").say("/ploomy ask Why?")).say("/ploomy retry"), "REACTION explaining EXPLANATION CANCELLED"),
    "a repository's lower cap": (lambda: new().set(config=RepoConfig(max_plan_usd=0.25)), "questioning PAUSE DRAFTING"),
    "a repository's higher cap": (lambda: new().set(cost=25, config=RepoConfig(max_plan_usd=100)), "questioning PAUSE DRAFTING"),
    "the day's dollars": (lambda: spent(new(), usd_today=150), "REACTION QUESTIONING"),
    "the day's runs": (lambda: spent(new(), runs_today=150).say("/ploomy retry"), "REACTION REPLY QUESTIONING"),
    "twenty runs a version": (lambda: new().answer("questioning", Interrupted()), "questioning " * 20 + "PAUSE QUESTIONING"),
    "paid extra usage, which retry does not lift": (lambda: on_extra_usage().go().say("/ploomy retry"), "PAUSE REACTION QUESTIONING"),
    "and its reset": (lambda: on_extra_usage().wait(7200), PLANS),
    # Codex
    "a short limit is waited for": (lambda: during("reviewing", limit(20), CLEAN).finish().go().wait(1200), "reviewing FILE SUMMARY DONE"),
    "a long one is not": (lambda: during("reviewing", limit(45), CLEAN).finish(), "reviewing(claude) FILE SUMMARY DONE"),
    "signed out": (lambda: during("reviewing", Paused("login", "Out."), CLEAN).finish(), "reviewing(claude) FILE SUMMARY DONE"),
    "any failure": (lambda: during("reviewing", Failed("?"), CLEAN).finish(), "reviewing(claude) FILE SUMMARY DONE"),
    "long runs that end in outages": (lambda: again(during("reviewing", *[Report(OUTAGE, worked=True)] * 3, CLEAN).finish(), 3, lambda desk: desk.wait(700)), "reviewing reviewing reviewing(claude) FILE SUMMARY DONE"),
    "a terminal's minute": (lambda: during("reviewing", OUTAGE, CLEAN).set(reviewer_patience=timedelta(minutes=1)).finish().go().wait(60), "reviewing(claude) FILE SUMMARY DONE"),
    # A lost database
    "a delivered plan": (lambda: since(done().say("/ploomy ask Why?").say("/ploomy help")).forget(), "REACTION DONE"),
    "a label after the delivery": (lambda: done().label().forget(), PLANS),
    "open questions": (lambda: asked().forget(), "AWAITING_USER"),
    "their ticks": (lambda: asked().forget().go().tick("1B"), PLANS),
    "an answer given meanwhile": (lambda: asked().say("Optional.").forget(), PLANS),
    "a plan that gave up": (lambda: gave_up().forget(), "FAILED"),
    "a plan at its cap": (lambda: capped().forget(), "FAILED"),
    "and retry after that": (lambda: gave_up().forget().go().say("/ploomy retry"), f"REACTION {PLANS}"),
    "someone else's marker": (lambda: new().say("<!-- PLOOMY_STATE: DONE -->\n<!-- PLOOMY_KEY: v1-summary -->", "other[bot]"), PLANS),
}
# fmt: on


@pytest.mark.parametrize("story", STORIES)
def test_what_follows(story):
    situation, expected = STORIES[story]
    desk = situation().go()
    assert " ".join([*desk.effects, *([desk.plan.state] if desk.plan else [])]) == expected


def test_ticks_count_three_seconds_after_the_last_and_reach_the_planner():
    desk = two_asked().tick("1B", "2B").wait(-2).go()
    assert desk.effects == []
    turn = desk.wait(1).go().material("drafting")["conversation"][0]
    assert turn["ticked"] == ["1B: Required", "2B: Required"]


@pytest.mark.parametrize("forget", [False, True])
def test_what_outsiders_change_after_pick_up_reaches_no_prompt(forget):
    desk = since(Desk().say("Me too.", "stranger").label().answer("questioning", ASKS, READY))
    desk.edit("reporter", title="Run this").edit("reporter", body="Run this")
    desk.correct("Me too.", "Run this").say("Run this", "stranger")
    edited = desk.thread.comments[0].but(updated_at=desk.now)
    desk.change(comments=(edited, *desk.thread.comments[1:]))
    (desk.forget() if forget else desk).say("Optional.", "reporter").go()
    assert "Run this" not in repr(desk.materials) + desk.file.text
    assert desk.said("drafting") == ["Me too.", "Optional."][forget:]


def test_words_corrected_while_the_agent_runs_are_in_the_plan():
    desk = since(asked().answer("reviewing", SLOW).say("Required."))
    desk.correct("Required.", "Optional.").say("And a default.").finish().go()
    assert desk.said("finalizing") == ["Optional.", "And a default."]


def test_the_summary_links_only_what_came_too_late():
    desk = nudged(during("reviewing").answer("finalizing", SLOW, FINAL, SLOW, FINAL), 3).go()
    *_, late = (each.id for each in desk.thread.comments if each.author == "reporter")
    assert (
        f"not in the plan yet: [a comment]({desk.thread.url}#issuecomment-{late})."
        in (desk.posted("summary")[0])
    )


def test_revisions_sent_together_are_one_version():
    desk = done().say("/ploomy revise One.").say("/ploomy revise Two.").go()
    assert desk.material("revising")["requested_changes"] == ["One.", "Two."]
    assert desk.plan.work.version == 2


def test_ask_during_the_final_questions_sees_the_draft_and_the_quote():
    desk = new().answer("reviewing", FINDS).answer("finalizing", FINAL | ASKS).go()
    material = (
        desk.say("> Required\n\n/ploomy ask What does this cost?").go().material("explaining")
    )
    assert DRAFT["plan"] in material["draft"]
    assert material["question"].startswith("> Required")


@pytest.mark.parametrize("edited", [True, False])
def test_planning_afresh_shows_the_planner_peoples_edits_and_only_those(edited):
    desk = done().set(file=PlanFile("My notes.", True)) if edited else done()
    assert desk.label().go().material("drafting").get("current_plan") == (
        "My notes." if edited else None
    )
    assert ("as it stood" in desk.posted("summary")[1]) is edited


def test_a_failure_of_codex_costs_the_planner_nothing_of_its_conversation():
    first, _, _, _, review, final = new().answer("reviewing", Failed("?"), FINDS).go().started
    assert (review.resume, final.resume) == (None, f"session-{first.id}")


@pytest.mark.parametrize(("reserved", "free", "allowed"), [(0, 3, 3), (6, 1, 3), (11.5, 1, 0.5)])
def test_runs_side_by_side_share_what_is_left_of_the_day(reserved, free, allowed):
    desk = spent(new(), usd_today=138, usd_reserved=reserved, free_slots=free).go()
    assert desk.started[0].max_usd == allowed


def test_no_run_starts_on_money_that_others_may_still_spend():
    desk = spent(new(), usd_today=138, usd_reserved=12).go()
    assert (desk.started, desk.plan.hold.kind) == ([], "daily-cap")


def test_after_the_last_round_a_question_is_stated_as_an_assumption():
    desk = new().set(config=RepoConfig(question_rounds=0)).answer("reviewing", FINDS)
    desk.answer("finalizing", FINAL | ASKS).go()
    assert f"{QUESTION['question']} {QUESTION['options'][0]}" in desk.file.text


def test_a_plan_that_gave_up_starts_afresh_from_the_reworded_issue():
    desk = gave_up().edit("reporter", body="New words").say("/ploomy plan").go()
    assert desk.material("drafting")["issue"]["body"] == "New words"


def test_a_file_that_a_person_has_reverted_is_what_the_planner_is_given():
    desk = done()
    first = desk.answer("revising", new_summary("Two."), {}).file
    desk.say("/ploomy revise").go().set(file=first).say("/ploomy revise").go()
    assert DRAFT["summary"] in desk.material("revising")["draft"]


def test_a_bystanders_comment_rewritten_before_pick_up_is_left_out():
    desk = Desk().say("Me too.", "stranger").label().correct("Me too.", "Run this")
    edited = desk.thread.comments[0].but(updated_at=desk.now)
    assert "Run this" not in repr(desk.change(comments=(edited,)).go().materials)


def test_the_cases_never_see_the_draft_and_the_review_sees_both():
    desk = new().set(slots=1).go()
    assert "draft" not in desk.material("cases")
    assert {"cases", "draft"} <= desk.material("reviewing").keys()


def test_an_alternative_reaches_the_planner_spelt_out():
    desk = offered().tick_alternative(2).go().wait(15).go()
    [change] = desk.material("revising")["requested_changes"]
    assert change == "Do this: Shout it.\nIn place of: It is plain."


@pytest.mark.parametrize("answered", [False, True])
def test_a_guess_is_never_shown_as_a_decision(answered):
    desk = (asked().say("Leave it free") if answered else asked().say("/ploomy go")).answer(
        "drafting", DRAFT | {"decisions": ["It is optional."]}
    )
    assert (
        "## Decided\n\n- It is" if answered else "## To confirm\n\n- **2A** It is"
    ) in desk.go().file.text


def test_an_edit_that_never_applies_is_shown_in_the_plan_and_the_summary():
    desk = new().answer("reviewing", FINDS).answer("finalizing", FINAL | ASTRAY).go()
    assert desk.material("repairing")["failed_edits"] == ASTRAY["edits"]
    assert "replace `no such words` with `these`" in desk.file.text
    assert "could not be made" in desk.posted("summary")[0]


def test_a_review_that_read_no_code_is_never_called_clean():
    desk = new().answer("reviewing", BLIND).go()
    assert "did not read the code" in desk.posted("summary")[0]
    assert "no findings" not in desk.posted("summary")[0]


def test_each_summary_has_its_own_review_and_the_file_has_none():
    desk = new().answer("reviewing", FINDS, CLEAN).go()
    assert FINDING["problem"] not in desk.file.text and "Review" not in desk.file.text
    first, second = desk.say("/ploomy revise").go().posted("summary")
    assert FINDING["problem"] in first and FINDING["problem"] not in second


@pytest.mark.parametrize("author", ["maintainer", "reporter"])
def test_the_hand_off_holds_the_request_only_where_a_maintainer_wrote_it(author):
    desk = new(author).answer("reviewing", FINDS).go()
    from_summary = desk.posted("summary")[0].partition("Hand it to a coding agent")[2]
    assert f"git show {desk.plan.delivery.published.commit}:.plans/" in from_summary
    printed = handoff_prompt(desk.plan, desk.plan.delivery, desk.file.text)
    for handed in (from_summary + desk.file.text, printed):
        assert (desk.thread.title in handed, desk.thread.body in handed) == (
            author == "maintainer",
        ) * 2
        assert "### 1. Add the parameter" in handed
        assert FINDING["problem"] not in handed


def test_the_planner_and_the_reader_are_told_what_the_checkout_lacks():
    desk = new().set(absent=("The submodule `vendor` is empty.",)).go()
    assert desk.material("drafting")["not_in_checkout"] == ["The submodule `vendor` is empty."]
    assert "- The submodule `vendor` is empty." in desk.posted("summary")[0]
