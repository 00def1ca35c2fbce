"""One transaction on Plancia's database, and the log lines that will follow its commit."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from plancia_bridge import event_log
from plancia_bridge.memory import Memory
from plancia_bridge.projects import Projects
from plancia_bridge.rows import PLAN_TAG
from plancia_bridge.values import Card
from plancia_bridge.wording import Words


@dataclass(frozen=True)
class Batch:
    db: sqlite3.Connection
    memory: Memory
    projects: Projects
    words: Words
    now: datetime

    def task(self, tag: str) -> sqlite3.Row | None:
        """By tag and never by id: Plancia gives a deleted task's id to the next one."""
        query = "SELECT * FROM tasks WHERE source = 'ploomy' AND tags = ? ORDER BY id"
        row: sqlite3.Row | None = self.db.execute(query, (tag,)).fetchone()
        return row

    def project_of(self, card: Card) -> int:
        """Where the user has moved a plan's task, its runs and events follow."""
        task = self.task(PLAN_TAG + card.key)
        return (task and task["project_id"]) or self.projects.of(card)

    def log(
        self, kind: str, at: datetime, title: str, project: int | None, data: Mapping[str, object]
    ) -> None:
        self.memory.lines.append(event_log.line(kind, at, title, self.projects.key(project), data))


def naming(card: Card) -> dict[str, object]:
    """How a log line names its plan."""
    return {"piano": card.key, "repo": card.repo, "issue": card.number}
