"""The daemon's log: one readable line an event, in files of bounded size."""

import logging
import re
from logging.handlers import RotatingFileHandler
from pathlib import Path

MAX_BYTES = 2_000_000
_LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "warn": logging.WARNING}


class _OneLine(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", super().formatMessage(record))


def start_logging(folder: Path, level: str) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    everything, trouble = (
        RotatingFileHandler(folder / name, maxBytes=MAX_BYTES, backupCount=2, encoding="utf-8")
        for name in ("daemon.log", "daemon.err.log")
    )
    trouble.setLevel(logging.WARNING)
    for handler in (everything, trouble, logging.StreamHandler()):
        handler.setFormatter(
            _OneLine("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S")
        )
        logging.getLogger().addHandler(handler)
    # Libraries stay at warnings: httpx would log every address, signed ones too.
    for ours in ("ploomy", "plancia_bridge"):
        logging.getLogger(ours).setLevel(_LEVELS.get(level, logging.ERROR))
