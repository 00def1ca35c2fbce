"""A repository, its labels and its collaborators."""

import re

from ..shapes import repos
from ..wire import Refusal, invalid, not_found, paginate, reply


def get_repo(repo, request):
    fork = {"fork": True, "parent": repos.repository(repo.parent)} if repo.parent else {}
    return reply(repos.full_repository(repo) | fork)


def get_permission(repo, request, login):
    if login.endswith("[bot]"):
        raise Refusal(404, f"{login} is not a user")
    roles = {name.casefold(): role for name, role in repo.roles.items()}
    role = roles.get(login.casefold(), "none" if repo.private else "read")
    return reply(repos.permission(repo, login, role))


def list_collaborators(repo, request):
    everyone = [repos.permission(repo, login, role)["user"] for login, role in repo.roles.items()]
    chosen = [
        each for each in everyone if each["permissions"][request.query.get("permission", "pull")]
    ]
    page, links = paginate(request, f"{repo.url_by_id}/collaborators", chosen)
    return reply(page, headers=links)


def list_labels(repo, request):
    page, links = paginate(request, f"{repo.url_by_id}/labels", list(repo.labels.values()))
    return reply([repos.label(repo, each) for each in page], headers=links)


def get_label(repo, request, name):
    if name.casefold() not in repo.labels:
        raise not_found()
    return reply(repos.label(repo, repo.labels[name.casefold()]))


def create_label(repo, request):
    name, fields = request.text_field("name"), request.json()
    color, description = fields.get("color", "ededed"), fields.get("description")
    if name.casefold() in repo.labels:
        raise invalid("Label", "name", "already_exists")
    if not re.fullmatch("[0-9a-fA-F]{6}", color):
        raise invalid("Label", "color", "invalid")
    if len(description or "") > 100:
        raise invalid("Label", "description", "custom")
    return reply(repos.label(repo, repo.label(name, color, description)), 201)


ROUTES = [
    ("GET", "", "metadata", get_repo),
    ("GET", "/collaborators/([^/]+)/permission", "metadata", get_permission),
    ("GET", "/collaborators", "metadata", list_collaborators),
    ("GET", "/labels", "issues", list_labels),
    ("GET", "/labels/(.+)", "issues", get_label),
    ("POST", "/labels", "issues", create_label),
]
