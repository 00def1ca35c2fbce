"""A delivered plan follows its branch: any other text there becomes the next version."""

from datetime import datetime, timedelta

from ploomy.model import writes
from ploomy.model.delivery import Delivery
from ploomy.model.plan import Plan
from ploomy.model.states import State
from ploomy.model.steps import PlanFile
from ploomy.model.thread import Role, Thread
from ploomy.model.work import Published
from ploomy.rules.lifecycle import deliver_edited, request_digest
from ploomy.text.tests_patch import read_patch

MAX_PLAN_CHARS = 1_000_000
# For this long after a push, GitHub may still show the branch as it was before.
BRANCH_LAG = timedelta(seconds=30)


def may_be_stale(plan: Plan, file: PlanFile, now: datetime) -> datetime | None:
    """Until when an earlier version's text on the branch is not taken for a person's revert."""
    assert plan.delivery
    at, is_earlier = plan.delivery.published.at, file.text in plan.delivery.earlier.values()
    differs = not _is_delivered(file, plan.delivery)
    return (
        at + BRANCH_LAG if differs and is_earlier and at and at <= now < at + BRANCH_LAG else None
    )


def follow(plan: Plan, file: PlanFile, now: datetime) -> Plan:
    plan = _with_text(plan, file.announced).but(delivery__unread_push=False)
    was = plan.delivery
    assert was
    if was.approval and (file.text, file.tests) != (was.approval.text, was.tests):
        plan = plan.but(delivery=was.unapproved())
    # The text of a plan that an earlier release announced, under a database that is lost, is
    # unknown. It is announced again only when someone wants to approve it.
    is_wanted = was.text or any(each.verb == "approve" for each in plan.inbox.acts)
    is_plan = file.text.strip() and len(file.text) + len(file.tests) <= MAX_PLAN_CHARS
    if not (is_wanted and is_plan and file.commit) or _is_delivered(file, was):
        return plan
    # A version that was cancelled was never announced, so its number is free.
    last = max(was.version, plan.work.version - (plan.state is State.CANCELLED))
    by_hand = bool(was.text) and not (plan.state is State.CANCELLED and plan.wrote(file.text))
    url = f"{plan.origin.repo_url}/blob/{plan.origin.branch}/{plan.origin.path}"
    plan = deliver_edited(plan.but(work__version=last), file.text, now)
    published = Published(url=url, commit=file.commit, at=now)
    plan = plan.but(delivery__published=published, delivery__tests=file.tests)
    return plan.enqueue(
        writes.Announcement(
            key=plan.summary_key,
            version=plan.work.version,
            commit=file.commit,
            previous=was.published.commit,
            by_hand=by_hand,
            only_tests=file.text == was.text,
            older_tests=read_patch(file.tests).is_older_than(file.text),
        )
    )


def note_request(plan: Plan, thread: Thread) -> Plan:
    """Whether a person has reworded the issue since the planner read it."""
    if not (delivery := plan.delivery):
        return plan
    edits = [each.at for each in thread.edits if each.role is not Role.BOT]
    if delivery.request_digest:
        changed = bool(edits) and delivery.request_digest != request_digest(
            thread.title, thread.body
        )
    else:
        since = delivery.published.at or delivery.asked_at
        changed = bool(since and edits and edits[-1] > since)
    # Without the history, it is not known who made the change.
    return plan if thread.lacks_edits else plan.but(delivery__request_changed=changed)


def _is_delivered(file: PlanFile, delivery: Delivery) -> bool:
    return (file.text, file.tests) == (delivery.text, delivery.tests)


def _with_text(plan: Plan, announced: PlanFile | None) -> Plan:
    """For a plan that was found on its issue, which names only its commit."""
    if not (announced and announced.text and (delivery := plan.delivery)):
        return plan
    given = delivery.approval
    commit = delivery.published.commit or (given.commit if given else None)
    delivery = delivery.but(text=announced.text, tests=announced.tests, published__commit=commit)
    return plan.but(delivery=delivery.but(approval__text=announced.text) if given else delivery)
