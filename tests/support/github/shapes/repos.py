"""Repositories, labels and permissions."""

from urllib.parse import quote

from .accounts import ids, stamp, user

ROLES = ("none", "read", "triage", "write", "maintain", "admin")
RIGHTS = ("pull", "triage", "push", "maintain", "admin")
PLAIN_LINKS = (
    *("forks", "teams", "hooks", "events", "tags", "languages", "stargazers", "contributors"),
    *("subscribers", "subscription", "merges", "downloads", "deployments"),
)
LINKS = {name: name for name in PLAIN_LINKS} | {
    "keys": "keys{/key_id}",
    "collaborators": "collaborators{/collaborator}",
    "issue_events": "issues/events{/number}",
    "assignees": "assignees{/user}",
    "branches": "branches{/branch}",
    "blobs": "git/blobs{/sha}",
    "git_tags": "git/tags{/sha}",
    "git_refs": "git/refs{/sha}",
    "trees": "git/trees{/sha}",
    "statuses": "statuses/{sha}",
    "commits": "commits{/sha}",
    "git_commits": "git/commits{/sha}",
    "comments": "comments{/number}",
    "issue_comment": "issues/comments{/number}",
    "contents": "contents/{+path}",
    "compare": "compare/{base}...{head}",
    "archive": "{archive_format}{/ref}",
    "issues": "issues{/number}",
    "pulls": "pulls{/number}",
    "milestones": "milestones{/number}",
    "notifications": "notifications{?since,all,participating}",
    "labels": "labels{/name}",
    "releases": "releases{/id}",
}


def repository(repo):
    url = repo.url
    open_issues = sum(each.state == "open" and not each.gone for each in repo.issues.values())
    return {
        **ids("R", repo.id),
        "name": repo.name,
        "full_name": repo.full_name,
        "private": repo.private,
        "owner": user(repo.hub, repo.owner),
        "html_url": repo.html_url,
        "description": f"The source of {repo.name}.",
        "fork": False,
        "url": url,
        **{f"{name}_url": f"{url}/{path}" for name, path in LINKS.items()},
        "created_at": stamp(repo.created_at),
        "updated_at": stamp(repo.created_at),
        "pushed_at": stamp(repo.pushed_at),
        "git_url": repo.clone_url.replace("http", "git", 1),
        "ssh_url": f"git@github.invalid:{repo.full_name}.git",
        "clone_url": repo.clone_url,
        "svn_url": repo.html_url,
        "homepage": None,
        "size": 108,
        "language": "Python",
        "has_issues": repo.has_issues,
        **dict.fromkeys(("has_projects", "has_downloads", "has_wiki", "allow_forking"), True),
        **dict.fromkeys(("has_pages", "has_discussions", "is_template"), False),
        **dict.fromkeys(("forks", "forks_count", "watchers", "watchers_count"), 0),
        "stargazers_count": 0,
        "mirror_url": None,
        "archived": repo.archived,
        "disabled": repo.disabled,
        "open_issues": open_issues,
        "open_issues_count": open_issues,
        "license": None,
        "web_commit_signoff_required": False,
        "topics": [],
        "visibility": "private" if repo.private else "public",
        "default_branch": repo.default_branch,
        # These describe a user, so an installation token sees them all false.
        "permissions": dict.fromkeys(RIGHTS, False),
    }


def full_repository(repo):
    answer = repository(repo) | {"network_count": 0, "subscribers_count": 0}
    if repo.owner in repo.hub.organizations:
        answer |= {"organization": answer["owner"], "custom_properties": {}}
    return answer


def label(repo, it):
    return {
        **ids("LA", it.id),
        "url": f"{repo.url}/labels/{quote(it.name)}",
        "name": it.name,
        "color": it.color,
        "default": False,
        "description": it.description,
        "archived_at": None,
        "archived_by": None,
    }


def permission(repo, login, role):
    base = role if role in ROLES else repo.custom_roles.get(role, "read")
    rights = {right: index < ROLES.index(base) for index, right in enumerate(RIGHTS)}
    role_name = "" if role == "none" else role
    return {
        "permission": {"triage": "read", "maintain": "write"}.get(base, base),
        "role_name": role_name,
        "user": user(repo.hub, login) | {"permissions": rights, "role_name": role_name},
    }
