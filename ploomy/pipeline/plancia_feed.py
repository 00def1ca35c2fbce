"""Feeds the journal to Plancia from a thread of its own, so that Plancia never holds up a plan."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import fields
from datetime import datetime
from pathlib import Path

from filelock import Timeout

from plancia_bridge import Bridge, Card, Ending, Entry, Run
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.settings import Settings
from ploomy.store import reader
from ploomy.store.store import Store
from ploomy.text.speech import repo_name, spoken

log = logging.getLogger(__name__)

# Seconds. The longest that a start or an exit waits for Plancia.
PATIENCE = 2.0
LOOK_EVERY = 0.5
# Also finds a Plancia installed since, and entries that another process could not deliver.
IDLE_CHECK = 30.0


@asynccontextmanager
async def feeding_plancia(settings: Settings, store: Store) -> AsyncIterator[None]:
    if not settings.plancia:
        yield
        return
    feed = _Feed(
        bridge_for(settings, store.clock),
        settings.plancia_home,
        reader.Reader(settings.db_path).last_id,
    )
    feed.start()
    try:
        await asyncio.to_thread(feed.tried.wait, PATIENCE)
        yield
    finally:
        feed.finishing.set()
        try:
            await asyncio.to_thread(feed.join, PATIENCE)
        finally:
            feed.abandoned = True


def bridge_for(settings: Settings, clock: Clock) -> Bridge:
    memory = Path(f"{settings.db_path.resolve()}.plancia")
    entries = _Journal(reader.Reader(settings.db_path))
    return Bridge(settings.plancia_home, settings.work_dir, memory, entries, clock.now)


class _Feed(threading.Thread):
    """A daemon thread: a batch may be cut off anywhere, so exit need not wait for one."""

    def __init__(self, bridge: Bridge, home: Path, last_entry: Callable[[], int]) -> None:
        super().__init__(name="plancia", daemon=True)
        self.tried = threading.Event()
        self.finishing = threading.Event()
        self.abandoned = False
        self._bridge = bridge
        self._home = home
        self._last_entry = last_entry
        self._warned: set[str] = set()

    def run(self) -> None:
        fed, retry, due = None, LOOK_EVERY, 0.0
        while True:
            last = self.finishing.is_set()
            with suppress(PloomyError):  # our own database is in trouble, which others report
                entry = self._last_entry() if self._home.exists() else fed
                if entry != fed or last or time.monotonic() >= due:
                    fed, drained = entry, self._drain()
                    due = time.monotonic() + (IDLE_CHECK if drained else retry)
                    retry = LOOK_EVERY if drained else min(retry * 2, IDLE_CHECK)
            self.tried.set()
            if last:
                return
            self.finishing.wait(LOOK_EVERY)

    def _drain(self) -> bool:
        try:
            while not self.abandoned and self._bridge.step():
                pass
        except Timeout:  # another Ploomy process is draining
            return False
        except Exception as error:
            self._warn_once(str(error))
            return False
        return True

    def _warn_once(self, reason: str) -> None:
        if reason not in self._warned:
            self._warned.add(reason)
            log.warning(
                "Plancia at %s cannot be updated: %s. Plans go on, and it will catch up when it "
                "can. PLANNER_PLANCIA=off stops trying.",
                self._home,
                reason.rstrip("."),
            )


class _Journal:
    """The journal in the bridge's terms, without the words that must stay out of Plancia."""

    def __init__(self, source: reader.Reader) -> None:
        self._source = source

    def entries(self, after: int, limit: int) -> list[Entry]:
        return [_entry(each) for each in self._source.entries(after, limit)]

    def last_id(self) -> int:
        return self._source.last_id()

    def open_cards(self) -> list[Card]:
        cards = (*self._source.open_cards(), *self._source.finished_cards(None, ready=True))
        return [_card(each) for each in {card.key: card for card in cards}.values()]


def _entry(entry: reader.Entry) -> Entry:
    run = _run(entry) if entry.kind in ("run_started", "run_ended") else None
    before = entry.detail.get("from")
    return Entry(entry.id, entry.uid, entry.at, entry.kind, _card(entry.card), before, run)


def _run(entry: reader.Entry) -> Run:
    detail, ending = entry.detail, None
    if entry.kind == "run_ended":
        ending = Ending(**{field.name: detail[field.name] for field in fields(Ending)})
    started_at = datetime.fromisoformat(detail["started_at"])
    return Run(detail["run"], detail["task"], detail["agent"], started_at, ending)


def _card(card: reader.Card) -> Card:
    return Card(
        key=card.key,
        repo=card.repo,
        name=repo_name(card.repo),
        number=card.number,
        folder=Path(card.folder) if card.folder else None,
        title=spoken(card.trusted_title),
        url=card.url,
        plan_url=card.plan_url,
        state=card.state.value,
        stage=card.stage,
        since=card.since,
        hold=card.hold.kind if card.hold else None,
        needs_person=card.needs_person,
        closed=card.closed,
        stale_files=len(card.stale),
        approved=card.approval is not None,
    )
