"""The two labels that say where a delivered plan stands. Each write can be repeated."""

from contextlib import suppress

from ploomy.github.errors import Rejected
from ploomy.github.repos import Directory, Repo
from ploomy.model.thread import APPROVED_LABEL, READY_LABEL

_COLOR_AND_DESCRIPTION = {
    READY_LABEL: ("1d76db", "Ploomy's plan is ready to read"),
    APPROVED_LABEL: ("0e8a16", "The status comment names the approved plan"),
}


class Labels:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._made: set[tuple[int, str]] = set()

    async def add(self, repo: Repo, number: int, name: str) -> None:
        client = self._directory.client(repo)
        async with client.one_at_a_time((repo.id, name)):
            await self._make(repo, name)
        await client.rest.issues.async_add_labels(*repo.names, number, labels=[name])

    async def _make(self, repo: Repo, name: str) -> None:
        issues = self._directory.client(repo).rest.issues
        if (repo.id, name) not in self._made:
            color, description = _COLOR_AND_DESCRIPTION[name]
            with suppress(Rejected):  # it is there already
                await issues.async_create_label(
                    *repo.names, name=name, color=color, description=description
                )
            self._made.add((repo.id, name))

    async def remove(self, repo: Repo, number: int, name: str) -> None:
        issues = self._directory.client(repo).rest.issues
        try:
            await issues.async_remove_label(*repo.names, number, name)
        except Rejected as error:
            if error.status != 404:
                raise
