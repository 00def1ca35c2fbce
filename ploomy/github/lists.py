"""The lists that are polled for changes. An unchanged one costs no quota."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import quote

from ploomy.github import shapes
from ploomy.github.client import Cache
from ploomy.github.errors import Rejected, Unavailable
from ploomy.github.repos import Directory, Repo
from ploomy.text.references import issues_closed

MAX_RECENT_PULLS = 300


@dataclass(frozen=True, slots=True)
class Listed:
    number: int
    stamp: str
    is_pull: bool


@dataclass(frozen=True, slots=True)
class ListedPull:
    number: int
    url: str
    head: str
    merged_at: datetime | None
    closes: frozenset[int]  # empty once it is closed without a merge
    updated_at: datetime


class Lists:
    def __init__(self, directory: Directory, label: str) -> None:
        self._directory = directory
        self._label = quote(label, safe="")
        self._cache = Cache()

    async def labelled(self, repo: Repo) -> dict[int, str]:
        """The stamp of each open issue that has our label."""
        path = f"{repo.path}/issues?labels={self._label}&state=open&sort=updated"
        listed = await self._directory.client(repo).pages(path, _listed, self._cache)
        return {each.number: each.stamp for each in listed if not each.is_pull}

    async def latest(self, repo: Repo) -> list[Listed]:
        """The hundred issues and pull requests that changed last, labelled or not."""
        path = f"{repo.path}/issues?state=all&sort=updated"
        client = self._directory.client(repo)
        return await client.pages(path, _listed, self._cache, enough=lambda _: True)

    async def comments(self, repo: Repo, number: int, since: datetime, cache: Cache) -> list[int]:
        """A hash of each comment written or edited since. A tick shows in no other list."""
        path = f"{repo.path}/issues/{number}/comments?since={since:%Y-%m-%dT%H:%M:%SZ}"
        return await self._directory.client(repo).pages(path, _hashed, cache)

    async def pulls(self, repo: Repo, since: datetime) -> list[ListedPull]:
        """Pull requests, latest change first, back to `since` at least."""
        if not self._directory.may(repo, "pull_requests"):
            return []
        return await self._directory.client(repo).pages(
            f"{repo.path}/pulls?state=all&sort=updated&direction=desc",
            partial(_listed_pull, repo),
            self._cache,
            size=30,
            enough=lambda pulls: (
                not pulls or pulls[-1].updated_at < since or len(pulls) >= MAX_RECENT_PULLS
            ),
        )

    async def pull_files(self, repo: Repo, number: int) -> tuple[str, ...] | None:
        """None where GitHub will not say, as for a diff that is too large to make."""
        path = f"{repo.path}/pulls/{number}/files"
        try:
            changed = await self._directory.client(repo).pages(path, _names)
        except (Rejected, Unavailable) as error:
            if isinstance(error, Unavailable) and error.retry_at:
                raise
            return None
        return tuple(name for names in changed for name in names)


def _listed(data: Any) -> Listed:
    issue = shapes.issue(data)
    return Listed(issue.number, issue.stamp(), issue.is_pull)


def _hashed(data: Any) -> int:
    return hash((data["id"], data.get("body")))


def _listed_pull(repo: Repo, data: Any) -> ListedPull:
    merged = data.get("merged_at")
    says = (data.get("body") or "") if merged or data["state"] == "open" else ""
    return ListedPull(
        number=data["number"],
        url=data["html_url"],
        head=data["head"]["sha"],
        merged_at=datetime.fromisoformat(merged) if merged else None,
        closes=issues_closed(says, repo.name, repo.url),
        updated_at=datetime.fromisoformat(data["updated_at"]),
    )


def _names(data: Any) -> list[str]:
    return [data[name] for name in ("previous_filename", "filename") if data.get(name)]
