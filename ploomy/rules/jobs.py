"""The kinds of job, and what a finished run does to its plan.

A new kind needs an answer type, a prompt named after it, and a rule with its row in `KINDS`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from ploomy.citations.check import tidy
from ploomy.model.answers import Answer, Draft, Explanation, Final, Questions, Review
from ploomy.model.citations import Check
from ploomy.model.jobs import Job, Request, Run
from ploomy.model.outbox import Write
from ploomy.model.outcomes import Answered, Failed, Paused, Report
from ploomy.model.plan import Plan
from ploomy.model.states import FINISHED, QUEUED_OR_WORKING, State
from ploomy.model.work import CodexTrouble, Reviewed, Session, Spent, Written
from ploomy.rules.lifecycle import fail
from ploomy.rules.questions import ask, asked_enough

PLANNER = "planner"


@dataclass(frozen=True)
class Kind:
    answer: type[Answer]
    role: Literal["planner", "reviewer"]
    conversation: str  # The planner's goes on from job to job. Any other ends with its answer.
    doing: str
    sees: tuple[str, ...]  # the material that its prompt holds, beside the request
    rule: Callable[[Plan, Run, Any], Plan]


def requested(plan: Plan) -> Job | None:
    """The job that a person asked for next. It waits until no phase is being worked on."""
    return None if plan.state in QUEUED_OR_WORKING else next(iter(plan.inbox.jobs), None)


def is_wanted(plan: Plan, run: Run) -> bool:
    if run.job.request:
        return run.job in plan.inbox.jobs
    return plan.state is not State.CANCELLED and run.version == plan.work.version


def finish(plan: Plan, run: Run, report: Report, seconds: float, now: datetime) -> Plan:
    others = tuple(each for each in plan.runs if each != run)
    plan = plan.but(runs=others, total_cost=plan.total_cost + (report.cost or 0))
    if run.version == plan.work.version:
        spent = _add(plan.work.spent, run, report, seconds)
        plan = plan.but(work__spent=spent, work__sessions=_sessions(plan, run, report))
    elif not run.job.request:
        return plan
    kind = KINDS[run.job.kind]
    match report.outcome:
        case Answered(answer):
            if kind.conversation == PLANNER:
                plan = plan.but(work__given__heard=run.heard, work__given__left_out=run.left_out)
            failures = plan.work.tries.failures if run.job.request else 0
            return kind.rule(plan.but(work__tries__failures=failures), run, answer)
        case Failed(cause=cause) | Paused(cause=cause) if run.agent == "codex":
            since = plan.work.tries.codex.since if plan.work.tries.codex else run.started_at
            lasting = isinstance(report.outcome, Failed)
            trouble = CodexTrouble(cause=cause, since=since, lasting=lasting)
            return plan.but(work__tries__codex=trouble)
        case Failed(cause, remedy) if run.job.request:
            return unanswered(plan, run.job, cause, remedy)
        case Failed(cause, remedy, retry):
            return fail(plan, cause, remedy, now, retry=retry)
    return plan


def checked(plan: Plan, draft: Draft, check: Check) -> Plan:
    """The check holds for whichever text is still the one that was checked."""
    before, final = (
        each.but(check=check) if each and each.draft == draft else each
        for each in (plan.work.draft, plan.work.final)
    )
    return plan.but(work__draft=before, work__final=final)


def answer_key(request: Request) -> str:
    return f"answer-{request.key}"


def unanswered(plan: Plan, job: Job, cause: str, remedy: str) -> Plan:
    return _answer(plan, job, f"I could not answer that. {cause} {remedy}")


def _answer(plan: Plan, job: Job, text: str) -> Plan:
    if not (job.request and job in plan.inbox.jobs):
        return plan
    if plan.state in FINISHED:  # and so keeps no screenshots
        plan = plan.but(work__given__materials=plan.work.given.materials.frozen())
    plan = plan.but(inbox__jobs=tuple(each for each in plan.inbox.jobs if each != job))
    return plan.owing(Write(key=answer_key(job.request), kind="explanation", text=text))


def _sessions(plan: Plan, run: Run, report: Report) -> dict[str, Session]:
    if run.agent == "codex" or report.only_met_a_pause:
        return plan.work.sessions
    name = KINDS[run.job.kind].conversation
    others = {other: each for other, each in plan.work.sessions.items() if other != name}
    goes_on = name == PLANNER or not isinstance(report.outcome, Answered)
    if report.session and report.resumable and goes_on:
        return others | {name: Session(id=report.session, commit=run.commit)}
    return others


def _add(spent: Spent, run: Run, report: Report, seconds: float) -> Spent:
    answered = isinstance(report.outcome, Answered)
    models = (*spent.models, report.model or run.agent.capitalize()) if answered else spent.models
    return Spent(
        runs=spent.runs + (not report.only_met_a_pause),
        cost=spent.cost + (report.cost or 0),
        seconds=spent.seconds + seconds,
        models=tuple(dict.fromkeys(models)),
    )


def _explained(plan: Plan, run: Run, answer: Explanation) -> Plan:
    return _answer(plan, run.job, answer.answer)


def _questioned(plan: Plan, run: Run, answer: Questions) -> Plan:
    return ask(plan, run, answer.questions) if answer.questions else asked_enough(plan)


def _drafted(plan: Plan, run: Run, answer: Draft) -> Plan:
    return plan.but(work__draft=Written(draft=tidy(answer), repaired=run.job.repair))


def _reviewed(plan: Plan, run: Run, review: Review) -> Plan:
    findings = review.findings
    if len({finding.id for finding in findings if finding.id}) < len(findings):
        findings = tuple(each.but(id=f"F{n}") for n, each in enumerate(findings, start=1))
    reviewed = Reviewed(findings=findings, by=run.agent, why_not_codex=run.why_not_codex)
    return plan.but(work__review=reviewed, work__final=None if findings else plan.work.draft)


def _finalized(plan: Plan, run: Run, answer: Final) -> Plan:
    draft = tidy(Draft(**{name: getattr(answer, name) for name in Draft.model_fields}))
    if plan.work.tries.secrets:
        draft = draft.but(changes=())  # only the summary shows them, and nothing scans a comment
    if review := plan.work.review:
        verdicts = {**review.verdicts, **{each.finding_id: each for each in answer.triage}}
        plan = plan.but(work__review__verdicts=verdicts)
    if answer.questions and run.may_ask:
        settled_so_far = Written(draft=draft, repaired=True)
        return ask(plan.but(work__draft=settled_so_far, work__final=None), run, answer.questions)
    assumed = (f"{each.question} {each.options[each.recommended - 1]}" for each in answer.questions)
    draft = draft.but(assumptions=(*draft.assumptions, *assumed))
    final = Written(draft=draft, repaired=run.job.repair, told=plan.work.problems)
    return plan.but(work__final=final)


_TEXT = ("requested_changes", "current_plan", "draft", "citation_problems")
_ALL = (*_TEXT, "findings", "refused_secrets")
_ASKED = ("current_plan", "question", "draft")
KINDS = {
    "questioning": Kind(Questions, "planner", PLANNER, "reading the code", (), _questioned),
    "drafting": Kind(Draft, "planner", PLANNER, "drafting the plan", _TEXT, _drafted),
    "reviewing": Kind(Review, "reviewer", "review", "reviewing the draft", _TEXT, _reviewed),
    "finalizing": Kind(Final, "planner", PLANNER, "finishing the plan", _ALL, _finalized),
    "explaining": Kind(Explanation, "planner", "answer", "answering", _ASKED, _explained),
}
