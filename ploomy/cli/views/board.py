"""`ploomy board`: which plans it reads, and their groups. board_page.py fits them on a screen."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from ploomy.cli.views import screen, status
from ploomy.cli.views.board_page import GROUPS, Board, page
from ploomy.cli.views.screen import Line
from ploomy.cli.views.text import plain
from ploomy.clock import Clock
from ploomy.model.states import FINISHED, State
from ploomy.settings import Settings
from ploomy.store.lock import daemon_is_running, trouble_file
from ploomy.store.reader import Card, Reader

LATEST_OF_A_STAGE = 20
SET_ASIDE_SHOWN = timedelta(days=14)
# Programs have relied on these since before there were stages.
_JSON_GROUPS = ("needs_you", "ready", "under_way", "stale", "held", "finished")


def print_board(
    settings: Settings, repo: str | None, *, everything: bool, watch: bool, as_json: bool
) -> None:
    def read() -> Board:
        return _read(settings, repo, everything, Clock().now())

    if watch and not as_json and screen.is_terminal():
        _watch_in_place(read)
    shown = None
    while True:
        if (board := read()) != shown:
            if as_json:
                screen.print_json(_json(board, Clock().now()))
            else:
                height = None if everything else screen.height() - 1  # the next prompt's line
                screen.print_lines([Line()] if shown else [])
                screen.print_lines(page(board, Clock().now(), screen.width(), height))
        if not watch:
            return
        shown = board
        screen.wait(1)


def _watch_in_place(read: Callable[[], Board]) -> None:
    # Imported here: the other forms of the board start sooner without them.
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    with Live(console=Console(), screen=True, auto_refresh=False) as live:
        while True:
            lines = page(read(), Clock().now(), screen.width(), screen.height())
            text = Text("\n", no_wrap=True).join(Text(plain(text), style) for text, style in lines)
            live.update(text, refresh=True)
            screen.wait(1)


def _read(settings: Settings, repo: str | None, everything: bool, now: datetime) -> Board:
    reader = Reader(settings.db_path)
    cards, unread = reader.overview(None if everything else LATEST_OF_A_STAGE, repo)
    groups: dict[str, list[Card]] = {name: [] for name in GROUPS}
    for card in cards:
        groups[_group(card)].append(card)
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
        has_app=settings.has_app,
        repo=repo,
        troubles=troubles,
        pauses=reader.pauses_in_force(now),
        groups=groups,
        unread=Counter({stage or "finished": count for stage, count in unread.items()}),
    )


def _group(card: Card) -> str:
    if card.state is State.HELD:
        return "held"
    if card.needs_person:
        return "needs you"
    return card.stage or ("finished" if card.state in FINISHED else "under way")


def _json_group(card: Card) -> str:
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
    def place(card: Card) -> tuple[int, bool, float]:
        is_over, since = card.state in FINISHED, card.since.timestamp()
        return _JSON_GROUPS.index(_json_group(card)), is_over, -since if is_over else since

    cards = sorted((card for cards in board.groups.values() for card in cards), key=place)
    return {
        "daemon_running": board.daemon_running,
        "pauses": [status.pause_json(pause) for pause in board.pauses],
        "troubles": board.troubles,
        "plans": [status.plan_json(card, now) | {"group": _json_group(card)} for card in cards],
        "not_listed": board.unread.total(),
        "counts": {name: board.count(name) for name in GROUPS},
    }
