"""`ploomy events`: the journal, one entry after another."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from ploomy.cli.views import screen, status
from ploomy.cli.views.screen import Line, wrapped
from ploomy.cli.views.text import dollars, listed, moment
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.model.states import State
from ploomy.store.reader import Entry, Reader
from ploomy.templating import sentence

BATCH = 500
BEFORE_FOLLOWING = 10
_ARRIVALS = {
    State.PENDING: "Queued.",
    State.QUESTIONING: "Reading the code.",
    State.AWAITING_USER: "Waiting for answers.",
    State.DRAFTING: "Drafting.",
    State.REVIEWING: "In review.",
    State.FINALIZING: "Finalizing.",
    State.AWAITING_USER_FINAL: "Waiting for answers about the review.",
}
_ENDINGS = {
    "answered": "finished",
    "paused": "could not go on",
    "failed": "failed while",
    "interrupted": "was stopped while",
}


def print_events(db_path: Path, after: int | None, follow: bool, as_json: bool) -> None:
    reader = Reader(db_path)
    last = reader.last_id()
    if after is None:
        after = max(0, last - BEFORE_FOLLOWING) if follow else 0
    elif not 0 <= after <= last:
        # A cursor from another database would otherwise skip events in silence.
        raise PloomyError(f"There is no event {after}.", f"Give --after an ID from 0 to {last}.")
    if not (last or as_json):
        screen.print_lines([Line("No events yet.")])
    while True:
        if entries := reader.entries(after, BATCH):
            after = entries[-1].id
            if as_json:
                screen.print_json(*(entry.model_dump(mode="json") for entry in entries))
            else:
                screen.print_lines(_lines(entries, Clock().now(), screen.width()))
        elif follow:
            screen.wait(0.25)
        else:
            return


def was_found(entry: Entry) -> bool:
    """Whether the plan was taken up from its issue's comments, not worked on at this moment."""
    started_here = entry.card.state in (State.PENDING, State.HELD) or entry.card.number is None
    return entry.detail.get("from") in (None, State.HELD) and not started_here


def describe(entry: Entry, now: datetime) -> str:
    card, detail = entry.card, entry.detail
    match entry.kind:
        case "state":
            cause = card.hold and status.held_by(card.hold, now).cause
            return f"{_arrival(entry)} {cause or ''}"
        case "paused" if card.hold:
            verb = "Held" if card.state is State.HELD else "Paused"
            return f"{verb}: {status.held_by(card.hold, now).cause}"
        case "run_started":
            return f"{detail['agent'].title()} started {entry.doing}."
        case "run_ended":
            cost = f" ({dollars(detail['cost'])})" if detail["cost"] else ""
            ended = f"{detail['agent'].title()} {_ENDINGS[detail['outcome']]} {entry.doing}"
            return f"{ended}{cost}. {sentence(detail['detail'])}"
        case "drift":
            stale = f"May be stale: {listed(card.stale_because or card.stale)}."
            return stale if card.stale else "No longer stale."
        case "pull":
            links = " ".join(card.pulls)
            return f"Pull request: {links}" if links else "No pull request closes it now."
        case "approval":
            return status.approval(card) or "The approval was taken back."
        case "stage":
            return f"Now {status.stage(card)}." if card.stage else "The plan is no longer followed."
        case "checked" | "steps":
            return status.steps(card) if entry.kind == "steps" else status.last_check(card)
        case "closed" | "reopened":
            return f"The issue was {entry.kind}."
        case "renamed":
            return f"The repository was renamed from {detail['from']}."
    return f"{entry.kind.capitalize()}."


def _arrival(entry: Entry) -> str:
    card = entry.card
    match card.state:
        case State.DONE:
            found = "Found a finished plan on the issue."
            return found if was_found(entry) else f"Delivered version {card.version}."
        case State.ANSWERED:
            return (
                "Found an answer on the issue." if was_found(entry) else "Answered, with no plan."
            )
        case State.FAILED if card.failure:
            return f"Failed: {sentence(card.failure.cause)}"
        case State.CANCELLED:
            return status.cancellation(card)
    return _ARRIVALS.get(card.state, f"{card.state.capitalize()}.")


def _lines(entries: list[Entry], now: datetime, columns: int) -> Iterator[Line]:
    for entry in entries:
        lead = f"{entry.id:>4}  {moment(entry.at, now)}  "
        yield from wrapped(f"{entry.card.ref}: {describe(entry, now)}", columns, lead)
