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
from ploomy.model.writes import CommitPlan

_RACE = re.compile(
    r"already exists|does not match|but expected|\"sha\" wasn't supplied"
    r"|Branch .*not found|(Object|SHA) does not exist|not a valid blob|not a fast.forward"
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
class _Commit:
    tree: Annotated[str, at("tree", "sha")]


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
        text = await self._text(repo, plan.origin.path, ref or plan.work.commit)
        tests = await self._tests(repo, plan, ref or plan.work.commit) if text else ""
        lacking = None
        if it and not it.text:
            was = await self._text(repo, plan.origin.path, announced)
            lacking = PlanFile(was, tests=await self._tests(repo, plan, announced))
        return PlanFile(text, bool(ref and text), head if text else None, tests, lacking)

    async def _tests(self, repo: Repo, plan: Plan, commit: str | None) -> str:
        if (it := plan.delivery) and it.text and commit == it.published.commit:
            return it.tests
        return await self._text(repo, plan.origin.tests_path, commit)

    async def _text(self, repo: Repo, path: str, commit: str | None) -> str:
        file = await self._code.file(repo, path, commit) if commit else None
        return file.content.decode(errors="replace") if file else ""

    async def _merged(self, repo: Repo, delivery: Delivery) -> str | None:
        """The head that the branch had, if this version's pull request was merged."""
        if not (delivery.plan_pull and self._directory.may(repo, "pull_requests")):
            return None
        client = self._directory.client(repo)
        read = partial(client.rest.pulls.async_get, *repo.names, delivery.plan_pull.number)
        pull = await client.get(read, _Pull)
        return pull.head if delivery.is_in_merge(pull.merged_at, pull.head) else None

    async def publish(self, repo: Repo, plan: Plan, write: CommitPlan, review: str) -> FileOutcome:
        """`review` is not committed. It is screened with the plan, which saves a write later."""
        try:
            commit = await self._commit(repo, plan, write, review)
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

    async def secrets_in(self, repo: Repo, *texts: str) -> str:
        """The kinds that push protection finds."""
        try:
            await self.screen(repo, *texts)
        except Rejected as error:  # any other refusal has also kept the plan itself from it
            return ", ".join(error.secrets)
        return ""

    async def _commit(
        self, repo: Repo, plan: Plan, write: CommitPlan, review: str
    ) -> str | FileOutcome:
        """One push. The commit names no author, so GitHub signs it."""
        client, origin, text = self._directory.client(repo), plan.origin, write.text
        # If the branch has been made since, creating it fails, and the next try looks for it.
        is_absent = self._absent.pop(plan.key, False)
        head = None if is_absent else await self._code.head(repo, origin.branch)
        base = None if head else await self._base(repo, plan)
        commit = head or (base.sha if base else "")
        file = await self._code.file(repo, origin.path, commit)
        standing = file.content.decode(errors="replace") if file else ""
        tests = await self._tests(repo, plan, commit) if standing or write.tests else ""
        files = {origin.path: (standing, text), origin.tests_path: (tests, write.tests)}
        if not all(old == new or plan.may_replace(old) for old, new in files.values()):
            return UnseenText(standing, tests)
        changed = {path: new for path, (old, new) in files.items() if new and new != old}
        if head and changed and (pull := await self._pulls.holding_code(repo, origin)):
            return Published(
                refusal=f"Pull request {pull} holds other changes on it",
                remedy="move those changes to a branch of their own",
            )
        if base:
            commit = await self._commit_on(base, repo, plan, changed, review) if changed else commit
            ref = f"refs/heads/{origin.branch}"
            await client.rest.git.async_create_ref(*repo.names, ref=ref, sha=commit)
        elif origin.tests_path in changed:
            read = partial(client.rest.git.async_get_commit, *repo.names, commit)
            parent = _Base(commit, (await client.get(read, _Commit)).tree)
            commit = await self._commit_on(parent, repo, plan, changed, review)
            await client.rest.git.async_update_ref(
                *repo.names, f"heads/{origin.branch}", sha=commit
            )
        elif changed:  # one file takes one request
            written = await client.rest.repos.async_create_or_update_file_contents(
                *repo.names,
                origin.path,
                message=_message(plan),
                content=base64.b64encode(text.encode()).decode(),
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
        self, parent: _Base, repo: Repo, plan: Plan, files: dict[str, str], review: str
    ) -> str:
        """A commit on no branch yet. Push protection is documented for blobs, but not for trees."""
        git = self._directory.client(repo).rest.git
        if review:
            with suppress(Rejected):  # then the plan is asked about by itself
                await self.screen(repo, *files.values(), review)
        await self.screen(repo, *files.values())

        async def make(create: partial[Coroutine[Any, Any, Response[Any, Any]]]) -> str:
            """What an earlier try has made is not made again."""
            if (key := (repo.id, digest(repr(create.keywords)))) not in self._made:
                self._made[key] = reply_as(_Made, await create()).sha
            return self._made[key]

        names = repo.names
        tree = await make(
            partial(
                git.async_create_tree,
                *names,
                base_tree=parent.tree,  # without it, the commit would delete every other file
                tree=[
                    {"path": path, "mode": "100644", "type": "blob", "content": text}
                    for path, text in files.items()
                ],
            )
        )
        commit = partial(git.async_create_commit, *names, message=_message(plan))
        return await make(partial(commit, tree=tree, parents=[parent.sha]))

    async def _remedy(self, repo: Repo, plan: Plan, refusal: Rejected) -> str:
        folder = plan.origin.branch.partition("/")[0]
        if refusal.lacks_permission:
            return "ask whoever runs Ploomy for the permission Contents: read and write"
        if await self._code.head(repo, folder):
            return f"rename or delete the branch `{folder}`: git cannot have both"
        return f"let your rulesets allow `{folder}/*`"


def _message(plan: Plan) -> str:
    """Neither the title, which could say [skip ci], nor "#42", which links every commit."""
    return f"Plan for issue {plan.origin.number}, version {plan.work.version}"
