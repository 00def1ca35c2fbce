"""A check of work against a plan, in brief. The views load this without the rest of the model."""

from datetime import datetime

from ploomy.model.values import Value


class LastCheck(Value):
    at: datetime
    tally: str
    remaining: tuple[str, ...]  # the labels of the steps that are not known to be done
    failed_tests: int = 0
    pull: int | None = None  # None for a check in a terminal

    @property
    def passed(self) -> bool:
        return not (self.remaining or self.failed_tests)
