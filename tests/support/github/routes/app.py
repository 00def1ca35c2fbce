"""The App, its installations and their tokens."""

from datetime import timedelta

from ..auth import LEVELS, Token, check_not_suspended, grants, issue_token
from ..shapes import accounts, repos
from ..wire import Refusal, not_found, paginate, reply


def get_app(hub, request):
    return reply(accounts.app(hub) | {"installations_count": len(_installations(hub))})


def list_installations(hub, request):
    page, links = paginate(request, hub.api_url + request.path, _installations(hub))
    return reply([accounts.installation(hub, each) for each in page], headers=links)


def mint_token(hub, request, installation_id):
    installation = {each.id: each for each in _installations(hub)}.get(int(installation_id))
    if not installation:
        raise not_found()
    check_not_suspended(installation)
    asked = request.json()
    permissions = asked.get("permissions") or installation.permissions
    for name, level in permissions.items():
        if level not in LEVELS or not grants(installation.permissions, name, level):
            raise Refusal(422, "The permissions requested are not granted to this installation.")
    permissions = {"metadata": "read"} | permissions
    chosen = _chosen_repos(hub, installation, asked)
    expires_at = hub.now() + timedelta(hours=1)
    token = Token(installation, permissions, {repo.id for repo in chosen} or None, expires_at)
    answer = {
        "token": issue_token(hub, token),
        "expires_at": accounts.stamp(expires_at),
        "permissions": permissions,
        "repository_selection": "selected",
    }
    if chosen:
        answer["repositories"] = [repos.repository(repo) for repo in chosen]
    return reply(answer, 201)


def list_repositories(hub, request):
    covered = list(filter(request.token.covers, request.token.installation.repos.values()))
    page, links = paginate(request, hub.api_url + request.path, covered)
    answer = {
        "total_count": len(covered),
        "repository_selection": "selected",
        "repositories": [repos.repository(repo) for repo in page],
    }
    return reply(answer, headers=links)


def _installations(hub):
    return [each for each in hub.installations.values() if not each.removed]


def _chosen_repos(hub, installation, asked):
    chosen = [hub.repos.get(repo_id) for repo_id in asked.get("repository_ids", [])]
    chosen += [
        hub.repo_named(f"{installation.account}/{name}") for name in asked.get("repositories", [])
    ]
    if not all(repo and repo.id in installation.repos for repo in chosen):
        raise Refusal(
            422,
            "There is at least one repository that does not exist or is not accessible to the "
            "parent installation.",
        )
    return chosen


ROUTES = [
    ("GET", "/app", get_app),
    ("GET", "/app/installations", list_installations),
    ("POST", r"/app/installations/(\d+)/access_tokens", mint_token),
]
