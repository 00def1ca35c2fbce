"""The one GraphQL query that Ploomy makes: who edited an issue's body."""

from ..auth import live_token
from ..shapes.accounts import stamp
from ..wire import reply


def answer(hub, request):
    request.token = live_token(hub, request.headers["authorization"].partition(" ")[2])
    asked = request.json()["variables"]
    repo = hub.repo_named(f"{asked['owner']}/{asked['name']}")
    issue = repo and request.token.covers(repo) and repo.issues.get(asked["number"])
    if not issue or issue.gone:
        return reply({"data": {"repository": None}, "errors": [{"type": "NOT_FOUND"}]})
    history = [(issue.created_at, issue.author), *issue.edits] if issue.edits else []
    nodes = [{"editedAt": stamp(at), "editor": _editor(by)} for at, by in reversed(history)]
    found = {"includesCreatedEdit": bool(nodes), "userContentEdits": {"nodes": nodes}}
    return reply({"data": {"repository": {"issue": found}}})


def _editor(login):
    """A bot's login has no "[bot]" here."""
    kind = "Bot" if (login or "").endswith("[bot]") else "User"
    return login and {"type": kind, "login": login.removesuffix("[bot]")}
