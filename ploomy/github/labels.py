"""The two labels that say where a delivered plan stands. Each write can be repeated."""

from contextlib import suppress

from ploomy.github.errors import Rejected
from ploomy.github.repos import Directory, Repo
from ploomy.model.thread import APPROVED_LABEL, READY_LABEL

_LOOKS = {
    READY_LABEL: {"color": "1d76db", "description": "Ploomy's plan is ready to read"},
    APPROVED_LABEL: {
        "color": "0e8a16",
        "description": "The status comment names the approved plan",
    },
}


class Labels:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._made: set[tuple[int, str]] = set()

    async def add(self, repo: Repo, number: int, name: str) -> None:
        client = self._directory.client(repo)
        if (repo.id, name) not in self._made:
            with suppress(Rejected):  # it is there already
                await client.write("POST", f"{repo.path}/labels", {"name": name, **_LOOKS[name]})
            self._made.add((repo.id, name))
        await client.write("POST", f"{repo.path}/issues/{number}/labels", {"labels": [name]})

    async def remove(self, repo: Repo, number: int, name: str) -> None:
        path = f"{repo.path}/issues/{number}/labels/{name}"
        try:
            await self._directory.client(repo).send("DELETE", path)
        except Rejected as error:
            if error.status != 404:
                raise
