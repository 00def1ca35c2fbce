"""Plancia's folder: whether it can be used, its database and its settings."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from unicodedata import normalize

from pydantic import BaseModel, ValidationError

SCHEMAS = ("5", "6")
LOCK_WAIT = 0.5

_COLUMNS = {
    "projects": "id key name kind auto created_at updated_at last_activity",
    "project_links": "id project_id kind value",
    "repos": "url project_id local_path",
    "tasks": "id title body status priority project_id due tags source session_id agent "
    "created_at updated_at done_at",
    "agenda": "fonte chiave titolo dettaglio stato stato_origine agente sessione project_id "
    "task_id creato_at aggiornato_at visto_at",
    "runs": "id agente modo prompt stato inizio fine esito token costo task_id",
    "sessions": "session_id project_id bytes_scanned title first_prompt started_at ended_at "
    "models tools in_tokens out_tokens agent updated_at",
    "events": "ts kind title project_id source",
}


@dataclass(frozen=True)
class Absent:
    pass


@dataclass(frozen=True)
class Usable:
    schema: int


@dataclass(frozen=True)
class Unusable:
    reason: str


class Unfit(Exception):
    """This Plancia is not one that we know how to write to."""


class Config(BaseModel):
    lingua: str | None = None
    cartelle_escluse: list[Path] | None = None

    @property
    def italian(self) -> bool:
        return (self.lingua or "it").lower().startswith("it")

    def keeps_private(self, folder: Path) -> bool:
        private = self.cartelle_escluse or ()
        return any(_folded(folder).is_relative_to(_folded(each)) for each in private)


def _folded(folder: Path) -> Path:
    """Plancia finds an excluded folder in any letter case, and a Mac however accents are stored."""
    return Path(normalize("NFD", str(folder.expanduser().resolve())).casefold())


def inspect(home: Path) -> Absent | Usable | Unusable:
    """Changes nothing."""
    try:
        if not installed(home):
            return Absent()
        read_config(home)
        # Opened "ro" while nobody else has it open, SQLite leaves -wal and -shm files behind.
        with closing(connect(home, "ro" if (home / "plancia.db-wal").exists() else "rw")) as db:
            return Usable(check_schema(db))
    except (Unfit, sqlite3.Error, OSError) as error:
        return Unusable(str(error))


def installed(home: Path) -> bool:
    return (home / "plancia.db").exists()


def read_config(home: Path) -> Config:
    try:
        return Config.model_validate_json((home / "config.json").read_bytes())
    except FileNotFoundError:
        return Config()
    except ValidationError:
        raise Unfit("its config.json is not valid, so its private folders are unknown") from None


def connect(home: Path, mode: str) -> sqlite3.Connection:
    uri = f"{(home / 'plancia.db').absolute().as_uri()}?mode={mode}"
    db = sqlite3.connect(uri, uri=True, timeout=LOCK_WAIT, isolation_level=None)
    db.row_factory = sqlite3.Row
    db.execute("PRAGMA foreign_keys = ON")
    return db


def check_schema(db: sqlite3.Connection) -> int:
    version = meta(db, "schema_version")
    if version not in SCHEMAS:
        raise Unfit(f"its schema is version {version}, and Ploomy knows {' and '.join(SCHEMAS)}")
    for table, needed in _COLUMNS.items():
        present = {row["name"] for row in db.execute(f"PRAGMA table_info({table})")}
        if missing := [column for column in needed.split() if column not in present]:
            raise Unfit(f"its table {table} has no column {missing[0]}")
    return int(version)


def meta(db: sqlite3.Connection, key: str) -> str | None:
    row = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return row["value"] if row else None


def insert(db: sqlite3.Connection, table: str, **values: object) -> int:
    names, places = ", ".join(values), ", ".join(f":{name}" for name in values)
    return db.execute(f"INSERT INTO {table} ({names}) VALUES ({places})", values).lastrowid or 0


def stamp(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
