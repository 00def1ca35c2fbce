"""The third release's changes to the tables and to the plan records."""

import json
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _move_terminal_jobs()  # first, since it reads records of format 2


def _move_terminal_jobs() -> None:
    """A terminal's `ask` and `check` leave the plan records for a table of their own."""
    op.create_table(
        "job_runs",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("fingerprint", sa.String, nullable=False),
        sa.Column("pending", sa.String),
        sa.Column("session", sa.String),
        sa.Column("answer", sa.String),
    )
    db = op.get_bind()
    query = "SELECT key, CAST(record AS BLOB) FROM plans WHERE number IS NULL"
    for key, record in db.exec_driver_sql(query).all():
        with suppress(ValueError, LookupError, TypeError):  # a damaged record has nothing to move
            move = _move_from_copy if key.startswith("aside-") else _move_from_terminal_plan
            move(db, key, json.loads(record))
    # The copy of a GitHub plan that these jobs were run on had that plan's key, after "aside-".
    db.exec_driver_sql("""
        UPDATE plans SET
            record = json_set(record, '$.total_cost', json_extract(record, '$.total_cost') + (
                SELECT total(cost) FROM runs WHERE plan_key = 'aside-' || key)),
            card = json_set(card, '$.cost', json_extract(card, '$.cost') + (
                SELECT total(cost) FROM runs WHERE plan_key = 'aside-' || key))
        WHERE 'aside-' || key IN (SELECT plan_key FROM runs)
            AND json_valid(record) AND json_valid(card)""")
    db.exec_driver_sql("""
        UPDATE journal SET plan_key = substr(plan_key, 7), card = coalesce(
            (SELECT card FROM journal AS own WHERE own.plan_key = substr(journal.plan_key, 7)
                AND own.id < journal.id ORDER BY own.id DESC LIMIT 1),
            json_set(card, '$.key', substr(plan_key, 7)))
        WHERE plan_key GLOB 'aside-*'""")
    db.exec_driver_sql(
        "UPDATE runs SET plan_key = substr(plan_key, 7) WHERE plan_key GLOB 'aside-*'"
    )
    db.exec_driver_sql("DELETE FROM plans WHERE key GLOB 'aside-*'")


def _move_from_copy(db: sa.Connection, key: str, plan: dict[str, Any]) -> None:
    """The runs that counted towards the cap of the copy's version go on counting."""
    _keep_pending(db, plan["runs"])
    db.exec_driver_sql(
        """
        INSERT INTO job_runs (id, version, fingerprint)
        SELECT id, ?, '' FROM runs WHERE plan_key = ? AND outcome != 'paused'
        ORDER BY started_at DESC LIMIT ?""",
        (plan["work"]["version"], key, plan["work"]["spent"]["runs"]),
    )


def _move_from_terminal_plan(db: sa.Connection, key: str, plan: dict[str, Any]) -> None:
    """Only a command that was killed has left a job here."""
    if not plan["inbox"]["jobs"]:
        return
    _keep_pending(db, [run for run in plan["runs"] if run["job"].get("request")])
    runs = [run for run in plan["runs"] if not run["job"].get("request")]
    plan |= {"runs": runs, "hold": None, "inbox": plan["inbox"] | {"jobs": []}}
    db.exec_driver_sql(
        """
        UPDATE plans SET record = ?, card = json_set(card, '$.hold', NULL),
            busy = ? OR state NOT IN ('DONE', 'ANSWERED', 'CANCELLED')
        WHERE key = ? AND json_valid(card)""",
        (json.dumps(plan), bool(runs or plan["outbox"]["due"]), key),
    )


def _keep_pending(db: sa.Connection, runs: list[dict[str, Any]]) -> None:
    for run in runs:
        db.exec_driver_sql(
            "INSERT INTO job_runs (id, version, fingerprint, pending) VALUES (?, ?, '', ?)",
            (run["id"], run["version"], json.dumps(run)),
        )
