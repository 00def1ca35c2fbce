"""What the rest of Ploomy asks of an agent CLI."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ploomy.model.answers import Answer
from ploomy.model.outcomes import Paused, Report


@dataclass(frozen=True)
class Confinement:
    """For commands that may write in their working folder. They get nothing that is not here."""

    writable: tuple[Path, ...]
    readable: tuple[Path, ...]
    variables: Mapping[str, str]
    online: bool = False


@dataclass(frozen=True)
class AgentRequest:
    prompt: str
    answer_type: type[Answer]
    checkout: Path
    folder: Path
    """This run's private folder, for its input and output. The caller makes and deletes it."""
    timeout: float
    name: str = "Ploomy"
    """The title of Claude's conversation. Without one, Plancia shows the start of the prompt."""
    resume: str | None = None
    """The conversation to continue, which this same agent began."""
    max_usd: float | None = None
    """What this run may cost. Past it the run is stopped, as one that can be resumed."""
    extra_usage: bool = False
    """Whether it may draw on paid usage. If not, it is stopped likewise at the first sign of it."""
    images: Path | None = None
    """A folder of screenshots. Claude may read it, and Codex is given each file, by name."""
    on_activity: Callable[[str], None] | None = None
    """Told what the agent is doing, in one printable line, such as "reading src/app.py"."""
    confinement: Confinement | None = None
    """Where `checkout` is a throwaway copy, in which Codex may write and run code."""


class Agent(Protocol):
    async def check(self) -> Paused | None:
        """Why no run could work just now, found without running a model."""

    async def run(self, request: AgentRequest) -> Report: ...

    def report(self, folder: Path, answer_type: type[Answer]) -> Report:
        """Judge what a run left in its folder, even one that was cancelled or lost its daemon."""

    async def secrets(self) -> frozenset[str]:
        """What this CLI could let slip, for the publishing filter."""
