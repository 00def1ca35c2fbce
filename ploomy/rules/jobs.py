"""What a finished agent run does to its plan."""

from datetime import datetime

from ploomy.citations.check import tidy
from ploomy.model.answers import Answer, Draft, Explanation, Final, Question, Questions, Review
from ploomy.model.outcomes import Answered, Failed, Paused, Report
from ploomy.model.plan import (
    PLANNING,
    CodexTrouble,
    Notice,
    Plan,
    Reviewed,
    Round,
    Run,
    Spent,
    Task,
    Written,
)
from ploomy.model.states import FINISHED, State
from ploomy.rules.commands import explanation_key
from ploomy.rules.lifecycle import fail

ANSWER_TYPES: dict[Task, type[Answer]] = {
    "questioning": Questions,
    "drafting": Draft,
    "reviewing": Review,
    "finalizing": Final,
    "explaining": Explanation,
}


def finish(plan: Plan, run: Run, report: Report, seconds: float, now: datetime) -> Plan:
    plan = plan.but(run=None, total_cost=plan.total_cost + (report.cost or 0))
    if run.version == plan.work.version:
        plan = _with_conversation(plan, run, report)
        plan = plan.working(spent=_add(plan.work.spent, run, report, seconds))
    elif run.task != "explaining":
        return plan
    match report.outcome:
        case Answered(Explanation(answer=text)):
            return _explained(plan, text)
        case Failed(cause, remedy) if run.task == "explaining":
            return unexplained(plan, cause, remedy)
        case Answered(Review() as review):
            return _reviewed(plan.but(failures=0), run, review)
        case Answered(Questions() | Draft() as answer):
            plan = plan.working(heard=run.heard, left_out=run.left_out)
            return _planned(plan.but(failures=0), run, answer)
        case Failed(cause=cause) | Paused(cause=cause) if run.agent == "codex":
            since = plan.work.codex_trouble.since if plan.work.codex_trouble else run.started_at
            lasting = isinstance(report.outcome, Failed)
            return plan.working(
                codex_trouble=CodexTrouble(cause=cause, since=since, lasting=lasting)
            )
        case Failed(cause, remedy, retry):
            return fail(plan, cause, remedy, now, retry=retry)
    return plan


def _with_conversation(plan: Plan, run: Run, report: Report) -> Plan:
    if run.agent == "codex" or report.only_met_a_pause:
        return plan
    session = report.session if report.resumable else None
    if run.task in PLANNING:
        return plan.working(session=session and (session, run.commit))
    unfinished = session and not isinstance(report.outcome, Answered)
    return plan.working(cut_short=(run.task, session, run.commit) if unfinished else None)


def unexplained(plan: Plan, cause: str, remedy: str) -> Plan:
    return _explained(plan, f"I could not answer that. {cause} {remedy}")


def is_unwanted(plan: Plan, run: Run) -> bool:
    if run.task == "explaining":
        return not plan.asks
    return plan.state is State.CANCELLED or run.version != plan.work.version


def _add(spent: Spent, run: Run, report: Report, seconds: float) -> Spent:
    answered = isinstance(report.outcome, Answered)
    models = (*spent.models, report.model or run.agent.capitalize()) if answered else spent.models
    return Spent(
        # Knocking at a closed door must not use up the cap.
        runs=spent.runs + (not report.only_met_a_pause),
        cost=spent.cost + (report.cost or 0),
        seconds=spent.seconds + seconds,
        models=tuple(dict.fromkeys(models)),
    )


def _explained(plan: Plan, text: str) -> Plan:
    if not plan.asks:
        return plan
    notice = Notice(key=explanation_key(plan.asks[0]), kind="explanation", text=text)
    if plan.state in FINISHED:
        plan = plan.working(materials=plan.work.materials.frozen())  # it keeps no screenshots
    return plan.but(asks=plan.asks[1:]).owing(notice)


def _reviewed(plan: Plan, run: Run, review: Review) -> Plan:
    findings = review.findings
    if len({finding.id for finding in findings if finding.id}) < len(findings):
        findings = tuple(each.but(id=f"F{n}") for n, each in enumerate(findings, start=1))
    reviewed = Reviewed(findings=findings, by=run.agent, why_not_codex=run.why_not_codex)
    return plan.working(review=reviewed, final=None if findings else plan.work.draft)


def _planned(plan: Plan, run: Run, answer: Questions | Draft) -> Plan:
    if isinstance(answer, Questions):
        if answer.questions:
            return _ask(plan, run, answer.questions)
        return plan.working(ready=True)
    draft = tidy(Draft(**{name: getattr(answer, name) for name in Draft.model_fields}))
    if plan.work.secrets:
        draft = draft.but(changes=())  # only the summary shows them, and nothing scans a comment
    if not isinstance(answer, Final):
        return plan.working(draft=Written(draft=draft, repaired=run.repair))
    if review := plan.work.review:
        verdicts = {**review.verdicts, **{each.finding_id: each for each in answer.triage}}
        plan = plan.working(review=review.but(verdicts=verdicts))
    if answer.questions and run.may_ask:
        settled_so_far = Written(draft=draft, repaired=True)
        return _ask(plan.working(draft=settled_so_far, final=None), run, answer.questions)
    assumed = (f"{each.question} {each.options[each.recommended - 1]}" for each in answer.questions)
    draft = draft.but(assumptions=(*draft.assumptions, *assumed))
    return plan.working(final=Written(draft=draft, repaired=run.repair, told=plan.work.problems))


def _ask(plan: Plan, run: Run, questions: tuple[Question, ...]) -> Plan:
    key = f"v{run.version}-questions-{run.id}"
    asked = Round(key=key, version=run.version, questions=questions, final=run.task == "finalizing")
    return plan.but(rounds=(*plan.rounds, asked))
