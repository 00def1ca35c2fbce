"""Requests and responses, whichever way they came in."""

import json
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlencode

API_PREFIX = "/api/v3"


class Request:
    """`path` is decoded, with no query and no API prefix. Header names are in lower case."""

    def __init__(self, method, target, headers, body):
        path, _, self.query_string = target.partition("?")
        self.method = method
        self.is_api = path.startswith(API_PREFIX + "/")
        self.path = unquote(path.removeprefix(API_PREFIX))
        self.query = dict(parse_qsl(self.query_string))
        self.headers = {name.lower(): value for name, value in headers}
        self.body = body
        self.token = None
        self.paid = False

    def json(self):
        try:
            fields = json.loads(self.body or b"{}")
        except ValueError:
            raise Refusal(400, "Problems parsing JSON") from None
        if not isinstance(fields, dict):
            raise Refusal(400, "Body should be a JSON object")
        return fields

    def text_field(self, name):
        value = self.json().get(name)
        if not isinstance(value, str):
            raise Refusal(422, f'Invalid request.\n\n"{name}" wasn\'t supplied.')
        return value

    def form(self):
        return dict(parse_qsl(self.body.decode()))

    def choice(self, name, *allowed):
        """A query parameter whose default is the first allowed value."""
        value = self.query.get(name, allowed[0])
        if value not in allowed:
            raise invalid("Issue", name, "invalid")
        return value

    def at(self, base, path):
        """The URL that asks the same of another place."""
        return base + quote(path) + (f"?{self.query_string}" if self.query_string else "")

    def accepts(self, media):
        accept = self.headers.get("accept", "")
        return f"github.{media}" in accept or f"github.v3.{media}" in accept


@dataclass
class Response:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)


class Refusal(Exception):
    """Raised anywhere in a route, to answer with one of GitHub's errors."""

    def __init__(self, status, message, headers=None, **fields):
        super().__init__(message)
        body = {"message": message, **fields, "documentation_url": "https://docs.github.com/rest"}
        self.response = reply(body | {"status": str(status)}, status, headers)


class Dropped(Exception):
    """The connection ends with no answer."""


def not_found():
    return Refusal(404, "Not Found")


def invalid(resource, name, code, **more):
    error = {"resource": resource, "code": code, "field": name, **more}
    return Refusal(422, "Validation Failed", errors=[error])


def moved(status, url):
    return Refusal(status, "Moved Permanently", {"location": url}, url=url)


def reply(value, status=200, headers=None):
    body = json.dumps(value, separators=(",", ":")).encode()
    headers = {name.lower(): str(value) for name, value in (headers or {}).items()}
    return Response(status, body, {"content-type": "application/json; charset=utf-8"} | headers)


def paginate(request, url, items):
    """The page asked for, and the headers that link to the others."""
    size = min(_positive(request.query.get("per_page", ""), 30), 100)
    page = _positive(request.query.get("page", ""), 1)
    last = max(1, -(-len(items) // size))
    others = {"prev": page - 1} if page > 1 else {}
    others |= {"next": page + 1, "last": last} if page < last else {}
    others |= {"first": 1} if page > 1 else {}
    link = ", ".join(
        f'<{url}?{urlencode(request.query | {"page": number})}>; rel="{rel}"'
        for rel, number in others.items()
    )
    return items[(page - 1) * size : page * size], {"link": link} if link else {}


def _positive(text, default):
    return (text.isdecimal() and int(text)) or default
