"""What the bridge is told.

Task titles enter every Claude session of the user, through Plancia's briefing. So there is no
field here for a cause, a comment, a file name or anything else that a stranger wrote. Of a model's
words there is only the plan's title.
"""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, Protocol


@dataclass(frozen=True)
class Card:
    """A plan as it stands."""

    key: str
    repo: str
    name: str  # the repository's, as it is spoken
    number: int | None  # None for a plan made in the terminal
    folder: Path | None
    title: str  # as it is spoken: the planner's, else a maintainer's, else empty
    url: str
    plan_url: str | None
    state: str
    stage: str | None  # of a delivered plan
    since: datetime
    hold: str | None  # the kind of thing it waits for
    needs_person: bool
    closed: bool
    stale_files: int
    approved: bool


@dataclass(frozen=True)
class Ending:
    outcome: Literal["answered", "failed", "paused", "interrupted"]
    session: str | None
    model: str | None
    input_tokens: int
    output_tokens: int
    cost: float | None


@dataclass(frozen=True)
class Run:
    id: str
    task: str
    agent: str
    started_at: datetime
    ending: Ending | None  # None as it starts


@dataclass(frozen=True)
class Entry:
    id: int
    uid: str
    at: datetime
    kind: str
    card: Card
    before: str | None  # the former state, or the repository's former name
    run: Run | None


class Journal(Protocol):
    def entries(self, after: int, limit: int) -> list[Entry]: ...

    def last_id(self) -> int: ...

    def open_cards(self) -> list[Card]:
        """Unfinished plans, and delivered ones whose issue is open or that are still ready."""
