"""While the database is locked or the disk is full, the daemon waits, and its agents work on."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ploomy.clock import Clock
from ploomy.errors import may_pass
from ploomy.store.lock import trouble_file

RETRY_SECONDS = 5

log = logging.getLogger(__name__)


class Stall:
    def __init__(self, db_path: Path, clock: Clock) -> None:
        self.error: Exception | None = None
        self._clock = clock
        self._met_at = 0.0
        self._file = trouble_file(db_path)
        self._file.unlink(missing_ok=True)

    @property
    def holds(self) -> bool:
        return self.error is not None and self._age < RETRY_SECONDS

    @contextmanager
    def caught(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not may_pass(error):
                raise
            if not self.error:
                log.warning("%s Ploomy keeps trying.", error)
                with suppress(OSError):
                    self._file.write_text(str(error), encoding="utf-8")
            self.error, self._met_at = error, self._clock.elapsed()
        if self.error and self._age > 2 * RETRY_SECONDS:
            self.error = None
            self._file.unlink(missing_ok=True)
            log.info("Ploomy can store its work again.")

    @property
    def _age(self) -> float:
        return self._clock.elapsed() - self._met_at
