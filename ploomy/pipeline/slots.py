"""Who gets to run an agent next."""

from collections import Counter
from collections.abc import Callable

from ploomy.model.steps import Rank


class Slots:
    """A plan keeps its slot from one phase to the next, unless another has a better claim."""

    def __init__(self, size: int, wake: Callable[[str], None]) -> None:
        self.held: Counter[str] = Counter()
        self.queued: dict[str, Rank] = {}
        self._size = size
        self._wake = wake
        self._repos: dict[str, int] = {}  # of the plans that hold or wait for a slot
        self._last_served: dict[int, int] = {}

    def request(self, key: str, repo_id: int, rank: Rank) -> None:
        self._repos[key], self.queued[key] = repo_id, rank
        self._grant(unwoken=key)

    def release(self, key: str, keep: int = 0, *, queued: bool = False) -> None:
        if not queued:
            self.queued.pop(key, None)
        self.held[key] = min(self.held[key], keep)
        if not (self.held[key] or key in self.queued):
            del self.held[key]
            self._repos.pop(key, None)
        self._grant()

    def give_way(self, key: str, keep: int = 0) -> None:
        """Between phases: to a person who is waiting, or to a repository with a smaller share."""
        if self.held[key] and self.queued and (other := self._next()) != key:
            shares = self._shares()
            smaller = shares[self._repos[other]] + 1 < shares[self._repos[key]]
            if self.queued[other] is Rank.PERSON_WAITING or smaller:
                self.release(key, keep)

    def _shares(self) -> Counter[int]:
        return Counter(self._repos[key] for key in self.held.elements())

    def _next(self) -> str:
        shares = self._shares()

        def order(key: str) -> tuple[int, ...]:
            repo_id, rank = self._repos[key], self.queued[key]
            served = self._last_served.get(repo_id, 0)
            return rank is not Rank.PERSON_WAITING, shares[repo_id], rank, served

        return min(self.queued, key=order)

    def _grant(self, unwoken: str = "") -> None:
        while self.queued and self.held.total() < self._size:
            key = self._next()
            del self.queued[key]
            self.held[key] += 1
            self._last_served[self._repos[key]] = max(self._last_served.values(), default=0) + 1
            if key != unwoken:
                self._wake(key)
