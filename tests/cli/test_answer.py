"""A program drives the whole loop, with `--json` and `ploomy answer`."""

import json
from functools import partial

import pytest

from tests.support.checkout import ploomy
from tests.support.clis import Recording
from tests.support.phases import DEFAULT_ANSWERS, DRAFT, new_summary
from tests.support.world import ASKS, FINDING, QUESTION, READY


@pytest.fixture
def world(real_time_world):
    real_time_world.clis.answer("questions", ASKS, READY)
    return real_time_world


@pytest.fixture
def run(world, checkout):
    return partial(ploomy, world, checkout)


def printed(result, code):
    assert result.returncode == code, result.stderr
    return json.loads(result.stdout)


def test_open_questions_are_json_and_their_answer_goes_on_from_any_folder(world, run):
    asked = printed(run("plan", "--json", "Greet people"), 3)
    options = [{"label": "1A", "text": QUESTION["options"][0]}, {"label": "1B", "text": "Required"}]
    assert asked["questions"] == [QUESTION | {"number": 1, "options": options, "recommended": "1A"}]
    assert printed(run("plan", "--json", stdin="Greet people"), 3) == asked
    assert world.phases == ["questions"]

    made = printed(ploomy(world, world.root, "answer", "--json", asked["ref"], "b"), 0)
    assert (made["ref"], made["title"]) == (asked["ref"], DRAFT["title"])
    assert world.said("draft") == ["1B"]
    assert "has no open question" in run("answer", "1B").stderr


def test_choices_are_numbered_after_the_questions_and_revise_takes_either(world, run):
    world.clis.answer("draft", DRAFT | {"assumptions": ["Plain."], "alternatives": ["Shout."]})
    run("plan", "--json", "Greet people")
    made = printed(run("answer", "--json", "1B"), 0)
    shout = {"number": 2, "text": "Plain.", "alternative": "Shout.", "label": "2B"}
    assert made["choices"] == [shout]
    assert "follows 1B already" in run("revise", "1B").stderr
    assert "no alternative 3B" in run("revise", "3B").stderr
    assert "revise" not in world.phases
    made = printed(run("revise", "--json", "1A 2B"), 0)
    assert (made["choices"], [each[:6] for each in made["decisions"]]) == ([], ["**1A**", "**2B**"])


def test_an_answer_is_not_taken_for_the_next_round(world, run):
    later = QUESTION | {"question": "And the title?"}
    world.clis.answer("questions", ASKS, READY | {"questions": [later]}, READY)
    run("plan", "--json", "Greet people")
    again = printed(run("answer", "--json", stdin="Only on `$Sundays`\n"), 3)
    assert again["questions"][0]["question"] == "And the title?"
    assert again["questions"][0]["recommended"] == "2A"
    assert "Choose from 2A, 2B" in run("answer", "1B").stderr
    assert run("answer", "--yes").stdout.startswith("# Greet by name")
    assert world.said("draft")[0] == "Only on `$Sundays`"


def test_a_revisions_question_is_answered_too(world, run):
    run("plan", "--yes", "Greet people")
    world.clis.answer("review", {"findings": [FINDING]})
    final = dict(DEFAULT_ANSWERS["final"])
    final |= {"triage": [{"finding_id": "F1", "decision": "reject", "reason": "It has one."}]}
    world.clis.answer("final", final | {"questions": [QUESTION]}, final)
    world.clis.answer("revise", DEFAULT_ANSWERS["revise"] | new_summary("Greet loudly."))
    asked = printed(run("revise", "--json", "Louder"), 3)
    assert printed(run("answer", "--json", "2B"), 0)["ref"] == asked["ref"]
    assert printed(run("read", "--json"), 0)["version"] == 2
    assert "2B" in world.said("final")


@pytest.mark.parametrize(
    ("words", "error"), [("1C", "no option 1C"), ("1A, 2A", "no option 2A"), ("", "no answer")]
)
def test_a_mistyped_answer_costs_nothing(world, run, words, error):
    run("plan", "--json", "Greet people")
    refused = run("answer", words)
    assert refused.returncode == 1 and error in refused.stderr
    assert world.phases == ["questions"]


def test_after_a_limit_the_same_answer_goes_on_and_another_is_not_dropped(world, run):
    world.clis.answer("draft", Recording("claude-credit"), DRAFT)
    run("plan", "--json", "Greet people")
    assert run("answer", "1B").returncode == 1
    assert "answered already" in run("answer", "1A").stderr
    assert run("answer", "1B").returncode == 0
    assert world.said("draft") == ["1B"]


def test_a_secret_in_a_question_is_withheld(world, run):
    secret = "sk-ant-hunter-two-and-a-half"
    world.clis.answer("questions", READY | {"questions": [QUESTION | {"options": [secret, "No"]}]})
    asked = run("plan", "--json", "Greet people", ANTHROPIC_API_KEY=secret)
    assert asked.returncode == 3 and "hunter" not in asked.stdout + asked.stderr


def test_the_recap_says_that_a_plan_waits_for_an_answer(run):
    run("plan", "--json", "Greet people")
    recap = printed(run("recap", "--json"), 0)
    assert "your answers" in recap["text"] and "ploomy answer" in recap["next"][0]
    assert recap["cancelled"] == []


def test_a_plan_that_waits_for_an_answer_needs_you_until_it_is_cancelled(world, run):
    ref = printed(run("plan", "--json", "Greet people"), 3)["ref"]
    run("plan", "--yes", "Something else")
    board, shown = run("board").stdout, run("show", ref).stdout
    assert "Needs you (1)" in board and f"`ploomy answer {ref}`" in board
    assert "ancelled" not in board + shown
    assert run("cancel", ref).returncode == 0
    assert "Needs you" not in run("board").stdout
