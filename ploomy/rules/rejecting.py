"""`/ploomy reject`, and what is cleared away once a plan is turned down or its issue is closed."""

from collections.abc import Iterator

from ploomy.model import writes
from ploomy.model.plan import Plan
from ploomy.model.thread import READY_LABEL, Thread

CLEARING_UP = (writes.RemoveLabel, writes.ClosePull)
_KEY = "clear"


def reject(plan: Plan, by: str) -> Plan:
    """It holds for this version. The next one starts with a clean slate."""
    assert plan.delivery
    return plan.but(delivery=plan.delivery.unapproved().but(rejected=plan.delivery.rejected or by))


def clear_up(plan: Plan, thread: Thread) -> Plan:
    """Queues what is owed now, and drops what a reopening or a new request has made needless."""
    if plan.delivery and thread.not_planned and thread.closed_by_writer:
        plan = plan.but(delivery=plan.delivery.unapproved())
    owed = (each for each in _owed(plan, thread) if each.key not in plan.outbox.sent)
    return plan.but(outbox__due=(*plan.outbox.without(*CLEARING_UP).due, *owed))


def times_cleared(plan: Plan) -> int:
    """How often we have taken `plan-ready` off in this way."""
    return sum(key.startswith(f"{_KEY}-{READY_LABEL}-") for key in plan.outbox.sent)


def _owed(plan: Plan, thread: Thread) -> Iterator[writes.Write]:
    delivery = plan.delivery
    if not (delivery and plan.stage and thread.served and (delivery.rejected or not thread.open)):
        return
    closed_at = None if thread.open else thread.withdrawn_at
    occasion = f"v{plan.work.version}-{closed_at.timestamp() if closed_at else 0:.0f}"
    # The label of an approval that stands is kept, since setting it again would start workflows.
    for name in sorted(thread.marks & {READY_LABEL} if delivery.approval else thread.marks):
        yield writes.RemoveLabel(key=f"{_KEY}-{name}-{occasion}", name=name)
    # After a lost database, nothing else would look for a rejected plan's pull request.
    if delivery.plan_pull.open if delivery.plan_pull else delivery.rejected:
        yield writes.ClosePull(key=f"{_KEY}-pull-{occasion}")
