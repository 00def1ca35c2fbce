"""GitHub's issues, comments and events, cut down to what Ploomy uses."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ploomy.model.thread import DELETED_USER


@dataclass(frozen=True, slots=True)
class Account:
    login: str
    is_bot: bool


@dataclass(frozen=True, slots=True)
class Issue:
    id: int
    number: int
    url: str
    title: str
    body: str
    author: Account
    open: bool
    labels: frozenset[str]  # casefolded
    comments: int
    updated_at: datetime
    is_pull: bool

    def stamp(self, comments: int | None = None) -> str:
        """Changes whenever the issue does, as far as the list of issues can tell."""
        count = self.comments if comments is None else comments
        facts = (self.updated_at, count, self.open, sorted(self.labels), self.title, self.body)
        return hashlib.sha256(repr((*facts, self.url)).encode()).hexdigest()[:12]


@dataclass(frozen=True, slots=True)
class Remark:
    id: int
    author: Account
    app_id: int | None
    body: str
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    kind: str
    label: str  # casefolded
    actor: Account
    at: datetime
    old_title: str | None


@dataclass(frozen=True, slots=True)
class BodyEdit:
    actor: Account
    at: datetime


def issue(data: Any) -> Issue:
    names = (each if isinstance(each, str) else each.get("name") or "" for each in data["labels"])
    return Issue(
        id=data["id"],
        number=data["number"],
        url=data["html_url"],
        title=data["title"],
        body=data.get("body") or "",
        author=_account(data.get("user")),
        open=data["state"] == "open",
        labels=frozenset(name.casefold() for name in names),
        comments=data["comments"],
        updated_at=datetime.fromisoformat(data["updated_at"]),
        is_pull="pull_request" in data,
    )


def remark(data: Any) -> Remark:
    return Remark(
        id=data["id"],
        author=_account(data.get("user")),
        app_id=(data.get("performed_via_github_app") or {}).get("id"),
        body=data.get("body") or "",
        created_at=datetime.fromisoformat(data["created_at"]),
        updated_at=datetime.fromisoformat(data["updated_at"]),
    )


def event(data: Any) -> Event:
    return Event(
        id=data["id"],
        kind=data["event"],
        label=((data.get("label") or {}).get("name") or "").casefold(),
        actor=_account(data.get("actor")),
        at=datetime.fromisoformat(data["created_at"]),
        old_title=(data.get("rename") or {}).get("from"),
    )


def body_edits(data: Any) -> list[BodyEdit]:
    """Oldest first, and without the writing of the issue, which GraphQL lists last."""
    nodes = data["userContentEdits"]["nodes"][::-1][data["includesCreatedEdit"] :]
    return [
        BodyEdit(_account(each["editor"]), datetime.fromisoformat(each["editedAt"]))
        for each in nodes
    ]


def _account(data: Any) -> Account:
    login = data["login"] if data else DELETED_USER
    return Account(login, login.endswith("[bot]") or bool(data and data.get("type") == "Bot"))
