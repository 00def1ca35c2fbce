"""What each run was asked, what it read and what it answered, kept for a while."""

import os
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from ploomy.model.values import Value

KEPT = timedelta(days=14)


class Transcript(Value):
    prompt: str
    read: tuple[str, ...]
    answer: dict[str, Any] | None


class Transcripts:
    def __init__(self, home: Path) -> None:
        self._folder = home / "transcripts"

    def keep(self, run_id: str, transcript: Transcript, now: datetime) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = self._folder / f"{run_id}.json"
        file.write_text(transcript.model_dump_json(), encoding="utf-8")
        os.utime(file, (now.timestamp(), now.timestamp()))

    def get(self, run_id: str) -> Transcript | None:
        file = self._folder / f"{run_id}.json"
        return Transcript.model_validate_json(file.read_bytes()) if file.exists() else None

    def expire(self, now: datetime) -> None:
        for file in self._folder.glob("*.json"):
            with suppress(FileNotFoundError):  # another Ploomy was first
                if file.stat().st_mtime < (now - KEPT).timestamp():
                    file.unlink()
