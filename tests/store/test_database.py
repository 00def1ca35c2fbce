import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.store.database import REVISION, open_database
from ploomy.store.store import Store
from tests.support.stored import plan_with, save


def test_a_new_database_has_the_tables_that_the_models_describe(tmp_path):
    engine = open_database(tmp_path / "state.db")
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


@pytest.mark.parametrize("wrong", [{"state": 3}, {"person": "asleep"}, {"since": None}])
def test_a_wrong_value_is_refused_and_the_stored_plan_stays(tmp_path, wrong):
    with closing(Store(tmp_path / "state.db", Clock())) as store:
        plan = plan_with("7-1", store.clock.now(), repo="acme/widgets", number=1)
        save(store, plan)
        last_entry = store.last_id()
        with pytest.raises(ValueError, match=next(iter(wrong))):
            save(store, plan.model_copy(update=wrong))
        assert (store.plan("7-1"), store.last_id()) == (plan, last_entry)
