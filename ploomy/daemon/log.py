"""What the log says: a line for each journal entry, and what discovery has found."""

import logging
from collections.abc import Iterator
from typing import Any

from ploomy.github.repos import Directory
from ploomy.model.plan import Plan
from ploomy.model.states import AWAITING, State
from ploomy.settings import Settings
from ploomy.store.journal import Entry

log = logging.getLogger("ploomy")


def narrate(plan: Plan, entries: list[Entry]) -> None:
    for kind, detail in entries:
        troubled = kind == "paused" or (
            kind == "state" and plan.state in (State.FAILED, State.HELD)
        )
        log.log(
            logging.WARNING if troubled else logging.INFO,
            "%s: %s",
            plan.name,
            _state(plan) if kind == "state" else _event(plan, kind, detail),
        )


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
    for installation in directory.installations:
        if trouble := installation.permission_trouble():
            yield logging.WARNING, " ".join(trouble)


def _state(plan: Plan) -> str:
    if plan.failure:
        then = "Will try again." if plan.failure.sweeps_left else plan.failure.remedy
        return f"failed. {plan.failure.cause} {then}"
    if plan.hold:
        return f"held. {plan.hold.cause} {plan.hold.remedy}"
    if plan.state is State.DONE and plan.delivery:
        return f"plan ready: {plan.delivery.published.url or plan.url}"
    if plan.state is State.CANCELLED:
        return f"cancelled, because {plan.cancelled_because}"
    if plan.state in AWAITING:
        return f"waiting for an answer: {plan.url}"
    return "queued" if plan.state is State.PENDING else plan.state.lower()


def _event(plan: Plan, kind: str, detail: dict[str, Any]) -> str:
    match kind:
        case "run_started":
            return f"{detail['agent']} started {detail['task']}"
        case "run_ended":
            cost = f", ${detail['cost']:.2f}" if detail["cost"] else ""
            used = f"{detail['input_tokens']} tokens in, {detail['output_tokens']} out{cost}"
            return f"{detail['agent']} {detail['outcome']} ({used}) {detail['detail']}".strip()
        case "paused" if plan.hold:
            until = f" until {plan.hold.until.astimezone():%F %H:%M}" if plan.hold.until else ""
            return f"paused{until}. {plan.hold.cause} {plan.hold.remedy}".strip()
        case "drift" if plan.delivery:
            return "the plan may be stale" if plan.delivery.drift else "the plan is current again"
        case "pull":
            return "its pull requests changed"
        case "closed" | "reopened":
            return f"the issue was {kind}"
    return kind
