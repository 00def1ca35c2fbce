"""`ploomy recap`: a day in three sentences. For programs, also its plans and what to do now."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path

from ploomy.cli.views import screen, status
from ploomy.cli.views.events import was_found
from ploomy.cli.views.screen import wrapped
from ploomy.cli.views.spoken_recap import the_day, the_work, what_waits
from ploomy.cli.views.text import listed, one_line
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.model.pauses import Pause
from ploomy.model.states import AWAITING, UNDER_WAY, State
from ploomy.store.lock import daemon_is_running
from ploomy.store.reader import Card, Entry, Reader
from ploomy.templating import counted

_DAYS_AGO = {"today": 0, "yesterday": 1}
_HAPPENINGS = (
    *("started", "asked", "finished", "answered", "failed", "paused", "cancelled"),
    *("pull_request", "went_stale", "shipped"),
)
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
    worked = [run.plan_key for run in runs if run.outcome != "paused"]
    cost = round(sum(run.cost or 0 for run in runs), 6)

    # From here on it is how things stand now, whichever day is told.
    cards = _open_cards(reader)
    pauses = reader.pauses_in_force(now)
    unserved = [card for card in cards if card.number and card.state in UNDER_WAY]
    unserved = unserved if unserved and not daemon_is_running(reader.path) else []

    told, named = the_day(day, today, happened, len(set(worked)), cost)
    text = " ".join([told, what_waits(cards, named), the_work(cards, pauses, len(unserved))])
    if as_json:
        figures = {"day": str(day), "text": text, "runs": len(worked), "cost": cost}
        refs = {kind: [card.ref for card in plans] for kind, plans in happened.items()}
        steps = [one_line(step) for step in _next_steps(cards, pauses, len(unserved), now)]
        screen.print_json({**figures, **refs, "next": steps})
    else:
        screen.print_lines(wrapped(text, screen.width()))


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
            is_cancelled = card.state is State.CANCELLED and not card.waits_for_answer
            if kind != "cancelled" or is_cancelled:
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
    if entry.kind == "stage" and card.stage == "shipped":
        yield "shipped"


def _open_cards(reader: Reader) -> list[Card]:
    ready = reader.finished_cards(None, ready=True)
    found = (*reader.unfinished_cards(), *reader.asking_cards(), *reader.stale_cards(), *ready)
    cards = {card.key: card for card in found}  # a plan that two reads find is counted once
    return [card for card in cards.values() if card.state is not State.HELD]


def _next_steps(
    cards: list[Card], pauses: list[Pause], unserved: int, now: datetime
) -> Iterator[str]:
    if unserved:
        waiting = counted(unserved, "plan")
        yield f"The daemon is not running, with {waiting} unfinished. {status.START_DAEMON}"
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
    if ready := [card.ref for card in cards if card.stage == "ready" and card.number]:
        yield f"Approve or turn down {listed(ready)}."
    if stale := [card.ref for card in cards if card.stale]:
        yield f"Comment `/ploomy revise` on {listed(stale)}, where the plan may be stale."
    for pause in pauses:
        if not status.pause_needs_user(pause):
            yield f"Wait: {status.held_by(pause.hold, now)}"


def _is_stuck(card: Card) -> bool:
    if card.state in AWAITING:
        return card.number is None
    return card.needs_person or (card.hold is not None and card.hold.kind == "daily-cap")
