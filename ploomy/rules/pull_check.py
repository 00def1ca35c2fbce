"""`/ploomy check`: which pull request is meant, and whether the reviewer must read it."""

import re

from ploomy.model import writes
from ploomy.model.inbox import PlanCommand
from ploomy.model.jobs import Change, Checkup, Job, Request, Unreadable
from ploomy.model.outcomes import Failed
from ploomy.model.plan import Plan
from ploomy.model.pulls import Pulls, WorkPull
from ploomy.model.steps import PlanFile, Read, Snapshot, Step, Update
from ploomy.rules.checking import subject
from ploomy.rules.commands import acknowledge, reply, reply_key
from ploomy.rules.committing import current_text
from ploomy.rules.conversation import commands_in
from ploomy.rules.jobs import answered, check_comment, unanswered


def hear(plan: Plan, pulls: Pulls) -> Plan:
    """On a pull request, only `check` is a command."""
    for pull in pulls.work:
        for comment in pull.commands:
            for key, command in commands_in(comment).items():
                if key in plan.inbox.obeyed:
                    continue
                plan = acknowledge(plan, comment).but(inbox__obeyed=plan.inbox.obeyed | {key})
                if command.verb != "check":
                    plan = reply(plan, key, "on-pull")
                    continue
                request = Request(
                    key=key, by=comment.author, text=str(pull.number), comment=comment.id
                )
                act = PlanCommand(verb="check", request=request, at=comment.created_at)
                plan = plan.but(inbox__acts=(*plan.inbox.acts, act))
    return plan


def check(plan: Plan, act: PlanCommand, seen: Snapshot) -> Plan:
    """Queues a job, which fetches the work. So no later command waits for that."""
    assert seen.pulls
    key, named = act.request.key, pull_named(act)
    # After sleep or a lost database, there may be one that nobody has asked about.
    known = [each for each in seen.pulls.work if each.opened_at <= act.at]
    meant = [each for each in known if each.number == named] if named else _closing(known)
    if any((act.request.comment or 0) <= each.answered for each in meant):
        return plan
    if seen.pulls.failed and (not named or named in seen.pulls.failed):
        return reply(plan, key, "pull-unread")
    if len(meant) != 1:
        if not named and (numbers := tuple(each.number for each in meant or known)):
            return plan.enqueue(writes.WhichPull(key=reply_key(key), pulls=numbers))
        return reply(plan, key, "no-pull")
    job = Job(
        kind="checking", request=act.request.but(text=""), change=Change(pull=meant[0].number)
    )
    # In the order of their comments, since the result names the last command that it answered.
    jobs = sorted((*plan.inbox.jobs, job), key=lambda it: (it.request and it.request.comment) or 0)
    return plan.but(inbox__jobs=tuple(jobs), person="waiting")


def fetch_work(plan: Plan, job: Job, seen: Snapshot, *, checked_out: bool) -> Step | None:
    """None once the reviewer can start. Work whose checkout was lost is fetched again."""
    assert plan.delivery and job.request and job.change and job.change.pull
    pull, change = job.change.pull, seen.change
    if seen.file is None:
        return Read(file=True)
    if job.change.commit and checked_out:
        return None
    if change is None or change.pull != pull or change == job.change:
        return Read(change_of=pull)
    if isinstance(change, Unreadable):
        cause = f"The changes of pull request {pull} could not be read: {change.cause}"
        remedy = "Ask again, or run `ploomy check` in a checkout of it."
        return Update(plan, unanswered(plan, job, Failed.for_maintainers(cause, remedy)))
    last = plan.delivery.checkups.get(pull)
    if last and last.is_conclusive and _still_holds(last, change, plan, seen.file):
        again = last.but(head=change.head, base=change.base, version=plan.delivery.version)
        plan_now = plan.but(delivery__checkups=plan.delivery.checkups | {pull: again})
        plan_now = plan_now.but(delivery__last_check=again.in_brief(seen.at))
        return Update(plan, answered(plan_now, job, check_comment(job.request, again)))
    jobs = (each.but(change=change) if each == job else each for each in plan.inbox.jobs)
    return Update(plan, plan.but(inbox__jobs=tuple(jobs)))


def plan_text(plan: Plan, file: PlanFile | None) -> str:
    """Work is held to the text that was handed off: the approved one, where there is one."""
    approval = plan.delivery.approval if plan.delivery else None
    return approval.text if approval else current_text(plan, file)


def pull_named(act: PlanCommand) -> int | None:
    named = re.search(r"(?:^\s*|#|/pull/|(?i:pr|request) )([0-9]{1,15})\b", act.request.text)
    return int(named[1]) if named and act.verb == "check" else None


def _still_holds(last: Checkup, change: Change, plan: Plan, file: PlanFile) -> bool:
    if not last.base:  # as 0.2.0 stored it, with a digest of another form
        version = plan.delivery.version if plan.delivery else None
        return (last.head, last.version) == (change.head, version)
    return last.of == subject(plan_text(plan, file), change)


def _closing(pulls: list[WorkPull]) -> list[WorkPull]:
    """One that only mentions the issue may be about something else, so it has to be named."""
    closing = [each for each in pulls if each.closes]
    return [each for each in closing if not each.merged] or closing
