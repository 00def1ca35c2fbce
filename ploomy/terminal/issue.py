"""What a terminal reads from GitHub. It writes nothing there."""

import asyncio
from contextlib import suppress
from pathlib import Path

from ploomy.checkouts import Remote
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.github.branch import PlanBranch
from ploomy.github.code import Code
from ploomy.github.issues import Issues
from ploomy.github.materials import fetch_materials
from ploomy.github.visiting import visiting
from ploomy.model.pauses import Hold
from ploomy.model.plan import Plan
from ploomy.model.states import AWAITING
from ploomy.model.steps import Gather
from ploomy.model.thread import Role, Thread
from ploomy.model.work import Materials
from ploomy.settings import Settings
from ploomy.terminal.place import Place
from ploomy.text.replies.read import visible

PATIENCE = 10


async def read_issue(settings: Settings, name: str, number: int) -> Thread:
    """People's words, without their commands. Of Ploomy's comments, only the questions."""
    async with visiting(settings, name, number) as (directory, repo):
        thread = await Issues(directory, settings.issue_label, Clock()).read(repo, number, ())
    if "/pull/" in thread.url:
        raise PloomyError(f"{name}#{number} is a pull request.", "Name an issue.")
    comments = tuple(
        each.but(role=Role.BOT, body=visible(each.body))
        if each.role is Role.PLOOMY
        else each.but(body=each.reply.text)
        for each in thread.comments
        if each.role is not Role.PLOOMY or each.ours.state in AWAITING
    )
    # The request goes into the hand-off only where its author is known to have write access.
    role = thread.author_role if thread.author_can_write else Role.VISITOR
    return thread.but(comments=comments, author_role=role, edits=(), lacks_edits=False)


async def gather(
    settings: Settings, name: str, number: int, wanted: Gather, images: Path
) -> Materials:
    async with visiting(settings, name, number) as (directory, repo):
        issues, client = Issues(directory, settings.issue_label, Clock()), directory.client(repo)
        return await fetch_materials(client, issues, repo, number, wanted, images)


async def text_on_branch(settings: Settings, plan: Plan) -> str | None:
    """None where it cannot be read just now."""
    with suppress(PloomyError, TimeoutError):
        async with (
            asyncio.timeout(PATIENCE),
            visiting(settings, plan.origin.repo, plan.origin.number or 0) as (directory, repo),
        ):
            file = await PlanBranch(directory, Code(directory)).read(repo, plan)
            return file.text if file.on_branch and repo.id == plan.origin.repo_id else None
    return None


async def place_on_github(settings: Settings, plan: Plan, commit: str) -> Place:
    """That commit, with the repository's preferences as they are now."""
    async with visiting(settings, plan.origin.repo, plan.origin.number or 0) as (directory, repo):
        if not repo.installation_id:
            cause = f"The code of {repo.name} is not here, and the App cannot fetch it."
            raise PloomyError(cause, "Run this in a checkout of it, after `git fetch`.")
        if isinstance(source := await Code(directory).source(repo), Hold):
            raise PloomyError(source.cause, source.remedy)
        token = await directory.app.clone_token(repo.installation_id, repo.id)
    return Place(repo.name, None, source.but(commit=commit), Remote(repo.clone_url, token))
