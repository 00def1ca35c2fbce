"""A check of work against a plan, in brief. The views load this without the rest of the model."""

from datetime import datetime

from ploomy.model.values import Value


class LastCheck(Value):
    at: datetime
    steps: int
    remaining: tuple[str, ...]  # the labels of the steps that are not known to be done
    failed_tests: int = 0
    pull: int | None = None  # None for a check in a terminal

    @property
    def done(self) -> int:
        return self.steps - len(self.remaining)

    @property
    def passed(self) -> bool:
        return self.steps > 0 and not (self.remaining or self.failed_tests)
