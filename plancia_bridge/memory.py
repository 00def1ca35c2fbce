"""The bridge's own file: how far it has read the journal, and what it wrote."""

import os
from pathlib import Path

from pydantic import BaseModel, ValidationError

# Raise it when the tasks that an earlier release wrote must be written again.
LAYOUT = 2


class Written(BaseModel):
    """A task as we last wrote it. Any difference in Plancia is the user's doing."""

    status: str
    digest: str


class Memory(BaseModel):
    cursor: int = 0
    uid: str | None = None  # of the entry at the cursor: another one means another journal
    mark: str | None = None  # also in Plancia's database, committed with the same batch
    layout: int = 0  # the one in which the open plans were last written, if they have been
    tasks: dict[str, Written] = {}
    paused: set[str] = set()  # jobs whose last run met a limit or an outage
    lines: list[str] = []  # what the last batch adds to the event log

    @property
    def owes_open_plans(self) -> bool:
        return self.layout != LAYOUT


class MemoryFile:
    """A new memory is staged before Plancia's commit, and promoted once the log has its lines."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._staged = path.with_name(f"{path.name}.next")

    def current(self) -> Memory | None:
        return _read(self._path)

    def staged(self) -> Memory | None:
        return _read(self._staged)

    def stage(self, memory: Memory) -> None:
        self._staged.touch(mode=0o600)
        with self._staged.open("w", encoding="utf-8") as file:
            file.write(memory.model_dump_json())
            file.flush()
            os.fsync(file.fileno())

    def promote(self) -> None:
        self._staged.replace(self._path)

    def discard(self) -> None:
        self._staged.unlink()


def _read(path: Path) -> Memory | None:
    try:
        return Memory.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
