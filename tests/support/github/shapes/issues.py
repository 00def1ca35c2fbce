"""Issues, their events, comments and reactions."""

from . import markup
from .accounts import app, ids, stamp, user
from .repos import label

REACTIONS = ("+1", "-1", "laugh", "hooray", "confused", "heart", "rocket", "eyes")


def until_2026(request, **fields):
    """Fields that API version 2026-03-10 no longer sends."""
    return fields if request.headers.get("x-github-api-version", "") < "2026-03-10" else {}


def html_url(it):
    return f"{it.repo.html_url}/{'pull' if it.is_pull else 'issues'}/{it.number}"


def pull_links(it):
    page = html_url(it)
    return {
        "url": f"{it.repo.url}/pulls/{it.number}",
        "html_url": page,
        "diff_url": f"{page}.diff",
        "patch_url": f"{page}.patch",
        "merged_at": stamp(it.merged_at),
    }


def issue_or_pull(it, request):
    return {
        "number": it.number,
        "title": it.title,
        "user": user(it.hub, it.author),
        "labels": [label(it.repo, each) for each in it.labels],
        "state": it.state,
        "locked": it.locked,
        **until_2026(request, assignee=None),
        "assignees": [],
        "milestone": None,
        "comments_url": f"{it.repo.url}/issues/{it.number}/comments",
        "created_at": stamp(it.created_at),
        "updated_at": stamp(it.updated_at),
        "closed_at": stamp(it.closed_at),
        "author_association": association(it.repo, it.author),
        "active_lock_reason": None,
        **markup.body(it.hub, it.body or None, request),
    }


def issue(it, request):
    url = f"{it.repo.url}/issues/{it.number}"
    answer = {
        "url": url,
        "repository_url": it.repo.url,
        "labels_url": f"{url}/labels{{/name}}",
        "events_url": f"{url}/events",
        "html_url": html_url(it),
        **ids("I", it.id),
        **issue_or_pull(it, request),
        "comments": len(it.comments),
        "type": None,
        "closed_by": user(it.hub, it.closed_by),
        "reactions": _reactions(url, []),
        "timeline_url": f"{url}/timeline",
        "performed_via_github_app": None,
        "state_reason": it.state_reason,
    }
    if it.is_pull:
        return answer | {"draft": it.draft, "pull_request": pull_links(it)}
    blocking = ("blocked_by", "total_blocked_by", "blocking", "total_blocking")
    total, closed = len(children := it.children), sum(each.state == "closed" for each in children)
    if it.parent:
        answer["parent_issue_url"] = f"{it.parent.repo.url}/issues/{it.parent.number}"
    return answer | {
        "sub_issues_summary": {
            "total": total,
            "completed": closed,
            "percent_completed": 100 * closed // (total or 1),
        },
        "issue_dependencies_summary": dict.fromkeys(blocking, 0),
    }


def event(repo, it):
    return {
        **ids("LE", it.id),
        "url": f"{repo.url}/issues/events/{it.id}",
        "actor": user(repo.hub, it.actor),
        "event": it.kind,
        "commit_id": None,
        "commit_url": None,
        "created_at": stamp(it.at),
        **it.fields,
        "performed_via_github_app": None,
    }


def comment(it, request):
    repo = it.issue.repo
    url = f"{repo.url}/issues/comments/{it.id}"
    return {
        "url": url,
        "html_url": f"{html_url(it.issue)}#issuecomment-{it.id}",
        "issue_url": f"{repo.url}/issues/{it.issue.number}",
        **ids("IC", it.id),
        "user": user(it.hub, it.author),
        "created_at": stamp(it.created_at),
        "updated_at": stamp(it.updated_at),
        "author_association": association(repo, it.author),
        **markup.body(it.hub, it.body, request),
        "reactions": _reactions(url, it.reactions),
        "minimized": it.hidden_as and {"reason": it.hidden_as},
        "performed_via_github_app": app(it.hub) if it.author == it.hub.bot_login else None,
    }


def reaction(it, content):
    return {
        **ids("REA", it.id * 10 + REACTIONS.index(content)),
        "user": user(it.hub, it.hub.bot_login),
        "content": content,
        "created_at": stamp(it.hub.now()),
    }


def _reactions(url, given):
    counts = {name: given.count(name) for name in REACTIONS}
    return {"url": f"{url}/reactions", "total_count": len(given), **counts}


def association(repo, login):
    """As for private members of an organization, it says nothing of their role."""
    return "OWNER" if login == repo.owner else "CONTRIBUTOR" if login in repo.roles else "NONE"
