"""`ploomy board`: the plans in groups, those that need the user first."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from rich.cells import cell_len

from ploomy.cli.views import screen, status
from ploomy.cli.views.screen import Line, fitted, wrapped
from ploomy.cli.views.text import dollars, plain, span
from ploomy.clock import Clock
from ploomy.model.pauses import Pause
from ploomy.model.states import FINISHED, State
from ploomy.store.lock import daemon_is_running, trouble_file
from ploomy.store.reader import Card, Reader
from ploomy.templating import counted

LATEST_FINISHED = 20
SET_ASIDE_SHOWN = timedelta(days=14)
_SHORTEST_TITLE = 16
_INDENT = " " * 4
_GROUPS = {
    "needs_you": ("Needs you", "bold yellow"),
    "ready": ("Ready for you", "bold green"),
    "under_way": ("Under way", "bold cyan"),
    "stale": ("May be stale", "bold magenta"),
    "held": ("Held", "bold"),
    "finished": ("Finished", "bold"),
}


@dataclass(frozen=True)
class Board:
    daemon_running: bool
    pauses: list[Pause]
    troubles: list[str]
    groups: dict[str, list[Card]]
    not_listed: int


def print_board(db_path: Path, everything: bool, watch: bool, as_json: bool) -> None:
    def read() -> Board:
        return _read(Reader(db_path), everything, Clock().now())

    if watch and not as_json and screen.is_terminal():
        _watch_in_place(read)
    shown = None
    while True:
        if (board := read()) != shown:
            if as_json:
                screen.print_json(_json(board, Clock().now()))
            else:
                screen.print_lines([Line()] if shown else [])
                screen.print_lines(_lines(board, Clock().now(), screen.width()))
        if not watch:
            return
        shown = board
        screen.wait(1)


def _watch_in_place(read: Callable[[], Board]) -> None:
    # Imported here: the other forms of the board start sooner without them.
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console = Console()
    with Live(console=console, screen=True, auto_refresh=False) as live:
        while True:
            height = console.height
            lines = list(islice(_lines(read(), Clock().now(), screen.width()), height + 1))
            if len(lines) > height:
                lines[height - 1 :] = [Line("… `ploomy board` lists the rest.", "dim")]
            page = Text("\n", no_wrap=True).join(Text(plain(text), style) for text, style in lines)
            live.update(page, refresh=True)
            screen.wait(1)


def _read(reader: Reader, everything: bool, now: datetime) -> Board:
    finished = reader.finished_cards(None if everything else LATEST_FINISHED)
    finished += [] if everything else reader.finished_cards(LATEST_FINISHED, ready=True)
    # By key: a plan that changes between two of these reads is listed once.
    cards = {
        card.key: card for card in (*reader.unfinished_cards(), *reader.stale_cards(), *finished)
    }
    groups: dict[str, list[Card]] = {name: [] for name in _GROUPS}
    for card in cards.values():
        groups[_group(card)].append(card)
    listed = sum(card.state in FINISHED for card in cards.values())
    running = reader.exists() and daemon_is_running(reader.path)
    troubles = [
        f"The stored plan for {name} could not be read. It is kept whole in the table set_aside of "
        f"{reader.path}, and its issue is taken up where it stands on GitHub."
        for name in reader.set_aside(now - SET_ASIDE_SHOWN)
    ]
    with suppress(FileNotFoundError):
        troubles += [f"Paused: {trouble_file(reader.path).read_text('utf-8')}"] if running else []
    return Board(
        daemon_running=running,
        troubles=troubles,
        pauses=reader.pauses_in_force(now),
        groups=groups,
        not_listed=0 if everything else max(0, reader.finished_count() - listed),
    )


def _group(card: Card) -> str:
    if card.state is State.HELD:
        return "held"
    if card.needs_person:
        return "needs_you"
    if card.stale:
        return "stale"
    if card.is_ready:
        return "ready"
    return "finished" if card.state in FINISHED else "under_way"


def _json(board: Board, now: datetime) -> dict[str, Any]:
    return {
        "daemon_running": board.daemon_running,
        "pauses": [status.pause_json(pause) for pause in board.pauses],
        "troubles": board.troubles,
        "plans": [
            status.plan_json(card, now) | {"group": name}
            for name, cards in board.groups.items()
            for card in cards
        ],
        "not_listed": board.not_listed,
    }


def _lines(board: Board, now: datetime, columns: int) -> Iterator[Line]:
    if board.daemon_running:
        yield Line("The daemon is running.", "green")
    else:
        yield Line("The daemon is not running.", "bold red")
        yield from wrapped(status.START_DAEMON, columns)
    for pause in board.pauses:
        lead = "Paused: " if pause.hold.kind == "user" else f"Paused ({pause.hold.kind}): "
        yield from wrapped(lead + str(status.held_by(pause.hold, now)), columns, style="yellow")
    for trouble in board.troubles:
        yield from wrapped(trouble, columns, style="yellow")
    if not any(board.groups.values()):
        yield Line()
        hint = 'No plans yet. Label an issue, or run `ploomy plan "your request"` in a checkout.'
        yield from wrapped(hint, columns)
    for name, cards in board.groups.items():
        if cards:
            heading, style = _GROUPS[name]
            yield Line()
            yield Line(f"{heading} ({len(cards):,})", style)
            for card in cards:
                yield from _row(card, now, columns)
    if board.not_listed:
        more = counted(board.not_listed, "earlier plan")
        yield from wrapped(f"… and {more}: `ploomy board --all`", columns, "  ", "dim")


def _row(card: Card, now: datetime, columns: int) -> Iterator[Line]:
    cost = dollars(card.cost) if card.cost else ""
    facts = f"  {status.phase(card):<10} {span(now - card.since):>4} {cost:>7}"
    title = card.title if card.number else f"{card.repo}: {card.title}"
    name = f"  {card.ref}  "
    room = columns - len(name) - len(facts)
    if not card.number and cell_len(title) > room:
        # It has no page where the rest could be read.
        yield Line(f"{name}{' ' * room}{facts}".rstrip())
        yield from wrapped(title, columns, _INDENT)
    elif room >= _SHORTEST_TITLE:
        yield Line(f"{name}{fitted(title, room)}{facts}".rstrip())
    else:
        # A REF is never cut: it is there to be copied.
        yield Line(name.rstrip())
        room = max(columns - len(_INDENT) - len(facts), _SHORTEST_TITLE)
        yield Line(f"{_INDENT}{fitted(title, room)}{facts}".rstrip())
    yield from wrapped(str(status.waits_for(card, now)), columns, _INDENT, "dim")
    if card.cancelled_because and not card.number:  # it has no status comment to say why
        yield from wrapped(status.cancellation(card), columns, _INDENT, "dim")
    for url in () if card.closed else card.pulls:
        yield from wrapped(f"Pull request: {url}", columns, _INDENT, "dim")
