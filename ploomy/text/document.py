"""The plan as a Markdown file, and the prompt that hands it to a coding agent."""

import re
from collections.abc import Mapping
from difflib import unified_diff
from urllib.parse import quote

from ploomy.model.citations import Citation, Problem
from ploomy.model.delivery import Delivery
from ploomy.model.plan import Plan
from ploomy.model.work import Work
from ploomy.templating import render
from ploomy.text.filter import Filter
from ploomy.text.plan_file import parse

END_OF_REVIEW = "<!-- end of review -->"
_FOLDING = re.compile(rf"^(?:<details><summary>(.*)</summary>|</details>|{END_OF_REVIEW})$", re.M)


def plan_document(plan: Plan, clean: Filter) -> str:
    work, materials = plan.work, plan.work.given.materials
    assert work.final and work.final.check and work.review
    clean = clean.for_file(plan.origin.repo_url, work.commit)
    draft, check = work.final.draft, work.final.check
    results: dict[str, Citation | Problem] = {each.path: each for each in reversed(check.verified)}
    results |= {each.path: each for each in check.problems}
    actions = {file.path: file.action for file in draft.files}
    in_steps = {path for step in draft.steps for path in step.paths}
    attached = materials.images | materials.files
    text = render(
        "text/plan.md.j2",
        plan=plan,
        work=work,
        draft=draft,
        materials=materials,
        reviews=[work.review, *reversed(plan.delivery.reviews if plan.delivery else ())],
        other_problems=[each for each in check.problems if each.path not in in_steps],
        unread_files=[url for url, read in attached.items() if read is None],
        unread_issues=[
            number for number, issue in materials.issues.items() if not (issue and issue.title)
        ],
        cite=lambda path: _cite(plan, path, actions.get(path), results.get(path), clean),
        clean=clean,
        end_of_review=END_OF_REVIEW,
    )
    return clean.redact(text)


def difference(texts: Mapping[int, str], before: int, after: int) -> str:
    old, new = (parse(texts[n]).text.splitlines(True) for n in (before, after))
    return "".join(unified_diff(old, new, f"version {before}", f"version {after}"))


def unfolded(text: str) -> str:
    """For comments, whose filter would show our own HTML as code."""
    return _FOLDING.sub(lambda found: found[1] or "", text)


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


def handoff_prompt(plan: Plan, delivery: Delivery, text: str = "", step: str | None = None) -> str:
    """With no `text`, it says where the plan is. Without a request, the title is an outsider's."""
    return render(
        "text/handoff.md.j2",
        plan=plan,
        commit=delivery.beneath or delivery.commit,
        uncommitted=bool(delivery.beneath),
        published=delivery.published,
        approval=delivery.approval,
        request=delivery.request,
        text=parse(text).text.rstrip("\n"),
        step=step,
        end_of_review=END_OF_REVIEW,
    )


def _cite(
    plan: Plan, path: str, action: str | None, result: Citation | Problem | None, clean: Filter
) -> str:
    shown = clean.code(path)
    if isinstance(result, Problem):
        symbol = (
            f" {clean.code(result.symbol)}" if result.symbol and "symbol" in result.reason else ""
        )
        return f"{shown} (**could not be verified**: it {result.reason}{symbol})"
    if action == "create" or result is None:
        return shown + " (new)" * (action == "create")
    if plan.origin.repo_url:
        # GitHub shows Markdown rendered, where a line number leads nowhere.
        plain = "?plain=1" if path.endswith((".md", ".markdown", ".rst")) else ""
        anchor = f"{plain}#L{result.line}" if result.line else ""
        kind = "blob" if result.blob else "tree"
        shown = f"[{shown}]({plan.origin.repo_url}/{kind}/{plan.work.commit}/{quote(path)}{anchor})"
    elif result.line:
        shown = clean.code(f"{path}:{result.line}")
    return shown + {"delete": " (delete)", "read": " (read)"}.get(action or "", "")
