"""The GraphQL queries that Ploomy makes: who edited an issue's body, or a comment."""

from ..auth import live_token
from ..shapes.accounts import ids, stamp
from ..wire import reply

_NOT_FOUND = {"type": "NOT_FOUND", "message": "Could not resolve to an Issue."}


def answer(hub, request):
    request.token = live_token(hub, request.headers.get("authorization", "").partition(" ")[2])
    asked = request.json()["variables"]
    if "id" in asked:
        comments = (each for repo in hub.repos.values() for each in repo.comments.values())
        found = next((c for c in comments if ids("IC", c.id)["node_id"] == asked["id"]), None)
        return reply({"data": {"found": found and _history(found)}})
    repo = hub.repo_named(f"{asked['owner']}/{asked['name']}")
    issue = repo and request.token.covers(repo) and repo.issues.get(asked["number"])
    if not issue or issue.gone:
        return reply({"data": {"found": None}, "errors": [_NOT_FOUND]})
    return reply({"data": {"found": {"it": _history(issue)}}})


def _history(it):
    edits = it.history[::-1] if it.history[1:] else []
    nodes = [{"editedAt": stamp(at), "editor": _editor(by), "diff": text} for at, by, text in edits]
    return {"includesCreatedEdit": bool(nodes), "userContentEdits": {"nodes": nodes}}


def _editor(login):
    """A bot's login has no "[bot]" here."""
    kind = "Bot" if (login or "").endswith("[bot]") else "User"
    return login and {"type": kind, "login": login.removesuffix("[bot]")}
