"""Draining the journal into Plancia, exactly once.

A batch changes three files that share no transaction, in this order: our next memory is staged,
with the batch's log lines and a new mark; Plancia's rows are committed, with that mark; the lines
are appended; the memory is promoted. After a crash, the mark in Plancia tells whether a staged
batch is to be finished or thrown away.
"""

import hashlib
import secrets
import sqlite3
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from plancia_bridge import event_log, home
from plancia_bridge.batch import Batch
from plancia_bridge.entries import record, show_open_plans
from plancia_bridge.memory import LAYOUT, Memory, MemoryFile
from plancia_bridge.projects import Projects, linked
from plancia_bridge.values import Card, Entry, Journal
from plancia_bridge.wording import Words

BATCH_SIZE = 100


class Bridge:
    def __init__(
        self,
        plancia_home: Path,
        work_root: Path,
        memory_path: Path,
        journal: Journal,
        now: Callable[[], datetime],
    ) -> None:
        memory_path = memory_path.resolve()
        self._home = plancia_home
        self._work_root = work_root.resolve()  # as an agent's transcript will spell it
        self._file = MemoryFile(memory_path)
        self._lock_path = f"{memory_path}.lock"
        # Two Ploomys with a database each may feed one Plancia.
        self._mark_key = f"ploomy:{hashlib.sha256(bytes(memory_path)).hexdigest()[:8]}"
        self._journal = journal
        self._now = now

    def step(self) -> bool:
        """Write one batch, and say whether there was one. After an error, call it again."""
        if not home.installed(self._home):
            return False
        with FileLock(self._lock_path, timeout=home.LOCK_WAIT):
            memory = self._file.current() or self._start_here(Memory())
            with closing(home.connect(self._home, "rw")) as db:
                home.check_schema(db)
                return self._write(db, self._recover(db, memory))

    def _recover(self, db: sqlite3.Connection, memory: Memory) -> Memory:
        mark = home.meta(db, self._mark_key)
        if staged := self._file.staged():
            if staged.mark == mark:
                event_log.append(self._home, event_log.missing(self._home, staged.lines))
                self._file.promote()
                memory = staged
            else:
                self._file.discard()
        if memory.mark not in (None, mark):  # another Plancia: our rows were not deleted by hand
            return self._start_here(Memory())
        if memory.uid != self._uid_at(memory.cursor):  # another journal
            return self._start_here(Memory(mark=memory.mark, tasks=memory.tasks))
        return memory

    def _start_here(self, memory: Memory) -> Memory:
        """What came before is not replayed; the plans that are still open stand for it."""
        memory.cursor = self._journal.last_id()
        memory.uid = self._uid_at(memory.cursor)
        self._file.stage(memory)
        self._file.promote()
        return memory

    def _uid_at(self, cursor: int) -> str | None:
        found = self._journal.entries(cursor - 1, 1) if cursor else []
        return found[0].uid if found else None

    def _write(self, db: sqlite3.Connection, memory: Memory) -> bool:
        config = home.read_config(self._home)
        # Read first: if no entry follows the cursor after this, the cards are as of the cursor.
        cards = self._journal.open_cards() if memory.owes_open_plans else []
        entries = self._journal.entries(memory.cursor, BATCH_SIZE)
        root = self._work_root
        owes_link = not (linked(db, "path", str(root)) or config.keeps_private(root))
        if not (entries or memory.owes_open_plans or owes_link):
            return False

        now = self._now()
        batch = Batch(db, memory, Projects(db, root, home.stamp(now)), Words(config.italian), now)
        memory.lines, memory.mark = [], secrets.token_hex(8)
        db.execute("BEGIN IMMEDIATE")
        if owes_link:
            batch.projects.link_work_root(root)
        _fill(batch, config, entries, cards)
        if db.total_changes:
            # The recap's cache would not notice a new run, or two edits in one second.
            # Each compartment has one, with `@` and its name.
            db.execute("DELETE FROM meta WHERE key GLOB 'recap_impronta*'")
        db.execute("REPLACE INTO meta (key, value) VALUES (?, ?)", (self._mark_key, memory.mark))
        self._file.stage(memory)
        db.execute("COMMIT")
        event_log.append(self._home, memory.lines)
        self._file.promote()
        return True


def _fill(batch: Batch, config: home.Config, entries: list[Entry], cards: list[Card]) -> None:
    def shown(card: Card) -> bool:
        return card.state != "HELD" and not (card.folder and config.keeps_private(card.folder))

    memory = batch.memory
    for entry in entries:
        if shown(entry.card):
            record(batch, entry)
        memory.cursor, memory.uid = entry.id, entry.uid
    if memory.owes_open_plans and not entries:
        show_open_plans(batch, [card for card in cards if shown(card)])
        memory.layout = LAYOUT
