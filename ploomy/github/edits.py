"""Who edited an issue's body or a comment, which only GraphQL tells."""

from dataclasses import dataclass
from typing import Annotated

from cachetools import LRUCache
from pydantic import AliasChoices, AliasPath, Field

from ploomy.github.errors import Rejected, Unavailable
from ploomy.github.repos import Directory, Repo
from ploomy.github.shapes import Issue, RawComment, Time, Who, at
from ploomy.model.values import digest
from ploomy.text.markers import ticks_in

_EDITS = """includesCreatedEdit
  userContentEdits(first: 100) { nodes { editedAt %s editor { type: __typename login } } }"""
_OF_ISSUE = """query($owner: String!, $name: String!, $number: Int!) {
  found: repository(owner: $owner, name: $name) { it: %s(number: $number) { %s } }
}"""
_OF_COMMENT = "query($id: ID!) { found: node(id: $id) { ... on IssueComment { %s } } }"


@dataclass(frozen=True, slots=True)
class BodyEdit:
    editor: Who
    edited_at: Annotated[Time, at("editedAt")]
    body: Annotated[str | None, at("diff")] = None  # the whole text, in spite of its name


@dataclass(frozen=True)
class _History:
    latest_first: Annotated[list[BodyEdit], at("userContentEdits", "nodes")]
    ends_with_creation: Annotated[bool, at("includesCreatedEdit")]


@dataclass(frozen=True)
class _Reply:
    history: Annotated[
        _History, Field(validation_alias=AliasChoices(AliasPath("found", "it"), "found"))
    ]


class EditHistory:
    """Edits come oldest first, without the first writing. None where GitHub does not say."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._known: LRUCache[tuple[int, str], list[BodyEdit]] = LRUCache(1000)
        self._of_issue: LRUCache[int, tuple[str, list[BodyEdit] | None]] = LRUCache(1000)

    async def of_issue(self, repo: Repo, issue: Issue, *, trusted: bool) -> list[BodyEdit] | None:
        """Only an outsider gains by changing a text and changing it back between two reads."""
        text, known = self._of_issue.get(issue.id, ("", None))
        if trusted and text == digest(issue.body):
            return known
        owner, name = repo.names
        query = _OF_ISSUE % ("pullRequest" if issue.is_pull else "issue", _EDITS % "")
        variables = {"owner": owner, "name": name, "number": issue.number}
        edits = await self._ask(repo, (issue.id, issue.stamp()), query, variables)
        # A new text with no new edit shows that the history lags behind it.
        if edits is not None and edits != known:
            self._of_issue[issue.id] = digest(issue.body), edits
        return edits

    async def of_comment(self, repo: Repo, comment: RawComment) -> list[BodyEdit] | None:
        key, query = (
            (comment.id, f"{comment.updated_at}{digest(comment.body)}"),
            _OF_COMMENT % (_EDITS % "diff"),
        )
        edits = await self._ask(repo, key, query, {"id": comment.node_id})
        # The history can lag behind the comment. Times cannot tell, since `updated_at` may move.
        last = edits[-1].body if edits else ""
        if last is not None and ticks_in(last) != ticks_in(comment.body):
            self._known.pop(key, None)
            return None
        return edits

    async def _ask(
        self, repo: Repo, key: tuple[int, str], query: str, variables: dict[str, object]
    ) -> list[BodyEdit] | None:
        if key not in self._known:
            client = self._directory.client(repo)
            try:
                history = (await client.query(query, variables, _Reply)).history
            except (Rejected, Unavailable):
                return None
            self._known[key] = history.latest_first[::-1][history.ends_with_creation :]
        return self._known[key]
