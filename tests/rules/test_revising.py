"""A revision changes what the planner's edits name, and nothing else."""

import re

import pytest

from ploomy.model import results
from ploomy.model.answers import Draft
from ploomy.model.steps import PlanFile
from ploomy.model.work import Written
from tests.rules.desk import SLOW, Desk
from tests.support.phases import DRAFT, edits, new_summary
from tests.support.typed_plans import SAVED, THREE_STEPS, TYPED

TWO = new_summary("Version two.")


def delivered(draft=THREE_STEPS):
    return Desk().label().answer("drafting", draft).go()


def revised(desk, text, answer=TWO):
    desk.set(file=PlanFile(text, on_branch=True)).answer("revising", answer)
    assert desk.say("/ploomy revise Reword the summary.").go().plan.state == "DONE"
    return desk.file.text


def version_two(text):
    return text.replace("version 1", "version 2").replace(DRAFT["summary"], "Version two.")


@pytest.mark.parametrize("how", TYPED)
def test_what_a_person_typed_stays(how):
    desk = delivered()
    text = TYPED[how](desk.file.text)
    assert text != desk.file.text
    assert revised(desk, text) == version_two(text)
    assert "repairing" not in desk.effects
    assert [step.title for step in desk.plan.delivery.draft.steps][-2:] == [
        "Document it",
        "Test it",
    ]
    assert [file.path for file in desk.plan.delivery.files] == ["app.py", "README.md"]


@pytest.mark.parametrize("how", SAVED)
def test_how_an_editor_saved_the_file_makes_no_difference(how):
    desk = delivered()
    text = desk.file.text
    assert revised(desk, SAVED[how](text)) == version_two(text)


def test_a_file_without_blank_lines_gets_them_only_around_the_provenance():
    desk = delivered()
    text = desk.file.text.replace("\n\n", "\n")
    assert revised(desk, text) == version_two(text).replace("\n", "\n\n", 2).replace(
        "\n\n\n", "\n\n"
    )


def test_the_summary_names_steps_by_their_labels():
    desk = delivered()
    revised(desk, TYPED["a step between"](desk.file.text))
    assert "- **1.5** Migrate\n- **2** Document it" in desk.posted("summary")[1]


def test_a_note_above_the_heading_moves_below_the_provenance():
    desk = delivered()
    lines = revised(desk, f"Read this first.\n\n{desk.file.text}").split("\n")
    assert (lines[0][:2], lines[2][:5], lines[4]) == ("# ", "For [", "Read this first.")


def test_an_earlier_releases_file_loses_its_review_and_the_issues_title():
    desk = delivered()
    old = re.sub(r"\A.*", "# Plan: An outsider's words", desk.file.text)
    review = "\n## Review\n\nReviewed by Codex, with no findings.\n\n<!-- end of review -->\n"
    text = revised(desk.forget(), f"{old}{review}\nMine.\n")
    assert text.startswith("# Plan\n\nFor [") and text.endswith("\n\nMine.\n")
    assert "Reviewed" not in text and "outsider" not in repr(desk.materials["revising"])


@pytest.mark.parametrize("same_line", [False, True])
def test_an_edit_that_is_pushed_during_the_revision_survives_a_planner_that_ignores_it(same_line):
    desk = delivered().answer("revising", SLOW, TWO).say("/ploomy revise Reword it.").go()
    old = DRAFT["summary"] if same_line else "Add `name` to"
    text = desk.file.text.replace(old, f"Never log the name. {old}")
    desk.set(file=PlanFile(text, on_branch=True)).finish().go()
    assert f"Never log the name. {old}" in desk.file.text
    assert ("that edit could not be made" in desk.file.text) is same_line
    assert same_line or desk.file.text == version_two(text)


def test_the_notes_on_what_was_not_verified_are_each_versions_own():
    desk = delivered()
    second = revised(desk, desk.file.text, edits(("no such words", "these")))
    assert "## Not verified" in second
    third = revised(desk, f"{second}\nMine.\n", {})
    assert "no such words" not in third and third.endswith("\n\nMine.\n")


def test_a_file_that_the_planner_adds_is_checked_and_planned():
    desk = delivered(DRAFT)
    added = edits(("::greet`", "::greet`, `./README.md`, `names.py` (new)"))
    assert "/README.md), `names.py` (new)\n" in revised(desk, desk.file.text, added)
    files = [(each.path, each.action, each.blob) for each in desk.plan.delivery.files]
    assert files[1:] == [("README.md", "modify", "b"), ("names.py", "create", None)]


def test_a_secret_that_an_edit_failed_to_take_out_is_not_repeated():
    desk = Desk().label().set(secret="hunter2").answer("drafting", DRAFT | {"plan": "Use hunter2."})
    twice = edits(("hunter2", "the password"), ("hunter2", "the password"))
    desk.answer("finalizing", twice | {"triage": [], "questions": []}).go()
    assert "Use the password." in desk.file.text


def test_a_persons_version_keeps_known_blobs_and_has_its_own_alternatives():
    choices = {"assumptions": ["Optional.", "Plain."], "alternatives": ["Require it.", "Shout it."]}
    desk = delivered(THREE_STEPS | choices)
    text = re.sub(r"- \*\*1A\*\* Optional.\n.*\n", "", desk.file.text).replace("Shout", "Whisper")
    text = re.sub(r"\[`README.md`\]\(.*\)", "`NEWS` (new)", text)
    delivery = desk.record(results.Edited(text)).plan.delivery
    assert [delivery.draft.alternative(n) for n in (1, 2)] == ["", "Whisper it."]
    assert [(it.path, it.blob) for it in delivery.files] == [("app.py", "b"), ("NEWS", None)]


def test_a_draft_that_the_second_release_stored_without_its_text_goes_on():
    desk = delivered().answer("reviewing", SLOW, {"findings": []}).say("/ploomy revise").go()
    stored = Written(draft=Draft.model_validate(DRAFT | {"summary": "Half-way."}))
    desk.set(plan=desk.plan.but(work__draft=stored)).finish().go()
    assert "\n\nHalf-way.\n\n" in desk.file.text and "/app.py#L4)" in desk.file.text
