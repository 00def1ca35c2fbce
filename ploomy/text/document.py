"""The plan as a Markdown file, and the prompt that hands it to a coding agent."""

import re
from collections.abc import Mapping
from difflib import unified_diff
from itertools import count, pairwise, takewhile
from urllib.parse import quote

from ploomy.model.citations import Citation, Problem
from ploomy.model.delivery import Delivery
from ploomy.model.plan import Plan
from ploomy.model.work import Work
from ploomy.templating import render
from ploomy.text.filter import Filter
from ploomy.text.markdown import Span, blocks, replace_spans
from ploomy.text.plan_file import UNTITLED, parse

_OLD_TITLE_PREFIX = re.compile(r"\A(?:\W*+Plan\W?:)+")
_MAX_TITLE_CHARS = 200
_DEEPEST_OWN_HEADING = 3


def plan_document(plan: Plan, clean: Filter) -> str:
    work = plan.work
    assert work.final and work.final.check
    clean = clean.for_file(plan.origin.repo_url, work.commit)
    draft, check = work.final.draft, work.final.check
    results: dict[str, Citation | Problem] = {each.path: each for each in reversed(check.verified)}
    results |= {each.path: each for each in check.problems}
    actions = {file.path: file.action for file in draft.files}
    in_steps = {path for step in draft.steps for path in step.paths}
    text = render(
        "text/plan.md.j2",
        plan=plan,
        work=work,
        draft=draft,
        title=_title(draft.title, clean),
        below_steps=_below_steps,
        other_problems=[each for each in check.problems if each.path not in in_steps],
        cite=lambda path: _cite(plan, path, actions.get(path), results.get(path), clean),
        clean=clean,
    )
    return clean.redact(text)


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


def handoff_prompt(plan: Plan, delivery: Delivery, text: str = "", step: str | None = None) -> str:
    """With no `text`, it says where the plan is."""
    approval = delivery.approval
    file = parse(text or (approval.text if approval else delivery.text))
    part_keys = takewhile(
        plan.outbox.sent.__contains__, (f"v{delivery.version}-part-{n}" for n in count(1))
    )
    return render(
        "text/handoff.md.j2",
        plan=plan,
        commit=delivery.beneath or delivery.commit,
        uncommitted=bool(delivery.beneath),
        published=delivery.published,
        approval=approval,
        request=delivery.request,
        text=text and file.text.rstrip("\n"),
        is_plain=bool(file.text) and not file.is_old,
        comments=[plan.outbox.sent[key].id for key in part_keys],
        step=step,
    )


def _title(title: str, clean: Filter) -> str:
    """It never starts with "Plan:", by which the files of earlier releases are known."""
    shown = _OLD_TITLE_PREFIX.sub("", clean.line(title))
    return clean.line(shown, _MAX_TITLE_CHARS) or UNTITLED


def _below_steps(markdown: str) -> str:
    """A model's own headings go below the plan's, so that none is taken for a section or a step."""
    changes = []
    for (start, end, token), inner in pairwise(blocks(markdown, html=False)):
        if token.type == "heading_open" and int(token.tag[1]) <= _DEEPEST_OWN_HEADING:
            words, line = inner.token.content, markdown[start:end].partition("\n")[0]
            opener = token.markup if token.markup[0] == "#" else words.partition("\n")[0].strip()
            margin = line[: max(line.find(opener), 0)]
            changes.append((Span(start, end, "block"), f"{margin}#### {' '.join(words.split())}"))
    return replace_spans(markdown, changes)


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
