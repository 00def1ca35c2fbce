"""What a plan's two tasks should say."""

from dataclasses import dataclass
from datetime import datetime

from plancia_bridge.values import Card
from plancia_bridge.wording import Words, one_line, signed

OPEN = ("aperto", "in corso", "bloccato")
PLAN_TAG = "ploomy:plan:"
IMPLEMENT_TAG = "ploomy:implement:"

_STATUS = {
    "PENDING": "aperto",
    "QUESTIONING": "in corso",
    "DRAFTING": "in corso",
    "REVIEWING": "in corso",
    "FINALIZING": "in corso",
    "AWAITING_USER": "bloccato",
    "AWAITING_USER_FINAL": "bloccato",
    "FAILED": "bloccato",
    "DONE": "fatto",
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
    status, what = _STATUS[card.state], words.about(card.state, card)
    urgent_since = card.since if status == "bloccato" else None
    if card.hold and status in ("aperto", "in corso"):
        status, what = "bloccato", words.waiting(card)
        urgent_since = at if card.needs_person else None
    title = signed(": ".join(filter(None, (what, one_line(card.title, 60)))))
    body = "\n".join([*_links(card, words), words.say("show", ref=_ref(card))])
    if urgent_since:
        # The recap names one open task: the highest priority, and a dated one first.
        return Row(title, body, status, 1, urgent_since.astimezone().date().isoformat())
    return Row(title, body, status, 2 if status == "fatto" else 3)


def implement_row(card: Card, words: Words) -> Row:
    """Plancia sends an agent the title alone, so the title says all that it needs."""
    where = "at commit" if card.approved else "on branch" if card.plan_url else "in comments"
    source = words.say(where, number=card.number, commit=card.approved)
    what = words.about("implement stale" if card.stale_files else "implement", card, source=source)
    what = words.say("approved", what=what) if card.approved else what
    warning = [words.say("stale", count=card.stale_files)] if card.stale_files else []
    body = "\n".join([*warning, *_links(card, words), words.say("handoff", ref=_ref(card))])
    return Row(signed(what), body, "fatto" if card.closed else "aperto", 2)


def _links(card: Card, words: Words) -> list[str]:
    links = {"issue link": card.url, "plan link": card.plan_url}
    return [words.say(name, url=url) for name, url in links.items() if url]


def _ref(card: Card) -> str:
    return f"{card.repo}#{card.number}" if card.number else card.key
