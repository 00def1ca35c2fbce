"""The one function that stores a plan. Its journal and runs change in the same transaction."""

import json
from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, bindparam
from sqlmodel import col, delete, insert, select, update

from ploomy.model.outcomes import Report
from ploomy.model.plan import Plan
from ploomy.model.who_decided import maintainers_choices, maintainers_line
from ploomy.store import journal
from ploomy.store.store import Store
from ploomy.store.tables import ChoiceRow, PlanRow

# Building a statement takes longer than running it.
_ADD_PLAN = insert(PlanRow)
_CHANGE_PLAN = update(PlanRow).where(col(PlanRow.key) == bindparam("plan_key"))


def change_plan(
    store: Store,
    key: str,
    change: Callable[[Plan | None], Plan | None],
    report: Report | None = None,
) -> None:
    """`change` is given the plan as it is now. `report` is that of a run which the change ends."""
    with store.transaction() as db:
        old = store.plan(key)
        if (plan := change(old)) == old:
            return
        if plan is None:
            db.execute(delete(PlanRow).where(col(PlanRow.key) == key))
            return
        record, card = _validated(plan), json.dumps(journal.card(plan))
        columns = _columns(plan) | {"card": card, "record": record}
        if old:
            db.execute(_CHANGE_PLAN, columns | {"plan_key": key})
        else:
            db.execute(_ADD_PLAN, columns)
        if plan.origin.number and (choices := _choices(plan)) != _choices(old):
            _keep_choices(db, plan, choices)
        for entry in journal.entries(old, plan, report):
            store.add_entry(key, entry, card)


def _choices(plan: Plan | None) -> list[str]:
    if not (plan and plan.delivery):
        return []
    decided = plan.delivery.draft.decisions if plan.delivery.draft else ()
    return maintainers_choices((*decided, *map(maintainers_line, plan.delivery.confirmed)))


def _keep_choices(db: Connection, plan: Plan, choices: list[str]) -> None:
    """One that a revision leaves as it was keeps its place in the order."""
    own, text = col(ChoiceRow.plan_key) == plan.key, col(ChoiceRow.text)
    db.execute(delete(ChoiceRow).where(own, text.not_in(choices)))
    kept = set(db.scalars(select(text).where(own)))
    row = {"repo_id": plan.origin.repo_id, "plan_key": plan.key}
    for new in (each for each in dict.fromkeys(choices) if each not in kept):
        db.execute(insert(ChoiceRow), row | {"text": new})


def _validated(plan: Plan) -> str:
    """The plan as JSON. A wrong value raises here, so what is stored can always be read back."""
    record = plan.model_dump_json(warnings="error")
    Plan.model_validate_json(record)
    return record


def _columns(plan: Plan) -> dict[str, Any]:
    return {
        "key": plan.key,
        "repo_id": plan.origin.repo_id,
        "number": plan.origin.number,
        "repo": plan.origin.repo,
        "state": plan.state.value,
        "since": plan.since,
        "stamp": plan.inbox.settled or "",
        "busy": plan.is_busy,
        "followed": plan.followed,
        "branch": plan.delivery.branch if plan.delivery else None,
    }
