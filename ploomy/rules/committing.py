"""The plan's file: what the planner starts from, and the way of a finished text to its readers."""

from datetime import datetime, timedelta

from ploomy.model import writes
from ploomy.model.outcomes import Failed
from ploomy.model.plan import Plan
from ploomy.model.results import FileOutcome, SecretFound, UnseenText
from ploomy.model.steps import PlanFile, Read, Send, Snapshot, Step, Update
from ploomy.model.values import digest
from ploomy.rules.evidence import without_tests
from ploomy.rules.lifecycle import fail
from ploomy.rules.line_review import next_reply
from ploomy.rules.writing import edited_meanwhile
from ploomy.text.tests_patch import patch_of

MAX_SECRET_REFUSALS = 2
PROMPTLY = timedelta(seconds=5)
_WITHHELD = "Withheld, since the plan held a secret."


def starting_text(plan: Plan, standing: str) -> str:
    """What the planner is given: anything that we did not write, else the plan that it revises."""
    if standing and not plan.wrote(standing):
        return standing
    if not (plan.delivery and plan.work.order.changes):
        return ""
    # The file may be that of a cancelled revision, which holds people's edits too.
    return standing if standing and plan.delivery.published.url else plan.delivery.text


def current_text(plan: Plan, file: PlanFile | None) -> str:
    """The delivered plan, as people can see and edit it now."""
    if not plan.delivery:
        return ""
    return (
        file.text if file and file.on_branch and plan.delivery.published.url else plan.delivery.text
    )


def next_write(
    plan: Plan, late: writes.Late, seen: Snapshot, now: datetime, *, outdated: bool
) -> Step | None:
    """The file, its parts if the branch was refused, and the summary. None until it is rendered."""
    work, outbox = plan.work, plan.outbox
    if not (published := work.published):
        if not work.document:
            return None
        # With news, go on only if an earlier try has reached the branch.
        if outdated and seen.file is None:
            return Read(file=True)
        if outdated and seen.file and seen.file.text != work.document:
            return Update(plan, plan.but(work__document=""))
        return Send(writes.CommitPlan(key="file", text=work.document, tests=patch_of(work)))
    for number, part in enumerate(published.parts, start=1):
        if (key := f"v{work.version}-part-{number}") not in outbox.sent:
            return Send(writes.Part(key=key, number=number, text=part))
    # Before the summary, by which a lost database knows that a review has been answered.
    if reply := next_reply(plan):
        return Send(reply)
    # A summary that was held up must not link to a branch that was deleted meanwhile.
    if published.url and published.at and now > published.at + PROMPTLY:
        if seen.file is None:
            return Read(file=True)
        if not seen.file.on_branch:
            return Update(plan, plan.but(work__published=None))
    return Send(writes.Summary(key=plan.summary_key, late=late))


def committed(plan: Plan, write: writes.CommitPlan, outcome: FileOutcome, now: datetime) -> Plan:
    if plan.work.order.from_terminal and isinstance(outcome, UnseenText | SecretFound):
        return _turned_back(plan, outcome, now)
    plan = plan.but(work__document="")
    if isinstance(outcome, UnseenText):
        if not plan.may_replace(outcome.tests):  # a person's are brought into line in our place
            plan = plan.but(work__given__tests=outcome.tests, work__evidence=None)
        return plan if plan.may_replace(outcome.text) else edited_meanwhile(plan, outcome.text)
    if isinstance(outcome, SecretFound) and outcome.in_tests:
        why = f"They are withheld, since push protection found a secret ({outcome.kinds})."
        return without_tests(plan, Failed(why))
    if isinstance(outcome, SecretFound):
        return _without_secret(plan, outcome.kinds, now)
    if outcome.refusal and plan.work.tries.secrets:
        cause = f"GitHub refused the branch ({outcome.refusal}), so the secret may still be there."
        return fail(plan, Failed.for_maintainers(cause, f"To go on, {outcome.remedy}."), now)
    if not outcome.refusal:
        # Only the latest text counts as ours: going back to an earlier one is a person's edit.
        plan = plan.but(
            outbox__committed=frozenset(map(digest, filter(None, (write.text, write.tests))))
        )
    return plan.but(work__document=write.text, work__published=outcome.but(at=now))


def _turned_back(plan: Plan, outcome: UnseenText | SecretFound, now: datetime) -> Plan:
    """A person has agreed to this very text, so no agent may rewrite it."""
    if isinstance(outcome, SecretFound):
        cause = f"GitHub's push protection found a secret in the plan ({outcome.kinds})."
        remedy = "Nothing of it was published. Take it out with `ploomy edit`, and publish again."
        public = f"{cause} Nothing of it was published."
        return fail(plan, Failed(cause, remedy, retry=False, public=public), now)
    cause = f"Someone has written `{plan.origin.path}` meanwhile, and it was left alone."
    remedy = "Delete that file, if the plan from the terminal is to take its place."
    return fail(plan, Failed.for_maintainers(cause, remedy), now)


def _without_secret(plan: Plan, kinds: str, now: datetime) -> Plan:
    """The planner rewrites its part. The review is not the planner's, so its words go."""
    work = plan.work
    assert work.review
    review = work.review.withheld(_WITHHELD)
    assert work.final
    draft = work.final.but(unapplied=())
    work = work.but(review=review, draft=draft, final=None, changes=(), questions="none")
    plan = plan.but(work=work.but(tries__secrets=(*work.tries.secrets, kinds)))
    if len(plan.work.tries.secrets) > MAX_SECRET_REFUSALS:
        cause = f"GitHub's push protection still finds a secret in the plan ({kinds})."
        remedy = "Nothing of it was published. If the issue holds that secret, take it out."
        return fail(plan, Failed.for_maintainers(cause, remedy), now)
    return plan.enqueue(writes.SecretNotice(key=f"v{work.version}-secret", kinds=kinds))
