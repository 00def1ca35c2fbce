"""The baseline. The TypeScript daemon's `issue_tasks` may share the file, and is left alone."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "plans",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("repo_id", sa.Integer, index=True),
        sa.Column("number", sa.Integer),
        sa.Column("repo", sa.String, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("since", sa.DateTime, nullable=False),
        sa.Column("stamp", sa.String, nullable=False),
        sa.Column("busy", sa.Boolean, nullable=False, index=True),
        sa.Column("followed", sa.Boolean, nullable=False),
        sa.Column("branch", sa.String),
        sa.Column("card", sa.String, nullable=False),
        sa.Column("record", sa.String, nullable=False),
        sa.Index("ix_plans_state_since", "state", "since"),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("plan_key", sa.String, nullable=False, index=True),
        sa.Column("task", sa.String, nullable=False),
        sa.Column("agent", sa.String, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False, index=True),
        sa.Column("ended_at", sa.DateTime),
        sa.Column("outcome", sa.String),
        sa.Column("detail", sa.String, nullable=False),
        sa.Column("session", sa.String),
        sa.Column("model", sa.String),
        sa.Column("input_tokens", sa.Integer, nullable=False),
        sa.Column("output_tokens", sa.Integer, nullable=False),
        sa.Column("cost", sa.Float),
    )
    op.create_table(
        "journal",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("uid", sa.String, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False, index=True),
        sa.Column("plan_key", sa.String, nullable=False, index=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("card", sa.String, nullable=False),
        sa.Column("detail", sa.String, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "pauses",
        sa.Column("service", sa.String, primary_key=True),
        sa.Column("record", sa.String, nullable=False),
    )
    op.create_table(
        "requests",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("action", sa.String, nullable=False),
        sa.Column("plan_key", sa.String),
    )
