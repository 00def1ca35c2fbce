"""What Codex's events mean. Its failures come as prose only."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ploomy.agents.cli_agent import Start
from ploomy.agents.faults import Faults
from ploomy.agents.spool import Event
from ploomy.model.answers import Answer
from ploomy.model.outcomes import Answered, Failed, Interrupted, Outcome, Paused, Report

FAULTS = Faults(
    name="Codex",
    package="@openai/codex",
    login_command="codex login",
    key_variable="OPENAI_API_KEY",
    model_setting="PLANNER_CODEX_MODEL",
    oldest_version="0.156.0",
)
KNOWN_FAILURES: dict[str, Outcome] = {
    r"status:? 401|sign in again|Missing environment variable": FAULTS.signed_out(),
    r"Not logged in|re-run `?codex login": FAULTS.signed_out(),
    r"status:? 429": FAULTS.rate_limit(),
    r"ran out of room": FAULTS.too_long(),
    r"\bmodel\b.*(does not exist|not supported|not found)": FAULTS.unknown_model(),
    r"status:? 5\d\d|high demand|at capacity|capacity is unavailable": FAULTS.outage(),
    r"Connection failed|stream disconnected|timed out": FAULTS.outage(),
    r"flagged .*(policy|risk)": FAULTS.refusal(),
}
# Codex prints nothing while it reasons. At a closed door it gives up in about half a minute.
LONGEST_REFUSAL = timedelta(minutes=2)
SANDBOX_ERRORS = ("bwrap:", "sandbox-exec:")
RESET = re.compile(r"try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)", re.IGNORECASE)
SHELL_WRAPPER = re.compile(r"""\S+ -l?c (['"]?)(.*)\1""", re.DOTALL)


def is_final(event: Event) -> bool:
    return event.get("type") in ("turn.completed", "turn.failed")


def paid_usage(event: Event, now: datetime) -> Paused | None:
    """Codex does not say when it draws on credits."""
    return None


def activities(event: Event, checkout: Path) -> Iterator[str]:
    match event:
        case {"type": "item.started", "item": {"command": str(command)}}:
            wrapped = SHELL_WRAPPER.fullmatch(command)
            yield f"running {wrapped[2] if wrapped else command}"


def judge(
    events: Iterable[Event],
    stderr: str,
    answer_type: type[Answer],
    start: Start,
    now: datetime,
    otherwise: Outcome,
) -> Report:
    outcome = _said_on_stderr(stderr) or otherwise
    session = sandbox_error = None
    sandbox_worked = worked = False
    answer = ""
    usage: Event = {}
    for event in events:
        worked |= _is_work(event, now - start.at)
        match event:
            case {"type": "thread.started", "thread_id": str(thread)}:
                session = thread
            case _ if (text := _message(event)) is not None:
                answer = text
            case {"item": {"exit_code": 0}}:
                sandbox_worked = True
            case {"item": {"aggregated_output": str(said)}} if said.startswith(SANDBOX_ERRORS):
                sandbox_error = said
            case {"type": "turn.completed"}:
                usage = event.get("usage") or {}
                outcome = FAULTS.answer(answer, answer_type)
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                outcome = _failure(message, start, now)
    # Codex answers even when it could read nothing. One command that worked shows that the
    # message came from a file in the repository instead.
    if sandbox_error and not sandbox_worked:
        outcome = FAULTS.no_sandbox(sandbox_error)
    tokens = usage.get("input_tokens") or 0, usage.get("output_tokens") or 0
    # A conversation that has failed, by filling its context say, would only fail again.
    can_go_on = start.keeps_session and worked and not isinstance(outcome, Failed)
    return Report(
        outcome,
        session,
        start.model,
        *tokens,
        resumable=can_go_on and bool(session),
        worked=worked,
        read_code=sandbox_worked or start.resumed or not isinstance(outcome, Answered),
        counts_whole_session=True,
    )


def last_message(events: Iterable[Event]) -> str:
    """The answer. Earlier messages are commentary."""
    return next(reversed([text for text in map(_message, events) if text is not None]), "")


def _message(event: Event) -> str | None:
    match event:
        case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
            return text
    return None


def _is_work(event: Event, lasted: timedelta) -> bool:
    """A turn that fails reports no usage, however long the model worked."""
    match event:
        case {"item": {"type": kind}}:
            return bool(kind != "error")
        case {"type": "turn.started"}:
            return lasted > LONGEST_REFUSAL
    return event.get("type") == "turn.completed"


def _said_on_stderr(stderr: str) -> Outcome | None:
    if "input_too_large" in stderr:
        return FAULTS.too_long()
    return Interrupted() if "no rollout found" in stderr else None


def _failure(message: str, start: Start, now: datetime) -> Outcome:
    if paused := FAULTS.account(message, _reset(message, start.at), now):
        return paused
    for pattern, outcome in KNOWN_FAILURES.items():
        if re.search(pattern, message):
            return outcome
    return FAULTS.forbidden(message) if "status 403" in message else FAULTS.other(message)


def _reset(message: str, started: datetime) -> datetime | None:
    """Codex runs with TZ=UTC, and leaves out the date of a reset on the same day."""
    if not (found := RESET.search(message)):
        return None
    day, year, time = found.groups()
    date = f"{day} {year}" if day else f"{started.astimezone(UTC):%b %d %Y}"
    try:
        return datetime.strptime(f"{date} {time} Z", "%b %d %Y %I:%M %p %z")
    except ValueError:
        return None
