"""Starts discovery, sweeps and fast looks when they are due. One bad repository delays no other."""

import logging
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from functools import partial

from ploomy.clock import Clock
from ploomy.daemon.log import discovered
from ploomy.daemon.tasks import Tasks
from ploomy.daemon.watch.delivered import Follower
from ploomy.daemon.watch.issues import Watcher
from ploomy.daemon.watch.schedule import Sweep, Target, fast_intervals
from ploomy.errors import stops_everything
from ploomy.github.errors import Rejected, Unavailable
from ploomy.github.repos import Directory, Repo
from ploomy.model.pauses import backoff
from ploomy.settings import Settings

MANY_REPOS = 100
SLOW_DISCOVERY = 300
SHARE_OUT_EVERY = 30
MAX_PASSING_WATCHES = 3

log = logging.getLogger(__name__)


class Polling:
    def __init__(
        self,
        settings: Settings,
        clock: Clock,
        tasks: Tasks,
        directory: Directory,
        watcher: Watcher,
        follower: Follower,
        last_used: dict[int, datetime],
        on_sweep: Callable[[int], None],
        on_change: Callable[[set[int]], None],
    ) -> None:
        self.last_used = last_used
        self._settings = settings
        self._clock = clock
        self._tasks = tasks
        self._directory = directory
        self._watcher = watcher
        self._follower = follower
        self._on_sweep = on_sweep
        self._on_change = on_change
        self._known: set[int] = set()
        self._sweep = Sweep(settings.poll_interval)
        self._discover_at = 0.0
        self._failed_discoveries = 0
        self._announced: list[tuple[int, str]] = []
        self._intervals: dict[Target, float] = {}
        self._share_out_at = 0.0
        self._looked_at: dict[Target, float] = {}
        self._troubles: dict[tuple[str, Target], tuple[int, datetime]] = {}

    def start_due(self) -> None:
        now = self._clock.now().timestamp()
        if now >= self._discover_at:
            self._tasks.start("discovery", self._discover_patiently)
        for repo_id in self._sweep.due(now):
            self.sweep(repo_id)
        if self._settings.fast_poll:
            if now >= self._share_out_at:
                self._share_out(now)
            for turn, (target, interval) in enumerate(self._intervals.items()):
                # Staggered: a burst opens many connections, and httpx polls each at every request.
                head_start = interval * turn / len(self._intervals)
                if now >= self._looked_at.setdefault(target, now - head_start) + interval:
                    self._looked_at[target] = now
                    self._look(target)

    def hurry(self) -> None:
        """After sleep, or a jump of the clock, nothing that we knew is recent."""
        self._sweep.hurry()
        self._discover_at = self._share_out_at = 0
        self._looked_at.clear()
        self._troubles.clear()

    def share_out_again(self) -> None:
        self._share_out_at = 0

    async def discover(self) -> None:
        await self._directory.refresh()
        if came_or_went := self._known ^ self._directory.repos.keys():
            self._known = set(self._directory.repos)
            self._on_change(came_or_went)
        self._sweep.cover(self._by_recency())
        self.share_out_again()
        news = list(discovered(self._directory, self._settings, self._sweep.period))
        for level, line in news:
            if (level, line) not in self._announced:
                log.log(level, "%s", line)
        self._announced = news

    def sweep(self, repo_id: int) -> None:
        self._on_sweep(repo_id)
        # The repository's comments show what the watches that pass are waiting for.
        talks = [
            target
            for target, talk in self._watcher.conversations.items()
            if target.repo_id == repo_id and target not in self._intervals
            if not (talk.until and self._follower.cost(repo_id))
        ]
        for target in (Target(repo_id), *talks):
            self._look(target)
        if self._follower.cost(repo_id):
            self._start("follow", Target(repo_id), self._follower.follow)
            self._start("ticks", Target(repo_id), self._watcher.look_at_comments)
        cost = self._watcher.cost(repo_id) + self._follower.cost(repo_id) + len(talks)
        self._sweep.costs(repo_id, cost)

    def _look(self, target: Target) -> None:
        if target.number:
            self._start("look", target, partial(self._watcher.look_at_conversation, target=target))
        else:
            self._start("look", target, self._watcher.look_at_repo)

    def _start(self, job: str, target: Target, look: Callable[[Repo], Awaitable[None]]) -> None:
        name, repo = (job, target), self._directory.repos.get(target.repo_id)
        trouble = self._troubles.get(name)
        if repo and not (trouble and self._clock.now() < trouble[1]):
            self._tasks.start(name, lambda: self._attempt(name, repo, look))

    async def _attempt(
        self, name: tuple[str, Target], repo: Repo, look: Callable[[Repo], Awaitable[None]]
    ) -> None:
        try:
            await look(repo)
        except Exception as error:
            if stops_everything(error):
                raise
            if isinstance(error, Unavailable) and error.retry_at:
                return  # the whole installation waits, and has said so
            attempts = self._troubles[name][0] + 1 if name in self._troubles else 0
            self._troubles[name] = attempts, self._clock.now() + backoff(attempts)
            if isinstance(error, Rejected) and error.moved and not attempts:
                self._discover_at = 0
            if attempts == 2:
                expected = isinstance(error, Unavailable | Rejected)
                log.warning("%s cannot be read: %s", repo.name, error, exc_info=not expected)
        else:
            self._troubles.pop(name, None)

    async def _discover_patiently(self) -> None:
        try:
            await self.discover()
            whole = self._directory.is_whole
        except (Unavailable, Rejected) as error:
            if self._failed_discoveries == 2:
                log.warning("The App's repositories cannot be listed: %s", error)
            whole = False
        interval = self._settings.poll_interval
        if len(self._directory.repos) > MANY_REPOS:
            interval = max(interval, SLOW_DISCOVERY)
        wait = timedelta(seconds=interval)
        if not whole:
            wait = min(wait, backoff(self._failed_discoveries))
        self._failed_discoveries = 0 if whole else self._failed_discoveries + 1
        self._discover_at = (self._clock.now() + wait).timestamp()

    def _share_out(self, now: float) -> None:
        talks = sorted(self._watcher.conversations.items(), key=lambda each: each[1].active_at)
        # Many plans delivered at once must not crowd out the repositories. Sweeps see the rest.
        passing = [each for each in talks if each[1].until][-MAX_PASSING_WATCHES:]
        talks = [*(each for each in talks if not each[1].until), *passing]
        self._intervals = fast_intervals(
            {target: talk.active_at.timestamp() for target, talk in talks},
            {repo_id: self._watcher.cost(repo_id) for repo_id in self._by_recency()[:50]},
            now,
        )
        self._looked_at = {t: at for t, at in self._looked_at.items() if t in self._intervals}
        self._share_out_at = now + SHARE_OUT_EVERY

    def _by_recency(self) -> list[int]:
        def recency(repo: Repo) -> tuple[float, bool, str]:
            used = self.last_used.get(repo.id)
            is_ours = self._directory.is_allowed(repo.owner)
            return used.timestamp() if used else 0, is_ours, repo.pushed_at

        return [
            repo.id for repo in sorted(self._directory.repos.values(), key=recency, reverse=True)
        ]
