"""Finds a request's route, and does what GitHub does around every route."""

import re
from hashlib import sha256

from ..auth import live_token, verify_jwt
from ..wire import Refusal, Response, moved, not_found
from . import app, contents, graphql, issues, pulls, repos, smart_http, sub_issues, web

REPO_PATH = re.compile(r"/(?:repos/([^/]+/[^/]+)|repositories/(\d+))(/.*)?")


def _table(*routes):
    return [(method, re.compile(pattern), *rest) for method, pattern, *rest in routes]


WEB = _table(*web.ROUTES, ("POST", "/api/graphql", graphql.answer))
AS_ANYONE = _table(*web.API_ROUTES)
AS_APP = _table(*app.ROUTES)
IN_REPO = _table(*repos.ROUTES, *issues.ROUTES, *sub_issues.ROUTES, *pulls.ROUTES, *contents.ROUTES)


def dispatch(hub, request):
    if not request.is_api and (match := smart_http.PATH.fullmatch(request.path)):
        return _answer(smart_http.serve, hub, request, *match.groups())
    with hub.lock:
        return _answer(_api if request.is_api else _web, hub, request)


def _answer(route, *args):
    try:
        return route(*args)
    except Refusal as refusal:
        return refusal.response


def _find(table, method, path):
    for wanted, pattern, *rest in table:
        if wanted == method and (match := pattern.fullmatch(path)):
            return *rest, match.groups()
    return None


def _web(hub, request):
    if not (found := _find(WEB, request.method, request.path)):
        raise not_found()
    route, args = found
    return route(hub, request, *args)


def _api(hub, request):
    if found := _find(AS_ANYONE, request.method, request.path):
        route, args = found
        return route(hub, request, *args)
    if found := _find(AS_APP, request.method, request.path):
        verify_jwt(hub, request)
        route, args = found
        return _conditional(request, route(hub, request, *args))
    return _metered(hub, request)


def _metered(hub, request):
    if "authorization" not in request.headers:
        return _as_nobody(hub, request)
    request.token = live_token(hub, request.headers["authorization"].partition(" ")[2])
    installation, now = request.token.installation, int(hub.now().timestamp())
    try:
        hub.rate_limits.check(installation, now)
    except Refusal as refusal:
        response = refusal.response
    else:
        response = _conditional(request, _answer(_as_installation, hub, request))
        request.paid = response.status != 304
        if request.paid:
            hub.rate_limits.charge(installation, now)
    response.headers |= hub.rate_limits.headers(installation, now)
    return response


def _as_nobody(hub, request):
    match = REPO_PATH.fullmatch(request.path)
    if not (match and request.method == "GET") or "/collaborators/" in request.path:
        raise Refusal(401, "Requires authentication")
    repo, found = hub.repo_named(match[1]), _find(IN_REPO, "GET", match[3] or "")
    if not (repo and found) or repo.private:
        raise not_found()
    _, route, args = found
    return route(repo, request, *args)


def _as_installation(hub, request):
    if (request.method, request.path) == ("GET", "/installation/repositories"):
        return app.list_repositories(hub, request)
    if not (match := REPO_PATH.fullmatch(request.path)):
        raise not_found()
    name, repo_id, below = match.groups("")
    repo = hub.repo_named(name) if name else hub.repos.get(int(repo_id))
    found = _find(IN_REPO, request.method, below)
    if not (repo and found and request.token.covers(repo)):
        raise not_found()
    reading = request.method == "GET"
    if name and name.casefold() != repo.full_name.casefold():
        raise moved(301 if reading else 307, request.at(repo.url_by_id, below))
    permission, route, args = found
    level = "read" if reading else "write"
    if not request.token.may(permission, level):
        needed = {"x-accepted-github-permissions": f"{permission}={level}"}
        raise Refusal(403, "Resource not accessible by integration", needed)
    if repo.archived and not reading:
        raise Refusal(403, "Repository was archived so is read-only.")
    return route(repo, request, *args)


def _conditional(request, response):
    if request.method != "GET" or response.status != 200:
        return response
    varies = f"{request.headers.get('accept', '')}:{request.headers['authorization']}:"
    etag = f'"{sha256(varies.encode() + response.body).hexdigest()}"'
    headers = {
        "etag": f"W/{etag}",
        "cache-control": "private, max-age=60, s-maxage=60",
        "vary": "Accept, Authorization, Cookie, X-GitHub-OTP",
    }
    if etag in request.headers.get("if-none-match", ""):
        return Response(304, headers=headers)
    response.headers |= headers
    return response
