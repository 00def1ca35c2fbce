"""Which of Plancia's projects a plan belongs to. Only exact matches count."""

import re
import sqlite3
from configparser import ConfigParser, Error
from itertools import chain, count
from pathlib import Path

from plancia_bridge.home import insert
from plancia_bridge.values import Card
from plancia_bridge.wording import one_line

_OUR_LINK = "ploomy"
_OWNER_AND_NAME = re.compile(r"(?:\w+://[^/]+/|[^/:]+:)([\w.-]+/[\w.-]+?)(?:\.git)?/*")
_FOLDERS = """
    SELECT value AS path, project_id FROM project_links WHERE kind = 'path'
    UNION ALL
    SELECT local_path, project_id FROM repos WHERE local_path != '' AND project_id IS NOT NULL"""


class Projects:
    """Make it before the transaction: it reads the user's folders, which can be slow."""

    def __init__(self, db: sqlite3.Connection, work_root: Path, now: str) -> None:
        self._db = db
        self._now = now
        folders = {row["path"] for row in db.execute(_FOLDERS)}
        self._origins = {
            folder: _origin(Path(folder))
            for folder in folders
            if not Path(folder).is_relative_to(work_root)
        }

    def link_work_root(self, root: Path) -> None:
        """Without this, Plancia makes a project of each checkout that an agent has run in."""
        if linked(self._db, "path", str(root)) is None:
            self._create("ploomy-work", "Ploomy", "infra", "path", str(root))

    def _with_checkout(self, card: Card) -> int | None:
        """The project that holds the user's own checkout of this repository."""
        folders = self._db.execute(_FOLDERS).fetchall()
        same_folder = (row for row in folders if Path(row["path"]) == card.folder)
        repo = card.repo.casefold()
        same_origin = (row for row in folders if self._origins.get(row["path"]) == repo)
        return next((row["project_id"] for row in chain(same_folder, same_origin)), None)

    def of(self, card: Card) -> int:
        name = one_line(card.repo, 140)
        return (
            self._with_checkout(card)
            or self._listing(card.repo)
            or linked(self._db, _OUR_LINK, name.casefold())
            or self._create(_slug(name), name, "progetto", _OUR_LINK, name.casefold())
        )

    def rename(self, old: str, new: str) -> None:
        """A project that we made follows its repository, and keeps a name that the user gave it."""
        project = linked(self._db, _OUR_LINK, old.casefold())
        self._db.execute(
            "UPDATE OR IGNORE project_links SET value = ? WHERE kind = ? AND value = ?",
            (new.casefold(), _OUR_LINK, old.casefold()),
        )
        self._db.execute(
            "UPDATE projects SET name = ? WHERE id = ? AND name = ?", (new, project, old)
        )

    def key(self, project: int | None) -> str | None:
        row = self._db.execute("SELECT key FROM projects WHERE id = ?", (project,)).fetchone()
        return row["key"] if row else None

    def touch(self, project: int | None, at: str) -> None:
        self._db.execute(
            "UPDATE projects SET last_activity = ? "
            "WHERE id = ? AND coalesce(last_activity, '') < ?",
            (at, project, at),
        )

    def _listing(self, repo: str) -> int | None:
        rows = self._db.execute("SELECT url, project_id FROM repos WHERE project_id IS NOT NULL")
        listed = {_owner_and_name(row["url"] or ""): row["project_id"] for row in rows}
        return listed.get(repo.casefold())

    def _create(self, key: str, name: str, kind: str, link_kind: str, link: str) -> int:
        taken = {row["key"] for row in self._db.execute("SELECT key FROM projects")}
        keys = chain([key], (f"{key}-{number}" for number in count(2)))
        project = insert(
            self._db,
            "projects",
            key=next(each for each in keys if each not in taken),
            name=name,
            kind=kind,
            auto=0,  # Plancia archives idle projects that it takes for its own guesses
            created_at=self._now,
            updated_at=self._now,
        )
        insert(self._db, "project_links", project_id=project, kind=link_kind, value=link)
        return project


def linked(db: sqlite3.Connection, kind: str, value: str) -> int | None:
    query = "SELECT project_id FROM project_links WHERE kind = ? AND value = ?"
    row = db.execute(query, (kind, value)).fetchone()
    return row["project_id"] if row else None


def _origin(folder: Path) -> str | None:
    # Read, not asked of git: a user can have hundreds of linked folders.
    config = ConfigParser(strict=False, allow_no_value=True, interpolation=None)
    try:
        text = (folder / ".git" / "config").read_text("utf-8", errors="replace")
        config.read_file(line.strip() for line in text.splitlines())
        return _owner_and_name(config.get('remote "origin"', "url") or "")
    except (OSError, Error):
        return None


def _owner_and_name(url: str) -> str | None:
    match = _OWNER_AND_NAME.fullmatch(url)
    return match[1].casefold() if match else None


def _slug(name: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", name.lower())) or "ploomy-plans"
