"""What the pipeline needs of the place where a plan was asked for: an issue, or a terminal."""

from datetime import timedelta
from pathlib import Path
from typing import Protocol

from ploomy.checkouts import Remote
from ploomy.model.plan import Materials, Notice, Plan, Published, SecretFound, Standing
from ploomy.model.steps import Gather, Snapshot
from ploomy.model.thread import Thread
from ploomy.text.filter import Filter


class Channel(Protocol):
    key: str
    codex_patience: timedelta

    def blank(self) -> Plan:
        """The plan before anything is stored of it."""

    async def read(self, plan: Plan) -> Snapshot: ...

    async def remote(self) -> Remote: ...

    async def gather(self, wanted: Gather, images: Path) -> Materials: ...

    async def post(self, notice: Notice, plan: Plan, thread: Thread, clean: Filter) -> int:
        """Returns the new comment's id. After an error, it may have been posted all the same."""

    async def react(self, comment_id: int) -> None: ...

    async def published_text(self, plan: Plan) -> str | None:
        """The plan as people can see and edit it now."""

    async def standing_text(self, plan: Plan) -> str | None:
        """What publishing would replace."""

    async def publish(self, plan: Plan, text: str) -> Published | Standing | SecretFound: ...
