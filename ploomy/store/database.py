"""Opening the database, and bringing its schema up to date."""

import sqlite3
from functools import partial
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Engine, create_engine, event, inspect, text
from sqlalchemy.engine import ExceptionContext

from ploomy.errors import PloomyError
from ploomy.store.faults import unusable
from ploomy.store.lock import daemon_is_running

REVISION = "0003"


def open_database(path: Path, *, as_daemon: bool = False) -> Engine:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    # Waiting for a lock blocks the event loop, and the daemon can try again later.
    waiting = {"timeout": 1 if as_daemon else 30}
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args=waiting)
    event.listen(engine, "connect", _configure)
    event.listen(engine, "handle_error", partial(_explain, path))
    with FileLock(f"{path}.migrating"):
        if (revision := _revision(engine)) != REVISION:
            if revision and revision < REVISION and not as_daemon and daemon_is_running(path):
                remedy = "Run `ploomy service restart`, or stop that daemon, and try again."
                raise PloomyError(f"An older Ploomy is still running on {path}.", remedy)
            _migrate(engine, path)
    return engine


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    # Left to itself, sqlite3 begins no transaction for a read or for a change of schema.
    connection.isolation_level = None
    connection.execute("PRAGMA journal_mode=WAL")


def _explain(path: Path, context: ExceptionContext) -> None:
    error = context.original_exception
    if isinstance(error, sqlite3.DatabaseError) and not isinstance(error, sqlite3.IntegrityError):
        raise unusable(path, error) from error


def _revision(engine: Engine) -> str | None:
    with engine.connect() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        return str(connection.scalar(text("SELECT version_num FROM alembic_version")))


def _migrate(engine: Engine, path: Path) -> None:
    # Imported here: Alembic is slow to load, and is needed only once a release.
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config()
    config.set_main_option("script_location", "ploomy.store:migrations")
    with engine.begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise PloomyError(
                f"The database {path} was written by a newer Ploomy.",
                "Upgrade Ploomy; the file is unchanged.",
            ) from error
