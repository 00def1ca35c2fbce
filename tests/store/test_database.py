import sqlite3
from contextlib import closing

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlmodel import SQLModel, create_engine

from ploomy.errors import PloomyError
from ploomy.store.database import REVISION, open_database


def test_the_migrations_build_the_tables_that_a_new_database_gets(tmp_path):
    config = Config()
    config.set_main_option("script_location", "ploomy.store:migrations")
    migrated, new = create_engine("sqlite://"), open_database(tmp_path / "state.db")
    with migrated.begin() as config.attributes["connection"]:
        command.upgrade(config, "head")
    for engine in (migrated, new):
        with engine.connect() as connection:
            context = MigrationContext.configure(connection, opts={"compare_type": False})
            assert compare_metadata(context, SQLModel.metadata) == []
            assert context.get_current_heads() == (REVISION,)
        engine.dispose()
    assert (tmp_path / "state.db").stat().st_mode & 0o777 == 0o600


def test_a_database_of_a_newer_release_is_refused(tmp_path):
    path = tmp_path / "state.db"
    open_database(path).dispose()
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(PloomyError, match="newer Ploomy"):
        open_database(path)
