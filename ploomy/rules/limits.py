"""What may keep an agent run from starting: the caps, and paused services."""

from datetime import datetime, timedelta

from ploomy.model.jobs import Run
from ploomy.model.pauses import Hold, Pause
from ploomy.model.plan import Plan
from ploomy.model.repo_config import RepoConfig
from ploomy.model.roles import ABILITIES, TESTER, AgentName
from ploomy.model.states import State
from ploomy.model.steps import Budget, Conditions, Wait
from ploomy.model.trouble import public_cause
from ploomy.model.values import digest
from ploomy.model.writes import PauseNotice
from ploomy.templating import counted

MAX_RUNS_A_VERSION = 20
MAX_CHECKS = 30
SMALLEST_ALLOWANCE_USD = 1
DRAFTS_SHARE = 0.75
RECHECK_RESERVED = timedelta(seconds=15)

_ALL_RESERVED = Hold(
    kind="daily-cap",
    cause="The runs under way may use all that is left of Ploomy's daily cap.",
    remedy="This goes on when one of them ends with some to spare.",
    public="Ploomy is near its daily cap, and waits for its other runs to end.",
)


def cap_reached(plan: Plan, kind: str, config: RepoConfig, budget: Budget) -> Hold | None:
    work = plan.work
    usd = _plan_usd(config, budget)
    if work.spent.cost - work.tries.forgiven.cost >= usd:
        return _plan_cap(f"This plan has cost ${work.spent.cost:.2f}, and its cap is ${usd:.2f}.")
    checks = work.spent.checks - work.tries.forgiven.checks
    others = work.spent.runs - work.tries.forgiven.runs - checks
    if kind == "checking" and checks >= MAX_CHECKS:
        return _plan_cap(f"This plan has reached its cap of {MAX_CHECKS} checks.")
    if kind != "checking" and others >= MAX_RUNS_A_VERSION:
        return _plan_cap(f"This plan has reached its cap of {MAX_RUNS_A_VERSION} agent runs.")
    if budget.usd_today >= budget.max_daily_usd:
        return _daily_cap(f"${budget.max_daily_usd:.2f}", "PLANNER_MAX_DAILY_USD", budget)
    if budget.runs_today >= budget.max_daily_runs:
        return _daily_cap(
            counted(budget.max_daily_runs, "agent run"), "PLANNER_MAX_DAILY_RUNS", budget
        )
    return None


def allowance(plan: Plan, config: RepoConfig, budget: Budget) -> float:
    """What the next run may cost. Runs side by side share what is left of both caps."""
    work = plan.work
    of_plan = _plan_usd(config, budget) - work.spent.cost + work.tries.forgiven.cost
    plans_share = of_plan - sum(run.max_usd or 0 for run in plan.runs)
    if plan.state is State.DRAFTING and not (plan.runs or work.cases or work.order.changes):
        plans_share *= DRAFTS_SHARE  # the planner may have to write the test cases beside it
    # One share is left over for another process, such as a terminal beside the daemon.
    days_share = budget.usd_free / (max(budget.free_slots, 1) + 1)
    return min(of_plan, budget.usd_free, max(min(plans_share, days_share), SMALLEST_ALLOWANCE_USD))


def fits_the_day(run: Run, budget: Budget) -> bool:
    is_open = budget.runs_today < budget.max_daily_runs and budget.usd_today < budget.max_daily_usd
    return is_open and (run.max_usd is None or run.max_usd <= budget.usd_free)


def held_back(
    plan: Plan, kind: str, agent: AgentName, config: RepoConfig, conditions: Conditions
) -> Wait | None:
    pauses, now = conditions.pauses, conditions.now
    if by_user := pauses.get("user"):
        return Wait(hold=by_user.hold)
    if cap := cap_reached(plan, kind, config, conditions.budget):
        return Wait(cap.until, cap)
    paid = _paid_usage(agent, conditions)
    for pause in (paid, None if plan.person == "retrying" else pauses.get(agent)):
        if pause and pause.holds(now):
            return Wait(pause.retry_at, pause.hold)
    budget = conditions.budget
    if ABILITIES[agent].reports_cost and budget.usd_reserved and round(budget.usd_free, 2) <= 0:
        return Wait(now + RECHECK_RESERVED, _ALL_RESERVED)
    return None


def pause_notice(plan: Plan) -> PauseNotice | None:
    """A hold that a person can end is worth one comment of its own, each time that it arises."""
    hold, work = plan.hold, plan.work
    if not (hold and (hold.needs_person or hold.kind == "extra-usage")):
        return None
    about = {"config": hold.cause, "repository": hold.cause, "edited": work.order.at}
    occasion = f"{about.get(hold.kind, '')} {hold.until} {work.tries.forgiven.runs}"
    key = f"v{work.version}-{hold.kind}-{digest(occasion)[:8]}"
    return None if key in plan.outbox.sent else PauseNotice(key=key)


def agent_for(role: str, plan: Plan, conditions: Conditions) -> tuple[AgentName, str]:
    """Who does a job of this role and, where the planner stands in for the reviewer, why."""
    roles = conditions.roles
    if role == "tester":
        return TESTER, ""
    if role == "planner" or not roles.second_agent:
        return roles.planner, ""
    reason = _stand_in_reason(plan, conditions)
    return roles.planner if reason else roles.reviewer, reason


def _stand_in_reason(plan: Plan, conditions: Conditions) -> str:
    """Why the planner must review in the reviewer's place, or "" where that can or soon will."""
    now, patience, agent = conditions.now, conditions.reviewer_patience, conditions.roles.reviewer
    longest = ABILITIES[agent].longest_plan
    if longest and plan.work.draft and len(plan.work.draft.text) > longest:
        return f"The plan is too long for {agent.title()}."
    if (paid := _paid_usage(agent, conditions)) and paid.retry_at > now + patience:
        return public_cause(paid.hold)
    trouble = plan.work.tries.reviewer
    trouble = trouble if trouble and trouble.agent == agent else None
    if trouble and (trouble.lasting or now >= trouble.since + patience):
        return trouble.cause
    hold = lasting_pause(agent, trouble.since if trouble else None, conditions)
    return public_cause(hold) if hold else ""


def lasting_pause(agent: AgentName, since: datetime | None, conditions: Conditions) -> Hold | None:
    """One that a plan does not wait for, where it can do without that agent."""
    now, pause = conditions.now, conditions.pauses.get(agent)
    # The first waits are a second or two: one failure must outlast them to decide this review.
    if pause is None or now > pause.retry_at + timedelta(minutes=1):
        return None
    waited = pause.retry_at - min(pause.since, since or pause.since)
    too_long = waited > conditions.reviewer_patience and pause.holds(now)
    return pause.hold if pause.hold.needs_person or too_long else None


def _paid_usage(agent: AgentName, conditions: Conditions) -> Pause | None:
    return conditions.pauses.get("extra-usage") if ABILITIES[agent].reports_cost else None


def _plan_usd(config: RepoConfig, budget: Budget) -> float:
    return min(budget.max_plan_usd, config.max_plan_usd or budget.max_plan_usd)


def _plan_cap(cause: str) -> Hold:
    remedy = "To allow as much again, comment `/ploomy retry`."
    public = f"This plan has reached its cap. {remedy}"
    return Hold(kind="plan-cap", cause=cause, remedy=remedy, needs_person=True, public=public)


def _daily_cap(cap: str, setting: str, budget: Budget) -> Hold:
    return Hold(
        kind="daily-cap",
        cause=f"Ploomy has reached its daily cap of {cap}.",
        remedy=f"To go on sooner, raise `{setting}` and restart Ploomy.",
        until=budget.tomorrow,
        public="Ploomy has reached its daily cap.",
    )
