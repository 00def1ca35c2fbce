"""What an agent must answer in each kind of job. The JSON schemas are made from these classes."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ploomy.model.values import Value

MAX_QUESTIONS = 3
OPTION_LETTERS = "ABCDEFGH"

Text = Annotated[str, Field(min_length=1)]


class Answer(Value):
    pass


class Question(Value):
    question: Text
    options: tuple[Text, ...] = Field(min_length=1, max_length=len(OPTION_LETTERS))
    recommended: int = Field(description="The number of the option you recommend, from 1.")
    why: str

    @model_validator(mode="after")
    def _recommends_an_option(self) -> Self:
        if not 1 <= self.recommended <= len(self.options):
            raise ValueError("recommended must be the number of one of the options, from 1")
        return self


class Questions(Answer):
    questions: tuple[Question, ...] = Field(max_length=MAX_QUESTIONS)


class FileChange(Value):
    path: Text
    action: Literal["modify", "create", "delete", "read"]
    symbol: str | None
    why: str


class Step(Value):
    title: Text
    detail: str
    paths: tuple[str, ...]
    check: str


class Draft(Answer):
    summary: Text
    plan: Text
    files: tuple[FileChange, ...]
    steps: tuple[Step, ...]
    assumptions: tuple[str, ...]
    risks: tuple[str, ...]
    out_of_scope: tuple[str, ...]
    decisions: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()


class Finding(Value):
    id: str
    severity: Literal["high", "medium", "low"]
    problem: str
    evidence: str
    suggestion: str


class Review(Answer):
    findings: tuple[Finding, ...]


class Verdict(Value):
    finding_id: str
    decision: Literal["accept", "reject"]
    reason: str


class Final(Draft):
    triage: tuple[Verdict, ...]
    questions: tuple[Question, ...] = Field(max_length=MAX_QUESTIONS)


class Explanation(Answer):
    answer: Text
