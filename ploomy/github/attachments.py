"""Screenshots and text files, fetched from GitHub's own attachment hosts and from nowhere else."""

import asyncio
import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

import httpx

from ploomy.github.client import Client
from ploomy.github.errors import Rejected
from ploomy.github.repos import Repo
from ploomy.github.shapes import Text
from ploomy.text.clipping import CUT
from ploomy.text.references import images_in

MAX_IMAGE_BYTES = 5_000_000
MAX_FILE_BYTES = 5_000_000
MAX_FILE_CHARS = 40_000
_HOSTS = tuple(
    f"{name}.githubusercontent.com" for name in ("private-user-images", "user-images", "objects")
)
_OLDER_FILE = re.compile(r"/[\w.-]+/[\w.-]+/files/\d+/[^/]+")
_ENTERPRISE_PATHS = ("/storage/user/", "/user-attachments/")
_KINDS = {
    "png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "jpg": re.compile(rb"\xff\xd8\xff"),
    "gif": re.compile(rb"GIF8[79]a"),
    "webp": re.compile(rb"(?s)RIFF....WEBP"),
}


@dataclass(frozen=True)
class _Rendered:
    body_html: Text = ""


async def fetch_images(
    client: Client, repo: Repo, number: int, wanted: Mapping[str, int | None], folder: Path
) -> dict[str, str | None]:
    """Each image's file name in `folder`, or None. `wanted` gives the comment that shows it."""
    fetched: dict[str, str | None] = {}
    for place in dict.fromkeys(wanted.values()):
        signed = await _signed_urls(client, repo, number, place)
        for url in (url for url, shown_in in wanted.items() if shown_in == place):
            address = _address(url, signed, repo)
            content = address and await client.connection.download(address, MAX_IMAGE_BYTES)
            fetched[url] = _save(url, content, folder) if content else None
    return fetched


async def fetch_files(client: Client, repo: Repo, urls: Iterable[str]) -> dict[str, str | None]:
    """The text of each file, or None. An App cannot read those of a private repository."""
    is_ours = partial(_is_attachment, repo=repo)
    return {
        url: _text(await client.connection.download(url, MAX_FILE_BYTES, is_ours))
        if is_ours(url)
        else None
        for url in urls
    }


def _text(content: bytes | None) -> str | None:
    """A log says at its start what was run, and at its end what went wrong."""
    if not content or b"\0" in content or content.startswith(b"%PDF"):
        return None
    try:
        text, half = content.decode("utf-8-sig"), MAX_FILE_CHARS // 2
    except UnicodeDecodeError:
        return None
    return text if len(text) <= MAX_FILE_CHARS else f"{text[:half]}{CUT}\n{text[-half:]}"


async def _signed_urls(client: Client, repo: Repo, number: int, place: int | None) -> list[str]:
    """An App's token opens no private attachment, but the rendered text links one for minutes."""
    issues = client.rest.issues
    read = partial(
        issues.async_get_comment if place else issues.async_get, *repo.names, place or number
    )
    try:
        shown = await client.get(read, _Rendered, accept="application/vnd.github.full+json")
    except Rejected:
        return []
    return list(await asyncio.to_thread(images_in, shown.body_html))


def _address(url: str, signed: list[str], repo: Repo) -> str | None:
    name = PurePosixPath(url.partition("?")[0]).stem
    candidates = [*(each for each in signed if len(name) >= 8 and name in each), url]
    return next((each for each in candidates if _is_attachment(each, repo)), None)


def _is_attachment(address: str, repo: Repo) -> bool:
    try:
        url, site = httpx.URL(address), httpx.URL(repo.url)
    except httpx.InvalidURL:
        return False
    if url.userinfo or url.port != site.port or url.scheme != site.scheme:
        return False
    stored = url.path.startswith(_ENTERPRISE_PATHS) or _OLDER_FILE.fullmatch(url.path)
    hosts = (*_HOSTS, f"media.{site.host}", f"objects-origin.{site.host}")  # the last is GHE.com's
    return bool(url.host == site.host and stored) or url.host in hosts


def _save(url: str, content: bytes, folder: Path) -> str | None:
    kind = next((kind for kind, magic in _KINDS.items() if magic.match(content)), None)
    if kind is None:
        return None
    name = f"{hashlib.sha256(url.encode()).hexdigest()[:12]}.{kind}"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
    return name
