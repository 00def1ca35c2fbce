"""What each answer of the planner or the reviewer does to the version that is being written."""

from ploomy.citations.check import tidy
from ploomy.model.answers import (
    Cases,
    Choice,
    Draft,
    Edits,
    Final,
    FirstDraft,
    Question,
    Questions,
    Review,
    Revision,
)
from ploomy.model.delivery import Delivery
from ploomy.model.jobs import Run
from ploomy.model.plan import Plan
from ploomy.model.slips import NAME, WORDS, meets
from ploomy.model.work import Reviewed, Written
from ploomy.rules.attribution import attributed, with_confirmed
from ploomy.rules.decisions import other_option
from ploomy.rules.evidence import is_surprising
from ploomy.rules.numbering import renumbered
from ploomy.rules.questions import ask, asked_enough
from ploomy.templating import sentence
from ploomy.text import manuscript
from ploomy.text.contents import contents
from ploomy.text.edits import edited, merged
from ploomy.text.first_draft import from_draft
from ploomy.text.plan_file import parse


def questioned(plan: Plan, run: Run, answer: Questions) -> Plan:
    reply = (answer.reply or "").strip()
    if run.may_decline and reply and answer.outcome in ("answered", "duplicate"):
        return plan.but(work__reply=reply)
    if run.may_decline and answer.outcome == "needs_information" and (reply or answer.questions):
        facts = tuple(Question(question=each.question) for each in answer.questions)
        return ask(plan, run, facts or (Question(question=reply),), reply if facts else "")
    choices = _choices(answer.questions)
    return ask(plan, run, choices) if choices else asked_enough(plan)


def drafted(plan: Plan, run: Run, answer: FirstDraft) -> Plan:
    text = attributed(from_draft(tidy(answer)), _decided(plan), run.said, answer.authors_choices)
    return renumbered(plan.but(work__draft=Written(text=text, draft=contents(text))))


def revised(plan: Plan, run: Run, answer: Revision) -> Plan:
    text = opened(plan, plan.work.given.previous or "")
    written = _edited(Written(text=text, base=text, draft=contents(text)), answer, plan, run)
    replies = {each.line_comment: each.reply for each in answer.replies if each.reply}
    plan = plan.but(work__draft=written, work__changes=answer.changes, work__replies=replies)
    return renumbered(plan)


def repaired(plan: Plan, run: Run, answer: Edits) -> Plan:
    before = plan.work.final or plan.work.draft
    assert before
    written = _edited(before, answer, plan, run).but(repaired=True, resent=bool(before.unapplied))
    plan = plan.but(work__final=written) if plan.work.final else plan.but(work__draft=written)
    return renumbered(plan)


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
        planner=run.planner,
        stand_in_reason=run.stand_in_reason,
        unverified=review.unverified,
        read_code=review.could_read_code,
    )
    is_final = not (findings or is_surprising(plan.work))
    final = plan.work.draft if is_final else None
    return renumbered(plan.but(work__review=kept, work__final=final))


def finalized(plan: Plan, run: Run, answer: Final) -> Plan:
    before, review = plan.work.draft, plan.work.review
    assert before and review
    written = _edited(before, answer, plan, run).but(told=plan.work.problems)
    verdicts = {**review.verdicts, **{each.finding_id: each for each in answer.triage}}
    plan, choices = plan.but(work__review__verdicts=verdicts), _choices(answer.questions)
    if choices and run.may_ask:
        return ask(plan.but(work__draft=written), run, choices)
    text = manuscript.with_choices(written.text, map(_as_choice, choices))
    return renumbered(plan.but(work__final=written.but(text=text, draft=contents(text))))


def opened(plan: Plan, file: str) -> str:
    """The plan's file as the planner edits it."""
    was = plan.delivery or Delivery(version=0)
    return with_confirmed(manuscript.from_file(file, was.draft), was.confirmed)


def edited_meanwhile(plan: Plan, file: str) -> Plan:
    """A person changed the file after the planner was given it. A revision takes that in as it is.

    The new `previous` is news, so the planner then gets to make the rest agree.
    """
    final, plan = plan.work.final, plan.but(work__given__previous=file)
    if not (final and final.base):
        return plan
    base = opened(plan, file)
    text, gave_way = merged(final.base, base, final.text)
    unapplied = (*final.unapplied, *gave_way)
    written = Written(text=text, base=base, draft=contents(text), unapplied=unapplied)
    return renumbered(plan.but(work__final=written.but(check=final.check)))


def _edited(before: Written, answer: Edits, plan: Plan, run: Run) -> Written:
    was = manuscript.text_of(before)
    text, failed = edited(was, answer.edits)
    if _is_emptied(contents(was), contents(text)):
        text, failed = was, answer.edits
    # Earlier edits stay unmade if the planner was not shown them again, or changed nothing.
    unmade = before.unapplied if before.resent or text == was else ()
    text = attributed(parse(text).text, _decided(plan), run.said)
    return Written(
        text=text,
        base=before.base,
        draft=contents(text),
        unapplied=tuple(dict.fromkeys((*unmade, *failed))),
        resent=bool(unmade) and not failed,
    )


def _is_emptied(before: Draft, after: Draft) -> bool:
    """Whether edits took away the summary or every step, or left a placeholder for a part."""
    lost = (before.steps and not after.steps) or (before.summary and not after.summary)
    return bool(lost or _placeholders(after) - _placeholders(before))


def _placeholders(draft: Draft) -> set[str]:
    prose = (draft.summary, draft.plan, *(step.detail for step in draft.steps))
    titles = (draft.title, *(step.title for step in draft.steps))
    found = {it for it in prose if not meets(WORDS, it)} | {t for t in titles if not meets(NAME, t)}
    return found - {""}


def _decided(plan: Plan) -> tuple[str, ...]:
    """As it stood before this version."""
    return contents(opened(plan, plan.work.given.previous or "")).decisions


def _choices(questions: tuple[Question, ...]) -> tuple[Question, ...]:
    return tuple(each for each in questions if each.options)


def _as_choice(asked: Question) -> Choice:
    """A question that nobody can be asked becomes a choice to confirm, and its alternative."""
    taken = asked.options[asked.recommended - 1]
    other = other_option(asked, asked.recommended)
    return Choice(text=f"{sentence(asked.question)} {sentence(taken)}", alternative=other)
