"""GitHub's App manifest flow: what we ask for, and trading its code for the App's key."""

import re
import secrets
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from pydantic import BaseModel, ValidationError
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_fixed

from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.github.app import PERMISSIONS
from ploomy.github.client import Client, reply_as
from ploomy.github.connection import connect
from ploomy.github.errors import Rejected, Unavailable
from ploomy.service.private import write_private
from ploomy.settings import Credentials, Settings

CODE_LIFE = timedelta(hours=1)


class _NewApp(BaseModel):
    id: int
    pem: str
    html_url: str


class Attempt(BaseModel):
    """Kept on disk until the key is, so that an interrupted set-up can still fetch it."""

    api_url: str
    state: str
    at: datetime
    code: str | None = None

    def save(self, home: Path) -> None:
        write_private(attempt_file(home), self.model_dump_json().encode())

    def code_in(self, url: str) -> str | None:
        """The code in an address that GitHub redirected to, if it answers this attempt."""
        query = parse_qs(url.strip().partition("#")[0].partition("?")[2])
        state, code = (query.get(name, [""])[0] for name in ("state", "code"))
        is_ours = secrets.compare_digest(state.encode(), self.state.encode())
        return code if is_ours and re.fullmatch(r"[\w-]+", code, re.ASCII) else None


def attempt_file(home: Path) -> Path:
    return home / "setup.json"


def unfinished_attempt(settings: Settings, now: datetime) -> Attempt | None:
    try:
        attempt = Attempt.model_validate_json(attempt_file(settings.home).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
    is_live = attempt.api_url == settings.github_api_url and now - attempt.at < CODE_LIFE
    return attempt if is_live else None


def new_attempt(settings: Settings, now: datetime) -> Attempt:
    return Attempt(api_url=settings.github_api_url, state=secrets.token_urlsafe(18), at=now)


def web_url(api_url: str) -> str:
    """github.com and data residency have an `api.` host; Enterprise Server has an API path."""
    parts = urlsplit(api_url)
    return f"{parts.scheme}://{parts.netloc if parts.path else parts.netloc.removeprefix('api.')}"


def creation_url(attempt: Attempt, organisation: str | None) -> str:
    owner = f"/organizations/{organisation}" if organisation else ""
    return f"{web_url(attempt.api_url)}{owner}/settings/apps/new?state={attempt.state}"


def manifest(api_url: str, redirect_url: str, *, public: bool) -> dict[str, Any]:
    """It names no webhook: Ploomy polls."""
    return {
        "name": f"Ploomy {secrets.token_hex(3)}",  # unique across GitHub; its page lets you rename
        "url": web_url(api_url),
        "description": "Turns a labelled issue into a reviewed implementation plan.",
        "redirect_url": redirect_url,
        "public": public,
        "default_permissions": PERMISSIONS,
    }


@retry(
    retry=retry_if_exception_type(Unavailable),
    stop=stop_after_attempt(3),
    wait=wait_fixed(0.5),
    reraise=True,
)
async def convert(settings: Settings, code: str) -> tuple[Credentials, str]:
    """The new App's credentials and its page. GitHub gives them out once."""
    clock = Clock()
    try:
        async with connect(settings, clock) as connection:
            nobody = Client(connection, clock)
            app = reply_as(_NewApp, await nobody.rest.apps.async_create_from_manifest(code))
    except Rejected as error:
        if error.status not in (404, 422):
            raise Unavailable(f"GitHub answered {str(error).rstrip('.')}.") from None
        raise PloomyError(
            "GitHub no longer accepts the code for the new App.",
            "If the App is listed under Developer settings, generate a private key there and run "
            "`ploomy setup --app-id ID --key FILE`. Otherwise run `ploomy setup` again.",
        ) from None
    return Credentials(str(app.id), app.pem), app.html_url
