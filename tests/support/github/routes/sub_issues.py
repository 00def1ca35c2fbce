"""Issues that the App creates, and sub-issues.

    issue.children; child.parent = issue; child.close(reason="not_planned")
    repo.has_sub_issues = False    # a server without them: 404, and `parent_issue_id` is ignored
    repo.links_on_create = False   # `parent_issue_id` is ignored, but linking afterwards works
    repo.list_lag = 30             # seconds before a new issue shows in any list

Closing a child leaves its parent's `updated_at` as it was.
"""

from ..shapes import issues as shapes
from ..wire import Refusal, invalid, not_found, paginate, reply
from .issues import MAX_COMMENT, find_issue

MAX_CHILDREN = 100
MAX_TITLE = 256


def create_issue(repo, request):
    if not repo.has_issues:
        raise Refusal(410, "Issues are disabled for this repo")
    title, fields = request.text_field("title"), request.json()
    if not 0 < len(title.strip()) <= MAX_TITLE:
        raise invalid("Issue", "title", "invalid")
    if len(fields.get("body") or "") > MAX_COMMENT:
        raise invalid("Issue", "body", "invalid")
    links = "parent_issue_id" in fields and repo.has_sub_issues and repo.links_on_create
    parent = _with_room(_by_id(repo, fields["parent_issue_id"])) if links else None
    issue = repo.issue(title, fields.get("body"), repo.hub.bot_login)
    issue.parent = parent
    for name in fields.get("labels", []):
        issue.label(name, repo.hub.bot_login)
    return reply(shapes.issue(issue, request), 201)


def list_children(repo, request, number):
    children = [each for each in _parent(repo, request, number).children if each.is_listed]
    page, links = paginate(request, f"{repo.url_by_id}/issues/{number}/sub_issues", children)
    return reply([shapes.issue(each, request) for each in page], headers=links)


def add_child(repo, request, number):
    parent, fields = _parent(repo, request, number), request.json()
    child = _by_id(repo, fields.get("sub_issue_id"))
    if child.parent and not fields.get("replace_parent"):
        twice = "Issue may not contain duplicate sub-issues and " if child.parent is parent else ""
        raise Refusal(422, f"{twice}Sub issue may only have one parent")
    child.parent = _with_room(parent)
    return reply(shapes.issue(parent, request), 201)


def _parent(repo, request, number):
    if not repo.has_sub_issues:
        raise not_found()
    return find_issue(repo, request, number, "/sub_issues")


def _by_id(repo, issue_id):
    for issue in repo.issues.values():
        if issue.id == issue_id and not issue.gone:
            return issue
    raise not_found()


def _with_room(parent):
    if len(parent.children) >= MAX_CHILDREN:
        raise Refusal(422, f"Parent cannot have more than {MAX_CHILDREN} sub-issues")
    return parent


ROUTES = [
    ("POST", "/issues", "issues", create_issue),
    ("GET", r"/issues/(\d+)/sub_issues", "issues", list_children),
    ("POST", r"/issues/(\d+)/sub_issues", "issues", add_child),
]
