"""Which approvals a clone believes. Anyone can write a comment that looks like ours."""

from collections.abc import Iterable, Mapping

from ploomy.model.delivery import Approval
from ploomy.model.on_github import SeenIssue, SeenPull
from ploomy.model.states import State
from ploomy.model.thread import APPROVED_LABEL, STATUS_KEY, Ours


def status_of(issue: SeenIssue, app: str) -> Ours:
    return next((each for each in _latest_first(issue, app) if each.key == STATUS_KEY), Ours())


def announcement_of(issue: SeenIssue, app: str) -> Ours | None:
    return next((each for each in _latest_first(issue, app) if each.state == State.DONE), None)


def rejected_by(issue: SeenIssue, app: str) -> str:
    """Who turned the latest version down, if anybody did."""
    announced = announcement_of(issue, app) or Ours()
    return status_of(issue, app).rejected.get(announced.version, "")


def approval_of(
    issue: SeenIssue, app: str, head: str | None, texts: Mapping[str, str], tests: Mapping[str, str]
) -> Approval | str:
    """The approval that stands, or why none does. The plan's two files are given by commit."""
    status, announced = status_of(issue, app), announcement_of(issue, app)
    commit, label = status.approved_commit, issue.approved_label
    if not _latest_first(issue, app):
        return f"The App {app} has written nothing on the issue."
    if by := rejected_by(issue, app):
        return f"The plan was turned down by {by}."
    if not (commit and status.approved_by):
        return f"The App {app} records no approval on the issue."
    if not label:
        return f"The issue does not have the label {APPROVED_LABEL}."
    if not _is_app(label.by, app):
        return f"The label {APPROVED_LABEL} was set by {label.by}, and not by the App {app}."
    if announced and announced.commit not in (None, commit):
        return f"Version {announced.version} came after the one that was approved."
    if not (head and texts.get(head)):
        return "The plan's branch is gone, or no longer holds the plan."
    if (texts[head], tests.get(head)) != (texts.get(commit), tests.get(commit)):
        return "The plan has been changed on its branch since it was approved."
    key = status.approval_key or ""
    return Approval(key=key, by=status.approved_by, at=label.at, commit=commit, text=texts[head])


def is_taken(issue: SeenIssue, pulls: Iterable[SeenPull]) -> bool:
    """A merge into any branch but the default one leaves the issue open, with its work done."""
    label = issue.approved_label
    return any(
        issue.number in pull.closes and (not label or label.at <= pull.merged_at)
        if pull.merged_at
        else not pull.closes.isdisjoint({issue.number, *issue.steps})
        for pull in pulls
    )


def _latest_first(issue: SeenIssue, app: str) -> list[Ours]:
    return [each.says for each in reversed(issue.comments) if _is_app(each.author, app)]


def _is_app(login: str, app: str) -> bool:
    """No person's login can hold brackets."""
    return login.casefold() == f"{app.casefold()}[bot]"
