"""Clears the way for a job, one obstacle at a time: pauses, caps, a slot, code and material."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from ploomy.model.answers import Draft
from ploomy.model.conversation import Conversation
from ploomy.model.jobs import Job, Run
from ploomy.model.pauses import Hold
from ploomy.model.plan import Plan
from ploomy.model.roles import AgentName
from ploomy.model.steps import (
    CheckCitations,
    CheckOut,
    Conditions,
    Gather,
    Preflight,
    Queue,
    Rank,
    Read,
    Snapshot,
    StartRun,
    Step,
    Update,
    Wait,
)
from ploomy.model.thread import Source
from ploomy.rules import committing, evidence, limits, pull_check, questions
from ploomy.rules.jobs import commit_to_read, kind_of

RECHECK_SOURCE = timedelta(seconds=30)


def meet(
    needs: Sequence[Job | Draft],
    plan: Plan,
    heard: Conversation,
    seen: Snapshot,
    conditions: Conditions,
) -> Step:
    """The first step towards any of these. A conversation has one run at a time."""
    taken = {kind_of(run.job).conversation for run in plan.runs}
    waits = []
    for need in needs:
        if isinstance(need, Draft):
            step = _check(need, plan, seen, conditions)
        elif kind_of(need).conversation in taken:
            continue
        else:
            step = _start(need, plan, heard, seen, conditions)
        if not isinstance(step, Wait):
            return step
        waits.append(step)
        if isinstance(need, Draft) or kind_of(need).role == "planner":
            break  # nothing overtakes the planner
    first = waits[0] if waits else Wait()
    return first._replace(hold=None) if plan.runs else first


def _check(draft: Draft, plan: Plan, seen: Snapshot, conditions: Conditions) -> Step:
    if plan.work.commit and conditions.checked_out:
        return CheckCitations(draft, plan.work.commit)
    if seen.source is None:
        return Read(source=True)
    if isinstance(seen.source, Hold):
        return Wait(conditions.now + RECHECK_SOURCE, seen.source)
    return _slot(plan, conditions) or _code(plan, seen.source)


def _start(
    job: Job, plan: Plan, heard: Conversation, seen: Snapshot, conditions: Conditions
) -> Step:
    work, source, kind = plan.work, seen.source, kind_of(job)
    is_ready = conditions.checked_out
    if job.change and (fetch := pull_check.fetch_work(plan, job, seen, checked_out=is_ready)):
        return fetch
    if source is None:
        return Read(source=True)
    if isinstance(source, Hold):
        return Wait(conditions.now + RECHECK_SOURCE, source)
    agent, reason = limits.agent_for(kind.role, plan, conditions)
    if step := _agent(job, agent, plan, source, conditions) or _slot(plan, conditions):
        return step
    if not ((commit := commit_to_read(plan)) and is_ready):
        return _code(plan, source)
    if step := _material(job, plan, heard, seen, conditions):
        return step
    session = work.sessions.get(kind.conversation)
    run = Run(
        id=conditions.unused_id,
        job=job,
        agent=agent,
        version=work.version,
        commit=commit,
        started_at=conditions.now,
        may_ask=questions.may_ask(plan, source.config),
        may_decline=_may_decline(plan, conditions),
        said=heard.decided,
        planner=conditions.roles.planner,
        stand_in_reason=reason,
        heard=heard.marks,
        left_out=heard.left_out,
    )
    if session and (session.agent, session.commit) == (agent, commit):
        run = run.but(resume=session.id)
    if run.abilities.reports_cost:
        run = run.but(max_usd=limits.allowance(plan, source.config, conditions.budget))
    current = committing.current_text(plan, seen.file) if job.request else work.given.previous
    if job.change:
        current = pull_check.plan_text(plan, seen.file)
        run = run.but(plan_text=current)
    if job.kind == "aligning" and work.final:
        run = run.but(plan_text=work.final.text)
    return StartRun(run, heard, source.config, current)


def _agent(
    job: Job, agent: AgentName, plan: Plan, source: Source, conditions: Conditions
) -> Step | None:
    if job.with_tests and (pause := limits.lasting_pause(agent, None, conditions)):
        return Update(plan, evidence.without_tests(plan, pause))
    if wait := limits.held_back(plan, job.kind, agent, source.config, conditions):
        return wait
    return None if agent in conditions.working_agents else Preflight(agent)


def _slot(plan: Plan, conditions: Conditions) -> Step | None:
    if conditions.slots > len(plan.runs):
        return None
    rank = Rank.UNDER_WAY if plan.work.spent.runs else Rank.NEW
    rank = rank if plan.person == "away" else Rank.PERSON_WAITING
    return Wait(queued=True) if conditions.queued is rank else Queue(rank)


def _code(plan: Plan, source: Source) -> Step:
    if commit := plan.work.commit:
        return CheckOut(commit, is_latest=commit == source.commit)
    work = plan.work.but(branch=source.branch, commit=source.commit, beneath=source.beneath)
    return Update(plan, plan.but(work=work))


def _may_decline(plan: Plan, conditions: Conditions) -> bool:
    return not (conditions.always_plans or plan.work.order.insists)


def _material(
    job: Job, plan: Plan, heard: Conversation, seen: Snapshot, conditions: Conditions
) -> Step | None:
    known, thread, sees = plan.work.given.materials, seen.thread, kind_of(job).sees

    def named_at(place: int | None) -> datetime:
        comment, asked_at = thread.comment(place), plan.work.order.at or thread.updated_at
        return max(asked_at, comment.created_at) if comment else asked_at

    wanted = Gather(
        {n: named_at(place) for n, place in heard.issues.items() if n not in known.issues},
        {url: place for url, place in heard.images.items() if url not in known.images},
        tuple(url for url in heard.files if url not in known.files),
        known.recent is None and "recent_issues" in sees and _may_decline(plan, conditions),
        commit_to_read(plan) if known.absent is None else None,
    )
    if any(wanted):
        return wanted
    unread = plan.work.given.previous is None and "current_plan" in sees
    if not (job.request or unread):
        return None
    if seen.file is None:
        return Read(file=True)
    previous = committing.starting_text(plan, seen.file.text)
    tests = seen.file.tests if seen.file.text or not plan.delivery else plan.delivery.tests
    given = plan.work.given.but(previous=previous, tests=tests)
    return None if job.request else Update(plan, plan.but(work__given=given))
