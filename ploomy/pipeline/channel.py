"""Where a plan was asked for: an issue, or a terminal. The rules do not know which."""

from datetime import timedelta
from pathlib import Path
from typing import Protocol

from ploomy.checkouts import Remote
from ploomy.model.plan import Origin, Plan
from ploomy.model.results import Delivered
from ploomy.model.steps import Gather, Read, Snapshot
from ploomy.model.thread import Thread
from ploomy.model.work import Materials
from ploomy.model.writes import Write
from ploomy.text.filter import Filter


class Gone(Exception):
    """Its text says what became of the issue."""


class OutOfReach(Exception):
    """Its text says why the repository cannot be used."""


class Channel(Protocol):
    key: str
    clone_id: int  # Plans with the same one share a clone, and a share of the slots.
    reviewer_patience: timedelta
    always_plans: bool

    @property
    def runs_tests(self) -> bool:
        """Whether the operator allows this repository's code to be run."""

    def origin(self) -> Origin:
        """What is known of it before it is read."""

    async def read(self, plan: Plan) -> Snapshot: ...

    async def read_more(self, plan: Plan, seen: Snapshot, wanted: Read) -> Snapshot: ...

    async def remote(self) -> Remote: ...

    async def gather(self, wanted: Gather, images: Path) -> Materials: ...

    async def send(self, write: Write, plan: Plan, thread: Thread, clean: Filter) -> Delivered:
        """After an error, the write may have landed all the same."""

    def rest(self, plan: Plan, thread: Thread) -> None:
        """The plan has taken every step that it can for now."""
