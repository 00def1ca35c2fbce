"""The one function that stores a plan. Its journal and runs change in the same transaction."""

import json
import uuid
from collections.abc import Callable
from typing import Any

from ploomy.model.outcomes import Report
from ploomy.model.plan import Plan
from ploomy.store import journal
from ploomy.store.store import Store
from ploomy.store.tables import JournalRow, PlanRow, RunRow


def change_plan(
    store: Store,
    key: str,
    change: Callable[[Plan | None], Plan | None],
    report: Report | None = None,
) -> None:
    """`change` is given the plan as it is now. `report` is that of a run which the change ends."""
    now = store.clock.now()
    with store.transaction() as session:
        row = session.get(PlanRow, key)
        old = store.parse(row.record) if row else None
        if (plan := change(old)) == old:
            return
        if plan is None:
            session.delete(row)
            return
        card = json.dumps(journal.card(plan))
        columns = _columns(plan, card)
        session.add(row.sqlmodel_update(columns) if row else PlanRow(**columns))
        for kind, detail in journal.entries(old, plan, report):
            uid, said = uuid.uuid4().hex, json.dumps(detail)
            session.add(
                JournalRow(uid=uid, at=now, plan_key=key, kind=kind, card=card, detail=said)
            )
            if kind == "run_started":
                session.add(RunRow.model_validate(detail | {"id": detail["run"], "plan_key": key}))
            elif kind == "run_ended":
                ending = {name: detail[name] for name in detail.keys() - {"run", "started_at"}}
                session.get_one(RunRow, detail["run"]).sqlmodel_update(ending | {"ended_at": now})


def _columns(plan: Plan, card: str) -> dict[str, Any]:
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
        "card": card,
        "record": plan.model_dump_json(),
    }
