"""GitHub's replies, checked by pydantic and cut down to what Ploomy uses.

A shape that is cached is a dataclass with slots: a model would take several times the memory.
"""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from typing import Annotated, Any, TypeVar

import httpx
from pydantic import AfterValidator, AliasPath, BeforeValidator, Field, TypeAdapter, ValidationError

from ploomy.github.errors import Unavailable
from ploomy.model.thread import DELETED_USER

T = TypeVar("T")
_adapter: Any = cache(TypeAdapter)


def parse(shape: type[T], data: object, context: object = None) -> T:
    try:
        value: T = _adapter(shape).validate_python(data, context=context)
    except ValidationError as error:
        raise unexpected_form(error) from None
    return value


def unexpected_form(error: ValidationError) -> Unavailable:
    # The place, and never the value, which could be a token or a key.
    place = ".".join(map(str, error.errors()[0]["loc"])) or "its top"
    return Unavailable(f"GitHub's reply has an unexpected form at {place}.")


def json_of(response: httpx.Response) -> object:
    try:
        return response.json()
    except ValueError:
        raise Unavailable("Something other than GitHub's API answered.") from None


def at(*path: str) -> Any:
    """Where in the reply a field is. A null on the way there counts as its absence."""
    return Field(validation_alias=AliasPath(*path))


Text = Annotated[str, BeforeValidator(lambda text: text or "")]
Flag = Annotated[bool, BeforeValidator(bool)]
# Stored stamps hash a time's repr, which would differ with pydantic's own time zone.
Time = Annotated[datetime, BeforeValidator(lambda text: datetime.fromisoformat(str(text)))]
_Folded = Annotated[Text, AfterValidator(str.casefold)]
_Label = Annotated[_Folded, BeforeValidator(lambda it: it.get("name") if type(it) is dict else it)]


@dataclass(frozen=True, slots=True)
class Account:
    login: str = DELETED_USER
    type: Text = ""

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot" or self.login.endswith("[bot]")


Who = Annotated[Account, BeforeValidator(lambda account: account or {})]
_NOBODY = Account()


@dataclass(frozen=True, slots=True)
class Issue:
    id: int
    number: int
    url: Annotated[str, at("html_url")]
    title: str
    open: Annotated[bool, at("state"), BeforeValidator(lambda state: state == "open")]
    labels: frozenset[_Label]
    comments: int
    updated_at: Time
    body: Text = ""
    state_reason: Text = ""
    author: Annotated[Who, at("user")] = _NOBODY
    is_pull: Annotated[bool, at("pull_request"), BeforeValidator(lambda _: True)] = False
    parent_url: Annotated[Text, at("parent_issue_url")] = ""

    @property
    def not_planned(self) -> bool:
        return not self.open and self.state_reason in ("not_planned", "duplicate")

    def stamp(self, comments: int | None = None) -> str:
        """Changes whenever the issue does, as far as the list of issues can tell."""
        count = self.comments if comments is None else comments
        facts = (self.updated_at, count, self.open, sorted(self.labels), self.title, self.body)
        return hashlib.sha256(repr((*facts, self.url)).encode()).hexdigest()[:12]


issue = partial(parse, Issue)


def _is_unwanted(minimized: object) -> bool:
    """Hidden as spam, abuse or the like. What was only tidied away still counts."""
    reason = minimized.get("reason") if isinstance(minimized, dict) else None
    return bool(minimized) and str(reason).lower() not in ("resolved", "outdated", "duplicate")


@dataclass(frozen=True, slots=True)
class RawComment:
    id: int
    created_at: Time
    updated_at: Time
    body: Text = ""
    author: Annotated[Who, at("user")] = _NOBODY
    node_id: Text = ""
    app_id: Annotated[int | None, at("performed_via_github_app", "id")] = None
    association: Annotated[Text, at("author_association")] = ""
    hidden: Annotated[bool, at("minimized"), BeforeValidator(_is_unwanted)] = False


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    kind: Annotated[str, at("event")]
    created_at: Time
    label: Annotated[_Folded, at("label", "name")] = ""
    actor: Who = _NOBODY
    old_title: Annotated[str | None, at("rename", "from")] = None
