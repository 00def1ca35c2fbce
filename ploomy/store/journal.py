"""What a change to a plan adds to the journal.

Each entry holds a card, the plan in brief as it then stood, so that a reader needs nothing else.
"""

from collections.abc import Iterator
from typing import Any

from ploomy.model.delivery import Delivery
from ploomy.model.jobs import Run
from ploomy.model.outbox import SPLIT_KEY
from ploomy.model.outcomes import Answered, Failed, Outcome, Paused, Report
from ploomy.model.plan import Plan
from ploomy.model.states import AWAITING, State

Entry = tuple[str, dict[str, Any]]

_OUTCOMES = {Answered: "answered", Failed: "failed"}


def card(plan: Plan) -> dict[str, Any]:
    delivery, failure = plan.delivery, plan.failure
    approval = delivery.approval if delivery else None
    check = delivery.last_check if delivery else None
    # After a lost database, only our comment says that there are steps to count.
    steps = (delivery.steps_done or (0, 0)) if delivery and SPLIT_KEY in plan.outbox.sent else None
    is_asking = plan.state in AWAITING or plan.waits_for_answer
    held_for_person = plan.hold is not None and plan.hold.needs_person
    return {
        "key": plan.key,
        **plan.origin.model_dump(exclude={"repo_id", "issue_id", "ref", "run_tests", "closed_as"}),
        "state": plan.state.value,
        "stage": plan.stage,
        "rejected": delivery.rejected if delivery else "",
        "last_check": check and check.model_dump(mode="json"),
        "since": plan.since.isoformat(),
        "version": plan.work.version,
        "cost": plan.total_cost,
        "needs_person": is_asking or plan.gave_up or held_for_person,
        "hold": plan.hold and plan.hold.model_dump(mode="json"),
        "failure": failure and failure.model_dump(mode="json"),
        "cancelled_because": plan.cancelled_because if plan.state is State.CANCELLED else None,
        "delivered": delivery and delivery.version,
        "evidence": delivery.evidence if delivery else "",
        "plan_title": _plan_title(delivery) if delivery else "",
        "plan_url": delivery and delivery.published.url,
        "stale": delivery.stale_paths if delivery and plan.followed else [],
        "stale_because": [each.described() for each in delivery.drift]
        if delivery and plan.followed
        else [],
        "acted_on": bool(delivery and (delivery.acted_on or approval or steps)),
        "approval": approval and {"by": approval.by, "commit": approval.commit},
        "steps": steps,
        "pulls": [pull.url for pull in delivery.pulls] if delivery else [],
    }


def _plan_title(delivery: Delivery) -> str:
    """Only as it was published, since the draft is stored with nothing redacted."""
    title = delivery.draft.title if delivery.draft else ""
    return title if title in delivery.text else ""


def entries(old: Plan | None, new: Plan, report: Report | None) -> Iterator[Entry]:
    earlier = old.runs if old else ()
    for run in earlier:
        if report and run not in new.runs:
            yield run_ended(run, report)
    if old is None or old.state is not new.state:
        yield "state", {"from": old.state.value if old else None}
    elif old.hold != new.hold:
        yield "paused" if new.hold else "resumed", {}
    yield from (run_started(run) for run in new.runs if run not in earlier)
    if old is None or new.state is State.HELD:
        return
    if old.origin.closed != new.origin.closed:
        yield "closed" if new.origin.closed else "reopened", {}
    elif old.state is new.state and (old.delivery, old.outbox.sent) != (
        new.delivery,
        new.outbox.sent,
    ):
        before, after = card(old), card(new)
        changes = {"drift": "stale", "pull": "pulls", "approval": "approval", "steps": "steps"}
        changes |= {"checked": "last_check"} if after["last_check"] else {}
        yield from ((kind, {}) for kind, field in changes.items() if before[field] != after[field])
    if (
        new.delivery
        and new.delivery.by_hand
        and old.delivery
        and old.delivery.text != new.delivery.text
    ):
        yield "edited", {}
    if new.state is old.state and old.waits_for_answer and not new.waits_for_answer:
        yield "state", {"from": old.state.value}
    if old.stage != new.stage and old.state is new.state:  # a "state" entry shows it otherwise
        yield "stage", {"from": old.stage}
    if old.origin.repo != new.origin.repo:
        yield "renamed", {"from": old.origin.repo}


def run_started(run: Run) -> Entry:
    return "run_started", _run(run)


def run_ended(run: Run, report: Report) -> Entry:
    outcome = report.outcome
    return "run_ended", _run(run) | {
        "outcome": "paused"
        if report.only_met_a_pause
        else _OUTCOMES.get(type(outcome), "interrupted"),
        "detail": _detail(outcome),
        "session": report.session,
        "model": report.model,
        "input_tokens": report.input_tokens,
        "output_tokens": report.output_tokens,
        "cost": report.cost,
    }


def _run(run: Run) -> dict[str, Any]:
    return {
        "run": run.id,
        "task": run.job.kind,
        "agent": run.agent,
        "started_at": run.started_at.isoformat(),
    }


def _detail(outcome: Outcome) -> str:
    """A failed run need not fail its plan, so this may be the only place that has its remedy."""
    if isinstance(outcome, Failed):
        return f"{outcome.cause} {outcome.remedy}".strip()
    return outcome.cause if isinstance(outcome, Paused) else ""
