"""The issues that we make for a plan's steps. Each is known by a marker."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from githubkit.utils import UNSET
from pydantic import BeforeValidator

from ploomy.github.client import Cache, reply_as
from ploomy.github.errors import Rejected
from ploomy.github.repos import Directory, Repo
from ploomy.github.shapes import Text, Who, at
from ploomy.model.plan import Origin

_MARKER = re.compile(r"<!-- PLOOMY_COMMENT -->\s.*\s+<!-- PLOOMY_KEY: (step-\S+ of \d+) -->")


def _marker(body: object) -> str:
    found = _MARKER.match(str(body))
    return found[1] if found else ""


def _plan_digest(body: object) -> str:
    found = re.search(r"<!-- PLOOMY_STEP_OF: (\w+) -->", str(body)[:300])
    return found[1] if found else ""


@dataclass(frozen=True, slots=True)
class SubIssue:
    id: int
    number: int
    state: str
    user: Who
    step: Annotated[str, at("body"), BeforeValidator(_marker)] = ""
    plan: Annotated[str, at("body"), BeforeValidator(_plan_digest)] = ""
    state_reason: Text = ""
    parent_issue_url: Text = ""

    @property
    def standing(self) -> Literal["open", "done", "dropped"]:
        if self.state == "open":
            return "open"
        return "done" if self.state_reason in ("completed", "") else "dropped"


class SubIssues:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._cache = Cache()

    async def ours(self, repo: Repo) -> list[SubIssue]:
        """Those of every plan in the repository."""
        client, login = self._directory.client(repo), self._directory.identity.login
        issues = client.rest.issues.async_list_for_repo
        read = partial(issues, *repo.names, creator=login, state="all")
        listed = await client.pages(read, SubIssue, self._cache)
        return [each for each in listed if each.step]

    async def make(
        self, repo: Repo, parent: Origin, key: str, title: str, body: str, plan: str
    ) -> int:
        """`plan` tells one version from another: a sub-issue made from another is rewritten."""
        assert parent.number, "only an issue's plan is split"
        client = self._directory.client(repo)
        issues, number = client.rest.issues, parent.number
        linked = partial(issues.async_list_sub_issues, *repo.names, number)
        known = await self.ours(repo)
        with suppress(Rejected):  # not every server has sub-issues
            known += await client.pages(linked, SubIssue)
        login, step = self._directory.identity.login, f"{key} of {parent.number}"
        made = next((each for each in known if (each.step, each.user.login) == (step, login)), None)
        if made is None:
            try:
                created = await issues.async_create(
                    *repo.names, title=title, body=body, parent_issue_id=parent.issue_id or UNSET
                )
            except Rejected as error:
                if error.status != 422:
                    raise
                created = await issues.async_create(*repo.names, title=title, body=body)
            made = reply_as(SubIssue, created)
        elif plan and made.plan != plan:
            await issues.async_update(*repo.names, made.number, title=title, body=body)
        if not made.parent_issue_url:
            with suppress(Rejected):  # it names its parent all the same
                await issues.async_add_sub_issue(*repo.names, number, sub_issue_id=made.id)
        return made.number
