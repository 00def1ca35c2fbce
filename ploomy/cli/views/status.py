"""Where a plan stands, in words: its phase, what it waits for, and what to do about it."""

from datetime import datetime
from typing import Any, NamedTuple

from ploomy.cli.views.text import listed, moment
from ploomy.model.pauses import Hold, Pause
from ploomy.model.states import AWAITING, FINISHED, State
from ploomy.store.reader import Card, CardFailure
from ploomy.templating import counted, sentence

START_DAEMON = "Start it with `ploomy run`, or see `ploomy service status`."
_PHASES = {
    State.PENDING: "queued",
    State.QUESTIONING: "reading",
    State.AWAITING_USER: "questions",
    State.AWAITING_USER_FINAL: "questions",
}


class Wait(NamedTuple):
    cause: str = ""
    remedy: str = ""

    def __str__(self) -> str:
        return f"{sentence(self.cause)} {self.remedy}".strip()


def phase(card: Card) -> str:
    if card.hold and card.state not in {State.HELD, *FINISHED, *AWAITING}:
        return "paused"
    if card.waits_for_answer:
        return "questions"
    if card.approval:
        return "approved"
    return "done" if card.revision_stopped else _PHASES.get(card.state, card.state.lower())


def is_stale(card: Card) -> bool:
    return bool(card.stale) and card.stage != "shipped"


def waits_for(card: Card, now: datetime, *, alone: bool = True) -> Wait:
    """Unless it is `alone`, the words fit any plan that waits for the same thing."""
    ref = card.ref if alone else "REF"
    if card.waits_for_answer:
        return Wait("Waits for answers.", f"`ploomy answer {ref}` asks them again.")
    if card.state in AWAITING:
        if card.number is None:
            return Wait("Waits for answers in the terminal that runs `ploomy plan`.")
        where = f": {card.url}" if alone else "."
        return Wait("Waits for answers.", f"Reply on the issue, or say `/ploomy go`{where}")
    if card.failure and (card.failure.sweeps_left is None or not card.hold):
        return _after_failure(card, card.failure, ref)
    if card.hold:
        return held_by(card.hold, now)
    if is_stale(card) and not alone:
        return Wait("May be stale.", "`ploomy show REF` says why, and what to do.")
    if is_stale(card):
        return Wait(
            f"The plan may be stale: {listed(card.stale_because or card.stale)}.",
            "To update it, comment `/ploomy revise` on the issue.",
        )
    if card.approval or card.steps:
        return Wait(f"{approval(card)} {steps(card)}".strip())
    return Wait("Waits for its turn.") if card.state is State.PENDING else Wait()


def approval(card: Card) -> str:
    return (
        f"Approved by {card.approval.by}, at {card.approval.commit[:7]}." if card.approval else ""
    )


def steps(card: Card) -> str:
    return f"{card.steps[0]} of {counted(card.steps[1], 'step')} done." if card.steps else ""


def stage(card: Card) -> str:
    if card.stage == "turned down":
        why = f" by {card.rejected}" if card.rejected else ": its issue was closed as not planned"
        return f"turned down{why}"
    return card.stage or ""


def last_check(card: Card) -> str:
    if not (check := card.last_check):
        return ""
    where = f"pull request {check.pull}" if check.pull else "in the terminal"
    said = [f"Checked {where}: {check.done} of {counted(check.steps, 'step')} done."]
    said += [f"Still to do: {listed(check.remaining, 10)}."] if check.remaining else []
    said += [f"{counted(check.failed_tests, 'test')} failed."] if check.failed_tests else []
    return " ".join(said)


def held_by(hold: Hold, now: datetime) -> Wait:
    if hold.kind == "user":
        # The stored words are for the readers, who are not at this machine.
        return Wait("You paused Ploomy.", "Run `ploomy resume` to go on.")
    until = f" Paused until {moment(hold.until, now)}." if hold.until and hold.until > now else ""
    return Wait(sentence(hold.cause) + until, hold.remedy)


def pause_needs_user(pause: Pause) -> bool:
    return pause.hold.needs_person or pause.hold.kind == "user"


def cancellation(card: Card) -> str:
    if card.waits_for_answer:
        return "Waiting for `ploomy answer`."
    stands = f"Version {card.delivered} stands. The revision is unfinished"
    what = stands if card.revision_stopped else "Cancelled"
    return sentence(": ".join(filter(None, [what, card.cancelled_because])))


def plan_json(card: Card, now: datetime) -> dict[str, Any]:
    cause, remedy = waits_for(card, now)
    words = {"phase": phase(card), "waits_for": cause or None, "remedy": remedy or None}
    return {"ref": card.ref, **card.model_dump(mode="json"), **words}


def pause_json(pause: Pause) -> dict[str, Any]:
    return pause.model_dump(mode="json", exclude={"attempts"})


def _after_failure(card: Card, failure: CardFailure, ref: str) -> Wait:
    if card.number is None:
        then = "To try again, run `ploomy plan` again."
    elif failure.sweeps_left is None:
        then = f"To try again, run `ploomy retry {ref}`."
    else:
        sweeps = counted(max(failure.sweeps_left, 1), "sweep")
        then = f"Ploomy tries again by itself within {sweeps}."
    return Wait(failure.cause, f"{sentence(failure.remedy)} {then}".strip())
