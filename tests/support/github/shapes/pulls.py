"""Pull requests and their files."""

from difflib import unified_diff
from urllib.parse import quote

from .accounts import ids, user
from .issues import issue_or_pull, pull_links, until_2026
from .repos import repository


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
        "head": _side(repo, f"change-{it.number}", it.head),
        "base": _side(repo, it.base_branch, it.base),
        "_links": {name: {"href": url} for name, url in every_link.items()},
        "auto_merge": None,
    }


def pull(it, request):
    files = [changed_file(it, change) for change in it.changes()]
    return listed_pull(it, request) | {
        "merged": it.merged_at is not None,
        "mergeable": None,
        "rebaseable": None,
        "mergeable_state": "unknown",
        "merged_by": user(it.hub, it.closed_by) if it.merged_at else None,
        "comments": len(it.comments),
        "review_comments": 0,
        "maintainer_can_modify": False,
        "commits": it.commits,
        "additions": sum(each["additions"] for each in files),
        "deletions": sum(each["deletions"] for each in files),
        "changed_files": len(files),
    }


def changed_file(it, change):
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
        "blob_url": f"{it.repo.html_url}/blob/{it.head}/{path}",
        "raw_url": f"{it.repo.html_url}/raw/{it.head}/{path}",
        "contents_url": f"{it.repo.url}/contents/{path}?ref={it.head}",
        **({"patch": "\n".join(patch)} if patch else {}),
        **({"previous_filename": change.previous} if change.previous else {}),
    }


def _side(repo, branch, sha):
    return {
        "label": f"{repo.owner}:{branch}",
        "ref": branch,
        "sha": sha,
        "user": user(repo.hub, repo.owner),
        "repo": repository(repo),
    }
