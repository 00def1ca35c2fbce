"""The recap's three sentences. They are made to be heard, so each names one plan at most."""

from collections import Counter
from collections.abc import Mapping
from datetime import date

from ploomy.cli.views.text import listed
from ploomy.model.pauses import Pause
from ploomy.model.states import AWAITING, UNDER_WAY, WORKING
from ploomy.store.reader import Card
from ploomy.templating import counted
from ploomy.text.speech import repo_name, spoken

_WAITS = {
    "answers": ("needs your answers", "need your answers"),
    "help": ("cannot go on without you", "cannot go on without you"),
    "approval": ("awaits your approval", "await your approval"),
    "hand-off": ("is ready to hand off", "are ready to hand off"),
    "revision": ("may be out of date", "may be out of date"),
}
_SERVICES = {"claude": "Claude", "extra-usage": "Claude", "codex": "Codex", "github": "GitHub"}


def the_day(
    day: date, today: date, happened: Mapping[str, list[Card]], worked_on: int, cost: float
) -> tuple[str, Card | None]:
    """What was done and what it cost, and the plan that the sentence names, if it names one."""
    finished, answered, shipped = (happened[kind] for kind in ("finished", "answered", "shipped"))
    named = finished[0] if len(finished) == 1 and not (answered or shipped) else None
    deeds = []
    if finished:
        deeds.append(f"finished {_name(named) if named else _some(len(finished), 'plan')}")
    if answered:
        deeds.append(f"answered {_some(len(answered), 'request')}")
    if not deeds and worked_on:
        deeds.append(f"worked on {_some(worked_on, 'plan')}")
    if shipped:
        deeds.append(f"saw {_some(len(shipped), 'plan')} shipped")
    did = listed(deeds) or ("finished no plans" if any(happened.values()) else "did no planning")
    price = f", for {_dollars(cost)} of Claude usage" if cost else ""
    return f"{_when(day, today)} Ploomy {did}{price}.", named


def what_waits(cards: list[Card], named: Card | None) -> str:
    waiting = [(card, wait) for card in cards if (wait := _wait(card))]
    if not waiting:
        return "No plan is waiting for you."
    if len(waiting) == 1:
        [(card, wait)] = waiting
        if named and named.key == card.key:
            return f"It {_WAITS[wait][0]}."
        return _sentence(f"{_name(card)}{',' if _title(card) else ''} {_WAITS[wait][0]}")
    counts = Counter(wait for _, wait in waiting)
    return _tally([(counts[wait], *words) for wait, words in _WAITS.items()])


def the_work(cards: list[Card], pauses: list[Pause], unserved: int) -> str:
    """`unserved` counts the unfinished plans of a daemon that is not running."""
    if unserved:
        return f"The daemon is not running, and has {_some(unserved, 'plan')} unfinished."
    if any(pause.hold.kind == "user" for pause in pauses):
        return "Ploomy is paused until you resume it."
    if broken := [_SERVICES[pause.hold.kind] for pause in pauses if pause.hold.needs_person]:
        return f"Ploomy needs your help to use {listed(broken)} again."
    going = [card for card in cards if card.state in UNDER_WAY and not _wait(card)]
    holds = [card.hold.kind for card in going if card.hold]
    working = sum(card.state in WORKING and not card.hold for card in going)
    held = _held(set(holds))
    clauses = [
        (working, "is being written", "are being written"),
        (len(going) - working - len(holds), "is queued", "are queued"),
        (len(holds), f"is {held}", f"are {held}"),
    ]
    return _tally(clauses) if going else "Nothing is being planned right now."


def _wait(card: Card) -> str | None:
    if card.state in AWAITING or card.waits_for_answer:
        return "answers"
    if card.needs_person:
        return "help"
    if card.stale:
        return "revision"
    if card.stage == "ready":
        return "approval" if card.number else "hand-off"
    return None


def _held(kinds: set[str]) -> str:
    if kinds == {"daily-cap"}:
        return "held by the daily cap"
    services = {_SERVICES.get(kind) for kind in kinds}
    service = services.pop() if len(services) == 1 else None
    return f"waiting for {service}" if service else "paused"


def _tally(clauses: list[tuple[int, str, str]]) -> str:
    """Each clause is a count, and what is said of one such plan and of several."""
    said: list[str] = []
    for count, one, many in clauses:
        if count:
            subject = _number(count) if said else _some(count, "plan")
            said.append(f"{subject} {one if count == 1 else many}")
    return _sentence(", and ".join(filter(None, [", ".join(said[:-1]), said[-1]])))


def _name(card: Card) -> str:
    where = f"{repo_name(card.repo)} issue {card.number}" if card.number else repo_name(card.repo)
    plan = f"the plan for {where.strip()}" if where else "a plan"
    return ", ".join(filter(None, [plan, _title(card)]))


def _title(card: Card) -> str:
    return spoken(card.trusted_title)


def _when(day: date, today: date) -> str:
    year = "" if day.year == today.year else f", {day.year}"
    named = f"On {day:%A, %B} {day.day}{year},"
    return {0: "Today", 1: "Yesterday"}.get((today - day).days, named)


def _dollars(amount: float) -> str:
    return "less than a dollar" if amount < 1 else f"about {_some(round(amount), 'dollar')}"


def _some(count: int, noun: str) -> str:
    return f"one {noun}" if count == 1 else counted(count, noun)


def _number(count: int) -> str:
    return "one" if count == 1 else f"{count:,}"


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."
