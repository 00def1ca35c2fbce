"""Pull requests, with their files, commits and reviews."""

from datetime import UTC, datetime
from difflib import unified_diff
from urllib.parse import quote

from .accounts import ids, stamp, user
from .contents import commit
from .issues import association, html_url, issue_or_pull, pull_links, until_2026
from .repos import repository

MAX_PATCH = 100_000  # characters; GitHub does not say what its own limit is


def listed_pull(it, request):
    repo, shared = it.repo, pull_links(it) | issue_or_pull(it, request)
    links = {
        "issue": f"{repo.url}/issues/{it.number}",
        "comments": shared["comments_url"],
        "review_comments": f"{shared['url']}/comments",
        "review_comment": f"{repo.url}/pulls/comments{{/number}}",
        "commits": f"{shared['url']}/commits",
        "statuses": f"{repo.url}/statuses/{it.head}",
    }
    every_link = {"self": shared["url"], "html": shared["html_url"]} | links
    return {
        **ids("PR", it.id),
        **shared,
        **{f"{name}_url": url for name, url in links.items()},
        **until_2026(request, merge_commit_sha=it.merge_sha),
        "requested_reviewers": [],
        "requested_teams": [],
        "draft": it.draft,
        "head": _head(it),
        "base": _side(repo, it.base_branch, it.base),
        "_links": {name: {"href": url} for name, url in every_link.items()},
        "auto_merge": None,
    }


def pull(it, request):
    files = [changed_file(it.repo, it.head, change) for change in it.changes()]
    return listed_pull(it, request) | {
        "merged": it.merged_at is not None,
        "mergeable": None,
        "rebaseable": None,
        "mergeable_state": "unknown",
        "merged_by": user(it.hub, it.closed_by) if it.merged_at else None,
        "comments": len(it.comments),
        "review_comments": len(it.line_comments),
        "maintainer_can_modify": False,
        "commits": len(it.repo.git.ahead(it.base, it.head)),
        "additions": sum(each["additions"] for each in files),
        "deletions": sum(each["deletions"] for each in files),
        "changed_files": len(files),
    }


def changed_file(repo, head, change):
    sides = (data.decode(errors="replace").splitlines() for data in (change.before, change.after))
    patch = list(unified_diff(*sides, lineterm=""))[2:]
    added, deleted = (sum(line.startswith(sign) for line in patch) for sign in "+-")
    path = quote(change.path, safe="")
    return {
        "sha": change.sha,
        "filename": change.path,
        "status": change.status,
        "additions": added,
        "deletions": deleted,
        "changes": added + deleted,
        "blob_url": f"{repo.html_url}/blob/{head}/{path}",
        "raw_url": f"{repo.html_url}/raw/{head}/{path}",
        "contents_url": f"{repo.url}/contents/{path}?ref={head}",
        **({"patch": "\n".join(patch)} if 0 < sum(map(len, patch)) <= MAX_PATCH else {}),
        **({"previous_filename": change.previous} if change.previous else {}),
    }


def listed_commit(repo, sha):
    it, details = repo.git.objects[sha], commit(repo, sha, sha in repo.verified)
    login, _, email = it.author.decode().removesuffix(">").partition(" <")
    person = {
        "name": login,
        "email": email,
        "date": stamp(datetime.fromtimestamp(it.commit_time, UTC)),
    }
    outer = {name: details.pop(name) for name in ("sha", "node_id", "html_url", "parents")}
    return outer | {
        "url": f"{repo.url}/commits/{sha}",
        "comments_url": f"{repo.url}/commits/{sha}/comments",
        "commit": details | {"author": person, "committer": person, "comment_count": 0},
        **dict.fromkeys(("author", "committer"), user(repo.hub, login)),
    }


def review(it):
    page = f"{html_url(it.pull)}#pullrequestreview-{it.id}"
    return {
        **ids("PRR", it.id),
        **_said(it),
        "state": it.state,
        "html_url": page,
        "_links": _links(it.pull, html=page),
        "submitted_at": stamp(it.submitted_at),
        "commit_id": it.commit,
    }


def line_comment(it):
    (first, last), (start, end) = it.lines_at(it.commit), it.lines_at(it.pull.head)
    text = it.text_at(it.commit)
    hunk = [f"@@ -0,0 +1,{len(text)} @@", *(f"+{line}" for line in text[:last])] if last else []
    url = f"{it.pull.repo.url}/pulls/comments/{it.id}"
    page = f"{html_url(it.pull)}#discussion_r{it.id}"
    return {
        **ids("PRRC", it.id),
        **_said(it),
        "url": url,
        "html_url": page,
        "_links": _links(it.pull, html=page, self=url),
        "pull_request_review_id": it.review.id,
        "diff_hunk": "\n".join(hunk),
        "path": it.path,
        "commit_id": it.pull.head if end else it.commit,
        "original_commit_id": it.commit,
        **dict.fromkeys(("created_at", "updated_at"), stamp(it.created_at)),
        "start_line": start,
        "original_start_line": first,
        "start_side": first and it.side,
        "line": end,
        "original_line": last,
        "side": it.side,
        "subject_type": "line" if last else "file",
        **({"in_reply_to_id": it.first.id} if it.first else {}),
    }


def _links(pull, **urls):
    urls["pull_request"] = pull_links(pull)["url"]
    return {name: {"href": url} for name, url in urls.items()}


def _said(it):
    return {
        "user": user(it.hub, it.author),
        "body": it.body,
        "pull_request_url": pull_links(it.pull)["url"],
        "author_association": association(it.pull.repo, it.author),
    }


def _head(it):
    side = _side(it.repo, it.branch, it.head)
    if not it.fork:
        return side
    owner, name = user(it.hub, it.fork), f"{it.fork}/{it.repo.name}"
    fork = side["repo"] | ids("R", owner["id"]) | {"owner": owner, "full_name": name, "fork": True}
    return side | {
        "label": f"{it.fork}:{it.branch}",
        "user": owner,
        "repo": None if it.fork_deleted else fork,
    }


def _side(repo, branch, sha):
    return {
        "label": f"{repo.owner}:{branch}",
        "ref": branch,
        "sha": sha,
        "user": user(repo.hub, repo.owner),
        "repo": repository(repo),
    }
