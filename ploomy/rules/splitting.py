"""`/ploomy split`: one sub-issue for each step of the plan, once."""

from ploomy.model import writes
from ploomy.model.inbox import PlanCommand
from ploomy.model.outbox import SPLIT_KEY
from ploomy.model.plan import Plan
from ploomy.model.steps import PlanFile
from ploomy.model.values import digest
from ploomy.rules.commands import reply
from ploomy.rules.committing import current_text
from ploomy.text.plan_file import parse
from ploomy.text.steps import standing_alone

MAX_SUB_ISSUES = 100


def split(plan: Plan, act: PlanCommand, file: PlanFile) -> Plan:
    key, outbox = act.request.key, plan.outbox
    if told := outbox.sent.get(SPLIT_KEY):
        # An older command is the one that did it, heard again after the database was lost.
        return reply(plan, key, "already-split") if (act.request.comment or 0) > told.id else plan
    if any(each.key == SPLIT_KEY for each in outbox.due):
        return plan
    link = f"{plan.origin.repo_url}/blob/{file.commit}/{plan.origin.path}" if file.commit else None
    document = parse(current_text(plan, file))
    if not 1 <= len(document.steps) <= MAX_SUB_ISSUES:
        return reply(plan, key, "no-steps")
    keys = tuple(f"step-{step.label}" for step in document.steps)
    # A split that stopped half-way may have been of another version, so each step goes again.
    plan = plan.but(outbox__sent={key: it for key, it in outbox.sent.items() if key not in keys})
    for index, step in enumerate(document.steps):
        text = standing_alone(document, index, plan.origin.url, link)
        plan = plan.enqueue(
            writes.CreateSubIssue(
                key=keys[index], title=step.title, text=text, plan=digest(document.text)
            )
        )
    return plan.enqueue(writes.SplitDone(key=SPLIT_KEY, steps=keys))


def give_up(plan: Plan) -> Plan:
    """Another `split` finds the sub-issues that were made, and makes the rest."""
    return plan.but(outbox=plan.outbox.without(writes.CreateSubIssue, writes.SplitDone))
