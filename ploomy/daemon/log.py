"""What the log says: a line for each journal entry, and what discovery has found."""

import logging
from collections.abc import Iterator

from ploomy.github.errors import Offline, RateLimited
from ploomy.github.repos import Directory, not_listed
from ploomy.model.states import AWAITING, State
from ploomy.settings import Settings
from ploomy.store.reader import Card, Entry

log = logging.getLogger("ploomy")


def log_entry(entry: Entry) -> None:
    card, kind = entry.card, entry.kind
    troubled = kind == "paused" or (kind == "state" and card.state in (State.FAILED, State.HELD))
    said = _state(card) if kind == "state" else _event(entry)
    log.log(logging.WARNING if troubled else logging.INFO, "%s: %s", card.name, said)


def discovered(
    directory: Directory, settings: Settings, period: float
) -> Iterator[tuple[int, str]]:
    count = len(directory.repos)
    repositories = f"{count} {'repository' if count == 1 else 'repositories'}"
    yield logging.INFO, f"Watching {repositories} for the label {settings.issue_label}."
    if not directory.installations:
        yield logging.WARNING, f"Install the App first: {directory.identity.url}/installations/new"
    if period > settings.poll_interval * 1.05:
        yield (
            logging.INFO,
            f"To stay under GitHub's limits, a sweep takes {round(period, -1):.0f} s.",
        )
    for account, error in directory.unlisted.items():
        if not isinstance(error, Offline | RateLimited):  # these have a line of their own
            yield logging.WARNING, not_listed(account, error)
    for installation in directory.installations:
        if trouble := installation.permission_trouble():
            yield logging.WARNING, " ".join(trouble)


def _state(card: Card) -> str:
    if card.failure:
        then = "Will try again." if card.failure.sweeps_left else card.failure.remedy
        return f"failed. {card.failure.cause} {then}"
    if card.hold:
        return f"held. {card.hold.cause} {card.hold.remedy}"
    if card.state is State.DONE:
        return f"plan ready: {card.plan_url or card.url}"
    if card.state is State.ANSWERED:
        return f"answered, with no plan: {card.url}"
    if card.state is State.CANCELLED:
        return f"cancelled, because {card.cancelled_because}"
    if card.state in AWAITING:
        return f"waiting for an answer: {card.url}"
    return "queued" if card.state is State.PENDING else card.state.lower()


def _event(entry: Entry) -> str:
    card, kind, detail = entry.card, entry.kind, entry.detail
    match kind:
        case "run_started":
            return f"{detail['agent']} started {entry.doing}"
        case "run_ended":
            cost = f", ${detail['cost']:.2f}" if detail["cost"] else ""
            used = f"{detail['input_tokens']} tokens in, {detail['output_tokens']} out{cost}"
            outcome = (
                "finished" if detail["outcome"] == "answered" else f"{detail['outcome']} while"
            )
            return f"{detail['agent']} {outcome} {entry.doing} ({used}) {detail['detail']}".strip()
        case "paused" if card.hold:
            until = f" until {card.hold.until.astimezone():%F %H:%M}" if card.hold.until else ""
            return f"paused{until}. {card.hold.cause} {card.hold.remedy}".strip()
        case "drift":
            return "the plan may be stale" if card.stale else "the plan is current again"
        case "pull":
            return "its pull requests changed"
        case "approval":
            return f"approved by {card.approval.by}" if card.approval else "no longer approved"
        case "steps" if card.steps:
            return f"{card.steps[0]} of its {card.steps[1]} sub-issues are done"
        case "stage":
            return f"the plan is {card.stage or 'no longer followed'}"
        case "closed" | "reopened":
            return f"the issue was {kind}"
    return kind
