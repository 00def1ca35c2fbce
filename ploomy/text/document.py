"""The plan as a Markdown file, and the prompt that hands it to a coding agent."""

from urllib.parse import quote

from ploomy.model.answers import Draft, FileChange
from ploomy.model.citations import Citation, Problem
from ploomy.model.delivery import Delivery, Published
from ploomy.model.plan import Plan
from ploomy.model.work import Reviewed
from ploomy.templating import render
from ploomy.text.filter import Filter


def plan_document(plan: Plan, clean: Filter) -> str:
    work = plan.work
    assert work.final and work.final.check and work.review
    clean = clean.for_file(plan.origin.repo_url, work.commit)
    check = work.final.check
    verified = {(each.path, each.symbol): each for each in check.verified}
    failed = {(each.path, each.symbol): each for each in check.problems}

    def cite(file: FileChange) -> str:
        key = (file.path, file.symbol)
        return _cite(plan, file, failed.get(key) or verified[key], clean)

    attached = work.given.materials.images | work.given.materials.files
    listed = {(file.path, file.symbol) for file in work.final.draft.files}
    text = render(
        "text/plan.md.j2",
        plan=plan,
        work=work,
        draft=work.final.draft,
        other_problems=[problem for key, problem in failed.items() if key not in listed],
        reviewer=reviewer(work.review),
        unread_files=[url for url, read in attached.items() if read is None],
        unread_issues=[
            number for number, issue in work.given.materials.issues.items() if not issue
        ],
        cite=cite,
        clean=clean,
    )
    return clean.redact(text)


def reviewer(review: Reviewed) -> str:
    return "Codex" if review.by == "codex" else "Claude, in a fresh conversation"


def changes_since(delivery: Delivery | None, draft: Draft) -> tuple[str, ...]:
    """The planner's own account of a revision, else what can be seen by comparing."""
    if draft.changes or not (delivery and delivery.draft):
        return draft.changes or (draft.summary,)
    before, after = (
        [
            *(f"the step “{step.title}”" for step in each.steps),
            *(f"`{file.path}`" for file in each.files),
        ]
        for each in (delivery.draft, draft)
    )
    added = (f"Added {item}." for item in after if item not in before)
    dropped = (f"Dropped {item}." for item in before if item not in after)
    return (*added, *dropped) or ("The same steps and files; the diff shows any rewording.",)


def handoff_prompt(
    plan: Plan,
    commit: str | None,
    published: Published,
    text: str | None = None,
    step: int | None = None,
) -> str:
    return render(
        "text/handoff.md.j2",
        plan=plan,
        commit=commit,
        published=published,
        text=text,
        step=step,
    )


def _cite(plan: Plan, file: FileChange, result: Citation | Problem, clean: Filter) -> str:
    path = clean.code(file.path)
    symbol = f", {clean.code(file.symbol)}" if file.symbol else ""
    if isinstance(result, Problem):
        return f"{path}{symbol} (**could not be verified**: it {result.reason})"
    if file.action == "create":
        return path + symbol
    if not plan.origin.repo_url:
        return clean.code(f"{file.path}:{result.line}") + symbol if result.line else path + symbol
    # GitHub shows Markdown rendered, where a line number leads nowhere.
    plain = "?plain=1" if file.path.endswith((".md", ".markdown", ".rst")) else ""
    anchor = f"{plain}#L{result.line}" if result.line else ""
    kind = "blob" if result.blob else "tree"
    url = f"{plan.origin.repo_url}/{kind}/{plan.work.commit}/{quote(file.path)}{anchor}"
    return f"[{path}]({url}){symbol}"
