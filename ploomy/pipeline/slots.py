"""Who gets to run an agent next."""

from collections import Counter
from collections.abc import Callable
from typing import Literal

from ploomy.model.steps import Rank


class Slots:
    """A plan keeps its slot from one phase to the next, unless another has a better claim."""

    def __init__(self, size: int, wake: Callable[[str], None]) -> None:
        self._size = size
        self._wake = wake
        self._held: dict[str, int] = {}  # plan to repository
        self._queued: dict[str, tuple[int, Rank]] = {}
        self._last_served: dict[int, int] = {}
        self._grants = 0

    def state(self, key: str) -> Literal["none", "queued", "held"]:
        return "held" if key in self._held else "queued" if key in self._queued else "none"

    def request(self, key: str, repo_id: int, rank: Rank) -> None:
        if len(self._held) < self._size:
            self._grant(key, repo_id)
        else:
            self._queued[key] = repo_id, rank

    def release(self, key: str) -> None:
        self._queued.pop(key, None)
        if self._held.pop(key, None) is not None and self._queued:
            chosen = self._next()
            self._grant(chosen, self._queued.pop(chosen)[0])
            self._wake(chosen)

    def give_way(self, key: str) -> None:
        """Between phases: to a person who is waiting, or to a repository with a smaller share."""
        if key in self._held and self._queued:
            repo_id, rank = self._queued[self._next()]
            shares = Counter(self._held.values())
            if rank is Rank.PERSON_WAITING or shares[repo_id] + 1 < shares[self._held[key]]:
                self.release(key)

    def _next(self) -> str:
        shares = Counter(self._held.values())

        def order(key: str) -> tuple[int, ...]:
            repo_id, rank = self._queued[key]
            served = self._last_served.get(repo_id, 0)
            return rank is not Rank.PERSON_WAITING, shares[repo_id], rank, served

        return min(self._queued, key=order)

    def _grant(self, key: str, repo_id: int) -> None:
        self._held[key] = repo_id
        self._grants += 1
        self._last_served[repo_id] = self._grants
