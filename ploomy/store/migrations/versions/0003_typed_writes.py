"""The third release's changes to the tables and to the plan records."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    pass
