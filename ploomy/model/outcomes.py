"""How an agent run can end."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Self

from ploomy.model.answers import Answer


@dataclass(frozen=True)
class Answered:
    answer: Answer


@dataclass(frozen=True)
class Paused:
    """The CLI cannot serve any plan just now. No plan spends a retry on it.

    `limit` and `outage` end by themselves. A person must end `login` (signed out, a bad key, no
    credit) and `unusable` (not installed, too old for our flags, a sandbox that will not start).
    """

    kind: Literal["limit", "outage", "login", "unusable"]
    cause: str
    remedy: str = ""
    until: datetime | None = None
    public: str = ""  # what an issue is told; see model/trouble.py


@dataclass(frozen=True)
class Failed:
    """This run gave no valid answer. `retry` is false where the same run would fail again."""

    cause: str
    remedy: str = ""
    retry: bool = True
    public: str = ""  # what an issue is told; see model/trouble.py

    @classmethod
    def for_maintainers(cls, cause: str, remedy: str) -> Self:
        """One that can be put right from the issue or the repository."""
        return cls(cause, remedy, retry=False, public=f"{cause} {remedy}")


@dataclass(frozen=True)
class Interrupted:
    """Nobody's fault: we stopped the run, or its conversation is gone. Start afresh at once."""


Outcome = Answered | Paused | Failed | Interrupted


@dataclass(frozen=True)
class Report:
    """One run's outcome and what that run alone used, as far as its CLI says."""

    outcome: Outcome
    session: str | None = None
    model: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    resumable: bool = False
    """Whether the next run can go on in `session`, with all that this one read."""
    worked: bool = False
    """Whether a model did any work. A run that only met a limit or an outage counts for no cap."""
    extra_usage: Paused | None = None
    """Set where the run drew on paid usage past a subscription's limit, until that limit resets."""
    read_code: bool = True
    """False where the run answered without one successful look at the code."""
    counts_whole_session: bool = False
    """Whether the tokens include those of the earlier runs in `session`."""

    @property
    def answer_as_json(self) -> dict[str, Any] | None:
        it = self.outcome
        return it.answer.model_dump(mode="json") if isinstance(it, Answered) else None

    @property
    def only_met_a_pause(self) -> bool:
        return isinstance(self.outcome, Paused) and not self.worked
