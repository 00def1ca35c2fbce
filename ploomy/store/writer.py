"""The one function that stores a plan. Its journal and runs change in the same transaction."""

import json
import uuid
from collections.abc import Callable
from typing import Any

from sqlalchemy import bindparam
from sqlmodel import col, delete, insert, update

from ploomy.model.outcomes import Report
from ploomy.model.plan import Plan
from ploomy.store import journal
from ploomy.store.store import Store
from ploomy.store.tables import JournalRow, PlanRow, RunRow

# Building a statement takes longer than running it.
_ADD_PLAN, _ADD_ENTRY, _ADD_RUN = insert(PlanRow), insert(JournalRow), insert(RunRow)
_CHANGE_PLAN = update(PlanRow).where(col(PlanRow.key) == bindparam("it"))
_END_RUN = update(RunRow).where(col(RunRow.id) == bindparam("it"))


def change_plan(
    store: Store,
    key: str,
    change: Callable[[Plan | None], Plan | None],
    report: Report | None = None,
) -> None:
    """`change` is given the plan as it is now. `report` is that of a run which the change ends."""
    now = store.clock.now()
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
            db.execute(_CHANGE_PLAN, columns | {"it": key})
        else:
            db.execute(_ADD_PLAN, columns)
        for kind, detail in journal.entries(old, plan, report):
            entry = {"uid": uuid.uuid4().hex, "at": now, "plan_key": key, "kind": kind}
            db.execute(_ADD_ENTRY, entry | {"card": card, "detail": json.dumps(detail)})
            if kind == "run_started":
                run = RunRow.model_validate(detail | {"id": detail["run"], "plan_key": key})
                db.execute(_ADD_RUN, run.model_dump())
            elif kind == "run_ended":
                ending = {name: detail[name] for name in detail.keys() - {"run", "started_at"}}
                db.execute(_END_RUN, ending | {"it": detail["run"], "ended_at": now})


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
