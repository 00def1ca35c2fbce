"""How versions of a plan differ, and the prompt that hands one to a coding agent."""

import shlex
from collections.abc import Mapping
from difflib import unified_diff
from itertools import count, takewhile

from ploomy.model.delivery import Delivery
from ploomy.model.plan import Plan
from ploomy.model.work import Work
from ploomy.templating import render
from ploomy.text.markdown import as_span
from ploomy.text.plan_file import parse
from ploomy.text.tests_patch import read_patch


def difference(texts: Mapping[int, str], before: int, after: int) -> str:
    old, new = (parse(texts[n]).text.splitlines(True) for n in (before, after))
    return "".join(unified_diff(old, new, f"version {before}", f"version {after}"))


def changes_since(delivery: Delivery | None, work: Work) -> tuple[str, ...]:
    """The planner's own account of a revision, else what can be seen by comparing."""
    assert work.final
    if work.changes or not (delivery and delivery.draft):
        return work.changes or (work.final.draft.summary,)
    before, after = (
        [
            *(f"the step “{step.title}”" for step in each.steps),
            *(f"`{file.path}`" for file in each.files),
        ]
        for each in (delivery.draft, work.final.draft)
    )
    added = (f"Added {item}." for item in after if item not in before)
    dropped = (f"Dropped {item}." for item in before if item not in after)
    return (*added, *dropped) or ("The same steps and files; the diff shows any rewording.",)


def handoff_prompt(
    plan: Plan, delivery: Delivery, text: str = "", step: str | None = None, tests_file: str = ""
) -> str:
    """With no `text`, it says where the plan is. Only a terminal's plan has a `tests_file`."""
    approval = delivery.approval
    file = parse(text or (approval.text if approval else delivery.text))
    tests = read_patch(delivery.tests)
    part_keys = takewhile(
        plan.outbox.sent.__contains__, (f"v{delivery.version}-part-{n}" for n in count(1))
    )
    return render(
        "text/handoff.md.j2",
        plan=plan,
        commit=delivery.beneath or delivery.commit,
        uncommitted=bool(delivery.beneath),
        base=delivery.branch,
        published=delivery.published,
        approval=approval,
        request=delivery.request,
        request_changed=delivery.request_changed,
        stale=[each.described(as_span) for each in delivery.drift],
        text=text and file.text.rstrip("\n"),
        is_plain=bool(file.text) and not file.is_old,
        comments=[plan.outbox.sent[key].id for key in part_keys],
        step=step,
        has_tests=bool(tests.diff),
        git_takes_tests=tests.diff in delivery.tests,
        older_tests=tests.is_older_than(file.text),
        tests_file=tests_file and shlex.quote(tests_file),
    )
