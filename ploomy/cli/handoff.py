"""`ploomy handoff`."""

import asyncio
import re
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from ploomy.cli.common import EnvFile, Ref, settings_for
from ploomy.cli.views.text import plain
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.model.states import UNDER_WAY
from ploomy.settings import Settings
from ploomy.store.reader import Reader

if TYPE_CHECKING:
    from ploomy.model.plan import Plan

GITHUB_PATIENCE = 10
# Linux refuses a longer argument, as in `claude "$(ploomy handoff …)"`.
MAX_ARGUMENT_BYTES = 131_071


def handoff(
    context: typer.Context,
    ref: Ref,
    step: Annotated[int | None, typer.Option(help="Ask for this step only.", metavar="N")] = None,
    env_file: EnvFile = None,
) -> None:
    """Print a prompt that has a coding agent carry out a plan.

    In your own checkout: claude "$(ploomy handoff acme/widgets#42)"
    """
    from ploomy.store.store import Store
    from ploomy.text.document import handoff_prompt

    settings = settings_for(context, env_file)
    card = Reader(settings.db_path).find(ref)
    with closing(Store(settings.db_path, Clock())) as store:
        plan = store.plan(card.key)
    if not (plan and (delivery := plan.delivery)):
        raise PloomyError(f"{card.name} has no finished plan.", f"See `ploomy show {card.ref}`.")
    text = delivery.text
    if delivery.published.url:
        # People edit plans on their branch, and that is the plan they mean.
        if on_branch := asyncio.run(_text_on_branch(settings, plan)):
            text = on_branch
        elif text:
            _warn("The plan's branch could not be read, so this is the plan as it was delivered.")
        else:
            raise PloomyError("The plan could not be read.", f"See {delivery.published.url}.")
    steps = set(map(int, re.findall(r"(?m)^### (\d{1,4})\. ", text)))
    if step is not None and step not in (steps or range(1, 1000)):
        raise PloomyError(f"The plan has no step {step}.", f"See `ploomy handoff {card.ref}`.")
    if delivery.drift:
        changed = ", ".join(each.path for each in delivery.drift)
        _warn(f"This plan may be stale. Changed since: {changed}. `/ploomy revise` updates it.")
    if plan.state in UNDER_WAY:
        _warn(f"This is version {delivery.version}; version {plan.work.version} is under way.")
    prompt = plain(handoff_prompt(plan, delivery, text, step))
    if len(prompt.encode()) > MAX_ARGUMENT_BYTES:
        _warn("This is too long for a command's argument. Save it to a file for the agent to read.")
    typer.echo(prompt.encode(), nl=False)


async def _text_on_branch(settings: Settings, plan: "Plan") -> str | None:
    from ploomy.github.app import App
    from ploomy.github.branch import PlanBranch
    from ploomy.github.code import Code
    from ploomy.github.connection import connect
    from ploomy.github.errors import Rejected, Unavailable
    from ploomy.github.repos import Directory
    from ploomy.model.plan import issue_of

    clock = Clock()
    try:
        async with asyncio.timeout(GITHUB_PATIENCE), connect(settings, clock) as connection:
            directory = Directory(App(connection, settings.credentials(), clock), frozenset())
            await directory.refresh()
            repo = directory.repos.get(issue_of(plan.key)[0])
            file = await PlanBranch(directory, Code(directory)).read(repo, plan) if repo else None
            return file.text if file and file.on_branch else None
    except (PloomyError, Unavailable, Rejected, TimeoutError):
        return None


def _warn(message: str) -> None:
    typer.echo(plain(message), err=True)
