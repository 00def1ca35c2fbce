"""What people have said to a plan, as its prompts hold it."""

from dataclasses import dataclass

from ploomy.model.decisions import Decided, Decision
from ploomy.model.jobs import Exchange, Request
from ploomy.model.values import digest


@dataclass(frozen=True)
class Message:
    id: int
    author: str
    speaker: str  # "maintainer", "issue author" or "bystander"
    text: str
    choices: dict[int, int] | None = None  # where the text is nothing but "1B 2A"
    live: bool = False  # own words that can answer a question
    answers: tuple[Decision, ...] = ()  # the questions' options among `choices`

    @property
    def mark(self) -> str:
        return f"{self.id}:{digest(self.text)}"


@dataclass(frozen=True)
class Conversation:
    """All that people have said to a plan. A mark that the last prompt lacked is news."""

    title: str
    body: str
    messages: tuple[Message, ...]
    changes: tuple[Request, ...]
    question: str | None  # the words of the job that a person asked for next
    exchanges: tuple[Exchange, ...]  # the latest questions that have been answered
    issues: dict[int, int | None]  # each to the comment that names it; None for the issue
    images: dict[str, int | None]  # by URL, likewise
    files: dict[str, int | None]
    left_out: tuple[str, ...]
    marks: frozenset[str]
    decided: Decided
    answered: bool  # some of the news counts as an answer
    news: tuple[int | None, ...]  # the comments that are new; None for anything else
    from_maintainer: bool  # some of the news is a maintainer's
