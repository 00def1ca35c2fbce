"""Every write to GitHub that must happen once, each under its key."""

from datetime import datetime
from typing import Literal, Self

from ploomy.model.values import Value, digest

WriteKind = Literal[
    "status", "questions", "reminder", "part", "summary", "failure", "pause", "reply",
    "explanation", "checkup", "unanswered", "answer", "secret", "reaction", "file",
    "label", "unlabel", "pull", "thread", "step", "split",
]  # fmt: skip

SPLIT_KEY = "split"
STEP_KEY = "step-"


class Write(Value):
    """A comment, unless its kind says otherwise. A comment hides its key, and is found by it."""

    key: str
    kind: WriteKind
    text: str = ""
    comments: tuple[int | None, ...] = ()  # those that it is about; None stands for an edit

    @property
    def repeatable(self) -> bool:
        """Whether sending it twice leaves one."""
        return self.kind in ("reaction", "file", "label", "unlabel", "pull")


class Sent(Value):
    id: int  # GitHub's, or 0 where it gives none
    times: int = 1


class Outbox(Value):
    due: tuple[Write, ...] = ()
    sent: dict[str, Sent] = {}
    unconfirmed: tuple[str, datetime] | None = None  # a write that may or may not have landed

    def first(self, kind: WriteKind) -> Write | None:
        return next((each for each in self.due if each.kind == kind), None)

    def without(self, *kinds: WriteKind) -> Self:
        return self.but(due=tuple(each for each in self.due if each.kind not in kinds))

    def having_sent(self, key: str, given_id: int) -> Self:
        times = self.sent[key].times + 1 if key in self.sent else 1
        in_doubt = self.unconfirmed and self.unconfirmed[0] != key
        return self.but(
            due=tuple(each for each in self.due if each.key != key),
            sent={**self.sent, key: Sent(id=given_id, times=times)},
            unconfirmed=self.unconfirmed if in_doubt else None,
        )


def file_key(text: str) -> str:
    return f"file-{digest(text)}"
