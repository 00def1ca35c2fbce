"""`ploomy recap`: a day in a few sentences, and what is worth doing now."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path

from ploomy.cli.views import screen, status
from ploomy.cli.views.cost import unpriced
from ploomy.cli.views.events import was_found
from ploomy.cli.views.screen import Line, wrapped
from ploomy.cli.views.text import listed, one_line
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.model.states import AWAITING, UNDER_WAY, State
from ploomy.model.usage import price
from ploomy.store.lock import daemon_is_running
from ploomy.store.reader import Card, Entry, Reader
from ploomy.templating import counted

_DAYS_AGO = {"today": 0, "yesterday": 1}
_HAPPENINGS = {
    "started": "Ploomy started on {}.",
    "asked": "It asked questions on {}.",
    "finished": "It finished planning {}.",
    "answered": "It answered {}, with no plan.",
    "failed": "It met a failure on {}.",
    "paused": "It had to pause on {}.",
    "cancelled": "It stopped work on {}.",
    "pull_request": "A pull request came for {}.",
    "went_stale": "The code changed under {}.",
}
_ARRIVALS = {
    **dict.fromkeys(AWAITING, "asked"),
    State.DONE: "finished",
    State.ANSWERED: "answered",
    State.FAILED: "failed",
    State.CANCELLED: "cancelled",
}


def print_recap(db_path: Path, named_day: str, as_json: bool) -> None:
    reader, now = Reader(db_path), Clock().now()
    today = now.astimezone().date()
    day = _day(named_day, today)
    start, end = (datetime.combine(day + timedelta(n), time()).astimezone() for n in (0, 1))
    happened = _happened(reader.entries_between(start, end))
    runs = reader.runs_between(start, end)
    worked = sum(run.outcome != "paused" for run in runs)
    cost = round(sum(run.cost or 0 for run in runs), 6)
    when = {0: "Today", 1: "Yesterday"}.get((today - day).days, f"On {day:%A}, {day}")
    story = _story(when, happened, worked, price(cost, unpriced(runs)))
    steps = [one_line(step) for step in _next_steps(reader, now)]
    if as_json:
        figures = {"day": str(day), "text": story, "runs": worked, "cost": cost}
        refs = {kind: [card.ref for card in cards] for kind, cards in happened.items()}
        screen.print_json({**figures, **refs, "next": steps})
    else:
        screen.print_lines(_lines(story, steps, screen.width()))


def _day(named: str, today: date) -> date:
    text = named.strip().lower()
    if text in _DAYS_AGO:
        return today - timedelta(_DAYS_AGO[text])
    try:
        day = date.fromisoformat(text)
    except ValueError:
        day = None
    if day is None or not date(1970, 1, 2) <= day <= today:
        raise PloomyError(
            f"There is no recap for {named!r}.",
            f"Give --day today, yesterday, or a date up to {today}, written like that.",
        )
    return day


def _happened(entries: list[Entry]) -> dict[str, list[Card]]:
    """For each kind of happening, the plans that it happened to, each once."""
    latest = {entry.plan_key: entry.card for entry in entries}
    found: dict[str, dict[str, Card]] = {kind: {} for kind in _HAPPENINGS}
    for entry in entries:
        for kind in _happenings(entry):
            card = latest[entry.plan_key]
            if kind != "cancelled" or card.state is State.CANCELLED:
                found[kind][card.key] = card
    return {kind: list(plans.values()) for kind, plans in found.items()}


def _happenings(entry: Entry) -> Iterator[str]:
    card = entry.card
    if entry.kind == "state" and card.state is not State.HELD and not was_found(entry):
        if entry.detail["from"] not in UNDER_WAY:
            yield "started"
        if card.state in _ARRIVALS:
            yield _ARRIVALS[card.state]
    if entry.kind in ("state", "paused") and status.phase(card) == "paused":
        yield "paused"
    if entry.kind == "pull" and card.pulls:
        yield "pull_request"
    if entry.kind == "drift" and card.stale:
        yield "went_stale"


def _story(when: str, happened: dict[str, list[Card]], runs: int, cost: str) -> str:
    told = [_HAPPENINGS[kind].format(_names(cards)) for kind, cards in happened.items() if cards]
    if runs:
        costing = f", for {cost}" if cost else ""
        told.append(f"It made {counted(runs, 'agent run')}{costing}.")
    first, *rest = told or ["Nothing happened."]
    subject, _, predicate = first.partition(" ")
    subject = "Ploomy" if subject in ("It", "Ploomy") else subject.lower()
    return one_line(" ".join([f"{when}, {subject} {predicate}", *rest]))


def _names(cards: list[Card]) -> str:
    return listed([card.ref if card.number else f"“{card.title}” in {card.repo}" for card in cards])


def _next_steps(reader: Reader, now: datetime) -> Iterator[str]:
    """From how things stand now, whichever day is told."""
    cards = [card for card in reader.unfinished_cards() if card.state is not State.HELD]
    on_github = [card for card in cards if card.number]
    if on_github and not daemon_is_running(reader.path):
        waiting = counted(len(on_github), "plan")
        yield f"The daemon is not running, with {waiting} unfinished. {status.START_DAEMON}"
    pauses = reader.pauses_in_force(now)
    for pause in filter(status.pause_needs_user, pauses):
        yield str(status.held_by(pause.hold, now))
    if asking := [card.ref for card in cards if card.state in AWAITING and card.number]:
        yield f"Answer the questions on {listed(asking)}."
    told = {pause.hold.kind for pause in pauses}
    stuck = [
        card for card in cards if _is_stuck(card) and not (card.hold and card.hold.kind in told)
    ]
    for card in stuck[:3]:
        yield f"{card.ref}: {status.waits_for(card, now)}"
    if stuck[3:]:
        yield f"See `ploomy board` for {counted(len(stuck[3:]), 'more stopped plan')}."
    if stale := [card.ref for card in reader.stale_cards()]:
        yield f"Comment `/ploomy revise` on {listed(stale)}, where the plan may be stale."
    for pause in pauses:
        if not status.pause_needs_user(pause):
            yield f"Wait: {status.held_by(pause.hold, now)}"


def _is_stuck(card: Card) -> bool:
    if card.state in AWAITING:
        return card.number is None
    return card.needs_person or (card.hold is not None and card.hold.kind == "daily-cap")


def _lines(story: str, steps: list[str], columns: int) -> Iterator[Line]:
    yield from wrapped(story if steps else f"{story} Nothing needs you now.", columns)
    if steps:
        yield Line()
        yield Line("Worth doing next", "bold")
    for step in steps:
        yield from wrapped(step, columns, "  - ")
