"""What a plan's task should say."""

from dataclasses import dataclass
from datetime import datetime

from plancia_bridge.values import Card
from plancia_bridge.wording import Words, signed

OPEN = ("aperto", "in corso", "bloccato")
PLAN_TAG = "ploomy:plan:"

_STATUS = {
    "PENDING": "aperto",
    "QUESTIONING": "in corso",
    "DRAFTING": "in corso",
    "REVIEWING": "in corso",
    "FINALIZING": "in corso",
    "AWAITING_USER": "bloccato",
    "AWAITING_USER_FINAL": "bloccato",
    "FAILED": "bloccato",
    "DONE": "aperto",
    "ANSWERED": "fatto",
    "CANCELLED": "archiviato",
}


@dataclass(frozen=True)
class Row:
    title: str
    body: str
    status: str
    priority: int
    due: str | None = None


def plan_row(card: Card, at: datetime, words: Words) -> Row:
    status, phrase = _standing(card)
    what = words.about(phrase, card)
    urgent_since = card.since if status == "bloccato" else None
    if card.hold and not card.stage and status in ("aperto", "in corso"):
        status, what = "bloccato", words.waiting(card)
        urgent_since = at if card.needs_person else None
    title = signed(", ".join(filter(None, (what, card.title))))
    body = "\n".join(_details(card, words))
    if urgent_since:
        # The recap names one open task: the highest priority, and a dated one first.
        return Row(title, body, status, 1, urgent_since.astimezone().date().isoformat())
    return Row(title, body, status, 2 if status == "fatto" or card.stage == "ready" else 3)


def _standing(card: Card) -> tuple[str, str]:
    """The task's status, and the phrase for its title.

    A delivered plan is open until someone decides on it. It is never `in corso`, since Plancia
    offers to send an agent to such a task after three quiet days.
    """
    match card.stage:
        case None if card.state == "DONE" and card.closed:  # its issue is gone
            return "archiviato", "CANCELLED"
        case None:
            return _STATUS[card.state], card.state
        case "ready":
            return "aperto", "stale plan" if card.stale_files else "DONE"
        case "being built" if not card.number:  # a terminal has no other way to approve
            return "fatto", "handed off"
        case "being built":
            return ("fatto", "approved") if card.approved else ("aperto", card.stage)
        case _:
            return "fatto", card.stage


def _details(card: Card, words: Words) -> list[str]:
    ref = f"{card.repo}#{card.number}" if card.number else card.key
    undecided = card.stage in ("ready", "being built") and not card.approved
    lines = {
        "stale": card.stale_files,
        "decide": undecided and card.number,
        "issue link": card.url,
        "plan link": card.plan_url,
        "handoff": card.stage in ("ready", "approved", "being built"),
        "show": True,
    }
    return [words.say(name, value=value, ref=ref) for name, value in lines.items() if value]
