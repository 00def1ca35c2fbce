"""`/ploomy split`: one sub-issue for each step of the plan, once."""

from ploomy.model.inbox import Act
from ploomy.model.outbox import SPLIT_KEY, STEP_KEY, Write
from ploomy.model.plan import Plan
from ploomy.model.steps import PlanFile
from ploomy.rules.commands import reply
from ploomy.rules.committing import current_text
from ploomy.text.steps import standing_alone

MAX_SUB_ISSUES = 100


def split(plan: Plan, act: Act, file: PlanFile) -> Plan:
    key, outbox = act.request.key, plan.outbox
    if told := outbox.sent.get(SPLIT_KEY):
        # An older command is the one that did it, heard again after the database was lost.
        return reply(plan, key, "already-split") if (act.comment or 0) > told.id else plan
    if outbox.first("split"):
        return plan
    link = f"{plan.origin.repo_url}/blob/{file.commit}/{plan.origin.path}" if file.commit else None
    steps = standing_alone(current_text(plan, file), plan.origin.url, link)
    if not 1 <= len(steps) <= MAX_SUB_ISSUES:
        return reply(plan, key, "no-steps")
    for number, text in enumerate(steps, start=1):
        plan = plan.owing(Write(key=f"{STEP_KEY}{number}", kind="step", text=text))
    return plan.owing(Write(key=SPLIT_KEY, kind="split"))


def give_up(plan: Plan, refused: Write) -> Plan:
    """Another `split` goes on from the step that was refused."""
    sent = {key: each for key, each in plan.outbox.sent.items() if key != refused.key}
    return plan.but(outbox=plan.outbox.without("step", "split").but(sent=sent))
