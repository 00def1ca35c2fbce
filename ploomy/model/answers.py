"""What an agent must answer in each kind of job. The JSON schemas are made from these classes."""

import re
from itertools import chain, count, repeat
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from ploomy.model.slips import (
    FROM_AGENT,
    NAME,
    NOT_EMPTY,
    NOT_NULL,
    WORDS,
    Lines,
    Name,
    NameOrNone,
    Names,
    Words,
    WordsOrBlank,
    WordsOrNone,
    fresh,
    in_schema,
    meets,
)
from ploomy.model.values import Value

MAX_QUESTIONS = 3
MAX_OPTIONS = 4
MAX_TESTS = 20
OPTION_LETTERS = "ABCDEFGH"
GO_AHEAD = (0, 0)  # the tick that takes every recommendation, as (question, option)
APPROVE = (0, 1)
AGREED, OTHER_COURSE = 1, 2  # options A and B of a choice under To confirm

# The model is held to three. A stored plan may have more, such as a question left unasked.
# One that says nothing keeps its place, so that each choice stays beside its alternative.
Choices = Annotated[tuple[WordsOrBlank, ...], in_schema(maxItems=3)]
# A placeholder is sent back for words. An answer that has one all the same is still of use.
Wanted = Annotated[WordsOrBlank, in_schema(pattern=WORDS)]


def _where(name: str, holds: dict[str, Any], other: str, must: dict[str, Any]) -> dict[str, Any]:
    """A rule across two fields, for a schema."""
    return {"if": {"properties": {name: holds}}, "then": {"properties": {other: must}}}


_RECOMMENDS_AN_OPTION: list[Any] = [
    _where(
        "options",
        {"type": "array", "minItems": size, "maxItems": size},
        "recommended",
        {"type": "integer", "minimum": 1, "maximum": size},
    )
    for size in range(1, MAX_OPTIONS + 1)
]
_SEVERAL_WORDS = r"\S\s+\S"
_NULLS_NO_WORDS = _where(
    "find",
    {"type": "string", "pattern": _SEVERAL_WORDS},
    "replace",
    {"type": "string", "pattern": NOT_NULL},
)


class Answer(Value):
    @classmethod
    def from_agent(cls, text: str) -> Self:
        """Raises ValidationError for a slip that has more than one reading."""
        return cls.model_validate_json(text, context=FROM_AGENT)


class Question(Value):
    """With no options, it asks for a fact."""

    model_config = ConfigDict(json_schema_extra={"allOf": _RECOMMENDS_AN_OPTION})

    question: Words
    # The model is held to what the prompt asks for. A stored question may have more.
    options: Annotated[tuple[Name, ...], in_schema(maxItems=MAX_OPTIONS)] = Field(
        default=(), max_length=len(OPTION_LETTERS)
    )
    recommended: int = Field(default=0, description="The option you recommend, from 1.")
    why: WordsOrBlank = ""

    @model_validator(mode="after")
    def _recommends_an_option(self) -> Self:
        if self.options and not 1 <= self.recommended <= len(self.options):
            raise ValueError("recommended must be the number of one of the options, from 1")
        return self


class Questions(Answer):
    outcome: Literal["plan", "answered", "duplicate", "needs_information"] = "plan"
    reply: WordsOrNone = None
    questions: tuple[Question, ...] = Field(max_length=MAX_QUESTIONS)


class Row(Value):
    situation: Words
    today: str  # "null" may be just what happens
    after: str


class FileChange(Value):
    path: Name
    action: Literal["modify", "create", "delete", "read"]
    symbol: NameOrNone = None
    why: SkipJsonSchema[str] = ""  # the title of the first step that lists it


class PlanStep(Value):
    label: SkipJsonSchema[str] = ""  # as the text has it
    title: Name
    detail: Words
    paths: Names
    check: WordsOrBlank


class Choice(Value):
    """One entry under To confirm. Its text is option A of its number, and its alternative B."""

    number: SkipJsonSchema[int] = 0
    text: Words
    alternative: WordsOrBlank = ""


class Draft(Answer):
    title: Wanted = ""  # drafts stored by 0.2.0 have none
    summary: str
    plan: str
    behaviour: tuple[Row, ...] = ()
    assumptions: Choices
    alternatives: Choices = ()
    # Of the assumptions. Earlier releases stored none, and counted from 1.
    numbers: SkipJsonSchema[tuple[int, ...]] = ()
    decisions: Lines = ()
    steps: tuple[PlanStep, ...]
    files: tuple[FileChange, ...]
    risks: Lines
    out_of_scope: Lines
    notes: SkipJsonSchema[tuple[str, ...]] = ()  # the text of any other sections

    @property
    def choices(self) -> tuple[Choice, ...]:
        others = chain(self.alternatives, repeat(""))
        return tuple(
            Choice(number=number, text=text, alternative=other.strip())
            for number, text, other in zip(
                self.numbers or count(1), self.assumptions, others, strict=False
            )
            if text
        )

    def alternative(self, number: int) -> str:
        """The other course for the choice of that number, or "" where it has none."""
        return next((each.alternative for each in self.choices if each.number == number), "")


class FirstDraft(Draft):
    """The planner must write these, though a person may then delete them."""

    summary: Words
    plan: Words
    authors_choices: tuple[Choice, ...] = ()
    steps: Annotated[tuple[PlanStep, ...], NOT_EMPTY, in_schema(minItems=1)]


class Replacement(Value):
    model_config = ConfigDict(json_schema_extra={"allOf": [_NULLS_NO_WORDS]})

    find: Annotated[str, in_schema(minLength=1)]
    replace: str
    everywhere: bool = False

    @property
    def is_slip(self) -> bool:
        """In place of several words, "null" could mean either to drop them or to keep them."""
        return bool(re.search(_SEVERAL_WORDS, self.find)) and not meets(NOT_NULL, self.replace)


def _without_idle(edits: tuple[Replacement, ...]) -> tuple[Replacement, ...]:
    return tuple(each for each in edits if each.find != each.replace)


def _has_value(field: object) -> bool:
    return meets(NAME, field) if isinstance(field, str) else bool(field)


class Edits(Answer):
    """Changes to the plan's text."""

    edits: Annotated[tuple[Replacement, ...], fresh(_without_idle)] = ()

    @model_validator(mode="before")
    @classmethod
    def _gives_no_whole_field(cls, answer: object) -> object:
        """A run that 0.2.0 began may do so. It is repeated, since that change would be lost."""
        if isinstance(answer, dict) and any(_has_value(answer.get(n)) for n in Draft.model_fields):
            raise ValueError("a plan is changed through edits only")
        return answer


class ThreadReply(Value):
    line_comment: int
    reply: Wanted


class Revision(Edits):
    changes: Lines = ()
    replies: tuple[ThreadReply, ...] = ()


class Cases(Answer):
    cases: Annotated[Lines, in_schema(minItems=1)]


class WrittenTest(Value):
    name: Name
    command: Name
    today: Literal["fails", "passes"]
    fails_with: WordsOrBlank = ""
    reported: bool = False
    row: int = 0


class WrittenTests(Answer):
    tests: Annotated[tuple[WrittenTest, ...], in_schema(maxItems=MAX_TESTS)]
    request: Literal["fault", "feature"] = "fault"
    cannot_run: WordsOrBlank = ""


class CasesWithTests(WrittenTests, Cases):
    pass


class Finding(Value):
    id: WordsOrBlank
    kind: Literal["missing", "breaks", "excess"] = "missing"
    severity: Literal["high", "medium", "low"]
    problem: Words
    evidence: WordsOrBlank
    suggestion: WordsOrBlank


class Review(Answer):
    findings: tuple[Finding, ...]
    unverified: Lines = ()
    could_read_code: bool = True


class Verdict(Value):
    finding_id: str
    decision: Literal["accept", "partly", "reject"]
    reason: Wanted


class Final(Edits):
    triage: tuple[Verdict, ...]
    questions: tuple[Question, ...] = Field(max_length=MAX_QUESTIONS)


class Explanation(Answer):
    answer: Words


def _bare_label(step: int | str) -> int | str:
    return re.sub(r"(?i)^\s*step\s+", "", step) if isinstance(step, str) else step


class StepVerdict(Value):
    step: Annotated[int | str, fresh(_bare_label)] = Field(
        description='The label that the plan gives it, such as 2 or "2.5".'
    )
    verdict: Literal["done", "partial", "missing", "unverified"]
    evidence: Words
    title: SkipJsonSchema[str] = ""


class Comparison(Answer):
    """Work that has been done, set against its plan."""

    step_verdicts: Annotated[tuple[StepVerdict, ...], in_schema(minItems=1)]
    untested_rows: Lines = ()
    unplanned_changes: Lines = ()
