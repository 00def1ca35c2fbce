"""The board in words. Its counts are of every plan, and its rows are as many as fit."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest

from rich.cells import cell_len

from ploomy.cli.views import status
from ploomy.cli.views.screen import Line, fitted, wrapped
from ploomy.cli.views.text import dollars, listed, span
from ploomy.model.pauses import Pause
from ploomy.model.states import AWAITING, WORKING
from ploomy.store.reader import Card

GROUPS = {
    "needs you": ("Needs you", "bold yellow"),
    "ready": ("Ready for you", "bold green"),
    "under way": ("Under way", "bold cyan"),
    "held": ("Held", "bold"),
    "approved": ("Approved", "bold green"),
    "being built": ("Being built", "bold cyan"),
    "shipped": ("Shipped", "bold"),
    "turned down": ("Turned down", "bold"),
    "finished": ("Ended with no plan", "bold"),
}
# These get rows only where all the others have had theirs.
_PAST = ("shipped", "turned down", "finished")
_TURNS = {"needs you": 3, "ready": 2}  # rows in each round
_SHORTEST_TITLE = 16
_INDENT = " " * 4


@dataclass(frozen=True)
class Board:
    daemon_running: bool
    has_app: bool
    repo: str | None
    pauses: list[Pause]
    troubles: list[str]
    groups: dict[str, list[Card]]
    unread: Counter[str]  # how many more each group has

    def count(self, group: str) -> int:
        return len(self.groups[group]) + self.unread[group]


def page(board: Board, now: datetime, columns: int, height: int | None) -> list[Line]:
    """With no height, every row."""
    top = list(_top(board, now, columns))
    groups = [_Group(name, board, now, columns) for name in GROUPS if board.count(name)]
    if not groups:
        return [*top, *([Line()] if top else []), *wrapped(_when_empty(board), columns)]
    if height is None or (not board.unread.total() and sum(it.total for it in groups) < height):
        spaced = [line for each in groups for line in (Line(), *each.lines(each.total))]
        whole = [*top, *spaced] if top else spaced[1:]
        if height is None or len(whole) <= height:
            return whole
    return [*top, *_as_many_as_fit(groups, board, columns, height - len(top))]


def _as_many_as_fit(groups: list["_Group"], board: Board, columns: int, height: int) -> list[Line]:
    """The groups take a row in turn, so that a long one hides no other."""
    shown = dict.fromkeys(groups, 0)
    lines: dict[_Group, list[Line]] = {each: [] for each in groups}
    for is_past in (False, True):
        growing = [each for each in groups if (each.name in _PAST) == is_past]
        growing = [each for each in growing for _ in range(_TURNS.get(each.name, 1))]
        while growing:
            if shown[group := growing.pop(0)] == len(group.cards):
                continue
            more = shown | {group: shown[group] + 1}
            longer = lines | {group: group.lines(more[group])}
            if sum(map(len, longer.values())) + len(_foot(more, board, columns)) <= height:
                shown, lines = more, longer
                growing.append(group)
    return [*(line for each in groups for line in lines[each]), *_foot(shown, board, columns)]


def _foot(shown: dict["_Group", int], board: Board, columns: int) -> list[Line]:
    if not (hidden := sum(group.total - rows for group, rows in shown.items())):
        return []
    unseen = [f"{it.title} ({it.total:,})" for it, rows in shown.items() if not rows]
    how = "`ploomy board --all`, or one repository's with `--repo NAME`"
    how = "add `--all`" if board.repo else how
    return [
        *wrapped(", ".join(unseen), columns, style="bold"),
        *wrapped(f"{hidden:,} not listed: {how}.", columns, style="dim"),
    ]


def _top(board: Board, now: datetime, columns: int) -> Iterator[Line]:
    if board.daemon_running:
        yield Line("The daemon is running.", "green")
    elif board.has_app:
        yield Line("The daemon is not running.", "bold red")
        yield from wrapped(status.START_DAEMON, columns)
    for pause in board.pauses:
        lead = "Paused: " if pause.hold.kind == "user" else f"Paused ({pause.hold.kind}): "
        yield from wrapped(lead + str(status.held_by(pause.hold, now)), columns, style="yellow")
    for trouble in board.troubles:
        yield from wrapped(trouble, columns, style="yellow")


def _when_empty(board: Board) -> str:
    if board.repo:
        return f"No plans in {board.repo}. Without --repo, the board has every repository's."
    start = "Label an issue, or run" if board.has_app else "Run"
    return f'No plans yet. {start} `ploomy plan "your request"` in a checkout.'


class _Group:
    """Plans that wait for the same thing stand together, and that is said once, below them."""

    def __init__(self, name: str, board: Board, now: datetime, columns: int) -> None:
        self.name, self.total = name, board.count(name)
        self.title, self._style = GROUPS[name]
        self._now, self._columns = now, columns
        self._said_above = {pause.hold.cause for pause in board.pauses}
        self._by_cause: dict[str, list[Card]] = {}
        for card in sorted(board.groups[name], key=lambda card: card.state not in WORKING):
            self._by_cause.setdefault(self._cause(card, alone=False), []).append(card)
        # Each cause gets a row before any gets a second, and the commonest comes first.
        piles = sorted(self._by_cause.items(), key=lambda it: (not it[0], -len(it[1])))
        turns = zip_longest(*(cards for _, cards in piles))
        self.cards = [card for turn in turns for card in turn if card]
        self._heading = list(wrapped(self._counts(), columns, style=self._style))

    def lines(self, rows: int) -> list[Line]:
        keys, lines = {card.key for card in self.cards[:rows]}, [*self._heading]
        # Those with nothing below them come last, or the next note would seem to be theirs.
        for cause, cards in sorted(self._by_cause.items(), key=lambda it: not it[0]):
            if shown := [card for card in cards if card.key in keys]:
                lines += (line for card in shown for line in _row(card, self._now, self._columns))
                note = self._cause(cards[0], alone=True)
                note = f"{len(cards):,} plans: {cause}" if cause and cards[1:] else note
                lines += wrapped(note, self._columns, _INDENT, "dim")
        return lines

    def _counts(self) -> str:
        stale = sum(status.is_stale(card) for card in self.cards)
        parts = [f"{stale:,} may be stale"] if stale else []
        if self.name == "under way" and self.total > 1:
            phases = Counter(status.phase(card) for card in self.cards)
            parts = [f"{count:,} {phase}" for phase, count in phases.most_common()]
        return f"{self.title} ({self.total:,}){': ' if parts else ''}{listed(parts, len(parts))}"

    def _cause(self, card: Card, *, alone: bool) -> str:
        if card.hold and card.hold.cause in self._said_above and card.state not in AWAITING:
            return ""
        if card.needs_person or card.hold or card.failure or status.is_stale(card):
            return str(status.waits_for(card, self._now, alone=alone))
        # A terminal's plan has no status comment to say why it stopped.
        return status.cancellation(card) if card.cancelled_because and not card.number else ""


def _row(card: Card, now: datetime, columns: int) -> Iterator[Line]:
    cost = dollars(card.cost) if card.cost else ""
    facts = f"  {_progress(card):<10} {span(now - card.since):>4} {cost:>7}"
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
    for url in card.pulls if card.stage == "being built" else ():
        yield from wrapped(f"Pull request: {url}", columns, _INDENT, "dim")


def _progress(card: Card) -> str:
    """In ten letters or fewer."""
    if card.stage is None or card.waits_for_answer:
        return status.phase(card)
    if card.stage != "being built":
        return f"version {card.delivered or card.version}"
    if card.steps:
        return f"{card.steps[0]} of {card.steps[1]}"
    if check := card.last_check:
        return "tests fail" if check.failed_tests else f"{check.done} of {check.steps}"
    return "PR open" if card.pulls else "handed off"
