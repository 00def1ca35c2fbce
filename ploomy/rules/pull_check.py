"""`/ploomy check`: which pull request is meant, and whether the reviewer must read it."""

import re

from ploomy.model import writes
from ploomy.model.answers import Comparison
from ploomy.model.inbox import PlanCommand
from ploomy.model.jobs import Job, Request
from ploomy.model.plan import Plan
from ploomy.model.pulls import Closing, Pulls
from ploomy.model.steps import Read, Snapshot
from ploomy.rules.checking import checkup, fitted, subject
from ploomy.rules.commands import acknowledge, reply, reply_key
from ploomy.rules.committing import current_text
from ploomy.rules.conversation import commands_in
from ploomy.rules.jobs import check_comment


def hear(plan: Plan, pulls: Pulls) -> Plan:
    """On a pull request, only `check` is a command."""
    for pull in pulls.closing:
        for comment in pull.commands:
            for key, command in commands_in(comment).items():
                if command.verb == "check" and key not in plan.inbox.obeyed:
                    request = Request(
                        key=key, by=comment.author, text=str(pull.number), comment=comment.id
                    )
                    act = PlanCommand(verb="check", request=request, at=comment.created_at)
                    plan = acknowledge(plan, comment).but(
                        inbox__obeyed=plan.inbox.obeyed | {key}, inbox__acts=(*plan.inbox.acts, act)
                    )
    return plan


def check(plan: Plan, act: PlanCommand, seen: Snapshot) -> Plan | Read:
    assert plan.delivery and seen.pulls
    delivery, key, change = plan.delivery, act.request.key, seen.change
    # After sleep or a lost database, there may be one that nobody has asked about.
    closing = tuple(each for each in seen.pulls.closing if each.opened_at <= act.at)
    meant = _meant(act.request.text, closing)
    if any((act.request.comment or 0) <= each.answered for each in meant):
        return plan
    if len(meant) != 1:
        if numbers := tuple(each.number for each in meant or closing):
            return plan.enqueue(writes.WhichPull(key=reply_key(key), pulls=numbers))
        return reply(plan, key, "no-pull")
    if change is None or change.pull != meant[0].number:
        return Read(change_of=meant[0].number)
    text = current_text(plan, seen.file)
    if (diff := fitted(change.diff, text, delivery)) is None:
        return reply(plan, key, "too-large")
    change, request = change.but(diff=diff), act.request.but(text="")
    known = delivery.checkups.get(meant[0].number)
    if not (diff or change.unread):
        known = checkup(Comparison(step_verdicts=()), text, change, delivery.version, None)
    if known and known.of == subject(text, change):
        return plan.enqueue(check_comment(request, known.but(head=change.head)))
    job = Job(kind="checking", request=request, change=change)
    return plan.but(inbox__jobs=(*plan.inbox.jobs, job), person="waiting")


def _meant(words: str, closing: tuple[Closing, ...]) -> list[Closing]:
    if named := re.search(r"(?:^\s*|#|/pull/|(?i:pr|request) )([0-9]{1,15})\b", words):
        return [each for each in closing if each.number == int(named[1])]
    return [each for each in closing if not each.merged] or list(closing)
