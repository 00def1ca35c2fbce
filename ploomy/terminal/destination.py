"""The issue that a terminal's plan is to be published on, read as the App. Nothing is written."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote

from ploomy.checkouts import GitFailed
from ploomy.checkouts.git import Git
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.github.branch import PlanBranch
from ploomy.github.code import Code
from ploomy.github.errors import Rejected
from ploomy.github.issues import Issues
from ploomy.github.repos import Directory, Repo
from ploomy.github.visiting import visiting
from ploomy.model.pauses import Hold
from ploomy.model.plan import Origin, Plan, issue_key
from ploomy.model.thread import Thread
from ploomy.rules.admission import not_served
from ploomy.settings import Settings

MAX_BRANCHES = 10


@dataclass(frozen=True)
class Destination:
    blank: Plan  # its record, where none is stored
    thread: Thread
    branch: str | None  # that has the plan's commit, if any has
    standing: str  # the file that the plan would replace


@dataclass(frozen=True)
class _Comparison:
    ahead_by: int


async def destination(
    settings: Settings, name: str, number: int, commit: str, folder: Path
) -> Destination:
    """`commit` is what the plan was written against, in the checkout at `folder`."""
    clock = Clock()
    async with visiting(settings, name, number) as (directory, repo):
        if not repo.installation_id:
            cause = f"Your GitHub App is not installed on {repo.name}."
            raise PloomyError(cause, "Install it there; `ploomy doctor` has the link.")
        if not (repo.owner.casefold() in settings.allowed_owners or await directory.serves(repo)):
            raise PloomyError(not_served(repo.name).cause, not_served(repo.name).remedy)
        code = Code(directory)
        thread = await Issues(directory, settings.issue_label, clock).read(repo, number, ())
        if isinstance(source := await code.source(repo), Hold):
            raise PloomyError(source.cause, source.remedy)
        likely = (source.branch or repo.default_branch, *await _pushed_to(settings, folder, commit))
        branch = await _branch_with(directory, repo, commit, likely)
        origin = Origin(repo_id=repo.id, number=number)
        blank = Plan(key=issue_key(repo.id, number), origin=origin, since=clock.now())
        file = await PlanBranch(directory, code).read(repo, blank.but(work__commit=source.commit))
    return Destination(blank, thread, branch, file.text)


async def _pushed_to(settings: Settings, folder: Path, commit: str) -> list[str]:
    """The branches, of any remote, that had this commit when git last looked."""
    with suppress(GitFailed):
        listed = await Git.as_user(settings.environment).run(
            "-C", folder, "for-each-ref", f"--contains={commit}", f"--count={MAX_BRANCHES}",
            "--sort=committerdate", "--format=%(refname:lstrip=3)", "refs/remotes",
        )  # fmt: skip
        return [each for each in listed.decode(errors="replace").split() if each != "HEAD"]
    return []


async def _branch_with(
    directory: Directory, repo: Repo, commit: str, branches: tuple[str, ...]
) -> str | None:
    """GitHub also serves commits that only a fork has, so finding the commit proves nothing."""
    client = directory.client(repo)
    compare = partial(client.rest.repos.async_compare_commits, *repo.names, per_page=1)
    for branch in dict.fromkeys(branches):
        try:
            found = await client.get(partial(compare, f"{quote(branch)}...{commit}"), _Comparison)
        except Rejected as error:
            if error.status != 404:
                raise
        else:
            if not found.ahead_by:
                return branch
    return None
