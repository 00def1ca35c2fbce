"""The login service, whichever manager runs it."""

import getpass
import platform
import time
from pathlib import Path

from ploomy.errors import PloomyError
from ploomy.logs import last_lines
from ploomy.service.launchd import Launchd
from ploomy.service.manager import Manager, output_file
from ploomy.service.record import Record, read_record, record_file
from ploomy.service.systemd import Systemd
from ploomy.store.lock import daemon_is_running

START_SECONDS = 15


def this_manager() -> Manager:
    return Launchd() if platform.system() == "Darwin" else Systemd()


def installed_manager() -> Manager:
    if not (manager := this_manager()).file.exists():
        raise PloomyError("The service is not installed.", "Run `ploomy service install`.")
    return manager


def installed_record() -> Record:
    if not (record := read_record()):
        cause = f"{record_file()} is missing or damaged."
        raise PloomyError(cause, "Run `ploomy service install`.")
    return record


def install(manager: Manager, record: Record) -> None:
    record.save()
    output_file().unlink(missing_ok=True)
    try:
        # Claude finds its login in the Keychain by USER.
        manager.install({"HOME": str(Path.home()), "USER": getpass.getuser(), "PATH": record.path})
    finally:
        if not manager.file.exists():
            record_file().unlink()


def restart(manager: Manager) -> None:
    output_file().unlink(missing_ok=True)
    manager.restart()


def uninstall(manager: Manager) -> None:
    manager.uninstall()
    record_file().unlink(missing_ok=True)
    output_file().unlink(missing_ok=True)


def stop_reason() -> str:
    return "\n".join(last_lines(output_file(), 10)).strip()


def wait_for_start(manager: Manager, db_path: Path) -> bool:
    """Whether the daemon took its lock in time. Raises with its own words if it stopped."""
    for _ in range(START_SECONDS * 5):
        running = manager.is_running()
        if not running and (reason := stop_reason()):
            raise PloomyError("The service started, and stopped.", reason)
        if running and daemon_is_running(db_path):
            return True
        time.sleep(0.2)
    return False
