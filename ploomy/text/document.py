"""The plan as a Markdown file, and the prompt that hands it to a coding agent."""

import re
from collections.abc import Mapping
from difflib import unified_diff
from itertools import pairwise
from urllib.parse import quote

from ploomy.model.citations import Citation, Problem
from ploomy.model.delivery import Delivery
from ploomy.model.plan import Plan
from ploomy.model.work import Work
from ploomy.templating import render
from ploomy.text.filter import Filter
from ploomy.text.markdown import blocks, normalise

END_OF_REVIEW = "<!-- end of review -->"
_REVIEW = re.compile(
    rf"^## Review\n\nReviewed by .*\n(?:(?s:.*)^{END_OF_REVIEW}$"
    # A file may lack that line: the first release wrote none, and comments hold none.
    r"|(?:(?:- |  |## What the planner|What the planner|The reviewer|Findings).*\n|\n)*)",
    re.MULTILINE,
)
_FOLDING = re.compile(rf"^(?:<details><summary>(.*)</summary>|</details>|{END_OF_REVIEW})$", re.M)
_SECTION = re.compile(r"## |### \d{1,4}\. ")
_HEADING = re.compile(r"\A# Plan: .*\n(?:\nFor \[.*\n)?")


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


def without_review(text: str) -> str:
    """What people wrote after the review stays."""
    *_, review = None, *_REVIEW.finditer(text)
    return f"{text[: review.start()]}{text[review.end() :].lstrip()}".rstrip() if review else text


def difference(texts: Mapping[int, str], before: int, after: int) -> str:
    old, new = (f"{without_review(texts[n]).rstrip()}\n".splitlines(True) for n in (before, after))
    return "".join(unified_diff(old, new, f"version {before}", f"version {after}"))


def sections(text: str) -> list[tuple[str, str]]:
    """Each section's or step's heading and body, without the review. The first has no heading."""
    text = normalise(without_review(text))
    starts = [
        block.start
        for block in blocks(text, html=False)
        if block.token.type == "heading_open" and _SECTION.match(text, block.start)
    ]
    opening, *rest = (text[start:end] for start, end in pairwise([0, *starts, len(text)]))
    parts = (each.partition("\n") for each in rest)
    return [("", opening.strip()), *((head.strip(), body.strip()) for head, _, body in parts)]


def steps_in(text: str) -> list[tuple[str, str]]:
    """Each step's title and body."""
    return [(head.partition(". ")[2], body) for head, body in sections(text) if head[:3] == "###"]


def step_titles(text: str) -> tuple[str, ...]:
    return tuple(title for title, _ in steps_in(text))


def new_paths(text: str) -> set[str]:
    return set(re.findall(r"`([^`\n]+)` \(new\)", without_review(text)))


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


def handoff_prompt(plan: Plan, delivery: Delivery, text: str = "", step: int | None = None) -> str:
    """With no `text`, it says where the plan is. Without a request, the title is an outsider's."""
    text = without_review(text)
    return render(
        "text/handoff.md.j2",
        plan=plan,
        commit=delivery.beneath or delivery.commit,
        uncommitted=bool(delivery.beneath),
        published=delivery.published,
        approval=delivery.approval,
        request=delivery.request,
        text=text if delivery.request else _HEADING.sub("# Plan\n", text),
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
