"""What each journal entry, and the first look at the open plans, does in Plancia."""

from plancia_bridge import runs, tasks
from plancia_bridge.batch import Batch, naming
from plancia_bridge.home import insert, stamp
from plancia_bridge.rows import OPEN, PLAN_TAG
from plancia_bridge.values import Card, Entry
from plancia_bridge.wording import signed


def record(batch: Batch, entry: Entry) -> None:
    card, run = entry.card, entry.run
    if run and run.ending:
        runs.end(batch, card, run, run.ending, entry.at)
    elif run:
        runs.start(batch, card, run)
    else:
        _record_change(batch, entry)


def show_open_plans(batch: Batch, cards: list[Card]) -> None:
    tasks.shelve_second_tasks(batch, cards)
    tasks.shelve_all_but(batch, cards)
    for card in cards:
        tasks.show_plan(batch, card, batch.now, news=False)


def _record_change(batch: Batch, entry: Entry) -> None:
    card = entry.card
    # A plan that is first seen past the queue was found on GitHub: it moved some other day.
    found = entry.before in (None, "HELD") and card.state != "PENDING" and bool(card.number)
    moved = entry.kind == "state" and not found
    if entry.kind == "renamed" and entry.before:
        batch.projects.rename(entry.before, card.repo)
    # A decision comes as several entries with one card, and any of them may be the first.
    is_open = (task := batch.task(PLAN_TAG + card.key)) is not None and task["status"] in OPEN
    tasks.show_plan(batch, card, entry.at, news=moved or (is_open and entry.kind != "state"))
    if moved:
        _log_transition(batch, entry)


def _log_transition(batch: Batch, entry: Entry) -> None:
    card = entry.card
    title, project = signed(batch.words.about(card.state, card)), batch.project_of(card)
    before = None if entry.before == "HELD" else entry.before
    data = naming(card) | {"stato": card.state, "da": before, "url": card.url or None}
    batch.log("piano.stato", entry.at, title, project, data)
    insert(
        batch.db,
        "events",
        ts=stamp(entry.at),
        kind="piano",
        title=title,
        project_id=project,
        source="ploomy",
    )
