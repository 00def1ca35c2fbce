"""Issues, their labels, comments and reactions.

See what the App did in `issue.label_names` and `issue.labellers(name)`. Adding a label that is
already there makes no event.
"""

from datetime import datetime

from ..shapes import issues as shapes
from ..shapes.repos import label as label_shape
from ..wire import Refusal, invalid, moved, not_found, paginate, reply

MAX_COMMENT = 65_536
SORT_KEYS = {
    "created": lambda issue: (issue.created_at, issue.id),
    "updated": lambda issue: (issue.updated_at, issue.id),
    "comments": lambda issue: (len(issue.comments), issue.id),
}


def list_issues(repo, request):
    wanted = {name.strip().casefold() for name in request.query.get("labels", "").split(",")} - {""}
    found = [
        issue
        for issue in _since(request, listed(repo, request, "desc"))
        if wanted <= {label.name.casefold() for label in issue.labels}
        and request.query.get("creator", issue.author) == issue.author
    ]
    page, links = paginate(request, f"{repo.url_by_id}/issues", found)
    return reply([shapes.issue(each, request) for each in page], headers=links)


def get_issue(repo, request, number):
    return reply(shapes.issue(find_issue(repo, request, number), request))


def list_events(repo, request, number):
    events = find_issue(repo, request, number, "/events").events
    page, links = paginate(request, f"{repo.url_by_id}/issues/{number}/events", events)
    return reply([shapes.event(repo, each) for each in page], headers=links)


def list_comments(repo, request, number):
    comments = _since(request, find_issue(repo, request, number, "/comments").comments)
    page, links = paginate(request, f"{repo.url_by_id}/issues/{number}/comments", comments)
    return reply([shapes.comment(each, request) for each in page], headers=links)


def list_all_comments(repo, request):
    assert (request.query["sort"], request.query["direction"]) == ("updated", "desc")
    comments = sorted(repo.comments.values(), key=SORT_KEYS["updated"], reverse=True)
    page, links = paginate(request, f"{repo.url_by_id}/issues/comments", comments)
    return reply([shapes.comment(each, request) for each in page], headers=links)


def post_comment(repo, request, number):
    issue = find_issue(repo, request, number, "/comments")
    if issue.locked:
        raise Refusal(403, "Unable to create comment because issue is locked.")
    answer = shapes.comment(issue.say(comment_body(request), repo.hub.bot_login), request)
    return reply(answer, 201, {"location": answer["url"]})


def get_comment(repo, request, comment_id):
    return reply(shapes.comment(_comment(repo, request, comment_id), request))


def edit_comment(repo, request, comment_id):
    comment = _comment(repo, request, comment_id)
    comment.edit(comment_body(request), repo.hub.bot_login)
    return reply(shapes.comment(comment, request))


def edit_issue(repo, request, number):
    issue = find_issue(repo, request, number)
    issue.edit(**request.json(), by=repo.hub.bot_login)
    return reply(shapes.issue(issue, request))


def react(repo, request, comment_id):
    comment = _comment(repo, request, comment_id)
    return _react(comment, comment.issue, request)


def react_to_issue(repo, request, number):
    issue = repo.issues[int(number)]
    return _react(issue, issue, request)


def _react(post, issue, request):
    content = request.text_field("content")
    if content not in shapes.REACTIONS:
        raise invalid("Reaction", "content", "invalid")
    if issue.locked:
        raise Refusal(403, "Unable to create reaction because issue is locked.")
    new = content not in post.reactions
    if new:
        post.reactions.append(content)
    return reply(shapes.reaction(post, content), 201 if new else 200)


def add_labels(repo, request, number):
    issue = find_issue(repo, request, number, "/labels")
    for name in request.json()["labels"]:
        if repo.label(name) not in issue.labels:
            issue.label(name, repo.hub.bot_login)
    return reply([label_shape(repo, each) for each in issue.labels])


def remove_label(repo, request, number, name):
    issue = find_issue(repo, request, number, f"/labels/{name}")
    if repo.labels.get(name.casefold()) not in issue.labels:
        raise Refusal(404, "Label does not exist")
    issue.unlabel(name, repo.hub.bot_login)
    return reply([label_shape(repo, each) for each in issue.labels])


def listed(repo, request, default_direction):
    state = request.choice("state", "open", "closed", "all")
    direction = request.choice("direction", default_direction, "asc", "desc")
    found = [
        each for each in repo.issues.values() if state in (each.state, "all") and not each.gone
    ]
    found = [each for each in found if each.is_listed]
    key = SORT_KEYS[request.choice("sort", *SORT_KEYS)]
    return sorted(found, key=key, reverse=direction == "desc")


def _since(request, items):
    if "since" not in request.query:
        return items
    try:
        since = datetime.fromisoformat(request.query["since"])
        return [item for item in items if item.updated_at >= since]
    except (ValueError, TypeError):
        message = "The since parameter needs to be in ISO 8601 format: YYYY-MM-DDTHH:MM:SSZ"
        raise Refusal(422, message) from None


def find_issue(repo, request, number, below=""):
    issue = repo.issues.get(int(number))
    if request.method == "GET" and "since" not in request.query:
        issue = repo.replicas.get(int(number), issue)
    if not issue:
        raise not_found()
    if issue.deleted:
        raise Refusal(410, "This issue was deleted")
    if not repo.has_issues and not issue.is_pull:
        raise Refusal(410, "Issues are disabled for this repo")
    if to := issue.moved_to:
        if not request.token.covers(to.repo):
            raise not_found()
        raise moved(301, request.at(to.repo.url, f"/issues/{to.number}{below}"))
    _check_permission(issue, request)
    return issue


def _check_permission(issue, request):
    if (
        issue.is_pull
        and request.method != "GET"
        and not request.token.may("pull_requests", "write")
    ):
        raise Refusal(403, "Resource not accessible by integration")


def _comment(repo, request, comment_id):
    comment = repo.comments.get(int(comment_id))
    if not comment or comment.issue.gone:
        raise not_found()
    _check_permission(comment.issue, request)
    return comment


def comment_body(request):
    body = request.text_field("body")
    if not body.strip():
        raise invalid("IssueComment", "body", "unprocessable", message="Body cannot be blank")
    if len(body) > MAX_COMMENT:
        message = f"Body is too long (maximum is {MAX_COMMENT} characters)"
        raise invalid("IssueComment", "body", "unprocessable", message=message)
    return body


ROUTES = [
    ("GET", "/issues", "issues", list_issues),
    ("GET", r"/issues/(\d+)", "issues", get_issue),
    ("PATCH", r"/issues/(\d+)", "issues", edit_issue),
    ("GET", r"/issues/(\d+)/events", "issues", list_events),
    ("GET", r"/issues/(\d+)/comments", "issues", list_comments),
    ("POST", r"/issues/(\d+)/comments", "issues", post_comment),
    ("GET", "/issues/comments", "issues", list_all_comments),
    ("GET", r"/issues/comments/(\d+)", "issues", get_comment),
    ("PATCH", r"/issues/comments/(\d+)", "issues", edit_comment),
    ("POST", r"/issues/comments/(\d+)/reactions", "issues", react),
    ("POST", r"/issues/(\d+)/reactions", "issues", react_to_issue),
    ("POST", r"/issues/(\d+)/labels", "issues", add_labels),
    ("DELETE", r"/issues/(\d+)/labels/(.+)", "issues", remove_label),
]
