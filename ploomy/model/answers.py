"""What an agent must answer in each kind of job. The JSON schemas are made from these classes."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from ploomy.model.values import Value

MAX_QUESTIONS = 3
OPTION_LETTERS = "ABCDEFGH"
GO_AHEAD = (0, 0)  # the tick that takes every recommendation, as (question, option)
APPROVE = (0, 1)

Text = Annotated[str, Field(min_length=1)]
# The model is held to three. A stored plan may have more, such as a question left unasked.
Choices = Annotated[tuple[str, ...], Field(json_schema_extra={"maxItems": 3})]


class Answer(Value):
    pass


class Question(Value):
    """With no options, it asks for a fact."""

    question: Text
    options: tuple[Text, ...] = Field(default=(), max_length=len(OPTION_LETTERS))
    recommended: int = Field(default=0, description="The option you recommend, from 1.")
    why: str = ""

    @model_validator(mode="after")
    def _recommends_an_option(self) -> Self:
        if self.options and not 1 <= self.recommended <= len(self.options):
            raise ValueError("recommended must be the number of one of the options, from 1")
        return self


class Questions(Answer):
    outcome: Literal["plan", "answered", "duplicate", "needs_information"] = "plan"
    reply: str | None = None
    questions: tuple[Question, ...] = Field(max_length=MAX_QUESTIONS)


class Row(Value):
    situation: str
    today: str
    after: str


class FileChange(Value):
    path: Text
    action: Literal["modify", "create", "delete", "read"]
    symbol: str | None = None
    why: SkipJsonSchema[str] = ""  # the title of the first step that lists it


class PlanStep(Value):
    label: SkipJsonSchema[str] = ""  # as the text has it
    title: Text
    detail: str
    paths: tuple[str, ...]
    check: str


class Draft(Answer):
    title: str = ""  # drafts stored by 0.2.0 have none
    summary: str
    plan: str
    behaviour: tuple[Row, ...] = ()
    assumptions: Choices
    alternatives: Choices = ()
    decisions: tuple[str, ...] = ()
    steps: tuple[PlanStep, ...]
    files: tuple[FileChange, ...]
    risks: tuple[str, ...]
    out_of_scope: tuple[str, ...]
    notes: SkipJsonSchema[tuple[str, ...]] = ()  # the text of any other sections

    def alternative(self, number: int) -> str:
        """The other course for an assumption, from 1, or "" where it has none."""
        offered = 1 <= number <= min(len(self.alternatives), len(self.assumptions))
        return self.alternatives[number - 1].strip() if offered else ""


class FirstDraft(Draft):
    """The planner must write these, though a person may then delete them."""

    summary: Text
    plan: Text


class Replacement(Value):
    find: str
    replace: str
    everywhere: bool = False


class Edits(Answer):
    """Changes to the plan's text."""

    edits: tuple[Replacement, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _gives_no_whole_field(cls, answer: object) -> object:
        """A run that 0.2.0 began may do so. It is repeated, since that change would be lost."""
        if isinstance(answer, dict) and any(answer.get(n) is not None for n in Draft.model_fields):
            raise ValueError("a plan is changed through edits only")
        return answer


class ThreadReply(Value):
    line_comment: int
    reply: str


class Revision(Edits):
    changes: tuple[str, ...] = ()
    replies: tuple[ThreadReply, ...] = ()


class Cases(Answer):
    cases: tuple[str, ...]


class Finding(Value):
    id: str
    kind: Literal["missing", "breaks", "excess"] = "missing"
    severity: Literal["high", "medium", "low"]
    problem: str
    evidence: str
    suggestion: str


class Review(Answer):
    findings: tuple[Finding, ...]
    unverified: tuple[str, ...] = ()
    could_read_code: bool = True


class Verdict(Value):
    finding_id: str
    decision: Literal["accept", "partly", "reject"]
    reason: str


class Final(Edits):
    triage: tuple[Verdict, ...]
    questions: tuple[Question, ...] = Field(max_length=MAX_QUESTIONS)


class Explanation(Answer):
    answer: Text


class StepVerdict(Value):
    step: int | str = Field(description='The label that the plan gives it, such as 2 or "2.5".')
    verdict: Literal["done", "partial", "missing", "unverified"]
    evidence: str
    title: SkipJsonSchema[str] = ""


class Comparison(Answer):
    """Work that has been done, set against its plan."""

    step_verdicts: tuple[StepVerdict, ...]
    untested_rows: tuple[str, ...] = ()
    unplanned_changes: tuple[str, ...] = ()
