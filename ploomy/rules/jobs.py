"""The kinds of job, and what a finished run does to its plan.

A new kind needs an answer type, a prompt named after it, and a rule with its row in `KINDS`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from ploomy.model import writes
from ploomy.model.answers import (
    Answer,
    Cases,
    CasesWithTests,
    Comparison,
    Draft,
    Edits,
    Explanation,
    Final,
    FirstDraft,
    Questions,
    Review,
    Revision,
    WrittenTests,
)
from ploomy.model.citations import Check
from ploomy.model.jobs import Checkup, Job, Request, Run
from ploomy.model.outcomes import Answered, Failed, Paused, Report
from ploomy.model.plan import Plan
from ploomy.model.states import FINISHED, QUEUED_OR_WORKING, State
from ploomy.model.trouble import on_issue, public_cause
from ploomy.model.usage import with_run
from ploomy.model.work import ReviewerTrouble, Session, Spent
from ploomy.rules import evidence, writing
from ploomy.rules.checking import checkup
from ploomy.rules.conversation import key_of_answer
from ploomy.rules.lifecycle import fail

PLANNER = "planner"


@dataclass(frozen=True)
class Kind:
    answer: type[Answer]
    role: Literal["planner", "reviewer", "tester"]
    conversation: str  # It goes on from phase to phase within a version.
    doing: str
    sees: tuple[str, ...]  # the material that its prompt holds, beside the request
    rule: Callable[[Plan, Run, Any], Plan]


def kind_of(job: Job) -> Kind:
    return _CASES_WITH_TESTS if job.with_tests and job.kind == "cases" else KINDS[job.kind]


def requested(plan: Plan) -> Job | None:
    """The job that a person asked for next. It waits until no phase is being worked on."""
    return None if plan.state in QUEUED_OR_WORKING else next(iter(plan.inbox.jobs), None)


def commit_to_read(plan: Plan) -> str | None:
    """The plan's own commit, except that a check reads the work."""
    job = requested(plan)
    return job.change.commit if job and job.change else plan.work.commit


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
    kind = kind_of(run.job)
    match report.outcome:
        case Answered(Review(could_read_code=False)) if run.has_stand_in:
            unread = Failed(f"{run.agent.title()} could not read the code.")
            return plan.but(work__tries__reviewer=trouble_after(None, run, unread))
        case Answered(answer):
            if isinstance(answer, Review) and not report.read_code:
                answer = answer.but(could_read_code=False)
            if kind.conversation == PLANNER:
                plan = plan.but(work__given__heard=run.heard, work__given__left_out=run.left_out)
            aside = run.job.request or run.job.kind == "cases"
            failures = plan.work.tries.failures if aside else 0
            return kind.rule(plan.but(work__tries__failures=failures), run, answer)
        case Failed() as fault if run.job.with_tests:
            return evidence.without_tests(plan, fault)
        case Failed() | Paused() if run.has_stand_in and not run.job.with_tests:
            trouble = trouble_after(plan.work.tries.reviewer, run, report.outcome)
            return plan.but(work__tries__reviewer=trouble)
        case Failed() as fault if run.job.request:
            return unanswered(plan, run.job, fault)
        case Failed() as fault:
            return fail(plan, fault, now)
    return plan


def trouble_after(
    earlier: ReviewerTrouble | None, run: Run, fault: Failed | Paused
) -> ReviewerTrouble:
    since = earlier.since if earlier and earlier.agent == run.agent else run.started_at
    lasting = isinstance(fault, Failed)
    return ReviewerTrouble(agent=run.agent, cause=public_cause(fault), since=since, lasting=lasting)


def checked(plan: Plan, draft: Draft, check: Check) -> Plan:
    """The check holds for whichever text is still the one that was checked."""
    before, final = (
        each.but(check=check) if each and each.draft == draft else each
        for each in (plan.work.draft, plan.work.final)
    )
    return plan.but(work__draft=before, work__final=final)


def answer_key(request: Request) -> str:
    return key_of_answer(request.key)


def unanswered(plan: Plan, job: Job, fault: Failed) -> Plan:
    return answered(plan, job, writes.Unanswered(key=_key(job), text=on_issue(fault)))


def check_comment(request: Request, found: Checkup) -> writes.PostCheck:
    return writes.PostCheck(key=answer_key(request), checkup=found, command=request.comment or 0)


def _key(job: Job) -> str:
    assert job.request
    return answer_key(job.request)


def answered(plan: Plan, job: Job, write: writes.Write) -> Plan:
    if job not in plan.inbox.jobs:
        return plan
    if plan.state in FINISHED:  # and so keeps no screenshots
        plan = plan.but(work__given__materials=plan.work.given.materials.frozen())
    plan = plan.but(inbox__jobs=tuple(each for each in plan.inbox.jobs if each != job))
    return plan.enqueue(write)


def _sessions(plan: Plan, run: Run, report: Report) -> dict[str, Session]:
    if report.only_met_a_pause:
        return plan.work.sessions
    name = kind_of(run.job).conversation
    others = {other: each for other, each in plan.work.sessions.items() if other != name}
    goes_on = not run.job.request or not isinstance(report.outcome, Answered)
    if report.session and report.resumable and goes_on:
        return others | {name: Session(id=report.session, commit=run.commit, agent=run.agent)}
    return others


def _add(spent: Spent, run: Run, report: Report, seconds: float) -> Spent:
    gave_answer, counts = isinstance(report.outcome, Answered), not report.only_met_a_pause
    model = report.model or run.agent.capitalize()
    models = (*spent.models, model) if gave_answer else spent.models
    tokens = report.input_tokens + report.output_tokens
    return Spent(
        runs=spent.runs + counts,
        checks=spent.checks + (counts and run.job.kind == "checking"),
        cost=spent.cost + (report.cost or 0),
        seconds=spent.seconds + seconds,
        models=tuple(dict.fromkeys(models)),
        unpriced=with_run(spent.unpriced, run.agent, tokens) if counts else spent.unpriced,
    )


def _explained(plan: Plan, run: Run, answer: Explanation) -> Plan:
    return answered(plan, run.job, writes.Explanation(key=_key(run.job), text=answer.answer))


def _compared(plan: Plan, run: Run, answer: Comparison) -> Plan:
    assert run.job.request and run.job.change and plan.delivery
    found = checkup(answer, run.plan_text, run.job.change, plan.delivery.version, run.agent)
    if found.pull:
        plan = plan.but(delivery__checkups=plan.delivery.checkups | {found.pull: found})
    plan = plan.but(delivery__last_check=found.in_brief(run.started_at))
    return answered(plan, run.job, check_comment(run.job.request, found))


_PLAN = ("earlier_questions", "requested_changes", "current_plan", "draft")
_FAULTS = (*_PLAN, "citation_problems", "failed_edits")
_TO_ASK = ("recent_issues", "earlier_choices")
_TO_DRAFT = (*_PLAN, "earlier_choices")
_ALL = (*_FAULTS, "findings", "test_results", "refused_secrets", "earlier_choices")
_TO_REVIEW = (*_PLAN, "cases", "test_results")
_TO_ALIGN = ("requested_changes", "draft", "test_results", "published_tests", "files_not_taken")
_ASKED = ("current_plan", "earlier_questions", "question", "draft")
KINDS = {
    "questioning": Kind(
        Questions, "planner", PLANNER, "reading the code", _TO_ASK, writing.questioned
    ),
    "drafting": Kind(
        FirstDraft, "planner", PLANNER, "drafting the plan", _TO_DRAFT, writing.drafted
    ),
    "revising": Kind(Revision, "planner", PLANNER, "revising the plan", _PLAN, writing.revised),
    "repairing": Kind(Edits, "planner", PLANNER, "correcting the plan", _FAULTS, writing.repaired),
    "cases": Kind(Cases, "reviewer", "reviewer", "writing test cases", (), writing.listed_cases),
    "reviewing": Kind(
        Review, "reviewer", "reviewer", "reviewing the draft", _TO_REVIEW, writing.reviewed
    ),
    "finalizing": Kind(Final, "planner", PLANNER, "finishing the plan", _ALL, writing.finalized),
    "aligning": Kind(
        WrittenTests, "tester", "tests", "fitting the tests to the plan", _TO_ALIGN, evidence.tried
    ),
    "explaining": Kind(Explanation, "planner", "answer", "answering", _ASKED, _explained),
    "checking": Kind(
        Comparison, "reviewer", "check", "checking the work", ("current_plan", "change"), _compared
    ),
}
_CASES_WITH_TESTS = Kind(CasesWithTests, "tester", "tests", "writing tests", (), evidence.tried)
