"""The delivered plan that a command acts on: the one that REF names, or this checkout's latest."""

import asyncio
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from ploomy.checkouts.local import LocalCheckout, at_ref, local_checkout
from ploomy.cli.common import warn
from ploomy.cli.finding import find
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.model.delivery import Delivery
from ploomy.model.plan import Plan
from ploomy.model.results import Result
from ploomy.settings import Settings
from ploomy.store.reader import Card, Reader
from ploomy.text.tests_patch import TestsPatch, read_patch


@dataclass(frozen=True)
class Chosen:
    settings: Settings
    card: Card
    plan: Plan
    delivery: Delivery

    @property
    def upstream(self) -> str | None:
        """The commit that the work will go onto, where that has just been fetched."""
        return None

    def turned_down(self) -> str:
        """Empty unless it was."""
        if by := self.delivery.rejected:
            return f"Version {self.delivery.version} of {self.card.ref} was turned down by {by}."
        is_dropped = self.plan.stage == "turned down"
        return f"{self.card.ref} was closed as not planned." if is_dropped else ""

    def why_unapproved(self) -> str:
        """Empty while an approval stands."""
        if not self.card.number:
            return "A plan that was made in a terminal has no approval."
        if not (given := self.delivery.approval):
            return "Nobody has approved this version."
        changed = self.text() != given.text
        return "The plan has been changed on its branch since it was approved." if changed else ""

    def text(self) -> str:
        """People edit plans on their branch, and that is the plan they mean."""
        if url := self.delivery.published.url:
            from ploomy.terminal.issue import text_on_branch

            if on_branch := asyncio.run(text_on_branch(self.settings, self.plan)):
                return on_branch
            if not self.delivery.text:
                raise PloomyError("The plan could not be read.", f"See {url}.")
            warn("The plan's branch could not be read, so this is the plan as it was delivered.")
        return self.delivery.text

    def agreed_text(self) -> str:
        """What is handed off, and what work is held to: the approved text, where there is one."""
        return self.delivery.approval.text if self.delivery.approval else self.text()

    def tests(self) -> TestsPatch:
        """As they are handed off. An issue's words have steered them, so they need its approval."""
        if self.delivery.tests and self.card.number and not self.delivery.approval:
            cause = f"The tests of {self.card.ref} are not known to be approved."
            raise PloomyError(cause, self.why_unapproved())
        return read_patch(self.delivery.tests)

    async def checkout(self, folder: Path | None = None) -> LocalCheckout:
        """The plan's own checkout or, once that is moved or removed, the one that we are in."""
        own, environment = self.card.folder, self.settings.environment
        folder = folder or (Path(own) if own and Path(own).is_dir() else Path.cwd())
        found = await local_checkout(folder, environment)
        # Unrelated code would be sent and paid for. A fork has the same name.
        name = (found.origin or "").rpartition("/")[2].casefold()
        is_named = str(found.root) == own or name == self.card.repo.rpartition("/")[2].casefold()
        commit = self.delivery.beneath or self.delivery.commit
        if commit and not (is_named or await at_ref(found, commit, environment)):
            cause = f"{found.root} is not a checkout of {self.card.repo}."
            raise PloomyError(cause, "Run this in one, after `git fetch`.")
        # The subfolder that the plan was asked from may have deny rules of its own.
        return replace(found, subfolder=self.plan.origin.subfolder or found.subfolder)

    def unstored_edit(self) -> Path | None:
        """A file that the user's editor has saved, and that is no version of the plan."""
        from ploomy.terminal.channel import terminal_folder

        stored = {"", *(text.strip() for text in self.delivery.texts.values())}
        files = sorted(terminal_folder(self.settings, self.plan.key).glob("plan-*.md"))
        return next(
            (f for f in files if f.read_text("utf-8-sig", "replace").strip() not in stored), None
        )

    def record(self, result: Result) -> None:
        from ploomy.pipeline.driver import record
        from ploomy.store.store import Store

        with closing(Store(self.settings.db_path, Clock())) as store:
            record(store, self.plan.key, result)


def choose(settings: Settings, ref: str | None) -> Chosen:
    reader = Reader(settings.db_path)
    card = asyncio.run(_latest_here(settings, reader)) if ref is None else find(reader, ref)
    plan = _stored(settings, card)
    if not (plan and plan.delivery):
        raise PloomyError(f"{card.name} has no finished plan.", f"See `ploomy show {card.ref}`.")
    chosen = Chosen(settings, card, plan, plan.delivery)
    if file := chosen.unstored_edit():
        warn(f"Your edit in {file} is not stored yet. `ploomy edit` opens it, and stores it.")
        warn("To drop it, empty that file.")
    return chosen


def _stored(settings: Settings, card: Card) -> Plan | None:
    from ploomy.store.store import Store  # slow to import, and a plain clone has no use for it

    with closing(Store(settings.db_path, Clock())) as store:
        return store.plan(card.key)


async def _latest_here(settings: Settings, reader: Reader) -> Card:
    """A checkout that has been moved is known by the commit that its plan was written against."""
    checkout = await local_checkout(Path.cwd(), settings.environment)
    try:
        return reader.latest_in(checkout.root)
    except PloomyError:
        for card in reader.finished_cards(None):
            if card.folder and not Path(card.folder).exists():
                plan = _stored(settings, card)
                delivery = plan.delivery if plan else None
                commit = (delivery.beneath or delivery.commit) if delivery else None
                if commit and await at_ref(checkout, commit, settings.environment):
                    return card
        raise
