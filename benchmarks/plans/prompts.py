"""What the control, the answerer and the judge are told, and the forms of their answers."""

from typing import Literal

from pydantic import Field

from ploomy.model.answers import Answer
from ploomy.model.slips import Words
from ploomy.model.values import Value

CONTROL = """\
You are in plan mode. Explore the repository, read-only, and write an implementation plan for the \
request, for the user to approve.
Make it concise enough to scan quickly and detailed enough to carry out: the context, your \
recommended approach, the files to change, existing code to reuse, and how to verify the change. \
You cannot ask the user anything.

# The request

{request}"""

ANSWER = """\
You are the maintainer who made the request in `request.md`. `what_really_happened.md` tells how \
the real change went, which is what you want. Read both.

Someone who is planning the change puts these choices to you. For each, pick the option nearest to \
the real change. Leave out a choice on which the real change has no bearing.

{choices}
"""

JUDGE = """\
This folder holds `request.md`, `what_really_happened.md` (how the real change went), `tests/` \
(the hidden tests and rubric that graded it) and two plans, `plan_A.md` and `plan_B.md`. The \
repository before the change is in `repo/`. You do not know who wrote which plan; do not try to \
find out.

For each plan, imagine a competent engineer who has the request and follows the plan faithfully. \
Check against the code and the hidden tests, and give your verdict with its reasons.

- `solves`: the hidden tests' behaviour would hold, leaving aside names that no one could have \
guessed.
- `harmful`: instructions that would give a wrong result or break something. `needless`: work that \
nobody asked for and the repository's rules do not require.
- `correctness_rank`: which plan leads to the better change. `reading_rank`: which a busy \
maintainer would rather read to decide yes or no, and to spot a wrong choice. The better plan has \
rank 1. Equal ranks are a tie.
"""


class ControlPlan(Answer):
    plan: Words = Field(description="The whole plan, in Markdown.")


class Pick(Value):
    choice: int = Field(description="The number of the choice, from 1.")
    option: int = Field(description="The number of the option that you pick, from 1.")


class Picks(Answer):
    picks: tuple[Pick, ...]


class Miss(Value):
    what: str
    cause: Literal["unread code", "misread request", "wrong design", "needed a question"]


class Assessment(Value):
    misses: tuple[Miss, ...]
    harmful: tuple[str, ...]
    needless: tuple[str, ...]
    solves_why: str
    solves: bool


class Ranks(Value):
    A: int
    B: int


class Judgement(Answer):
    A: Assessment
    B: Assessment
    correctness_why: str
    correctness_rank: Ranks
    reading_why: str
    reading_rank: Ranks
