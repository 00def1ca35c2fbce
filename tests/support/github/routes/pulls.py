"""Pull requests and their reviews, comparisons, and a file's history."""

from ..pulls import Pull, changes
from ..shapes import pulls as shapes
from ..wire import Refusal, invalid, not_found, paginate, reply
from .issues import comment_body, listed

MAX_PULL_FILES = 3000
MAX_COMPARED_FILES = 300


def list_pulls(repo, request):
    """A `head` that lacks its owner is ignored."""
    direction = "desc" if request.query.get("sort", "created") == "created" else "asc"
    found = [each for each in listed(repo, request, direction) if each.is_pull]
    if ":" in (head := request.query.get("head", "")):
        found = [each for each in found if f"{each.fork or repo.owner}:{each.branch}" == head]
    return _page(repo, request, "/pulls", found, lambda each: shapes.listed_pull(each, request))


def create_pull(repo, request):
    title, head, base = map(request.text_field, ("title", "head", "base"))
    fields, branch = request.json(), head.removeprefix(f"{repo.owner}:")
    assert "issue" not in fields, "That would turn the issue into the pull request"
    for side, name in (("head", branch), ("base", base)):
        if not repo.head(name):
            raise invalid("PullRequest", side, "invalid")
    if any(each.is_on(branch) and each.base_branch == base for each in repo.pulls):
        raise _refused(f"A pull request already exists for {repo.owner}:{branch}.")
    if not repo.git.ahead(repo.head(base), repo.head(branch)):
        raise _refused(f"No commits between {base} and {branch}")
    if fields.get("draft") and not repo.allows_drafts:
        raise _refused("Draft pull requests are not supported in this repository.")
    pull = Pull(repo, title, fields.get("body"), repo.hub.bot_login, branch, base=base)
    pull.draft = bool(fields.get("draft"))
    return reply(shapes.pull(pull, request), 201)


def get_pull(repo, request, number):
    return reply(shapes.pull(_pull(repo, number), request))


def update_pull(repo, request, number):
    assert request.json() == {"state": "closed"}
    pull = _pull(repo, number)
    pull.close(repo.hub.bot_login, reason=None)
    return reply(shapes.pull(pull, request))


def list_files(repo, request, number):
    pull = _pull(repo, number)
    files = [shapes.changed_file(repo, pull.head, each) for each in pull.changes()[:MAX_PULL_FILES]]
    return _page(repo, request, f"/pulls/{number}/files", files, dict)


def list_reviews(repo, request, number):
    submitted = [each for each in _pull(repo, number).reviews if each.submitted_at]
    return _page(repo, request, f"/pulls/{number}/reviews", submitted, shapes.review)


def list_line_comments(repo, request, number):
    found = _pull(repo, number).line_comments
    return _page(repo, request, f"/pulls/{number}/comments", found, shapes.line_comment)


def post_reply(repo, request, number, comment_id):
    threads = {each.id: each for each in _pull(repo, number).threads}
    if int(comment_id) not in threads:
        raise Refusal(404, "Parent comment not found")
    answer = threads[int(comment_id)].reply(comment_body(request), repo.hub.bot_login)
    return reply(shapes.line_comment(answer), 201)


def compare(repo, request, *names):
    git = repo.git
    base, head = (_commit(repo, name) for name in names)
    shared, ahead, behind = git.merge_base(base, head), git.ahead(base, head), git.ahead(head, base)
    files = changes(git, shared, head)[:MAX_COMPARED_FILES]
    statuses = ("identical", "ahead", "behind", "diverged")
    page = f"{repo.html_url}/compare/{base}...{head}"
    answer = {
        "url": f"{repo.url}/compare/{base}...{head}",
        "html_url": page,
        "permalink_url": page,
        "diff_url": f"{page}.diff",
        "patch_url": f"{page}.patch",
        "base_commit": shapes.listed_commit(repo, base),
        "merge_base_commit": shapes.listed_commit(repo, shared),
        "status": statuses[bool(ahead) + 2 * bool(behind)],
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "commits": [shapes.listed_commit(repo, sha) for sha in ahead],
        "files": [shapes.changed_file(repo, head, each) for each in files],
    }
    return reply(answer)


def list_commits(repo, request):
    git, path = repo.git, request.query.get("path", "")
    start = _commit(repo, request.query.get("sha", repo.default_branch))
    shas = [each.sha for each in git.history(start)]
    entries = [git.find(sha, path) for sha in shas] + [None]
    found = [sha for index, sha in enumerate(shas) if entries[index] != entries[index + 1]]
    return _page(repo, request, "/commits", found, lambda sha: shapes.listed_commit(repo, sha))


def get_branch(repo, _request, name):
    if not (head := repo.head(name)):
        raise Refusal(404, "Branch not found")
    url = f"{repo.url}/branches/{name}"
    return reply(
        {
            "name": name,
            "commit": shapes.listed_commit(repo, head),
            "_links": {"html": f"{repo.html_url}/tree/{name}", "self": url},
            "protected": False,
            "protection": {"enabled": False},
            "protection_url": f"{url}/protection",
        }
    )


def _page(repo, request, path, items, shape):
    page, links = paginate(request, repo.url_by_id + path, items)
    return reply(list(map(shape, page)), headers=links)


def _pull(repo, number):
    pull = repo.issues.get(int(number))
    if not (pull and pull.is_pull):
        raise not_found()
    return pull


def _commit(repo, name):
    if repo.git.kind(sha := repo.git.resolve(name)) != "commit":
        raise not_found()
    return sha


def _refused(message):
    error = {"resource": "PullRequest", "code": "custom", "message": message}
    return Refusal(422, "Validation Failed", errors=[error])


ROUTES = [
    ("GET", "/pulls", "pull_requests", list_pulls),
    ("POST", "/pulls", "pull_requests", create_pull),
    ("GET", r"/pulls/(\d+)", "pull_requests", get_pull),
    ("PATCH", r"/pulls/(\d+)", "pull_requests", update_pull),
    ("GET", r"/pulls/(\d+)/files", "pull_requests", list_files),
    ("GET", r"/pulls/(\d+)/reviews", "pull_requests", list_reviews),
    ("GET", r"/pulls/(\d+)/comments", "pull_requests", list_line_comments),
    ("POST", r"/pulls/(\d+)/comments/(\d+)/replies", "pull_requests", post_reply),
    ("GET", r"/compare/(.+)\.\.\.(.+)", "contents", compare),
    ("GET", "/commits", "contents", list_commits),
    ("GET", "/branches/(.+)", "contents", get_branch),
]
