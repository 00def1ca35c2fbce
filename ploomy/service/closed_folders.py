"""The folders that macOS opens to a terminal, and keeps closed to a LaunchAgent."""

import sys
from collections.abc import Iterator
from pathlib import Path

import ploomy
from ploomy.service.record import tools_on
from ploomy.settings import Settings

CLOSED = ("Desktop", "Documents", "Downloads", "Library/Mobile Documents", "Library/CloudStorage")
_NAME_A_PLACE = (
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GOOGLE_APPLICATION_CREDENTIALS"),
    *("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"),
)


def out_of_reach(settings: Settings) -> list[tuple[str, str]]:
    """A cause and a remedy for each thing that the service needs and could not open."""
    found: dict[str, str] = {}
    for path, remedy in _needs(settings):
        for place in (Path(path).absolute(), Path(path).resolve()):
            if closed := _closed_folder_of(place):
                found.setdefault(remedy, f"macOS closes ~/{closed} to the service: {place}.")
    return [(cause, remedy) for remedy, cause in found.items()]


def _needs(settings: Settings) -> Iterator[tuple[str | Path, str]]:
    for program in (sys.executable, *ploomy.__path__):
        yield program, "Install Ploomy outside it, with its clone's `./deploy/install-daemon.sh`."
    for tool, found in tools_on(settings.environment.get("PATH", "")).items():
        if found:
            yield found, f"Install {tool} in another folder."
    yield settings.home, "Make ~/.ploomy a folder of its own, not a link."
    if settings.file:
        yield settings.file, "Move the settings file to ~/.ploomy/.env."
    places = {
        "PLANNER_PRIVATE_KEY_PATH": settings.private_key_path,
        "PLANNER_DB_PATH": settings.db_path,
        "PLANNER_WORK_DIR": settings.work_dir,
        "PLANNER_PLANS_DIR": settings.plans_dir,
        "PLANCIA_HOME": settings.plancia and settings.plancia_home,
        **{name: settings.environment.get(name) for name in _NAME_A_PLACE},
    }
    for name, place in places.items():
        if isinstance(place, str | Path):
            yield place, f"Move it, say into ~/.ploomy, and set {name} to its new place."


def _closed_folder_of(path: Path) -> str | None:
    # A Mac's disk ignores letter case.
    spelt = Path(str(path).casefold())
    for home in (Path.home(), Path.home().resolve()):
        for name in CLOSED:
            if spelt.is_relative_to(str(home / name).casefold()):
                return name
    return None
