"""What Claude's events mean."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from json import dumps
from pathlib import Path

from ploomy.agents.claude_usage import Meter, used
from ploomy.agents.cli_agent import Start
from ploomy.agents.faults import Faults
from ploomy.agents.spool import Event
from ploomy.model.answers import Answer
from ploomy.model.outcomes import Answered, Interrupted, Outcome, Paused, Report

FAULTS = Faults(
    name="Claude",
    package="@anthropic-ai/claude-code",
    login_command="claude auth login",
    key_variable="ANTHROPIC_API_KEY",
    model_setting="PLANNER_CLAUDE_MODEL",
    other_sign_ins=(
        "If only the service is signed out, put in Ploomy's settings file the token from "
        "`claude setup-token`, as CLAUDE_CODE_OAUTH_TOKEN, or what a key helper needs."
    ),
    # Earlier ones do not say what an interrupted or a resumed run cost.
    oldest_version="2.1.341",
)
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


def is_final(event: Event) -> bool:
    return event.get("type") == "result"


def paid_usage(event: Event, now: datetime) -> Paused | None:
    """Any one of three signs tells of it, and two of them can come with the status "allowed"."""
    limit = event.get("rate_limit_info") or {}
    is_paid = bool(limit.get("isUsingOverage") or limit.get("overageInUse"))
    # A limit on paid usage that refuses the call has cost nothing.
    is_paid |= limit.get("rateLimitType") == "overage" and limit.get("status") != "rejected"
    reset = _reset(limit)
    return FAULTS.extra_usage(reset) if is_paid and not (reset and reset <= now) else None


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
    session = error = answer = extra_usage = None
    model = start.model
    replied = False
    meter = Meter()
    looks: set[str | None] = set()
    limit: Event = {}
    result: Event = {}
    for event in events:
        session = event.get("session_id", session)
        meter.add(event)
        looks = _looks_after(event, looks)
        extra_usage = paid_usage(event, now) or extra_usage
        match event:
            case {"type": "system", "subtype": "init", "model": str(name)}:
                model = name
            case {"type": "assistant"}:
                error = event.get("error")
                replied |= not error
                answer = _answer_in(event, answer_type) or answer
            case {"type": "rate_limit_event", "rate_limit_info": dict(info)}:
                limit = info
            case {"type": "result"}:
                result = event

    outcome: Outcome
    can_go_on = True
    if not result or str(result.get("terminal_reason")).startswith("aborted"):
        outcome = answer or otherwise
    elif result.get("subtype") == "error_max_budget_usd":
        outcome = answer or Interrupted()
    elif _conversation_is_lost(result, start):
        outcome, session = Interrupted(), None
    elif not result.get("is_error"):
        outcome = FAULTS.answer(dumps(result.get("structured_output")), answer_type)
        # An answer that only we refuse is asked for again in its conversation.
        can_go_on = "structured_output" in result
    else:
        outcome = _pause(result, error, limit, now) or _failure(result, error)
        can_go_on = isinstance(outcome, Paused)
    usage = used(result, meter, resumed=start.resumed)
    worked = replied or bool(usage.cost) or isinstance(outcome, Answered)
    return Report(
        outcome,
        session,
        model,
        usage.input_tokens,
        usage.output_tokens,
        usage.cost,
        resumable=worked and can_go_on and bool(session),
        worked=worked,
        extra_usage=extra_usage,
        read_code=bool(looks) or start.resumed or not isinstance(outcome, Answered),
    )


def _looks_after(event: Event, looks: set[str | None]) -> set[str | None]:
    """The calls that looked at the code, less those that failed."""
    match event:
        case {"message": {"content": list(blocks)}}:
            for block in blocks:
                match block:
                    case {"input": {"file_path": str(path)}} if path.lower().endswith(PICTURES):
                        pass
                    case {"name": "Read" | "Grep" | "Glob"}:
                        looks = looks | {block.get("id")}
                    case {"is_error": True, "tool_use_id": str(call)}:
                        looks = looks - {call}
    return looks


def _answer_in(event: Event, answer_type: type[Answer]) -> Answered | None:
    """A run that is stopped leaves even a finished answer out of its result."""
    for block in event.get("message", {}).get("content", ()):
        if block.get("name") == "StructuredOutput":
            outcome = FAULTS.answer(dumps(block.get("input")), answer_type)
            if isinstance(outcome, Answered):
                return outcome
    return None


def _reset(limit: Event) -> datetime | None:
    return datetime.fromtimestamp(limit["resetsAt"], UTC) if limit.get("resetsAt") else None


def _conversation_is_lost(result: Event, start: Start) -> bool:
    if not result.get("is_error"):
        return False
    outgrown = start.resumed and result.get("terminal_reason") == "prompt_too_long"
    return outgrown or _said(result).startswith("No conversation found")


def _pause(result: Event, error: str | None, limit: Event, now: datetime) -> Paused | None:
    status = result.get("api_error_status") or 0
    said = f"{error} {_said(result)}"
    is_limited = status in (400, 429) and limit.get("status") == "rejected"
    if paused := FAULTS.account(said, _reset(limit) if is_limited else None, now):
        return paused
    if status == 403:
        return FAULTS.forbidden(_said(result))
    if error == "authentication_failed" or status == 401:
        return FAULTS.signed_out()
    if status == 429 and is_limited:
        return FAULTS.usage_limit(_reset(limit), now)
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
