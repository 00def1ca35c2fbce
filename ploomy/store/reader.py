"""How the database is queried: SQL in, typed values out. `Store` adds its queries to these.

Queries are not built with SQLModel, since loading it would take longer than all of `ploomy board`.
"""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, Json, ValidationError, model_validator

from ploomy.errors import PloomyError
from ploomy.model.last_check import LastCheck
from ploomy.model.pauses import FORGOTTEN_AFTER, Hold, Pause, Service
from ploomy.model.roles import AgentName
from ploomy.model.states import FINISHED, QUESTIONS_OPEN, Stage, State
from ploomy.model.values import Value
from ploomy.store.faults import unusable
from ploomy.store.viewing import open_for_viewing

T = TypeVar("T")

_KEY = re.compile(r"terminal-[0-9a-f]{8}|[0-9]+-[0-9]+")
_NAME = re.compile(r"([\w.-]+/[\w.-]+)#([0-9]{1,15})", re.ASCII)
_URL = re.compile(
    r"(?:https?://)?(?:[^/\s]+/)?([\w.-]+/[\w.-]+)/issues/([0-9]{1,15})/?(?:[?#]\S*)?",
    re.ASCII | re.IGNORECASE,
)
_FINISHED = f"state IN {tuple(sorted(state.value for state in FINISHED))}"
_UNFINISHED = f"state IN {tuple(state.value for state in State if state not in FINISHED)}"
_UNTOUCHED = """json_valid(card) AND json_extract(card, '$.acted_on') IS NOT 1
    AND NOT json_array_length(card, '$.pulls')"""
_READY = (
    f"state = 'DONE' AND (followed OR number IS NULL) AND {_UNTOUCHED}",
    f"""state = 'CANCELLED' AND number IS NULL AND {_UNTOUCHED}
    AND json_extract(card, '$.delivered') NOT NULL""",
)
_DOINGS = {
    "cases": "listing cases to test",
    "repairing": "repairing the plan",
    "aligning": "fitting the tests to the plan",
}

# SQLite holds UTC with no zone written.
Utc = Annotated[
    datetime, AfterValidator(lambda at: at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC))
]


class CardFailure(Value):
    cause: str
    remedy: str
    sweeps_left: int | None  # None: it waits for `retry`


class CardApproval(Value):
    by: str
    commit: str


class Card(Value):
    """A plan in brief, as `journal.card` writes it."""

    key: str
    repo: str
    number: int | None
    url: str
    repo_url: str
    folder: str | None
    title: str
    author_can_write: bool
    state: State
    since: Utc
    version: int
    cost: float
    needs_person: bool
    hold: Hold | None
    failure: CardFailure | None
    cancelled_because: str | None
    closed: bool
    plan_url: str | None
    stale: tuple[str, ...]
    pulls: tuple[str, ...]
    delivered: int | None = None  # the latest finished version
    plan_title: str = ""  # the planner's own, of that version
    stale_because: tuple[str, ...] = ()  # cards of earlier releases have only `stale`
    evidence: str = ""
    acted_on: bool = False
    approval: CardApproval | None = None
    steps: tuple[int, int] | None = None  # done, and in all
    stage: Stage | None = None
    rejected: str = ""  # who turned it down with `/ploomy reject`
    last_check: LastCheck | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_stage(cls, card: Any) -> Any:
        is_from_earlier_release = isinstance(card, dict) and "stage" not in card
        return card | {"stage": _likely_stage(card)} if is_from_earlier_release else card

    @property
    def name(self) -> str:
        return f"{self.repo}#{self.number}" if self.number else f"{self.repo} (terminal)"

    @property
    def trusted_title(self) -> str:
        """The planner's or a maintainer's. Never an outsider's, even if the planner copied it."""
        if self.author_can_write:
            return self.plan_title or self.title
        ours, theirs = self.plan_title.casefold(), self.title.casefold()
        return "" if theirs and (ours in theirs or theirs in ours) else self.plan_title

    @property
    def revision_stopped(self) -> bool:
        """In a terminal. That leaves the delivered version as good as it was."""
        return self.state is State.CANCELLED and not self.number and self.delivered is not None

    @property
    def waits_for_answer(self) -> bool:
        """For `ploomy answer`."""
        return self.cancelled_because == QUESTIONS_OPEN

    @property
    def is_ready(self) -> bool:
        """Delivered, and nobody has done anything with it."""
        stands = self.state is State.DONE or self.revision_stopped
        return stands and not (self.closed or self.pulls or self.acted_on or self.rejected)

    @property
    def ref(self) -> str:
        """What to type as REF."""
        return self.name if self.number else self.key


class Entry(Value):
    id: int
    uid: str
    at: Utc
    plan_key: str
    kind: str
    card: Json[Card]
    detail: Json[dict[str, Any]]

    @property
    def doing(self) -> str:
        """A run's task, in words that can follow "started"."""
        task: str = self.detail["task"]
        return _DOINGS.get(task, task)


class RunRecord(Value):
    """A run as it is listed: what it was for, how it ended and what it used."""

    id: str
    plan_key: str
    task: str
    agent: AgentName
    started_at: Utc
    ended_at: Utc | None
    outcome: str | None
    detail: str
    session: str | None
    model: str | None
    input_tokens: int
    output_tokens: int
    cost: float | None


class Reader:
    """Each call opens a connection of its own, so any thread may make it."""

    def __init__(self, db_path: Path) -> None:
        self.path = db_path

    def exists(self) -> bool:
        """Whether Ploomy has made its tables."""
        return bool(self._read(tuple, "SELECT 1"))

    def entries(self, after: int, limit: int) -> list[Entry]:
        return self._entries("id > ? ORDER BY id LIMIT ?", after, limit)

    def entries_of(self, key: str) -> list[Entry]:
        return self._entries("plan_key = ? ORDER BY id", key)

    def entries_between(self, start: datetime, end: datetime) -> list[Entry]:
        return self._entries("at >= ? AND at < ? ORDER BY id", start, end)

    def last_id(self) -> int:
        return self._number("SELECT max(id) FROM journal")

    def open_cards(self) -> list[Card]:
        """Unfinished plans (held issues too), and delivered ones whose issue is still open."""
        return self._cards(f"({_UNFINISHED} OR followed) ORDER BY since")

    def unfinished_cards(self) -> list[Card]:
        return self._cards(f"{_UNFINISHED} ORDER BY since")

    def asking_cards(self) -> list[Card]:
        """Those that wait for `ploomy answer`."""
        where = "state = 'CANCELLED' AND json_extract(card, '$.cancelled_because') = ?"
        return self._cards(f"{where} ORDER BY since", QUESTIONS_OPEN)

    def stale_cards(self) -> list[Card]:
        return self._cards("followed AND json_array_length(card, '$.stale') ORDER BY since DESC")

    def finished_cards(self, limit: int | None, *, ready: bool = False) -> list[Card]:
        """The latest first."""
        # A state at a time, which the index has in order.
        states = _READY if ready else [f"state = '{state}'" for state in FINISHED]
        each = (f"{state} ORDER BY since DESC LIMIT ?" for state in states)
        cards = (card for where in each for card in self._cards(where, limit or -1))
        return sorted(cards, key=lambda card: (-card.since.timestamp(), card.key))[:limit]

    def overview(
        self, limit: int | None, repo: str | None
    ) -> tuple[list[Card], Counter[Stage | None]]:
        """Unfinished plans, the oldest first, and then finished ones, the latest first.

        Of those that need no attention, each stage has only `limit`, and the rest are counted.
        """
        query = f"""
            SELECT since, rowid, json_extract(card, '$.stage'),
                {_UNFINISHED} OR json_extract(card, '$.hold') NOT NULL
                OR json_extract(card, '$.needs_person') OR json_array_length(card, '$.stale')
                OR json_type(card, '$.stage') IS NULL
            FROM plans WHERE json_valid(card) AND (?1 IS NULL OR ?1 = repo COLLATE NOCASE
                OR ?1 = substr(repo, instr(repo, '/') + 1) COLLATE NOCASE)"""
        counts: Counter[Stage | None] = Counter()
        wanted = []
        for _, row, stage, stands_out in sorted(self._read(tuple, query, repo), reverse=True):
            counts[stage] += not stands_out
            if stands_out or limit is None or counts[stage] <= limit:
                wanted.append(row)
        order = f"{_FINISHED}, iif({_FINISHED}, NULL, since), since DESC"
        chosen = f"rowid IN (SELECT value FROM json_each(?)) ORDER BY {order}"
        read = Counter({stage: limit or count for stage, count in counts.items()})
        return self._cards(chosen, json.dumps(wanted)), counts - read

    def set_aside(self, since: datetime) -> list[str]:
        """The names of the plans that could not be read."""
        query = "SELECT DISTINCT coalesce(repo || '#' || number, key) FROM set_aside WHERE at >= ?"
        return self._read(lambda row: str(row[0]), query, since)

    def runs_of(self, key: str) -> list[RunRecord]:
        return self._runs("plan_key = ?", key)

    def cards_with_runs_since(self, start: datetime) -> list[Card]:
        """Of a plan that is not stored here, the card is that of its latest journal entry."""
        query = """
            SELECT coalesce(
                (SELECT card FROM plans WHERE key = ran.plan_key AND json_valid(card)),
                (SELECT card FROM journal WHERE plan_key = ran.plan_key ORDER BY id DESC LIMIT 1)
            ) AS card
            FROM (SELECT DISTINCT plan_key FROM runs WHERE started_at >= ?) AS ran
            WHERE card NOT NULL"""
        return self._read(_card, query, start)

    def runs_between(self, start: datetime, end: datetime) -> list[RunRecord]:
        return self._runs("started_at >= ? AND started_at < ?", start, end)

    def pauses(self) -> dict[Service, Pause]:
        query = "SELECT service, record FROM pauses ORDER BY service DESC"
        return dict(self._read(lambda row: (row[0], Pause.model_validate_json(row[1])), query))

    def pauses_in_force(self, now: datetime) -> list[Pause]:
        return [
            pause
            for pause in self.pauses().values()
            if pause.hold.kind == "user"
            or now < (pause.hold.until or pause.retry_at + FORGOTTEN_AFTER)
        ]

    def find(self, ref: str) -> Card:
        if issue := issue_named(ref):
            found = self._by_name(*issue)
        elif is_ref(ref):
            found = self._cards("key = ?", _bare(ref).lower())
        else:
            raise PloomyError(
                f"{ref!r} does not name an issue.", "Write owner/repo#42, or paste the issue's URL."
            )
        if not found:
            raise PloomyError(
                f"Ploomy has no plan for {ref!r}.", "`ploomy board --all` lists those it has."
            )
        return found[0]

    def latest_in(self, folder: Path, *, delivered: bool = True) -> Card:
        """The plan that was last worked on in this checkout."""
        here = "number IS NULL AND json_valid(record) AND json_extract(card, '$.folder') = ?"
        here += " AND json_extract(record, '$.delivery') NOT NULL" if delivered else ""
        if found := self._cards(f"{here} ORDER BY since DESC LIMIT 1", str(folder)):
            return found[0]
        remedy = 'Run `ploomy plan "your request"`. `ploomy board` lists any that is unfinished.'
        raise PloomyError(f"No plan has been made in {folder}.", remedy)

    def _by_name(self, repo: str, number: int) -> list[Card]:
        # A name can pass to another repository, so its latest holder wins.
        named = "repo = ? COLLATE NOCASE ORDER BY since DESC LIMIT 1"
        renamed = """
            SELECT repo_id FROM journal JOIN plans ON key = plan_key
            WHERE kind = 'renamed' AND json_extract(detail, '$.from') = ? COLLATE NOCASE
            ORDER BY id DESC LIMIT 1"""
        holder = f"coalesce((SELECT repo_id FROM plans WHERE {named}), ({renamed}))"
        return self._cards(f"number = ? AND {named}", number, repo) or self._cards(
            f"number = ? AND repo_id = {holder}", number, repo, repo
        )

    def _cards(self, where: str, *values: object) -> list[Card]:
        query = f"SELECT card FROM plans WHERE json_valid(card) AND {where}"
        return self._read(_card, query, *values)

    def _entries(self, where: str, *values: object) -> list[Entry]:
        query = f"SELECT * FROM journal WHERE {where}"
        return self._read(lambda row: Entry.model_validate(dict(row)), query, *values)

    def _runs(self, where: str, *values: object) -> list[RunRecord]:
        query = f"SELECT * FROM runs WHERE {where} ORDER BY started_at"
        return self._read(lambda row: RunRecord.model_validate(dict(row)), query, *values)

    def _number(self, query: str) -> int:
        return sum(self._read(lambda row: int(row[0] or 0), query))

    def _read(self, parse: Callable[[sqlite3.Row], T], query: str, *values: object) -> list[T]:
        bound = [_stored(each) if isinstance(each, datetime) else each for each in values]
        try:
            with self._connection() as db:
                rows = db.execute(query, bound) if db else None
                return [parse(sqlite3.Row(rows, row)) for row in rows] if rows else []
        except (sqlite3.DatabaseError, ValidationError) as error:
            raise unusable(self.path, error) from error

    def _connection(self) -> AbstractContextManager[sqlite3.Connection | None]:
        return open_for_viewing(self.path)


def _likely_stage(card: dict[str, Any]) -> Stage | None:
    is_delivered = card.get("state") == "DONE" or card.get("delivered") or card.get("plan_url")
    if card.get("state") not in FINISHED or not is_delivered:
        return None
    if card.get("closed"):
        return "shipped"
    if card.get("pulls") or card.get("steps"):
        return "being built"
    # An approval also set `acted_on`.
    return (
        "approved" if card.get("approval") else "being built" if card.get("acted_on") else "ready"
    )


def _card(row: sqlite3.Row) -> Card:
    return Card.model_validate_json(row["card"])


def issue_named(ref: str) -> tuple[str, int] | None:
    found = _NAME.fullmatch(_bare(ref)) or _URL.fullmatch(_bare(ref))
    return (found[1], int(found[2])) if found else None


def is_ref(text: str) -> bool:
    return bool(issue_named(text) or _KEY.fullmatch(_bare(text).lower()))


def _bare(ref: str) -> str:
    return ref.strip().strip("<>")


def _stored(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f}"
