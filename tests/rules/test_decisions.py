"""Options' numbers, and who decided."""

import re

import pytest

from ploomy.model import results
from ploomy.rules.numbering import next_number
from ploomy.text.contents import contents
from tests.rules.desk import SLOW, Desk
from tests.support.phases import DEFAULT_ANSWERS, DRAFT, edits
from tests.support.world import ASKS, FINDING, QUESTION, READY

LOUD = {"question": "How loud?", "options": ["Quiet", "Loud"], "recommended": 1}
CHOICES = {"assumptions": ["It is plain.", "It is English."]}
CHOICES |= {"alternatives": ["Use colour.", "Translate it."]}
REQUIRED = "Should the name be required? Required."
OPTIONAL = f"Should the name be required? {QUESTION['options'][0]}."


def asked(draft=CHOICES, rounds=(ASKS,), author="reporter"):
    desk = Desk(author=author).label().answer("questioning", *rounds, READY)
    return desk.answer("drafting", DRAFT | draft).go()


def revised(desk, *pairs, say="/ploomy revise tidy it"):
    desk.answer("revising", DEFAULT_ANSWERS["revise"] | edits(*pairs))
    return desk.say(say).go().wait(15).go()


def to_confirm(desk):
    return {each.number: each.text for each in contents(desk.file.text).choices}


def decided(desk):
    return list(contents(desk.file.text).decisions)


def labels(comment):
    return re.findall(r"\[ \] \*\*(\d+B)\*\*", comment)


def test_numbers_run_on_through_every_round_and_past_nine():
    three = READY | {"questions": [QUESTION, LOUD, LOUD]}
    desk = asked(rounds=[three] * 3).say("1B").go().say("4B").go().tick("7A", "8A", "9B").go()
    assert [labels(each)[0] for each in desk.posted("questions")] == ["1B", "4B", "7B"]
    assert labels(desk.posted("summary")[0]) == ["10B", "11B"]
    assert "- **10A** It is plain.\n  - Alternative 10B: Use colour." in desk.file.text
    revised(desk, say="11b")
    assert desk.material("revising")["requested_changes"] == [
        "Do this: Translate it.\nIn place of: It is English."
    ]
    assert to_confirm(desk) == {10: "It is plain."}
    assert decided(desk)[-1] == (
        "**11B** Translate it. This replaces: It is English. (decided by `maintainer`)"
    )


def test_a_question_about_the_review_is_numbered_before_the_drafts_choices():
    desk = asked().answer("reviewing", {"findings": [FINDING]})
    final = DEFAULT_ANSWERS["final"]
    desk.answer("finalizing", final | {"questions": [LOUD]}, final).say("1A").go()
    assert labels(desk.posted("questions")[1]) == ["2B"]
    assert list(to_confirm(desk.say("b").go())) == [3, 4]
    assert decided(desk)[1] == "**2B** How loud? Loud. (decided by `maintainer`)"


def test_an_earlier_rounds_label_does_not_answer_the_open_one():
    desk = asked(rounds=[ASKS, READY | {"questions": [LOUD]}]).say("1A").go().say("1B").go()
    assert desk.plan.state == "AWAITING_USER"
    assert [each[:6] for each in decided(desk.say("2A").go())] == ["**1B**", "**2A**"]


@pytest.mark.parametrize("forgets", [False, True])
def test_a_choice_keeps_its_number_and_no_other_ever_gets_it(forgets):
    desk = asked().say("1A").go()
    revised(desk, ("- **3A** It is English.\n  - Alternative 3B: Translate it.", ""))
    new = "- **2A** It beeps.\n  - Alternative 2B: Stay silent.\n- **3A** It is plain."
    desk = desk.forget().go() if forgets else desk
    revised(desk, ("- **2A** It is plain.", new))
    assert to_confirm(desk) == {4: "It beeps.", 2: "It is plain."}
    revised(desk, ("Use colour.", "Use bold."))
    assert list(to_confirm(desk)) == [4, 5]


@pytest.mark.parametrize("forgets", [False, True])
def test_a_late_answer_is_for_its_question_and_a_repeated_one_costs_nothing(forgets):
    desk = asked().say("/ploomy go").go()
    desk, runs = desk.forget().go() if forgets else desk, len(desk.started)
    for idle in ("1A", "b", "1F", "9B"):
        assert len(revised(desk, say=idle).started) == runs
    revised(desk, say="1B")
    assert desk.material("revising")["requested_changes"] == [
        "Should the name be required?\nThe answer is now: Required"
    ]
    assert decided(desk) == [f"**1B** {REQUIRED} (decided by `maintainer`)"]
    assert list(to_confirm(desk)) == [2, 3]
    assert revised(desk, say="1B").plan.delivery.version == 2
    assert decided(revised(desk, say="1A")) == [f"**1A** {OPTIONAL} (decided by `maintainer`)"]


def test_a_changed_answer_during_a_revision_makes_no_further_version():
    desk = asked().say("1A").go().answer("revising", SLOW, DEFAULT_ANSWERS["revise"])
    desk.say("/ploomy revise tidy it").go().say("1B").go().finish().go().wait(15).go()
    assert (desk.plan.delivery.version, decided(desk)[0][:6]) == (2, "**1B**")


def test_open_questions_keep_their_numbers_after_a_lost_database():
    desk = asked(rounds=[ASKS, READY | {"questions": [LOUD]}]).tick("1B").go()
    desk.forget().go().tick("2B").go()
    assert decided(desk) == [
        f"**1B** {REQUIRED} (decided by a maintainer)",
        "**2B** How loud? Loud. (decided by a maintainer)",
    ]
    assert list(to_confirm(desk)) == [3, 4]


@pytest.mark.parametrize("ticks", [False, True])
def test_choices_that_an_earlier_release_counted_from_one_keep_their_numbers(ticks):
    desk = asked().say("1A").go()
    old = re.sub(r"- \*\*(\d)A\*\*", lambda it: f"{int(it[1]) - 1}.", desk.file.text)
    old = re.sub(r" - Alternative (\d)B", lambda it: f"  - Alternative {int(it[1]) - 1}B", old)
    draft = desk.plan.delivery.draft.but(numbers=())
    desk.set(plan=desk.plan.but(delivery__draft=draft, delivery__text=old))
    desk.set(file=type(desk.file)(old, on_branch=True))
    for number in (1, 2):
        desk.correct(f" - [ ] **{number + 1}A** ", f"{number}. ")
        desk.correct(f"**{number + 1}B** Instead: ", f"**{number}B** ")
    revised(desk.tick_alternative(1) if ticks else desk, say="Thanks" if ticks else "1B")
    assert "Do this: Use colour." in desk.material("revising")["requested_changes"][0]
    assert to_confirm(desk) == {2: "It is English."}


@pytest.mark.parametrize(
    ("reply", "choice", "other"),
    [
        ("1B", REQUIRED, QUESTION["options"][0]),
        ("/ploomy go", OPTIONAL, "Required"),
        ("Yes, please", OPTIONAL, "Required"),
        ("Insist on xyzzy", "The plan follows their reply.", QUESTION["options"][0]),
    ],
)
def test_an_outside_authors_choice_is_to_be_confirmed_beyond_the_three(reply, choice, other):
    three = {"assumptions": ["One.", "Two.", "Three."], "alternatives": []}
    desk = asked(three).say(reply, by="reporter").go()
    *_, theirs = contents(desk.file.text).choices
    assert theirs.text.startswith("Chosen by the issue's author (question 1): ")
    assert (theirs.text.endswith(choice), theirs.alternative) == (True, other)
    assert labels(desk.posted("summary")[0]) == ["5B"]
    assert decided(desk) == [] and "xyzzy" not in desk.file.text
    assert to_confirm(revised(desk))[5] == theirs.text
    assert list(to_confirm(revised(desk, say="5B"))) == [2, 3, 4]
    [line] = decided(desk)
    assert line.startswith("**1") and line.endswith(f"? {other}. (decided by `maintainer`)")


@pytest.mark.parametrize(
    "account",
    [
        {"authors_choices": [{"text": "A name is needed.", "alternative": ""}]},
        {"decisions": ["A name is needed. (decided by `reporter`)"]},
    ],
)
def test_the_planner_cannot_pass_an_authors_words_off_as_decided(account):
    desk = asked(account).say("Insist on it", by="reporter").go()
    assert to_confirm(desk) == {2: "Chosen by the issue's author: A name is needed."}
    assert (decided(desk), labels(desk.posted("summary")[0])) == ([], ["2B"])


def test_a_maintainer_outweighs_the_author_and_is_named():
    desk = asked({}).say("1A").say("1B", by="reporter").go()
    assert (decided(desk), to_confirm(desk)) == (
        [f"**1A** {OPTIONAL} (decided by `maintainer`)"],
        {},
    )
    desk = asked({"decisions": ["A name is needed."]}).say("Insist on it").go()
    assert decided(desk) == ["A name is needed. (decided by `maintainer`)"]


@pytest.mark.parametrize("forgets", [False, True])
@pytest.mark.parametrize("typed", [False, True])
def test_a_confirmed_choice_costs_no_run_and_the_next_version_has_it_decided(typed, forgets):
    desk = asked().say("1B", by="reporter").go()
    desk, runs = desk.forget().go() if forgets else desk, len(desk.started)
    for number in (2, 4):
        desk.say(f"{number}A") if typed else desk.tick_alternative(number, option=1)
    assert len(desk.go().wait(60).go().started) == runs
    assert desk.effects.count("REACTION") == 2 * typed and not desk.posted("reply")
    assert decided(revised(desk)) == [
        f"**1B** {REQUIRED} (decided by `maintainer`)",
        "**2A** It is plain. (decided by `maintainer`)",
    ]
    assert to_confirm(desk) == {3: "It is English."}


def test_a_revision_may_overturn_a_confirmed_choice():
    desk = asked().say("1A").go().say("2A").go()
    revised(desk, ("- **2A** It is plain. (decided by `maintainer`)", "- It is red."))
    assert decided(desk)[1:] == ["It is red. (decided by `maintainer`)"]


def test_a_maintainer_who_changes_their_mind_leaves_one_line_under_decided():
    desk = asked().say("1B", by="reporter").go()
    for label, kept in [("4B", "1A"), ("1B", "1B"), ("2B", "1B 2B"), ("2A", "1B 2A")]:
        assert [each[2:4] for each in decided(revised(desk, say=label))] == kept.split()


def test_the_last_word_on_a_choice_counts_whether_typed_or_ticked():
    desk = asked().say("1A").go().say("2A").tick_alternative(2).tick_alternative(3).say("3A")
    assert [each[2:4] for each in decided(desk.go().wait(15).go())] == ["1A", "3A", "2B"]


def test_an_earlier_summarys_box_counts_only_while_its_choice_stands():
    desk = revised(asked().say("1A").go(), ("It is plain.", "It is bare."))
    desk.tick_alternative(2, summary=0).go().wait(60).go()
    [reply] = desk.posted("reply")
    assert "That tick changed nothing" in reply and desk.plan.delivery.version == 2
    desk.answer("revising", DEFAULT_ANSWERS["revise"]).tick_alternative(3, summary=0)
    assert to_confirm(desk.go().wait(15).go()) == {4: "It is bare."}


@pytest.mark.parametrize("label", ["9B", "1F", "2C", "b"])
def test_a_label_that_names_nothing_is_answered_once(label):
    desk = asked().say("1A").go().say(label).go().wait(60).go().forget().go()
    [reply] = desk.posted("reply")
    assert "no option with that label" in reply and desk.plan.delivery.version == 1


@pytest.mark.parametrize(
    ("label", "why"), [("9B", "no option"), ("1A", "follows"), ("2a", "follows")]
)
def test_a_revision_to_no_option_or_to_one_that_is_followed_costs_nothing(label, why):
    desk = asked().say("1A").go()
    runs = len(desk.started)
    [reply] = desk.say(f"/ploomy revise {label}").go().posted("reply")
    assert why in reply and len(desk.started) == runs


def test_questions_on_an_issue_do_not_take_the_numbers_of_a_terminals_decisions():
    desk = asked({}).say("1B").go()
    desk.set(plan=desk.plan.but(inbox__rounds=(), inbox__last_number=0))
    assert next_number(desk.plan) == 2


def test_a_persons_notes_among_the_choices_outlast_new_numbers():
    desk = asked().say("1A").go()
    noted = desk.file.text.replace("Use colour.", "Use colour.\n\n  > Ask Ada first.")
    desk.record(results.Edited(noted)).set(file=type(desk.file)(noted, on_branch=True))
    revised(desk, ("It is plain.", "It is bare."))
    assert "- **4A** It is bare.\n  - Alternative 4B: Use colour.\n\n  > Ask Ada" in desk.file.text
