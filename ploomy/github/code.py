"""Reading a repository's branches and files through the API."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated
from urllib.parse import quote

from cachetools import LRUCache
from pydantic import Base64Bytes, model_validator

from ploomy.citations.symbols import MAX_SEARCHED_BYTES
from ploomy.github.client import Cache
from ploomy.github.errors import Rejected
from ploomy.github.repos import Directory, Repo
from ploomy.github.shapes import Text, at
from ploomy.model.pauses import Hold
from ploomy.model.thread import Source
from ploomy.text.repo_config import (
    CONFIG_PATH,
    MAX_BYTES,
    NEAR_FOLDERS,
    Mistake,
    misnamed,
    missing_base_branch,
    read_config,
)

CACHE_BYTES = 2_000_000
MAX_REMEMBERED_CONFIGS = 2_000
MAX_REMEMBERED_ENTRIES = 10_000
MAX_REMEMBERED_BYTES = 4 * MAX_SEARCHED_BYTES


@dataclass(frozen=True)
class File:
    blob: Annotated[str, at("sha")]
    type: str = "file"
    encoding: Text = ""
    content: Base64Bytes = b""

    @model_validator(mode="before")
    @classmethod
    def _or_folder(cls, data: object) -> object:
        return {"sha": "", "type": "dir"} if isinstance(data, list) else data


@dataclass(frozen=True, slots=True)
class _Ref:
    commit: Annotated[str, at("object", "sha")]


@dataclass(frozen=True, slots=True)
class _Entry:
    path: str
    type: str
    sha: str
    size: int = 0


@dataclass(frozen=True, slots=True)
class _Folder:
    tree: list[_Entry]


class Code:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._cache = Cache(CACHE_BYTES)
        # Plans that start a run in the same second read their base branch once between them.
        self._shared = Cache(CACHE_BYTES, fresh_for=1)
        self._trees = LRUCache[tuple[int, str], list[_Entry]](
            MAX_REMEMBERED_ENTRIES, getsizeof=lambda entries: len(entries) + 1
        )
        self._contents = LRUCache[tuple[int, str], bytes](
            MAX_REMEMBERED_BYTES, getsizeof=lambda content: len(content) + 500
        )
        self._configs: LRUCache[tuple[int, str], bytes | Mistake] = LRUCache(MAX_REMEMBERED_CONFIGS)

    async def head(self, repo: Repo, branch: str, *, shared: bool = False) -> str | None:
        client = self._directory.client(repo)
        read = partial(client.rest.git.async_get_ref, *repo.names, f"heads/{quote(branch)}")
        try:
            return (await client.get(read, _Ref, self._shared if shared else self._cache)).commit
        except Rejected as error:
            if error.status in (404, 409):  # 409: the repository is empty
                return None
            raise

    async def file(self, repo: Repo, path: str, commit: str) -> File | None:
        top = self._trees.get((repo.id, commit))
        if top is not None and all(each.path != path.partition("/")[0] for each in top):
            return None
        client = self._directory.client(repo)
        read = partial(client.rest.repos.async_get_content, *repo.names, path, ref=commit)
        try:
            file = await client.get(read, File)
        except Rejected as error:
            if error.status == 404:
                return None
            raise
        if file.type != "file":
            return None
        if file.encoding != "base64":  # over 1 MB, GitHub leaves the content out
            blob = partial(client.rest.git.async_get_blob, *repo.names, file.blob)
            return await client.get(blob, File)
        return file

    async def source(self, repo: Repo) -> Source | Hold:
        """What a plan would be written against now, or what stands in the way."""
        try:
            default = await self.head(repo, repo.default_branch, shared=True)
        except Rejected as error:
            if not error.lacks_permission:
                raise
            cause = "Ploomy may not read this repository's code."
            remedy = "Give its GitHub App the permission Contents: read and write."
            return Hold(kind="repository", cause=cause, remedy=remedy, needs_person=True)
        if default is None:
            cause = "The default branch has no commits."
            return Hold.for_maintainers("repository", cause, "Push the code to plan against.")
        async with self._directory.client(repo).one_at_a_time(default):
            content = await self._config_file(repo, default)
        if isinstance(content, Mistake):
            return content.hold()
        config = read_config(content)
        if isinstance(config, Mistake):
            return config.hold()
        branch = config.base_branch or repo.default_branch
        commit = default if branch == repo.default_branch else await self.head(repo, branch)
        if commit is None:
            return missing_base_branch(content).hold()
        return Source(branch=branch, commit=commit, config=config)

    async def _config_file(self, repo: Repo, commit: str) -> bytes | Mistake:
        if (key := (repo.id, commit)) not in self._configs:
            near = await self._near_files(repo, commit)
            file = await self.file(repo, CONFIG_PATH, commit) if CONFIG_PATH in near else None
            self._configs[key] = file.content[: MAX_BYTES + 1] if file else misnamed(near) or b""
        return self._configs[key]

    async def _near_files(self, repo: Repo, tree: str, folder: str = "") -> list[str]:
        entries = await self._entries(repo, tree)
        files = [folder + each.path for each in entries if each.type == "blob"]
        for each in entries:
            if each.type == "tree" and folder + each.path in NEAR_FOLDERS:
                files += await self._near_files(repo, each.sha, f"{each.path}/")
        return files

    async def _entries(self, repo: Repo, tree: str) -> list[_Entry]:
        """A tree never changes, so it is read once."""
        if (entries := self._trees.get((repo.id, tree))) is None:
            client = self._directory.client(repo)
            read = partial(client.rest.git.async_get_tree, *repo.names, tree)
            entries = (await client.get(read, _Folder)).tree
            with suppress(ValueError):  # larger than the whole cache
                self._trees[repo.id, tree] = entries
        return entries

    async def blobs(self, repo: Repo, commit: str, paths: Iterable[str]) -> dict[str, str | None]:
        """The object at each path."""
        found = await self._find(repo, commit, paths)
        return {path: entry.sha if entry else None for path, entry in found.items()}

    async def versions(self, repo: Repo, commit: str, path: str, earlier: str) -> dict[str, bytes]:
        """By blob, a file at this commit and an earlier copy. Empty if either cannot be read.

        A blob never changes, so it is read once, however many plans cite it.
        """
        entry = (await self._find(repo, commit, [path]))[path]
        if not entry or entry.type != "blob" or entry.size >= MAX_SEARCHED_BYTES:
            return {}
        try:
            return {blob: await self._content(repo, blob) for blob in (earlier, entry.sha)}
        except Rejected as error:
            if error.status in (404, 422):  # lost after a force-push, or it was a folder
                return {}
            raise

    async def _content(self, repo: Repo, blob: str) -> bytes:
        if (content := self._contents.get((repo.id, blob))) is None:
            client = self._directory.client(repo)
            read = partial(client.rest.git.async_get_blob, *repo.names, blob)
            content = (await client.get(read, File)).content
            with suppress(ValueError):  # larger than the whole cache
                self._contents[repo.id, blob] = content
        return content

    async def _find(
        self, repo: Repo, commit: str, paths: Iterable[str]
    ) -> dict[str, _Entry | None]:
        """Only the folders on the way are listed, whatever the repository's size."""
        folders: dict[str, dict[str, _Entry]] = {}

        async def find(path: str) -> _Entry | None:
            found: _Entry | None = _Entry("", "tree", commit)
            for name in path.split("/"):
                if not found or found.type != "tree":
                    return None
                if found.sha not in folders:
                    entries = await self._entries(repo, found.sha)
                    folders[found.sha] = {each.path: each for each in entries}
                found = folders[found.sha].get(name)
            return found

        return {path: await find(path) for path in paths}
