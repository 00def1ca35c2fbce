"""Issues, comments, reactions and pull requests."""

from datetime import datetime

from ..issues import Pull
from ..shapes import issues as shapes
from ..shapes import pulls
from ..wire import Refusal, invalid, moved, not_found, paginate, reply

MAX_COMMENT = 65_536
MAX_PULL_FILES = 3000
SORT_KEYS = {
    "created": lambda issue: (issue.created_at, issue.id),
    "updated": lambda issue: (issue.updated_at, issue.id),
    "comments": lambda issue: (len(issue.comments), issue.id),
}


def list_issues(repo, request):
    wanted = {name.strip().casefold() for name in request.query.get("labels", "").split(",")} - {""}
    found = [
        issue
        for issue in _since(request, _listed(repo, request, "desc"))
        if wanted <= {label.name.casefold() for label in issue.labels}
    ]
    page, links = paginate(request, f"{repo.url_by_id}/issues", found)
    return reply([shapes.issue(each, request) for each in page], headers=links)


def get_issue(repo, request, number):
    return reply(shapes.issue(_issue(repo, request, number), request))


def list_events(repo, request, number):
    events = _issue(repo, request, number, "/events").events
    page, links = paginate(request, f"{repo.url_by_id}/issues/{number}/events", events)
    return reply([shapes.event(repo, each) for each in page], headers=links)


def list_comments(repo, request, number):
    comments = _since(request, _issue(repo, request, number, "/comments").comments)
    page, links = paginate(request, f"{repo.url_by_id}/issues/{number}/comments", comments)
    return reply([shapes.comment(each, request) for each in page], headers=links)


def list_all_comments(repo, request):
    assert (request.query["sort"], request.query["direction"]) == ("updated", "desc")
    comments = sorted(repo.comments.values(), key=SORT_KEYS["updated"], reverse=True)
    page, links = paginate(request, f"{repo.url_by_id}/issues/comments", comments)
    return reply([shapes.comment(each, request) for each in page], headers=links)


def post_comment(repo, request, number):
    issue = _issue(repo, request, number, "/comments")
    if issue.locked:
        raise Refusal(403, "Unable to create comment because issue is locked.")
    answer = shapes.comment(issue.say(_comment_body(request), repo.hub.bot_login), request)
    return reply(answer, 201, {"location": answer["url"]})


def get_comment(repo, request, comment_id):
    return reply(shapes.comment(_comment(repo, comment_id), request))


def edit_comment(repo, request, comment_id):
    comment = _comment(repo, comment_id)
    comment.edit(_comment_body(request), repo.hub.bot_login)
    return reply(shapes.comment(comment, request))


def react(repo, request, comment_id):
    comment, content = _comment(repo, comment_id), request.text_field("content")
    if content not in shapes.REACTIONS:
        raise invalid("Reaction", "content", "invalid")
    if comment.issue.locked:
        raise Refusal(403, "Unable to create reaction because issue is locked.")
    new = content not in comment.reactions
    if new:
        comment.reactions.append(content)
    return reply(shapes.reaction(comment, content), 201 if new else 200)


def list_pulls(repo, request):
    direction = "desc" if request.query.get("sort", "created") == "created" else "asc"
    found = [each for each in _listed(repo, request, direction) if isinstance(each, Pull)]
    page, links = paginate(request, f"{repo.url_by_id}/pulls", found)
    return reply([pulls.listed_pull(each, request) for each in page], headers=links)


def get_pull(repo, request, number):
    return reply(pulls.pull(_pull(repo, number), request))


def list_pull_files(repo, request, number):
    pull = _pull(repo, number)
    changes = pull.changes()[:MAX_PULL_FILES]
    page, links = paginate(request, f"{repo.url_by_id}/pulls/{number}/files", changes)
    return reply([pulls.changed_file(pull, each) for each in page], headers=links)


def _listed(repo, request, default_direction):
    state = request.choice("state", "open", "closed", "all")
    direction = request.choice("direction", default_direction, "asc", "desc")
    found = [
        each for each in repo.issues.values() if state in (each.state, "all") and not each.gone
    ]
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


def _issue(repo, request, number, below=""):
    issue = repo.issues.get(int(number))
    if request.method == "GET" and "since" not in request.query:
        issue = repo.replicas.get(int(number), issue)
    if not issue:
        raise not_found()
    if issue.deleted:
        raise Refusal(410, "This issue was deleted")
    if not repo.has_issues and not isinstance(issue, Pull):
        raise Refusal(410, "Issues are disabled for this repo")
    if to := issue.moved_to:
        if not request.token.covers(to.repo):
            raise not_found()
        raise moved(301, request.at(to.repo.url, f"/issues/{to.number}{below}"))
    return issue


def _pull(repo, number):
    pull = repo.issues.get(int(number))
    if not isinstance(pull, Pull):
        raise not_found()
    return pull


def _comment(repo, comment_id):
    comment = repo.comments.get(int(comment_id))
    if not comment or comment.issue.gone:
        raise not_found()
    return comment


def _comment_body(request):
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
    ("GET", r"/issues/(\d+)/events", "issues", list_events),
    ("GET", r"/issues/(\d+)/comments", "issues", list_comments),
    ("POST", r"/issues/(\d+)/comments", "issues", post_comment),
    ("GET", "/issues/comments", "issues", list_all_comments),
    ("GET", r"/issues/comments/(\d+)", "issues", get_comment),
    ("PATCH", r"/issues/comments/(\d+)", "issues", edit_comment),
    ("POST", r"/issues/comments/(\d+)/reactions", "issues", react),
    ("GET", "/pulls", "pull_requests", list_pulls),
    ("GET", r"/pulls/(\d+)", "pull_requests", get_pull),
    ("GET", r"/pulls/(\d+)/files", "pull_requests", list_pull_files),
]
