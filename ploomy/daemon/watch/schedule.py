"""When to look at what. No I/O: it is told the time and says what is due."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

SWEEP_GAP = 60 / 500
FAST_REQUESTS = 120
FAST_REPO = 10.0
FASTEST_REPO = 4.5
SPARE_REQUESTS = 15
# So few repositories make a cheap sweep, which leaves room for three conversations beside them.
FEW_REPOS, SPARE_WITH_FEW = 10, 51
FRESH_CONVERSATION = 5.0
QUIET_CONVERSATION = 30.0
QUIET_AFTER = 3600.0


@dataclass(frozen=True, slots=True)
class Target:
    """A repository, or with a number one conversation in it."""

    repo_id: int
    number: int | None = None


class Sweep:
    """Every repository in turn, spread evenly over the interval."""

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._turns: deque[int] = deque()
        self._costs: dict[int, int] = {}
        self._total = 0
        self._hurried = 0
        self._next = 0.0

    @property
    def period(self) -> float:
        """The interval, or longer where that would take over 500 requests a minute."""
        return max(self._interval, self._total * SWEEP_GAP)

    def cover(self, repo_ids: list[int]) -> None:
        """New repositories go first, in the order given, as fast as the limit allows."""
        new = [repo_id for repo_id in repo_ids if repo_id not in self._costs]
        self._costs = {repo_id: self._costs.get(repo_id, 1) for repo_id in repo_ids}
        self._total = sum(self._costs.values())
        self._turns = deque([*new, *(each for each in self._turns if each in self._costs)])
        if new:
            self._hurried, self._next = self._hurried + len(new), 0

    def costs(self, repo_id: int, requests: int) -> None:
        if repo_id in self._costs:
            self._total += requests - self._costs[repo_id]
            self._costs[repo_id] = requests

    def hurry(self) -> None:
        self._hurried, self._next = len(self._turns), 0

    def due(self, now: float) -> Iterator[int]:
        if self._next < now - 1:
            self._next = now
        for _ in range(len(self._turns)):
            if self._next > now:
                return
            repo_id = self._turns[0]
            self._turns.rotate(-1)
            self._hurried = max(self._hurried - 1, 0)
            gap = SWEEP_GAP if self._hurried else self.period / self._total
            self._next += gap * self._costs[repo_id]
            yield repo_id


def fast_intervals(
    conversations: Mapping[Target, float], repos: Mapping[int, int], now: float
) -> dict[Target, float]:
    """Share out the fast budget.

    `conversations` gives the time of each one's last activity. `repos` gives the requests that
    one look at each costs, most recently used first. What gets no share is left to the sweep.
    """
    wishes = [
        (target, 1, FRESH_CONVERSATION if now - active < QUIET_AFTER else QUIET_CONVERSATION)
        for target, active in sorted(conversations.items(), key=lambda item: -item[1])
    ]
    wishes += ((Target(repo_id), cost, FAST_REPO) for repo_id, cost in repos.items())
    intervals, budget = {}, float(FAST_REQUESTS)
    for target, cost, interval in wishes:
        if (rate := cost * 60 / interval) <= budget:
            intervals[target] = interval
            budget -= rate
    # What is left over goes to the same repositories again.
    budget += SPARE_WITH_FEW if len(repos) <= FEW_REPOS else SPARE_REQUESTS
    for repo_id, cost in repos.items():
        more = cost * 60 * (1 / FASTEST_REPO - 1 / FAST_REPO)
        if Target(repo_id) in intervals and more <= budget:
            intervals[Target(repo_id)] = FASTEST_REPO
            budget -= more
    return intervals
