"""Shows what would be published, asks, and leaves it for the daemon, which alone writes there."""

import asyncio
import re
from contextlib import closing
from pathlib import Path

from ploomy.checkouts import CommitGone, GitFailed, Unreachable
from ploomy.cli.asking import confirm, has_terminal, say
from ploomy.cli.chosen import Chosen
from ploomy.cli.editing import check_citations
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.model.plan import Plan
from ploomy.model.results import ActedOn
from ploomy.model.steps import Update
from ploomy.model.work import Written
from ploomy.pipeline.driver import record
from ploomy.pipeline.runs import installed_agents, publishing_filter
from ploomy.rules import publishing
from ploomy.store.lock import daemon_is_running
from ploomy.store.reader import issue_named
from ploomy.store.store import Store
from ploomy.terminal.channel import terminal_folder
from ploomy.terminal.destination import Destination, destination
from ploomy.text.contents import contents
from ploomy.text.filter import Filter
from ploomy.text.manuscript import from_file, to_file
from ploomy.text.tests_patch import patch_of

_UPDATE = '`ploomy revise "bring it up to date"`'


def publish_plan(chosen: Chosen, issue: str, *, yes: bool) -> None:
    settings, commit = chosen.settings, _commit_of(chosen)
    own = Path(chosen.card.folder or "")
    folder = own if own.is_dir() else Path.cwd()
    there = asyncio.run(destination(settings, *_issue(chosen, issue), commit, folder))
    key, name = there.blank.key, f"{there.thread.repo}#{there.blank.origin.number}"
    with closing(Store(settings.db_path, Clock())) as store:
        before = store.plan(key) or there.blank
        if publishing.is_published(chosen.plan, before):
            return _say_what_follows(chosen, before, name)
        after = _prepared(chosen, before, there)
        if not yes:
            _ask_first(after, name, there.thread.title)
        with store.transaction():
            # The daemon may have begun on the issue while the question was open.
            if (store.plan(key) or there.blank) != before:
                raise PloomyError(f"{name} has changed meanwhile.", "Run this again.")
            record(store, key, Update(before, after))
            record(store, chosen.plan.key, ActedOn(chosen.delivery.version))
            store.request("publish", key)
    return _say_what_follows(chosen, after, name)


def _commit_of(chosen: Chosen) -> str:
    delivery = chosen.delivery
    if chosen.card.number:
        raise PloomyError(
            f"The plan of {chosen.card.name} is on GitHub already.",
            "Name one that `ploomy plan` made; `ploomy board --all` lists them.",
        )
    if delivery.beneath or not delivery.commit:
        raise PloomyError(
            "The plan was written against uncommitted changes, which nobody else can see.",
            f"Commit and push them, or stash them. Then run {_UPDATE}, and publish that.",
        )
    if not delivery.reviews:
        cause = "An earlier release made this plan, and kept no record of its review."
        raise PloomyError(cause, f"Run {_UPDATE}, and publish that.")
    return delivery.commit


def _issue(chosen: Chosen, issue: str) -> tuple[str, int]:
    number = re.fullmatch(r"#?([0-9]{1,15})", issue)
    if named := issue_named(f"{chosen.card.repo}#{number[1]}" if number else issue):
        return named
    cause = "This checkout has no origin on GitHub." if number else f"{issue!r} names no issue."
    raise PloomyError(cause, "Name the issue as owner/repo#42, or by its URL.")


def _prepared(chosen: Chosen, plan: Plan, there: Destination) -> Plan:
    """The issue's record, with the very text that will be committed."""
    if refusal := publishing.refusal(plan, there.thread):
        raise PloomyError(*refusal)
    if not there.branch:
        raise PloomyError(
            f"The plan was written against {_commit_of(chosen)[:7]}, "
            f"which is not pushed to {there.thread.repo}.",
            f"Push it there. Or switch to code that is there, run {_UPDATE}, and publish that.",
        )
    plan = publishing.ready_to_commit(
        plan, there.thread, chosen.plan, _final(chosen), there.branch, Clock().now()
    )
    if not plan.may_replace(there.standing):
        raise PloomyError(
            f"{there.thread.repo} has a file {plan.origin.path} already.",
            f"Delete that file, or the branch {plan.origin.branch} if it is there, and try again.",
        )
    return plan.but(work__document=to_file(plan, asyncio.run(_filter(chosen))))


def _final(chosen: Chosen) -> Written:
    """After a person's edit or a stopped revision only the file is left, so it is checked again."""
    work, delivery = chosen.plan.work, chosen.delivery
    if work.version == delivery.version and work.final:
        return work.final
    text = from_file(delivery.text, delivery.draft)
    try:
        check = asyncio.run(check_citations(chosen, contents(text)))
    except (CommitGone, GitFailed, Unreachable) as error:
        cause = f"The plan's citations could not be checked: {error}"
        raise PloomyError(cause, "Run `ploomy doctor`.") from None
    return Written(text=text, draft=contents(text), check=check)


async def _filter(chosen: Chosen) -> Filter:
    """It knows the same secrets as the daemon's."""
    settings = chosen.settings
    agents = installed_agents(settings, Clock()).values()
    found = await asyncio.gather(*(agent.secrets() for agent in agents))
    secrets = (settings.credentials().private_key, *(each for some in found for each in some))
    return publishing_filter(settings, terminal_folder(settings, chosen.plan.key), *secrets)


def _ask_first(plan: Plan, name: str, title: str) -> None:
    say(plan.work.document)
    if tests := patch_of(plan.work):
        say(tests)
    for test in plan.work.trial.failing if plan.work.trial else ():
        say(f"“{test.name}” printed:\n{test.printed}\n")
    say(f"This would become the plan of {name}, “{' '.join(title.split())}”,")
    say(f"on the branch {plan.origin.branch} and summed up in a comment.")
    say("Your request, your answers and questions, and the review's words stay here.")
    if not has_terminal():
        raise PloomyError(
            "Nothing was published, since there is no terminal to ask in.",
            "If that text may be seen by all who can read the repository, add --yes.",
        )
    if not confirm("Publish it?", default=False):
        raise PloomyError("Nothing was published.", "`ploomy edit` changes the text, at no cost.")


def _say_what_follows(chosen: Chosen, plan: Plan, name: str) -> None:
    if plan.delivery:
        say(f"This plan is on {name} already:")
    elif daemon_is_running(chosen.settings.db_path):
        say(f"The daemon is posting it on {name}, unapproved:")
    else:
        say("Nothing is posted yet, since the daemon is not running. `ploomy run --once` posts it,")
        say(f"and so does the daemon's next start. It arrives unapproved, on {name}:")
    say(plan.origin.url)
    say(f"From now on, name it: `ploomy revise {name} …`. With no name, you get your private copy.")
