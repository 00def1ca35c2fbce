"""What each journal entry, and the first look at the open plans, does in Plancia."""

from plancia_bridge import runs, tasks
from plancia_bridge.batch import Batch, naming
from plancia_bridge.home import insert, stamp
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
    tasks.shelve_all_but(batch, cards)
    for card in cards:
        tasks.show_plan(batch, card, batch.now, delivered=False)
        if card.state == "DONE" and card.plan_url:
            tasks.offer_implementation(batch, card, batch.now)
        tasks.follow_implementation(batch, card, batch.now)


def _record_change(batch: Batch, entry: Entry) -> None:
    card = entry.card
    # A plan that is first seen past the queue was found on GitHub: it moved some other day.
    found = entry.before in (None, "HELD") and card.state != "PENDING" and bool(card.number)
    moved = entry.kind == "state" and not found
    delivered = moved and card.state in ("DONE", "ANSWERED")
    if entry.kind == "renamed" and entry.before:
        batch.projects.rename(entry.before, card.repo)
    tasks.show_plan(batch, card, entry.at, delivered=delivered)
    if moved:
        _log_transition(batch, entry)
    if delivered and card.state == "DONE":
        tasks.offer_implementation(batch, card, entry.at)
    tasks.follow_implementation(batch, card, entry.at)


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
