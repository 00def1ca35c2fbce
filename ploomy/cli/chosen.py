"""The delivered plan that a command acts on: the one that REF names, or this checkout's latest."""

import asyncio
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ploomy.checkouts.local import local_checkout
from ploomy.cli.common import warn
from ploomy.cli.finding import find
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.model.delivery import Delivery
from ploomy.model.plan import Plan
from ploomy.model.results import Result
from ploomy.settings import Settings
from ploomy.store.reader import Card, Reader
from ploomy.store.store import Store


@dataclass(frozen=True)
class Chosen:
    settings: Settings
    card: Card
    plan: Plan
    delivery: Delivery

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

    def record(self, result: Result) -> None:
        from ploomy.pipeline.driver import record

        with closing(Store(self.settings.db_path, Clock())) as store:
            record(store, self.plan.key, result)


def choose(settings: Settings, ref: str | None) -> Chosen:
    reader = Reader(settings.db_path)
    if ref is None:
        card = reader.latest_in(asyncio.run(local_checkout(Path.cwd(), settings.environment)).root)
    else:
        card = find(reader, ref)
    with closing(Store(settings.db_path, Clock())) as store:
        plan = store.plan(card.key)
    if not (plan and plan.delivery):
        raise PloomyError(f"{card.name} has no finished plan.", f"See `ploomy show {card.ref}`.")
    return Chosen(settings, card, plan, plan.delivery)
