"""A run's files. Output goes to disk, so that it outlives the daemon and can be of any size."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

Event = dict[str, Any]

# Claude's last line holds the answer twice, and escaping can make a 1 MB plan 13 MB there.
# Longer lines are echoes of files that the agent read.
LONGEST_EVENT = 16 << 20
CHUNK = 256 << 10


class Spool:
    def __init__(self, folder: Path) -> None:
        self.stdin = folder / "stdin"
        self.stdout = folder / "stdout"
        self.stderr = folder / "stderr"

    def output(self) -> str:
        return _end_of(self.stdout)

    def size(self) -> int:
        return self.stdout.stat().st_size + self.stderr.stat().st_size

    def errors(self) -> str:
        return _end_of(self.stderr)


class EventReader:
    """Reads JSON lines from a file that may still be growing, skipping all that is not an event."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0
        self._line = bytearray()

    def new_events(self) -> Iterator[Event]:
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            # Stop at the present end: a CLI that never stops printing must still meet its deadline.
            end = file.seek(0, os.SEEK_END)
            file.seek(self._offset)
            while self._offset < end and (piece := file.readline(CHUNK)):
                self._offset += len(piece)
                if len(self._line) <= LONGEST_EVENT:
                    self._line += piece
                if piece.endswith(b"\n"):
                    line, self._line = self._line, bytearray()
                    if len(line) <= LONGEST_EVENT and (event := json_object(line)):
                        yield event


def json_object(text: str | bytes | bytearray) -> dict[str, Any] | None:
    try:
        value = json.loads(text if isinstance(text, str) else text.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _end_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - CHUNK))
            return file.read(CHUNK).decode(errors="replace")
    except FileNotFoundError:
        return ""
