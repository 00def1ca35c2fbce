"""What was asked about a plan in the terminal. The daemon never reads this file."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter

from ploomy.files import write_whole
from ploomy.model.jobs import Exchange
from ploomy.rules.exchanges import latest

_EXCHANGES = TypeAdapter(tuple[Exchange, ...])
_FILE = "asked.json"


def asked_in(folder: Path) -> tuple[Exchange, ...]:
    file = folder / _FILE
    return _EXCHANGES.validate_json(file.read_bytes()) if file.exists() else ()


def keep_asked(folder: Path, exchanges: Sequence[Exchange]) -> None:
    write_whole(folder / _FILE, _EXCHANGES.dump_json(latest(exchanges)))
