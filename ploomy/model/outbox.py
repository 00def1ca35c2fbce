"""The writes that a plan owes, has tried, and has made."""

from datetime import datetime
from typing import Self

from ploomy.model.pauses import Hold
from ploomy.model.values import Value
from ploomy.model.writes import StoredWrite, Write

SPLIT_KEY = "split"


class Sent(Value):
    id: int  # GitHub's, or 0 where it gives none
    times: int = 1


class Attempt(Value):
    """A write that was begun, and may or may not have landed."""

    at: datetime
    failures: int = 0
    retry_at: datetime | None = None
    hold: Hold | None = None  # why it fails, once that is worth showing


class ShownStatus(Value):
    """What the status comment was last made to show, as digests."""

    facts: str = ""
    body: str = ""
    edited_at: datetime | None = None


class Outbox(Value):
    due: tuple[StoredWrite, ...] = ()
    sent: dict[str, Sent] = {}
    attempts: dict[str, Attempt] = {}
    status: ShownStatus = ShownStatus()
    committed: frozenset[str] = frozenset()  # digests of the plan's texts that count as ours

    def without(self, *kinds: type[Write]) -> Self:
        return self.but(due=tuple(each for each in self.due if not isinstance(each, kinds)))

    def done_with(self, key: str) -> Self:
        return self.but(
            due=tuple(each for each in self.due if each.key != key),
            attempts={other: each for other, each in self.attempts.items() if other != key},
        )

    def having_sent(self, key: str, given_id: int) -> Self:
        times = self.sent[key].times + 1 if key in self.sent else 1
        return self.done_with(key).but(sent={**self.sent, key: Sent(id=given_id, times=times)})
