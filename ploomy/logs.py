"""The daemon's log: one readable line an event, in files of bounded size."""

import logging
import re
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from os import fstat
from pathlib import Path

EVERYTHING, TROUBLE = "daemon.log", "daemon.err.log"
MAX_BYTES = 2_000_000
MAX_LINE = 4000
_LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "warn": logging.WARNING}


class _OneLine(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", super().formatMessage(record))[:MAX_LINE]


def start_logging(folder: Path, level: str, *, echo: bool = True) -> None:
    """`echo` repeats each line on stderr, which nothing rotates under a service."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    handlers: list[logging.Handler] = [
        RotatingFileHandler(
            folder / name,
            maxBytes=MAX_BYTES,
            backupCount=2,
            encoding="utf-8",
            errors="backslashreplace",
        )
        for name in (EVERYTHING, TROUBLE)
    ]
    handlers[1].setLevel(logging.WARNING)
    if echo:
        handlers.append(logging.StreamHandler())
    for handler in handlers:
        handler.setFormatter(
            _OneLine("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S")
        )
    logging.basicConfig(handlers=handlers, force=True)
    logging.captureWarnings(True)
    # Libraries stay at warnings: httpx would log every address, signed ones too.
    for ours in ("ploomy", "plancia_bridge"):
        logging.getLogger(ours).setLevel(_LEVELS.get(level, logging.ERROR))


def last_lines(path: Path, count: int) -> list[str]:
    """Reaches back into the file that was rotated last."""
    lines: deque[str] = deque(maxlen=count)
    for part in (Path(f"{path}.1"), path):
        with suppress(FileNotFoundError), part.open(encoding="utf-8", errors="replace") as file:
            lines.extend(line.rstrip("\n") for line in file)
    return list(lines)


def new_lines(path: Path) -> Iterator[str]:
    """Each line that is written after this call, across rotations, for ever."""
    return _follow(path, path.stat().st_size if path.exists() else 0)


def _follow(path: Path, offset: int) -> Iterator[str]:
    while True:
        with suppress(FileNotFoundError), path.open(encoding="utf-8", errors="replace") as file:
            file.seek(offset)
            offset, rotated = 0, False
            while not rotated:
                rotated = not path.exists() or path.stat().st_ino != fstat(file.fileno()).st_ino
                yield from (line.rstrip("\n") for line in file)
                time.sleep(0 if rotated else 0.25)
        time.sleep(0.05)
