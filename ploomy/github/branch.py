"""Putting a plan on its branch. Safe to repeat: the same text is never committed twice."""

import base64
import re

from ploomy.github.code import Code
from ploomy.github.errors import Rejected, Unavailable
from ploomy.github.repos import Directory, Repo
from ploomy.model.plan import Plan
from ploomy.model.results import FileOutcome, SecretFound, Standing
from ploomy.model.steps import PlanFile
from ploomy.model.work import Published
from ploomy.rules.committing import may_replace

_RACE = re.compile(r"already exists|does not match|but expected|\"sha\" wasn't supplied")
_LOCKED_OUT = re.compile(r"archived|suspended", re.IGNORECASE)


class PlanBranch:
    def __init__(self, directory: Directory, code: Code) -> None:
        self._directory = directory
        self._code = code

    async def read(self, repo: Repo, plan: Plan) -> PlanFile:
        head = await self._code.head(repo, plan.origin.branch)
        ref = head or plan.work.commit
        file = await self._code.file(repo, plan.origin.path, ref) if ref else None
        return PlanFile(file.content.decode(errors="replace"), bool(head)) if file else PlanFile()

    async def publish(self, repo: Repo, plan: Plan, text: str) -> FileOutcome:
        try:
            commit = await self._commit(repo, plan, text.encode())
        except Rejected as error:
            if error.secrets:
                return SecretFound(", ".join(error.secrets))
            if _RACE.search(error.message):
                raise Unavailable("The plan's branch changed while it was being written.") from None
            if error.status not in (403, 404, 409, 422) or _LOCKED_OUT.search(error.message):
                raise
            return Published(refusal=error.message)
        if isinstance(commit, Standing):
            return commit
        return Published(
            url=f"{repo.url}/blob/{plan.origin.branch}/{plan.origin.path}", commit=commit
        )

    async def _commit(self, repo: Repo, plan: Plan, content: bytes) -> str | Standing:
        client, code = self._directory.client(repo), self._code
        head = await code.head(repo, plan.origin.branch)
        is_new = head is None
        if head is None:
            # A branch from an older commit can need the permission to write workflows.
            base = plan.work.branch and await code.head(repo, plan.work.branch)
            head = base or await code.head(repo, repo.default_branch) or plan.work.commit or ""
            ref = {"ref": f"refs/heads/{plan.origin.branch}", "sha": head}
            await client.write("POST", f"{repo.path}/git/refs", ref)
        file = await code.file(repo, plan.origin.path, plan.origin.branch)
        if file and file.content == content:
            return head
        if file and not may_replace(plan, standing := file.content.decode(errors="replace")):
            return Standing(standing)
        change = {
            # Neither the title, which could say [skip ci], nor "#42", which links every commit.
            "message": f"Plan for issue {plan.origin.number}, version {plan.work.version}",
            "content": base64.b64encode(content).decode(),
            "branch": plan.origin.branch,  # without it, GitHub writes to the default branch
            **({"sha": file.blob} if file else {}),
        }
        try:
            written = await client.write("PUT", f"{repo.path}/contents/{plan.origin.path}", change)
        except Rejected as error:
            if is_new and error.status == 404:
                raise Unavailable("GitHub does not show the new branch yet.") from None
            raise
        return str(written["commit"]["sha"])
