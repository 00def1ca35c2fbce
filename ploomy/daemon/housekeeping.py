"""Removes the checkouts and screenshots that no plan needs any more."""

import shutil
from collections.abc import Collection
from dataclasses import dataclass

from ploomy.checkouts import Checkouts
from ploomy.model.plan import Plan
from ploomy.model.states import FINISHED, QUEUED_OR_WORKING, UNDER_WAY
from ploomy.pipeline.effects import screenshots
from ploomy.sandbox.folders import remove_abandoned
from ploomy.settings import Settings
from ploomy.store.store import Store
from ploomy.store.transcripts import Transcripts

# Plans can wait for months. Those beyond this many check their code out again when they go on.
MAX_WAITING_WORKTREES = 10


@dataclass
class Housekeeping:
    settings: Settings
    store: Store
    checkouts: Checkouts
    followed_repos: Collection[int]
    is_due: bool = True

    def note(self, plan: Plan) -> None:
        """The plan has changed."""
        if not _is_in_use(plan):
            self.is_due = True
            if plan.state in FINISHED:
                shutil.rmtree(screenshots(self.settings, plan.key), ignore_errors=True)

    async def tidy(self) -> None:
        self.is_due = False
        Transcripts(self.settings.home).expire(self.store.clock.now())
        await self.checkouts.tidy(self._needed)
        await remove_abandoned(self.settings.work_dir)

    def _needed(self) -> dict[int, set[str]]:
        needed: dict[int, set[str]] = {repo_id: set() for repo_id in self.followed_repos}
        waiting = 0
        for plan in sorted(self.store.busy(), key=lambda plan: plan.since, reverse=True):
            if plan.origin.repo_id and (plan.state in UNDER_WAY or _is_in_use(plan)):
                commits = needed.setdefault(plan.origin.repo_id, set())
                commits.update(run.commit for run in plan.runs)
                commits.update(job.change.commit for job in plan.inbox.jobs if job.change)
                waiting += not _is_in_use(plan)
                if plan.work.commit and (_is_in_use(plan) or waiting <= MAX_WAITING_WORKTREES):
                    commits.add(plan.work.commit)
        return needed


def _is_in_use(plan: Plan) -> bool:
    return bool(plan.runs or plan.inbox.jobs) or plan.state in QUEUED_OR_WORKING
