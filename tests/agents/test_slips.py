"""A slip that has one reading is read so, and any other goes back to the model."""

import json

import pytest
from pydantic import ValidationError

from ploomy.agents.claude import Claude
from ploomy.agents.codex import Codex
from ploomy.clock import Clock
from ploomy.model.answers import Draft, Explanation, FirstDraft, Question
from ploomy.model.outcomes import Answered
from ploomy.rules.jobs import KINDS
from tests.support.phases import DEFAULT_ANSWERS, DRAFT, edits, phase_of

TYPES = {phase_of({"properties": it.answer.model_fields}): it.answer for it in KINDS.values()}
QUESTION = {"question": "Which?", "options": ["This", "That"], "recommended": 2, "why": "Small."}
FINDING = {"id": "F1", "kind": "missing", "severity": "low", "problem": "It breaks."}
FINDING |= {"evidence": "app.py", "suggestion": "Mend it."}
VERDICT = {"step": "2b", "verdict": "done", "evidence": "It is there."}
[STEP], [FILE] = DRAFT["steps"], DRAFT["files"]
UNCLEAR = [
    ("questions", {"questions": [QUESTION | {"recommended": 0}]}),
    ("questions", {"questions": [QUESTION | {"recommended": 3}]}),
    ("questions", {"questions": [QUESTION | {"options": ["This", "null"]}]}),
    ("final", {"questions": [QUESTION | {"question": "placeholder"}]}),
    ("draft", {"summary": "null"}),
    ("draft", {"plan": " TODO. "}),
    ("draft", {"steps": []}),
    ("draft", {"steps": [STEP | {"detail": "..."}]}),
    ("review", {"findings": [FINDING | {"problem": "test"}]}),
    ("explain", {"answer": "N/A"}),
    ("check", {"step_verdicts": [VERDICT | {"evidence": "<placeholder>"}]}),
]
# Claude sends these back too. Where one comes through, the rules make it harmless.
DOUBTFUL = [
    ("draft", {"title": "null"}),
    ("repair", edits(("The summary.", "null"))),
    ("revise", edits(("", "More."))),
    ("cases", {"cases": []}),
    ("check", {"step_verdicts": []}),
]


def read(phase, fields):
    return TYPES[phase].from_agent(json.dumps(DEFAULT_ANSWERS[phase] | fields))


@pytest.mark.parametrize(
    ("phase", "slip", "meant"),
    [
        ("questions", {"reply": "null"}, {}),
        ("draft", {"risks": ["None."], "decisions": ["null"], "out_of_scope": ["N/A"]}, {}),
        ("draft", {"files": [FILE | {"symbol": "null"}]}, {"files": [FILE | {"symbol": None}]}),
        ("draft", {"steps": [STEP | {"check": "null"}]}, {"steps": [STEP | {"check": ""}]}),
        ("draft", {"alternatives": ["null", "Other."]}, {"alternatives": ["", "Other."]}),
        ("final", {"summary": "null", "steps": [], "risks": []}, {}),
        ("revise", edits(("null", "null")) | {"changes": ["null"]}, {}),
        ("review", {"unverified": ["none"]}, {}),
        ("check", {"untested_rows": ["null"], "unplanned_changes": ["-"]}, {}),
        ("check", {"step_verdicts": [VERDICT | {"step": "Step 2b"}]}, {"step_verdicts": [VERDICT]}),
    ],
)
def test_a_slip_with_one_reading_is_read_so(phase, slip, meant):
    assert read(phase, slip) == TYPES[phase](**DEFAULT_ANSWERS[phase] | meant)


@pytest.mark.parametrize(("phase", "slip"), UNCLEAR)
def test_any_other_slip_is_no_answer(phase, slip):
    with pytest.raises(ValidationError):
        read(phase, slip)


def test_what_is_stored_is_read_as_it_is():
    assert Question.model_validate_json('{"question": "null"}').question == "null"
    assert Draft(**DRAFT | {"risks": ["None."], "steps": []}).risks == ("None.",)


@pytest.mark.parametrize(("phase", "slip"), UNCLEAR + DOUBTFUL)
async def test_claude_sends_it_back_in_the_same_run(real, models, ask, phase, slip):
    models.answer(phase, DEFAULT_ANSWERS[phase] | slip, DEFAULT_ANSWERS[phase])
    report = await Claude(real, None, Clock()).run(ask(TYPES[phase]))
    assert report.outcome == Answered(read(phase, {})) and len(models.requests) == 2


async def test_short_words_in_any_script_are_no_placeholder(real, models, ask):
    step = STEP | {"title": "Test", "paths": ["TODO"]}
    draft = DRAFT | {"summary": "名前で挨拶する。", "plan": "null is refused.", "steps": [step]}
    models.answer("draft", draft)
    report = await Claude(real, None, Clock()).run(ask(FirstDraft))
    assert report.outcome == Answered(FirstDraft(**draft))


@pytest.mark.parametrize("cli", [Claude, Codex])
async def test_each_cli_takes_every_schema(real, models, ask, cli):
    verdicts = [VERDICT, VERDICT | {"step": 1}]
    fields = {"check": {"step_verdicts": verdicts}, "questions": {"questions": [QUESTION]}}
    for phase, answer_type in TYPES.items():
        models.answer(phase, DEFAULT_ANSWERS[phase] | fields.get(phase, {}))
        request = ask(answer_type)
        report = await cli(real, None, Clock()).run(request)
        assert report.outcome == Answered(read(phase, fields.get(phase, {})))
        assert "strict mode" not in (request.folder / "stderr").read_text()
    assert len(models.requests) == len(TYPES)


async def test_a_slip_that_claude_lets_through_keeps_its_conversation(clis, environment, ask):
    clis.answer("explain", {"answer": "null"})
    report = await Claude(environment, None, Clock()).run(ask(Explanation))
    assert report.outcome.retry and report.resumable
