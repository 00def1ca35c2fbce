"""Keeps what the pacers have spent in a file, since GitHub goes on counting across a restart."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from ploomy.files import write_whole
from ploomy.github.pacer import Cost, Pacer

MINUTE, HOUR = 61, 3601
LINES_BETWEEN_TIDYING = 5000


class Ledger:
    """A line for each request, written before it is sent, so that not even a kill loses one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._new_lines = 0

    def pacer(self, installation_id: int) -> Pacer:
        pacer = Pacer(on_spend=partial(self._note, installation_id))
        for whose, at, cost in self._read():
            if whose == installation_id:
                pacer.charge(at, cost)
        return pacer

    def _note(self, installation_id: int, now: float, cost: Cost) -> None:
        with suppress(OSError):  # a full disk must not stop requests
            if self._new_lines % LINES_BETWEEN_TIDYING == 0:
                kept = (
                    f"{whose} {at} {each}\n"
                    for whose, at, each in self._read()
                    if abs(now - at) < (HOUR if each.is_write else MINUTE)
                )
                write_whole(self._path, "".join(kept).encode())
            self._new_lines += 1
            with self._path.open("a") as file:
                file.write(f"{installation_id} {now} {cost}\n")

    def _read(self) -> list[tuple[int, float, Cost]]:
        entries = []
        with suppress(OSError):
            for line in self._path.read_text(errors="replace").splitlines():
                with suppress(ValueError):  # cut off by a kill
                    whose, at, cost = line.split()
                    entries.append((int(whose), float(at), Cost(cost)))
        return entries
