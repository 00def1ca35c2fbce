"""A step of a plan as the text of an issue of its own."""

from ploomy.templating import render
from ploomy.text.plan_file import PlanDocument


def standing_alone(plan: PlanDocument, index: int, issue_url: str, plan_url: str | None) -> str:
    return render(
        "text/step.md.j2",
        plan=plan,
        step=plan.steps[index],
        before=plan.steps[index - 1] if index else None,
        issue_url=issue_url,
        plan_url=plan_url,
    )
