"""Plancia's `eventi.jsonl`. Plancia rotates it; we only append."""

import json
import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from plancia_bridge.home import stamp


def line(
    kind: str, at: datetime, title: str, project: str | None, data: Mapping[str, object]
) -> str:
    # ASCII only: Plancia's privacy purge splits the file at Unicode line separators too.
    return json.dumps(
        {
            "schema": "plancia.evento/1",
            "id": secrets.token_hex(8),
            "ts": stamp(at),
            "tipo": kind,
            "titolo": title,
            "progetto": project,
            "origine": "ploomy",
            "dati": data,
        }
    )


def append(home: Path, lines: list[str]) -> None:
    if not lines:
        return
    with (home / "eventi.jsonl").open("a+b") as log:
        log.seek(max(log.tell() - 1, 0))
        torn = log.read(1) not in (b"", b"\n")
        log.write(("\n" * torn + "\n".join(lines) + "\n").encode())
        log.flush()
        os.fsync(log.fileno())


def missing(home: Path, lines: list[str]) -> list[str]:
    """Those that an interrupted append did not get into the log."""
    unseen = {each.encode(): each for each in lines}
    # In this order, a rotation between the two reads hides nothing.
    for name in ("eventi.jsonl", "eventi.1.jsonl"):
        with suppress(FileNotFoundError), (home / name).open("rb") as log:
            for found in log:
                unseen.pop(found.strip(), None)
    return list(unseen.values())
