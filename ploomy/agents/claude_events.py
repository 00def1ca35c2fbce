"""What Claude's events mean."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from json import dumps
from pathlib import Path

from ploomy.agents.cli_agent import Start
from ploomy.agents.faults import Faults
from ploomy.agents.spool import Event
from ploomy.planning.answers import Answer
from ploomy.planning.outcomes import Failed, Interrupted, Outcome, Report

FAULTS = Faults(
    name="Claude",
    package="@anthropic-ai/claude-code",
    login_command="claude auth login",
    key_variable="ANTHROPIC_API_KEY",
    model_setting="PLANNER_CLAUDE_MODEL",
)
INPUT_TOKENS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def is_final(event: Event) -> bool:
    return event.get("type") == "result"


def activities(event: Event, checkout: Path) -> Iterator[str]:
    if event.get("type") != "assistant":
        return
    for block in event.get("message", {}).get("content", ()):
        match block:
            case {"name": "Read", "input": {"file_path": str(path)}}:
                yield f"reading {path.removeprefix(f'{checkout.resolve()}/')}"
            case {"name": "Grep", "input": {"pattern": str(pattern)}}:
                yield f"searching for {pattern}"
            case {"name": "Glob", "input": {"pattern": str(pattern)}}:
                yield f"listing {pattern}"


def judge(
    events: Iterable[Event],
    stderr: str,
    answer_type: type[Answer],
    start: Start,
    now: datetime,
    otherwise: Outcome,
) -> Report:
    session = error = None
    model = start.model
    worked = False
    limit: Event = {}
    result: Event = {}
    for event in events:
        session = event.get("session_id", session)
        match event:
            case {"type": "system", "subtype": "init", "model": str(name)}:
                model = name
            case {"type": "assistant"}:
                error = event.get("error")
                worked |= not error
            case {"type": "rate_limit_event", "rate_limit_info": dict(info)}:
                limit = info
            case {"type": "result"}:
                result = event
    if not result:
        return Report(otherwise, session, model, resumable=worked and bool(session), worked=worked)

    outcome: Outcome
    if _conversation_is_lost(result, start):
        outcome, session = Interrupted(), None
    elif not result.get("is_error"):
        outcome = FAULTS.answer(dumps(result.get("structured_output")), answer_type)
    elif str(result.get("terminal_reason")).startswith("aborted"):
        outcome = otherwise
    else:
        outcome = _pause(result, error, limit, now) or _failure(result, error)
    usage = result.get("usage") or {}
    worked |= not result.get("is_error") or bool(_cost(result))
    went_wrong = isinstance(outcome, Failed) and outcome is not otherwise
    return Report(
        outcome,
        session,
        model,
        input_tokens=sum(usage.get(kind) or 0 for kind in INPUT_TOKENS),
        output_tokens=usage.get("output_tokens") or 0,
        cost=_cost(result),
        resumable=worked and bool(session) and not went_wrong,
        worked=worked,
    )


def _conversation_is_lost(result: Event, start: Start) -> bool:
    if not result.get("is_error"):
        return False
    outgrown = start.resumed and result.get("terminal_reason") == "prompt_too_long"
    return outgrown or _said(result).startswith("No conversation found")


def _pause(result: Event, error: str | None, limit: Event, now: datetime) -> Outcome | None:
    status = result.get("api_error_status") or 0
    if error == "authentication_failed" or status == 401:
        return FAULTS.signed_out()
    if error == "billing_error":
        return FAULTS.no_credit()
    if status == 429 and limit.get("status") == "rejected":
        reset = limit.get("resetsAt")
        return FAULTS.usage_limit(datetime.fromtimestamp(reset, UTC) if reset else None, now)
    if status == 429:
        return FAULTS.rate_limit()
    if error == "server_error" or status >= 500:
        return FAULTS.outage()
    return None


def _failure(result: Event, error: str | None) -> Outcome:
    if error == "model_not_found":
        return FAULTS.unknown_model()
    if result.get("terminal_reason") == "prompt_too_long":
        return FAULTS.too_long()
    if result.get("stop_reason") == "refusal":
        return FAULTS.refusal()
    if result.get("subtype") == "error_max_structured_output_retries":
        return FAULTS.no_answer()
    return FAULTS.other(_said(result))


def _said(result: Event) -> str:
    return str(result.get("result") or next(iter(result.get("errors") or ()), ""))


def _cost(result: Event) -> float | None:
    # `total_cost_usd` covers every earlier run of a resumed conversation too.
    if (models := result.get("model_usage_since_last_result")) is None:
        return result.get("total_cost_usd")
    return float(sum(usage.get("costUSD") or 0 for usage in models.values()))
