"""The lists that are polled for changes. An unchanged one costs no quota."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Annotated, cast

from pydantic import BeforeValidator, ValidationInfo, model_validator

from ploomy.github import shapes
from ploomy.github.client import Cache, Client
from ploomy.github.errors import Rejected, Unavailable
from ploomy.github.repos import Directory, Repo
from ploomy.github.shapes import Text, Time, at, parse
from ploomy.text.markers import ticks_in
from ploomy.text.references import issues_closed, issues_named
from ploomy.text.replies.read import mentions_ploomy

MAX_RECENT_PULLS = 300
LATEST = 30


@dataclass(frozen=True, slots=True)
class Listed:
    number: int
    stamp: str
    comments: int
    is_pull: bool
    open: bool
    labels: frozenset[str]
    updated_at: Time

    @model_validator(mode="before")
    @classmethod
    def _of_issue(cls, data: object) -> object:
        issue = shapes.issue(data)
        kept = {
            name: getattr(issue, name)
            for name in ("number", "comments", "is_pull", "open", "labels", "updated_at")
        }
        return kept | {"stamp": issue.stamp()}


def _issues_closed(body: object, pull: ValidationInfo) -> frozenset[int]:
    repo = cast(Repo, pull.context)
    counts = pull.data.get("merged_at") or pull.data.get("state") == "open"
    return issues_closed(parse(str, body or "") if counts else "", repo.name, repo.url)


def _issues_named(body: object, pull: ValidationInfo) -> frozenset[int]:
    repo, text = cast(Repo, pull.context), f"{pull.data.get('title')}\n\n{parse(str, body or '')}"
    return frozenset(issues_named(text, repo.name, repo.url))


def _may_command(body: object) -> bool:
    return mentions_ploomy(str(body)) and not str(body).startswith("<!-- PLOOMY_")


def _is_our_post(body: object) -> bool:
    return "PLOOMY_STATE: " in str(body)[:100]


def _our_ticks(body: object) -> tuple[tuple[int, int], ...]:
    return ticks_in(str(body)) if _is_our_post(body) else ()


@dataclass(frozen=True, slots=True)
class ListedPull:
    number: int
    url: Annotated[str, at("html_url")]
    head: Annotated[str, at("head", "sha")]
    state: str
    updated_at: Time
    branch: Annotated[Text, at("head", "ref")] = ""
    from_repo: Annotated[int | None, at("head", "repo", "id")] = None
    merged_at: Time | None = None
    title: Text = ""
    names: Annotated[frozenset[int], at("body"), BeforeValidator(_issues_named)] = frozenset()
    # Empty once it is closed without a merge.
    closes: Annotated[frozenset[int], at("body"), BeforeValidator(_issues_closed)] = frozenset()


@dataclass(frozen=True, slots=True)
class _Ref:
    ref: str
    commit: Annotated[str, at("object", "sha")]


@dataclass(frozen=True)
class _ChangedFile:
    filename: str
    previous_filename: Text = ""


@dataclass(frozen=True, slots=True)
class ListedComment:
    id: int
    issue: Annotated[int, at("issue_url"), BeforeValidator(lambda url: str(url).rpartition("/")[2])]
    created_at: Time
    updated_at: Time
    body: Annotated[int, BeforeValidator(lambda body: hash(str(body or "")))] = hash("")
    url: Annotated[Text, at("html_url")] = ""
    is_our_post: Annotated[bool, at("body"), BeforeValidator(_is_our_post)] = False
    ticks: Annotated[tuple[tuple[int, int], ...], at("body"), BeforeValidator(_our_ticks)] = ()
    may_command: Annotated[bool, at("body"), BeforeValidator(_may_command)] = False

    @property
    def may_be_ticked(self) -> bool:
        """Or unticked, which leaves no trace but its time. Ploomy never edits such a post."""
        return bool(self.ticks) or (self.is_our_post and self.updated_at > self.created_at)


class Lists:
    def __init__(self, directory: Directory, label: str) -> None:
        self._directory = directory
        self._label = label
        self._cache = Cache()

    async def labelled(self, repo: Repo) -> dict[int, Listed]:
        """Each open issue that has our label."""
        client = self._directory.client(repo)
        issues = partial(client.rest.issues.async_list_for_repo, *repo.names, sort="updated")
        read = partial(issues, labels=self._label, state="open")
        listed = await client.pages(read, Listed, self._cache)
        return {each.number: each for each in listed if not each.is_pull}

    def is_labelled(self, listed: Listed) -> bool:
        return listed.open and not listed.is_pull and self._label.casefold() in listed.labels

    async def latest(self, repo: Repo) -> list[Listed]:
        """The issues and pull requests that changed last, labelled or not, open or not."""
        client = self._directory.client(repo)
        issues = client.rest.issues.async_list_for_repo
        read = partial(issues, *repo.names, state="all", sort="updated")
        return await client.pages(read, Listed, self._cache, size=LATEST, enough=lambda _: True)

    async def comments(
        self, repo: Repo, number: int, since: datetime, cache: Cache
    ) -> list[ListedComment]:
        """Each comment written or edited since. A tick shows in no other list."""
        client = self._directory.client(repo)
        read = partial(client.rest.issues.async_list_comments, *repo.names, number, since=since)
        return await client.pages(read, ListedComment, cache)

    async def latest_comments(self, repo: Repo, since: datetime) -> list[ListedComment]:
        """The repository's comments, latest change first, back to `since` at least."""
        client = self._directory.client(repo)
        comments = client.rest.issues.async_list_comments_for_repo
        return await client.pages(
            partial(comments, *repo.names, sort="updated", direction="desc"),
            ListedComment,
            self._cache,
            size=30,
            enough=lambda comments: not comments or comments[-1].updated_at < since,
        )

    async def pulls(self, repo: Repo, since: datetime) -> list[ListedPull]:
        """Pull requests, latest change first, back to `since` at least."""
        if not self._directory.may(repo, "pull_requests"):
            return []
        client = self._directory.client(repo)
        listed = client.rest.pulls.async_list
        return await client.pages(
            partial(listed, *repo.names, state="all", sort="updated", direction="desc"),
            ListedPull,
            self._cache,
            context=repo,
            size=30,
            enough=lambda pulls: (
                not pulls or pulls[-1].updated_at < since or len(pulls) >= MAX_RECENT_PULLS
            ),
        )

    async def plan_branches(self, repo: Repo) -> dict[str, str]:
        """The head of each."""
        client = self._directory.client(repo)
        read = partial(client.rest.git.async_list_matching_refs, *repo.names, "heads/ploomy/")
        refs = await client.get(read, list[_Ref], self._cache)
        return {each.ref.removeprefix("refs/heads/"): each.commit for each in refs}

    async def pull_files(self, repo: Repo, number: int) -> tuple[str, ...] | None:
        return await files_of_pull(self._directory.client(repo), repo.names, number)


async def files_of_pull(
    client: Client, names: tuple[str, str], number: int
) -> tuple[str, ...] | None:
    """None where GitHub will not say, as for a diff that is too large to make."""
    read = partial(client.rest.pulls.async_list_files, *names, number)
    try:
        changed = await client.pages(read, _ChangedFile)
    except (Rejected, Unavailable) as error:
        if isinstance(error, Unavailable) and error.retry_at:
            raise
        return None
    return tuple(name for f in changed for name in (f.previous_filename, f.filename) if name)
