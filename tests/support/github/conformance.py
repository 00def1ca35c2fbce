"""Holds the stand-in's replies against githubkit's models, which come from GitHub's own spec.

Scripted faults and portals are odd on purpose, and do not come through here.
"""

import json
import re
from functools import cache
from inspect import signature

from githubkit import GitHub
from githubkit.graphql import GraphQLResponse
from githubkit_schemas.latest import models
from pydantic import TypeAdapter, ValidationError

GROUPS = ("apps", "git", "issues", "pulls", "reactions", "repos")
MAY_HOLD_SLASHES = ("basehead", "branch", "name", "path", "ref", "tree_sha")

# The spec's list of an issue's events has no model for some, such as "closed".
EVENTS = {
    "labeled": "LabeledIssueEvent",
    "unlabeled": "UnlabeledIssueEvent",
    "renamed": "RenamedIssueEvent",
}
# GitHub can send half an emoji, which pydantic cannot read.
SURROGATE = re.compile(rb"(\\\\)|\\ud[89a-f]..")
# Where GitHub itself is known to differ from its spec, so does the stand-in: (call, field, value).
DELIBERATE = [
    ("issues.list_events", "actor", None),  # a deleted user
    # An outdated line comment, and one on a whole file, have no line.
    ("pulls.list_review_comments", "line", None),
    ("pulls.list_review_comments", "original_line", None),
    ("pulls.create_reply_for_review_comment", "line", None),
    ("pulls.create_reply_for_review_comment", "original_line", None),
]


class _Recorder(GitHub):
    def request(self, method, url, **options):
        """Sends nothing, and gives what the typed call would parse the reply with."""
        return options


_GITHUB = _Recorder(rest_api_validate_body=False)
_adapter = cache(TypeAdapter)


def mismatches(request, response):
    """A line for each way in which githubkit would refuse this reply."""
    if request.path == "/api/graphql" and response.status == 200:
        return _against(GraphQLResponse, "graphql", response.body)
    if not (request.is_api and response.body):
        return []
    path = re.sub(r"^/repositories/\d+", "/repos/owner/name", request.path)
    found = (call for pattern, call in _calls(request.method) if pattern.fullmatch(path))
    if not (call := next(found, None)):
        return [f"githubkit has no {request.method} {path}"] if response.status < 300 else []
    if (call, response.status) == ("issues.list_events", 200):
        return [line for each in json.loads(response.body) for line in _of_event(call, each)]
    options = _options(call)
    errors = options.get("error_models", {})
    model = options["response_model"] if response.status < 300 else errors.get(str(response.status))
    return _against(model, call, response.body) if model else []


def _of_event(call, event):
    model = getattr(models, EVENTS.get(event["event"], "IssueEvent"))
    return _against(model, call, json.dumps(event).encode())


def _against(model, call, body):
    try:
        _adapter(model).validate_json(SURROGATE.sub(lambda found: found[1] or b"?", body))
    except ValidationError as failure:
        return [
            f"{call}: {'.'.join(map(str, error['loc']))}: {error['msg']}"
            for error in failure.errors()
            if not _is_deliberate(call, error)
        ]
    return []


def _is_deliberate(call, error):
    return any((call, field, error["input"]) in DELIBERATE for field in error["loc"])


@cache
def _calls(method):
    """Each typed call gives its method and path in its docstring. The most literal comes first."""
    calls = [
        (found[1], f"{group}.{name}")
        for group in GROUPS
        for name, call in vars(type(getattr(_GITHUB.rest, group))).items()
        if not name.startswith(("_", "async_"))
        and (found := re.search(rf"(?m)^\s*{method} (/\S*)$", call.__doc__))
    ]
    calls.sort(key=lambda call: -len(re.sub(r"{\w+}", "", call[0])))
    return [(re.compile(re.sub(r"{(\w+)}", _pattern, path)), call) for path, call in calls]


def _pattern(parameter):
    if parameter[1].endswith(("_id", "_number")):
        return r"\d+"
    return ".*" if parameter[1] in MAY_HOLD_SLASHES else "[^/]+"


@cache
def _options(call):
    group, name = call.split(".")
    typed = getattr(getattr(_GITHUB.rest, group), name)
    needed = [p for p in signature(typed).parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    return typed(*["x"] * len(needed))
