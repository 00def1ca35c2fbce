"""A repository's own preferences."""

import re
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field

from ploomy.model.values import Value

MAX_INSTRUCTIONS = 10_000
MAX_SETUP = 2_000

# The rules of `git check-ref-format --branch`.
_NOT_IN_A_BRANCH = re.compile(
    r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock(/|$)|^(@|HEAD)$"
)


def _branch(name: str) -> str:
    if _NOT_IN_A_BRANCH.search(name):
        raise ValueError("not a branch name")
    return name


_Branch = Annotated[str, Field(min_length=1, max_length=255), AfterValidator(_branch)]


class RepoConfig(Value):
    model_config = ConfigDict(extra="forbid")

    # A length inside a pattern, such as \w{1,100}, compiles to megabytes.
    app: str | None = Field(default=None, max_length=100, pattern=r"^[\w-]+(\[bot\])?$")
    instructions: str = Field(default="", max_length=MAX_INSTRUCTIONS)
    base_branch: _Branch | None = None
    language: str | None = Field(default=None, max_length=40, pattern=r"^\w[\w ()-]*$")
    setup: str = Field(default="", max_length=MAX_SETUP, pattern=r"^[^\x00]*$")
    question_rounds: int = Field(default=3, ge=0, le=3)
    max_plan_usd: float | None = Field(default=None, gt=0, allow_inf_nan=False)
