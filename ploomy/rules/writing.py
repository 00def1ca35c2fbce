"""What each answer of the planner or the reviewer does to the version that is being written."""

from ploomy.citations.check import tidy
from ploomy.model.answers import Cases, Draft, Edits, Final, Question, Questions, Review, Revision
from ploomy.model.jobs import Run
from ploomy.model.plan import Plan
from ploomy.model.work import Reviewed, Written
from ploomy.rules.questions import ask, asked_enough
from ploomy.text.edits import edited


def questioned(plan: Plan, run: Run, answer: Questions) -> Plan:
    reply = (answer.reply or "").strip()
    if run.may_decline and reply and answer.outcome in ("answered", "duplicate"):
        return plan.but(work__reply=reply)
    if run.may_decline and answer.outcome == "needs_information" and (reply or answer.questions):
        facts = tuple(Question(question=each.question) for each in answer.questions)
        return ask(plan, run, facts or (Question(question=reply),), reply if facts else "")
    choices = _choices(answer.questions)
    return ask(plan, run, choices) if choices else asked_enough(plan)


def drafted(plan: Plan, run: Run, answer: Draft) -> Plan:
    return plan.but(work__draft=Written(draft=_honest(tidy(answer), plan, run)))


def revised(plan: Plan, run: Run, answer: Revision) -> Plan:
    assert plan.delivery and plan.delivery.draft
    written = _edited(Written(draft=plan.delivery.draft), answer, plan, run)
    replies = {each.line_comment: each.reply for each in answer.replies}
    return plan.but(work__draft=written, work__changes=answer.changes, work__replies=replies)


def repaired(plan: Plan, run: Run, answer: Edits) -> Plan:
    before = plan.work.final or plan.work.draft
    assert before
    written = _edited(before, answer, plan, run)
    if written.draft == before.draft:
        written = written.but(unapplied=before.unapplied or written.unapplied)
    written = written.but(repaired=True, resent=bool(before.unapplied))
    return plan.but(work__final=written) if plan.work.final else plan.but(work__draft=written)


def listed_cases(plan: Plan, _run: Run, answer: Cases) -> Plan:
    return plan.but(work__cases=answer.cases)


def reviewed(plan: Plan, run: Run, review: Review) -> Plan:
    findings = review.findings
    if len({finding.id for finding in findings if finding.id}) < len(findings):
        findings = tuple(each.but(id=f"F{n}") for n, each in enumerate(findings, start=1))
    kept = Reviewed(
        version=run.version,
        findings=findings,
        by=run.agent,
        why_not_codex=run.why_not_codex,
        unverified=review.unverified,
        read_code=review.could_read_code,
    )
    return plan.but(work__review=kept, work__final=None if findings else plan.work.draft)


def finalized(plan: Plan, run: Run, answer: Final) -> Plan:
    before, review = plan.work.draft, plan.work.review
    assert before and review
    written = _edited(before, answer, plan, run).but(told=plan.work.problems)
    verdicts = {**review.verdicts, **{each.finding_id: each for each in answer.triage}}
    plan, choices = plan.but(work__review__verdicts=verdicts), _choices(answer.questions)
    if choices and run.may_ask:
        return ask(plan.but(work__draft=written), run, choices)
    return plan.but(work__final=written.but(draft=_assuming(written.draft, choices)))


def _edited(before: Written, answer: Edits, plan: Plan, run: Run) -> Written:
    draft, unapplied = edited(before.draft, answer)
    if before.resent:  # the planner is not shown these again, so they stay for the reader
        unapplied = (*before.unapplied, *unapplied)
    resent = before.resent and unapplied == before.unapplied
    return Written(draft=_honest(tidy(draft), plan, run), unapplied=unapplied, resent=resent)


def _honest(draft: Draft, plan: Plan, run: Run) -> Draft:
    """Where nobody has answered anything, a decision is the planner's own guess."""
    if run.decided or (plan.delivery and plan.delivery.draft and plan.delivery.draft.decisions):
        return draft
    return draft.but(decisions=(), assumptions=(*draft.assumptions, *draft.decisions))


def _choices(questions: tuple[Question, ...]) -> tuple[Question, ...]:
    return tuple(each for each in questions if each.options)


def _assuming(draft: Draft, questions: tuple[Question, ...]) -> Draft:
    """Questions that nobody can be asked become choices to confirm."""
    for each in questions:
        taken = each.options[each.recommended - 1]
        known = (draft.alternative(n + 1) for n in range(len(draft.assumptions)))
        draft = draft.but(
            assumptions=(*draft.assumptions, f"{each.question} {taken}"),
            alternatives=(*known, next((other for other in each.options if other != taken), "")),
        )
    return draft
