"""Putting a plan on its branch. Safe to repeat: the same text is never committed twice."""

import base64
import re
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any
from urllib.parse import quote

from cachetools import LRUCache
from githubkit import Response
from githubkit.utils import UNSET

from ploomy.github.client import reply_as
from ploomy.github.code import Code
from ploomy.github.errors import Rejected, Unavailable
from ploomy.github.plan_pull import PlanPulls
from ploomy.github.repos import Directory, Repo
from ploomy.github.shapes import Time, at
from ploomy.model.delivery import Delivery
from ploomy.model.plan import Plan
from ploomy.model.results import FileOutcome, SecretFound, UnseenText
from ploomy.model.states import FINISHED
from ploomy.model.steps import PlanFile
from ploomy.model.values import digest
from ploomy.model.work import Published

_RACE = re.compile(
    r"already exists|does not match|but expected|\"sha\" wasn't supplied"
    r"|Branch .*not found|(Object|SHA) does not exist|not a valid blob"
)
_LOCKED_OUT = re.compile(r"archived|suspended|allow list", re.IGNORECASE)


@dataclass(frozen=True)
class _Made:
    sha: str


@dataclass(frozen=True)
class _Base:
    sha: Annotated[str, at("commit", "sha")]
    tree: Annotated[str, at("commit", "commit", "tree", "sha")]


@dataclass(frozen=True)
class _Pull:
    head: Annotated[str, at("head", "sha")]
    merged_at: Time | None = None


@dataclass(frozen=True)
class _Written:
    commit: _Made


class PlanBranch:
    def __init__(self, directory: Directory, code: Code) -> None:
        self._directory = directory
        self._code = code
        self._pulls = PlanPulls(directory, code)
        self._absent = LRUCache[str, bool](1000)  # by plan: whether it had no branch when last read
        self._screened = LRUCache[tuple[int, str], bool](3000)
        self._made = LRUCache[tuple[int, str], str](3000)  # git objects, by what they are made of

    async def read(self, repo: Repo, plan: Plan) -> PlanFile:
        head = await self._code.head(repo, plan.origin.branch)
        self._absent[plan.key] = head is None and not plan.delivery
        it = plan.delivery if plan.state in FINISHED else None
        if it and not it.published.url:  # the branch may hold an earlier version
            return PlanFile()
        head = head or (await self._merged(repo, it) if it else None)
        approved = it.approval.commit if it and it.approval else None
        announced = it.published.commit or approved if it else None
        # A missing branch is no withdrawn plan.
        ref = head or approved or announced
        text = await self._text(repo, plan, ref or plan.work.commit)
        lacking = await self._text(repo, plan, announced) if it and not it.text else ""
        return PlanFile(text, bool(ref and text), head if text else None, lacking)

    async def _text(self, repo: Repo, plan: Plan, commit: str | None) -> str:
        file = await self._code.file(repo, plan.origin.path, commit) if commit else None
        return file.content.decode(errors="replace") if file else ""

    async def _merged(self, repo: Repo, delivery: Delivery) -> str | None:
        """The head that the branch had, if this version's pull request was merged."""
        if not (delivery.plan_pull and self._directory.may(repo, "pull_requests")):
            return None
        client = self._directory.client(repo)
        read = partial(client.rest.pulls.async_get, *repo.names, delivery.plan_pull.number)
        pull = await client.get(read, _Pull)
        return pull.head if delivery.is_in_merge(pull.merged_at, pull.head) else None

    async def publish(self, repo: Repo, plan: Plan, text: str, review: str) -> FileOutcome:
        """`review` is not committed. It is screened with the plan, which saves a write later."""
        try:
            commit = await self._commit(repo, plan, text, review)
        except Rejected as error:
            if error.secrets:
                return SecretFound(", ".join(error.secrets))
            if _RACE.search(error.message):
                self._made.clear()  # GitHub may have lost one of them
                raise Unavailable("The plan's branch changed while it was being written.") from None
            if error.status not in (403, 404, 409, 422) or _LOCKED_OUT.search(error.message):
                raise
            return Published(refusal=error.message, remedy=await self._remedy(repo, plan, error))
        if not isinstance(commit, str):
            return commit
        return Published(
            url=f"{repo.url}/blob/{plan.origin.branch}/{plan.origin.path}", commit=commit
        )

    async def screen(self, repo: Repo, *texts: str) -> None:
        """Has push protection look at these, in one blob that no commit will ever refer to."""
        if unseen := [each for each in texts if (repo.id, digest(each)) not in self._screened]:
            git, content = self._directory.client(repo).rest.git, "\n".join(unseen).encode()
            encoded = base64.b64encode(content).decode()
            await git.async_create_blob(*repo.names, content=encoded, encoding="base64")
            self._screened.update({(repo.id, digest(each)): True for each in unseen})

    async def holds_secret(self, repo: Repo, text: str) -> bool:
        try:
            await self.screen(repo, text)
        except Rejected as error:  # any other refusal has also kept the plan itself from it
            return bool(error.secrets)
        return False

    async def _commit(self, repo: Repo, plan: Plan, text: str, review: str) -> str | FileOutcome:
        """One push. The commit names no author, so GitHub signs it."""
        client, origin, content = self._directory.client(repo), plan.origin, text.encode()
        # If the branch has been made since, creating it fails, and the next try looks for it.
        is_absent = self._absent.pop(plan.key, False)
        head = None if is_absent else await self._code.head(repo, origin.branch)
        base = None if head else await self._base(repo, plan)
        commit = head or (base.sha if base else "")
        file = await self._code.file(repo, origin.path, commit)
        is_there = file and file.content == content
        standing = file.content.decode(errors="replace") if file else ""
        if not (is_there or plan.may_replace(standing)):
            return UnseenText(standing)
        if head and not is_there and (pull := await self._pulls.holding_code(repo, origin)):
            return Published(
                refusal=f"Pull request {pull} holds other changes on it",
                remedy="move those changes to a branch of their own",
            )
        if base:
            commit = commit if is_there else await self._commit_on(base, repo, plan, text, review)
            ref = f"refs/heads/{origin.branch}"
            await client.rest.git.async_create_ref(*repo.names, ref=ref, sha=commit)
        elif not is_there:
            written = await client.rest.repos.async_create_or_update_file_contents(
                *repo.names,
                origin.path,
                message=_message(plan),
                content=base64.b64encode(content).decode(),
                branch=origin.branch,  # without it, GitHub writes to the default branch
                sha=file.blob if file else UNSET,
            )
            commit = reply_as(_Written, written).commit.sha
        return commit

    async def _base(self, repo: Repo, plan: Plan) -> _Base:
        """Today's head, since a branch from an older commit can need the `workflows` permission."""
        client = self._directory.client(repo)
        read = partial(client.rest.repos.async_get_branch, *repo.names)
        for name in dict.fromkeys(filter(None, (plan.work.branch, repo.default_branch))):
            try:
                return await client.get(partial(read, quote(name)), _Base)
            except Rejected as error:
                if not error.moved:
                    raise
        await self._directory.refresh()
        raise Unavailable("The default branch has been renamed or deleted.")

    async def _commit_on(
        self, parent: _Base, repo: Repo, plan: Plan, text: str, review: str
    ) -> str:
        """A commit on no branch yet. Push protection is documented for blobs, but not for trees."""
        git = self._directory.client(repo).rest.git
        if review:
            with suppress(Rejected):  # then the plan is asked about by itself
                await self.screen(repo, text, review)
        await self.screen(repo, text)

        async def make(create: partial[Coroutine[Any, Any, Response[Any, Any]]]) -> str:
            """What an earlier try has made is not made again."""
            if (key := (repo.id, digest(repr(create.keywords)))) not in self._made:
                self._made[key] = reply_as(_Made, await create()).sha
            return self._made[key]

        names, path = repo.names, plan.origin.path
        tree = await make(
            partial(
                git.async_create_tree,
                *names,
                base_tree=parent.tree,  # without it, the commit would delete every other file
                tree=[{"path": path, "mode": "100644", "type": "blob", "content": text}],
            )
        )
        commit = partial(git.async_create_commit, *names, message=_message(plan))
        return await make(partial(commit, tree=tree, parents=[parent.sha]))

    async def _remedy(self, repo: Repo, plan: Plan, refusal: Rejected) -> str:
        folder = plan.origin.branch.partition("/")[0]
        if refusal.lacks_permission:
            return "give the App the permission Contents: read and write"
        if await self._code.head(repo, folder):
            return f"rename or delete the branch `{folder}`: git cannot have both"
        return f"let your rulesets allow `{folder}/*`"


def _message(plan: Plan) -> str:
    """Neither the title, which could say [skip ci], nor "#42", which links every commit."""
    return f"Plan for issue {plan.origin.number}, version {plan.work.version}"
