"""The plan for `read`, `handoff` and `check`: the stored one, or else the one on GitHub."""

import asyncio
import re
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from ploomy.checkouts.local import LocalCheckout, local_checkout
from ploomy.checkouts.upstream import GitRemote, remotes_of
from ploomy.cli.chosen import Chosen, choose
from ploomy.cli.common import warn
from ploomy.cli.finding import find
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.model.plan import Plan
from ploomy.model.results import Result
from ploomy.model.states import State
from ploomy.model.values import digest
from ploomy.settings import Settings
from ploomy.store import journal
from ploomy.store.reader import Card, Reader, issue_named


@dataclass(frozen=True)
class _Fetched(Chosen):
    """Just read from GitHub, and never stored. Only the runs of its checks are."""

    reason: str
    base: str | None

    @property
    def upstream(self) -> str | None:
        return self.base

    def why_unapproved(self) -> str:
        return self.reason

    def text(self) -> str:
        return self.delivery.text

    async def checkout(self, folder: Path | None = None) -> LocalCheckout:
        return await local_checkout(folder or Path.cwd(), self.settings.environment)

    def record(self, result: Result) -> None:
        """There is no stored plan to note it in."""


def choose_anywhere(
    settings: Settings,
    ref: str | None,
    app: str | None,
    *,
    approved: bool = False,
    to_build: bool = False,
    stored_under: Settings | None = None,
) -> Chosen:
    """`stored_under` may come from a checkout's own .env, so no token is sent where it says."""
    chosen = _choose(settings, stored_under or settings, ref, app)
    turned_down = chosen.turned_down()
    if turned_down and to_build:
        again = "comment `/ploomy plan` on" if chosen.delivery.rejected else "reopen"
        raise PloomyError(turned_down, f"To take it up again, {again} {chosen.card.url}")
    if approved and (reason := chosen.why_unapproved()):
        raise PloomyError(f"{chosen.card.ref} is not known to be approved.", reason)
    if turned_down:
        warn(turned_down)
    elif isinstance(chosen, _Fetched):
        if given := chosen.delivery.approval:
            warn(f"{chosen.card.ref}, version {chosen.delivery.version}, approved by {given.by}.")
        else:
            warn(f"The approval of {chosen.card.ref} is unknown. {chosen.reason}")
        if chosen.plan.origin.closed:
            warn("Its issue is closed.")
    return chosen


def _choose(settings: Settings, stored_under: Settings, ref: str | None, app: str | None) -> Chosen:
    number = re.fullmatch(r"#?([0-9]{1,15})", (ref or "").strip())
    if not (issue := (None, int(number[1])) if number else issue_named(ref or "")):
        return choose(stored_under, ref)
    name = issue[0]
    remote = _remote_for(name, asyncio.run(remotes_of(Path.cwd(), settings.environment)))
    if not (repo := name or (remote and remote.repo)):
        cause = f"{ref} names no repository, and this is not a clone of one on GitHub."
        raise PloomyError(cause, f"Run this in one, or write owner/repo#{issue[1]}.")
    whole = f"{repo}#{issue[1]}"
    card = None
    with suppress(PloomyError):
        card = find(Reader(stored_under.db_path), whole)
    if not (card or remote or Reader(stored_under.db_path).exists()):
        cause = f"Ploomy has no plan for {whole} here, and this is not a clone of {repo}."
        raise PloomyError(cause, "Run this in one, or add it with `git remote add upstream URL`.")
    if remote and not (card and card.number):
        # A plan that a terminal made of the issue serves only where GitHub has none.
        with suppress(PloomyError) if card else nullcontext():
            return _fetch(settings, remote, name, issue[1], app)
    return choose(stored_under, whole)


def _remote_for(name: str | None, remotes: list[GitRemote]) -> GitRemote | None:
    """A fork has the same name under another owner. Nothing is fetched into an unrelated clone."""
    if name is None:
        return next(iter(remotes), None)
    same = [each for each in remotes if each.repo.casefold() == name.casefold()]
    ending = name[name.index("/") :].casefold()
    forks = [each for each in remotes if each.repo.casefold().endswith(ending)]
    return next(iter(same or forks), None)


def _fetch(
    settings: Settings, remote: GitRemote, name: str | None, number: int, app: str | None
) -> Chosen:
    from ploomy.terminal.clone import fetch_plan

    found = asyncio.run(fetch_plan(settings, remote, name, number, app))
    origin, delivery = found.origin, found.delivery
    if not delivery.text.strip():
        raise PloomyError(
            f"Ploomy has no plan for {found.ref}: there is no {origin.path} on {origin.branch}.",
            f"See {origin.url}. For another repository's, write owner/repo#{number}.",
        )
    key = f"clone-{digest(found.ref.casefold())[:8]}"
    plan = Plan(key=key, origin=origin, state=State.DONE, since=Clock().now(), delivery=delivery)
    card = Card.model_validate(journal.card(plan))
    return _Fetched(settings, card, plan, delivery, found.why_unapproved, found.base)
