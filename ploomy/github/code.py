"""Reading a repository's branches and files through the API."""

import base64
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from ploomy.github.client import Cache
from ploomy.github.errors import Rejected
from ploomy.github.repos import Directory, Repo
from ploomy.model.pauses import Hold
from ploomy.model.thread import Source
from ploomy.text.repo_config import (
    CONFIG_PATH,
    MAX_BYTES,
    Mistake,
    missing_base_branch,
    read_config,
)

CACHE_BYTES = 2_000_000


@dataclass(frozen=True)
class File:
    blob: str
    content: bytes


class Code:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._cache = Cache(CACHE_BYTES)
        self._configs: dict[int, tuple[str, bytes]] = {}

    async def head(self, repo: Repo, branch: str) -> str | None:
        path = f"{repo.path}/git/ref/heads/{quote(branch)}"
        try:
            return await self._directory.client(repo).get(path, _commit_of_ref, self._cache)
        except Rejected as error:
            if error.status in (404, 409):  # 409: the repository is empty
                return None
            raise

    async def file(self, repo: Repo, path: str, ref: str) -> File | None:
        client = self._directory.client(repo)
        try:
            data = await client.get(f"{repo.path}/contents/{path}?ref={quote(ref)}", _as_it_is)
        except Rejected as error:
            if error.status == 404:
                return None
            raise
        if not isinstance(data, dict) or data.get("type") != "file":
            return None
        if data.get("encoding") != "base64":  # over 1 MB, GitHub leaves the content out
            data = await client.get(f"{repo.path}/git/blobs/{data['sha']}", _as_it_is)
        return File(data["sha"], base64.b64decode(data["content"]))

    async def source(self, repo: Repo) -> Source | Hold:
        """What a plan would be written against now, or what stands in the way."""
        try:
            default = await self.head(repo, repo.default_branch)
        except Rejected as error:
            if error.status != 403:
                raise
            cause = "Ploomy may not read this repository's code."
            return _blocked(cause, "Give its GitHub App the permission Contents: read and write.")
        if default is None:
            return _blocked("The default branch has no commits.", "Push the code to plan against.")
        content = await self._config_file(repo, default)
        config = read_config(content)
        if isinstance(config, Mistake):
            return config.hold()
        branch = config.base_branch or repo.default_branch
        commit = default if branch == repo.default_branch else await self.head(repo, branch)
        if commit is None:
            return missing_base_branch(content).hold()
        return Source(branch=branch, commit=commit, config=config)

    async def _config_file(self, repo: Repo, commit: str) -> bytes:
        known = self._configs.get(repo.id)
        if not known or known[0] != commit:
            file = await self.file(repo, CONFIG_PATH, commit)
            known = commit, file.content[: MAX_BYTES + 1] if file else b""
            self._configs[repo.id] = known
        return known[1]

    async def blobs(self, repo: Repo, commit: str, paths: Iterable[str]) -> dict[str, str | None]:
        """The object at each path. Only the folders on the way are listed, whatever the size."""
        client = self._directory.client(repo)
        folders: dict[str, dict[str, tuple[str, str]]] = {}

        async def find(path: str) -> str | None:
            kind, found = "tree", commit
            for name in path.split("/"):
                if kind != "tree":
                    return None
                if found not in folders:
                    address = f"{repo.path}/git/trees/{found}"
                    folders[found] = await client.get(address, _entries, self._cache)
                if name not in folders[found]:
                    return None
                kind, found = folders[found][name]
            return found

        return {path: await find(path) for path in paths}


def _blocked(cause: str, remedy: str) -> Hold:
    return Hold(kind="repository", cause=cause, remedy=remedy, needs_person=True)


def _commit_of_ref(data: Any) -> str:
    return str(data["object"]["sha"])


def _entries(data: Any) -> dict[str, tuple[str, str]]:
    return {entry["path"]: (entry["type"], entry["sha"]) for entry in data["tree"]}


def _as_it_is(data: Any) -> Any:
    return data
