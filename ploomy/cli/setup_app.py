"""The first half of `ploomy setup`: getting an App, and saving its key."""

import asyncio
import os
import re
import signal
import sys
import threading
import time
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ploomy.cli.asking import ask, has_terminal, read_line, say
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.github.errors import Unavailable
from ploomy.service import manifest
from ploomy.service.listener import Listener
from ploomy.service.manifest import Attempt
from ploomy.service.saving import save_app, settings_path
from ploomy.service.survey import identify
from ploomy.settings import VARIABLES, Credentials, Settings


def existing_app(settings: Settings, app_id: str | None, key: Path | None) -> Credentials:
    """Nothing is saved until GitHub has accepted the pair."""
    app_id = app_id or ask("The App's id:")
    key = key or (Path(typed) if (typed := ask("The path of its .pem file:")) else None)
    if not (app_id and key):
        raise PloomyError("An existing App needs an id and a key.", "Give --app-id and --key.")
    try:
        given = Settings(app_id=app_id, private_key_path=key.expanduser())
    except ValueError:
        remedy = f"--app-id is {VARIABLES['PLANNER_APP_ID']}; --key is the path of a .pem file."
        raise PloomyError("That is not an App's id and key.", remedy) from None
    credentials = given.credentials()
    asyncio.run(identify(settings, credentials))
    return credentials


def save(settings: Settings, credentials: Credentials) -> None:
    key = save_app(settings, credentials)
    say(f"Saved the App's key in {key}, and its id in {settings_path(settings)}.")


def create_app(settings: Settings, organisation: str | None, public: bool, browser: bool) -> bool:
    """Returns whether the browser has gone on to the App's install page."""
    now = Clock().now()
    earlier = manifest.unfinished_attempt(settings, now)
    if earlier and earlier.code:
        say("Fetching the key of the App that the last set-up created.")
        _fetch_key(settings, earlier, earlier.code)
        return False
    organisation = _owner(organisation)
    attempt = earlier or manifest.new_attempt(settings, now)
    attempt.at = now
    attempt.save(settings.home)
    with Listener(attempt, organisation, public=public) as listener:
        say(f"\nCreate the App in your browser:\n\n  {listener.start_url}\n")
        if not (browser and open_in_browser(listener.start_url)):
            say("If the browser is on another machine, paste this whole address into it instead:")
            say(f"\n{listener.portable_url}\n")
            say("GitHub then sends it to a page that does not load. Paste that address here.")
        if earlier:
            say("If you created the App last time, paste the address that GitHub sent you to.")
        install_url = _fetch_key(settings, attempt, _wait_for_code(listener))
        listener.next_url.set_result(install_url)
        return listener.code.done()


def open_in_browser(url: str) -> bool:
    """With no screen, Python would start a text browser in this very terminal."""
    screen = sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if not (os.environ.get("BROWSER") or (screen and "SSH_CONNECTION" not in os.environ)):
        return False
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    return True


def _owner(organisation: str | None) -> str | None:
    if organisation is None and has_terminal():
        say("Ploomy signs in as a GitHub App of your own, made where your repositories are.")
        organisation = ask("Which organisation owns them? (Enter for your personal account)")
    name = (organisation or "").removeprefix("@")
    if name and not re.fullmatch(r"[\w-]+", name, re.ASCII):
        remedy = "Give the name that is in its address on GitHub, such as acme."
        raise PloomyError(f"{name!r} is not an organisation's name.", remedy)
    return name or None


def _wait_for_code(listener: Listener) -> str:
    deadline = time.monotonic() + manifest.CODE_LIFE.total_seconds()
    while time.monotonic() < deadline:
        if listener.code.done():
            return listener.code.result()
        try:
            pasted = read_line(timeout=0.1)
        except EOFError:
            time.sleep(0.1)
            continue
        if pasted and (code := listener.attempt.code_in(pasted)):
            return code
        if pasted:
            say("That is not this set-up's address. It has /created?code= and &state= in it.")
    raise PloomyError("No App was created within an hour.", "Run `ploomy setup` again.")


def _fetch_key(settings: Settings, attempt: Attempt, code: str) -> str:
    """Returns the App's install page."""
    with _uninterrupted():
        attempt.code, attempt.at = code, Clock().now()
        attempt.save(settings.home)
        try:
            credentials, url = asyncio.run(manifest.convert(settings, code))
        except Unavailable as error:
            cause = f"The App exists, but its key could not be fetched. {error.cause}"
            remedy = f"{error.remedy} Run `ploomy setup` again within the hour."
            raise PloomyError(cause, remedy.lstrip()) from None
        except PloomyError:
            manifest.attempt_file(settings.home).unlink()
            raise
        save(settings, credentials)
        manifest.attempt_file(settings.home).unlink()
    return f"{url}/installations/new"


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """GitHub hands the key out once, so Ctrl-C and a closed terminal wait until it is on disk."""
    caught: list[int] = []
    before = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])
