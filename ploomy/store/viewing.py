"""A connection for the views. It changes nothing, leaves no files, and migrates nothing."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

# A view migrates nothing, so an older file's rows are shown as the migrations would leave them.
# Each entry is a table that is missing from older files, and the views that make up for it.
_FOR_OLDER_FILES = {
    "set_aside": "CREATE TEMP TABLE set_aside (at, key, repo, number);",
    "job_runs": """
        CREATE TEMP VIEW plans AS SELECT * FROM main.plans WHERE key NOT GLOB 'aside-*';
        CREATE TEMP VIEW runs AS
            SELECT id, replace(plan_key, 'aside-', '') AS plan_key, task, agent, started_at,
                ended_at, outcome, detail, session, model, input_tokens, output_tokens, cost
            FROM main.runs;""",
}


@contextmanager
def open_for_viewing(db_path: Path) -> Iterator[sqlite3.Connection | None]:
    """None until Ploomy has made its tables."""
    if not db_path.exists():
        yield None
        return
    # Where nobody has the file open, "ro" would leave -wal and -shm files behind.
    path = db_path.resolve()
    mode = "ro" if Path(f"{path}-wal").exists() else "rw"
    with closing(sqlite3.connect(f"{path.as_uri()}?mode={mode}", uri=True)) as db:
        tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
        if "journal" not in tables:
            yield None
            return
        stand_ins = (script for table, script in _FOR_OLDER_FILES.items() if table not in tables)
        db.executescript(f"PRAGMA temp_store = MEMORY; {''.join(stand_ins)} PRAGMA query_only = ON")
        yield db
