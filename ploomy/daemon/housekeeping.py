"""Removes the checkouts and screenshots that no plan needs any more."""

import shutil
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ploomy.checkouts import Checkouts
from ploomy.model.plan import Plan
from ploomy.model.states import FINISHED, QUEUED_OR_WORKING, UNDER_WAY
from ploomy.store.journal import Entry
from ploomy.store.store import Store

# Plans can wait for months. Those beyond this many check their code out again when they go on.
MAX_WAITING_WORKTREES = 10


@dataclass(frozen=True)
class _Pin:
    repo_id: int
    commit: str | None
    in_use: bool
    since: datetime


class Housekeeping:
    def __init__(
        self,
        store: Store,
        checkouts: Checkouts,
        images: Callable[[Plan], Path],
        followed_repos: Collection[int],
    ) -> None:
        self.is_due = True
        self._checkouts = checkouts
        self._images = images
        self._followed_repos = followed_repos
        self._pins: dict[str, _Pin] = {}
        for plan in store.busy():
            self._note(plan, [])
        store.listeners.append(self._note)

    async def tidy(self) -> None:
        self.is_due = False
        await self._checkouts.tidy(self._needed)

    def _needed(self) -> dict[int, set[str]]:
        needed: dict[int, set[str]] = {repo_id: set() for repo_id in self._followed_repos}
        waiting = 0
        for pin in sorted(self._pins.values(), key=lambda pin: pin.since, reverse=True):
            commits = needed.setdefault(pin.repo_id, set())
            waiting += not pin.in_use
            if pin.commit and (pin.in_use or waiting <= MAX_WAITING_WORKTREES):
                commits.add(pin.commit)
        return needed

    def _note(self, plan: Plan, entries: list[Entry]) -> None:
        if plan.repo_id is None:
            return
        answering = bool(plan.asks or plan.run)
        if plan.state in UNDER_WAY or answering:
            in_use = answering or plan.state in QUEUED_OR_WORKING
            pin = _Pin(
                plan.repo_id, plan.run.commit if plan.run else plan.work.commit, in_use, plan.since
            )
            was, self._pins[plan.key] = self._pins.get(plan.key), pin
            self.is_due |= bool(
                was and was.commit and (was.commit, was.in_use) != (pin.commit, in_use)
            )
        elif plan.state in FINISHED and (plan.key in self._pins or entries):
            self._pins.pop(plan.key, None)
            shutil.rmtree(self._images(plan), ignore_errors=True)
            self.is_due = True
