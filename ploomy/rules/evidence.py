"""A plan's tests: when they are written, what goes back to their writer, and what is asked."""

import re
from datetime import datetime

from ploomy.model.answers import Question, WrittenTests
from ploomy.model.conversation import Conversation
from ploomy.model.evidence import Doubt, Evidence, Trial
from ploomy.model.inbox import Round
from ploomy.model.jobs import Job, Run
from ploomy.model.outcomes import Failed
from ploomy.model.plan import Plan
from ploomy.model.trouble import Trouble, on_issue
from ploomy.model.values import digest
from ploomy.model.work import Work
from ploomy.rules.lifecycle import cancel
from ploomy.rules.numbering import with_new_round
from ploomy.rules.questions import takes_recommended, ticked
from ploomy.text.tests_patch import TestsPatch, read_patch

MAX_TRIES = 3
ANYWAY, FIXED = 1, 2
_OPTIONS = ("Plan it anyway, from reading the code", "It is already fixed, and needs no plan")
_IN_WORDS = {
    ANYWAY: re.compile(r"(?i)\W*(please\W+)?(plan( it)? anyway|go ahead)(\W+please)?\W*"),
    FIXED: re.compile(r"(?i)\W*(it('s|\u2019s| is) )?(already )?fixed( already| now)?[^\w?]*"),
}


def cases_job(work: Work, runs_tests: bool) -> Job:
    """After trouble with the tests, the reviewer lists its cases as it does without them."""
    return Job(kind="cases", with_tests=runs_tests and work.evidence is None)


def aligning_job(work: Work, runs_tests: bool) -> list[Job]:
    it = work.evidence
    is_settled = it and (it.trouble or (work.trial and not it.goes_back))
    return [Job(kind="aligning", with_tests=True)] if runs_tests and not is_settled else []


def is_surprising(work: Work) -> bool:
    """Whether the planner must hear of the tests even if the review finds nothing."""
    trial = work.evidence.trial if work.evidence else None
    return bool(trial and any(each.problem and not each.invalid for each in trial.tests))


def without_tests(plan: Plan, trouble: Trouble) -> Plan:
    evidence = Evidence(trouble=trouble.cause, remedy=trouble.remedy, on_issue=on_issue(trouble))
    return plan.but(work__evidence=evidence)


def tried(plan: Plan, run: Run, trial: WrittenTests) -> Plan:
    if not isinstance(trial, Trial):  # the daemon died before it had run them
        return plan
    work, was = plan.work, plan.work.evidence or Evidence()
    published = read_patch(work.given.tests)
    if run.job.kind == "cases":
        plan = plan.but(work__cases=trial.cases)
    else:
        trial = trial.but(request=(was.trial or published).request or trial.request)
    if not trial.tests or (trial.cannot_run and not trial.failing):
        why = trial.cannot_run or "Their writer gave none."
        return without_tests(plan, Failed(f"It cannot be tested here. {why}"))
    now = Evidence(trial=trial, commit=run.commit)
    if run.job.kind == "aligning":
        seen = {each.name for each in was.trial.left_out} if was.trial else set()
        goes_back = not was.goes_back and any(each.name not in seen for each in trial.left_out)
        # With the text that the run was given, since news may have changed the plan meanwhile.
        now = now.but(aligned_with=digest(run.plan_text), goes_back=goes_back)
    if trial.finds_no_fault and not _is_to_be_planned(plan, published):
        return _ask(plan, run, now, trial)
    if now.aligned_with and not (trial.kept or now.goes_back):
        return without_tests(plan, _all_left_out(trial))
    return plan.but(work__evidence=now)


def _is_to_be_planned(plan: Plan, published: TestsPatch) -> bool:
    """Whether the fault has been seen, or people have asked for a plan without that."""
    work = plan.work
    if earlier := work.evidence.trial if work.evidence else None:
        return earlier.reproduces or earlier.finds_no_fault
    was_asked = any(it.tried and it.version < work.version for it in plan.inbox.rounds)
    only_guards = published.tests and all(each.today == "passes" for each in published.tests)
    return bool(work.order.changes and (was_asked or only_guards))


def after_doubt(plan: Plan, heard: Conversation, now: datetime) -> Plan:
    """The question has been answered, or news came before it was put."""
    evidence = plan.work.evidence
    assert evidence and evidence.doubt
    asked = next((it for it in plan.current_rounds if it.key == evidence.doubt.round), None)
    choice = _choice(asked, heard) if asked else None
    if choice == ANYWAY:
        return plan.but(work__evidence=evidence.but(doubt=None))
    again = plan.but(work__evidence=None, work__cases=None)
    if choice == FIXED:
        return cancel(again, "the fault is already fixed", now)
    if not heard.from_maintainer and sum(bool(it.tried) for it in plan.current_rounds) >= MAX_TRIES:
        return cancel(again, f"the fault could not be reproduced in {MAX_TRIES} tries", now)
    return again


def _ask(plan: Plan, run: Run, evidence: Evidence, trial: Trial) -> Plan:
    names = tuple(each.name for each in trial.of_the_fault)
    question = Question(
        question=f"The fault could not be reproduced. These tests of it pass: {'; '.join(names)}.",
        options=_OPTIONS,
        recommended=ANYWAY,
        why="Reading may find what they missed. Or give more facts, and they are written again.",
    )
    key = f"v{run.version}-questions-{run.id}"
    asked = Round(key=key, version=run.version, questions=(question,), final=True, tried=names)
    doubted = evidence.but(doubt=Doubt(round=key, heard=run.heard))
    return with_new_round(plan.but(work__evidence=doubted), asked)


def _choice(asked: Round, heard: Conversation) -> int | None:
    """None where the answer is in words, which are taken for more facts."""
    for message in reversed([each for each in heard.messages if each.id in heard.news]):
        in_words = (option for option, words in _IN_WORDS.items() if words.fullmatch(message.text))
        if choice := (message.choices or {}).get(asked.first) or next(in_words, None):
            return choice
    if len(ticks := ticked(asked, asked.first)) == 1:
        return ticks[0]
    return ANYWAY if takes_recommended(asked) else None


def _all_left_out(trial: Trial) -> Failed:
    named = "; ".join(f"{each.name} ({each.problem})" for each in trial.left_out[:5])
    remedy = (
        "If they lack a dependency, have `setup` install it, in `.github/ploomy.toml` "
        "on the default branch."
    )
    is_environment = any(each.invalid for each in trial.left_out)
    cause = f"Every test was left out: {named}."
    return Failed.for_maintainers(cause, remedy) if is_environment else Failed(cause)
