"""What it means for a plan when its file was read, or was sent to its branch."""

from datetime import datetime

from ploomy.model.plan import Notice, Plan, Published, SecretFound, Standing
from ploomy.rules.lifecycle import fail

MAX_SECRET_REFUSALS = 2
_WITHHELD = "Withheld, since the plan held a secret."


def starting_text(plan: Plan, standing: str | None) -> str:
    """What the planner is given: anything that we did not write, else the plan that it revises."""
    if standing and not plan.wrote(standing):
        return standing
    return plan.delivery.text if plan.delivery and plan.work.changes else ""


def may_replace(plan: Plan, standing: str) -> bool:
    return not standing or standing == plan.work.previous or plan.wrote(standing)


def committed(plan: Plan, result: Published | Standing | SecretFound, now: datetime) -> Plan:
    match result:
        case Standing(text=text):
            return plan.working(document=None, previous=text)
        case SecretFound():
            return _without_secret(plan, result, now)
        case Published(refusal=str(refusal)) if plan.work.secrets:
            cause = (
                f"GitHub refused the branch ({refusal}), so I cannot tell that the secret is gone."
            )
            return fail(plan, cause, "Let the App write to `ploomy/*`.", now, retry=False)
    return plan.working(published=result.but(at=now))


def _without_secret(plan: Plan, found: SecretFound, now: datetime) -> Plan:
    """The planner rewrites its part. The review is not the planner's, so its words go."""
    work, kinds = plan.work, ", ".join(found.kinds)
    assert work.review
    blank = {"problem": _WITHHELD, "evidence": "", "suggestion": ""}
    review = work.review.but(
        findings=tuple(each.but(**blank) for each in work.review.findings),
        verdicts={name: each.but(reason="") for name, each in work.review.verdicts.items()},
    )
    secrets = (*work.secrets, found)
    plan = plan.working(secrets=secrets, review=review, draft=work.final, final=None, document=None)
    if len(secrets) > MAX_SECRET_REFUSALS:
        cause = f"GitHub's push protection still finds a secret in the plan ({kinds})."
        remedy = "Nothing of it was published. If the issue holds that secret, take it out."
        return fail(plan, cause, remedy, now, retry=False)
    return plan.owing(Notice(key=f"v{work.version}-secret", kind="secret", text=kinds))
