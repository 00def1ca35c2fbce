import json
import logging
import os
import re
import shlex
import signal
import sys
import time
from contextlib import contextmanager, suppress
from html import unescape
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import httpx
import pytest

from ploomy.cli.app import main
from ploomy.service import control


class Done(NamedTuple):
    code: int
    text: str


class Machine:
    """A user's shell, in which `ploomy` runs in this process and no real manager is on PATH."""

    def __init__(self, world, capsys, monkeypatch):
        self.world, self.hub = world, world.hub
        self._capsys, self._monkeypatch = capsys, monkeypatch
        self.home = world.root / "R&D 100% $HOME's"
        self.folder = self.home / ".ploomy"
        self.manager = world.root / "manager"
        self.home.mkdir()
        self.manager.mkdir()
        script = Path(__file__).with_name("manager_stand_in.py")
        for name in ("systemctl", "launchctl"):
            command = shlex.join([sys.executable, "-IS", str(script), str(self.manager), name])
            self.tool(name, f'exec {command} "$@"')
        os.environ.clear()
        os.environ.update(world.environment, HOME=str(self.home), USER="maintainer")
        os.environ["PLANNER_GITHUB_API_URL"] = self.hub.api_url
        # On a Mac, Python would open the real one.
        self.tool("browser", f'echo "$1" >>{shlex.quote(str(world.root / "browsed"))}')
        os.environ["BROWSER"] = str(world.clis.bin / "browser")
        monkeypatch.chdir(world.root)
        monkeypatch.setattr(control, "START_SECONDS", 0)
        self.become("Linux")

    def become(self, system):
        self._monkeypatch.setattr("platform.system", lambda: system)

    def go_live(self):
        (self.manager / "live").touch()
        self._monkeypatch.setattr(control, "START_SECONDS", 30)

    def tool(self, name, script):
        (self.world.clis.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.world.clis.bin / name).chmod(0o755)

    def configure(self, more=""):
        self.folder.mkdir(mode=0o700, exist_ok=True)
        (self.folder / "key.pem").write_text(self.hub.private_key)
        (self.folder / ".env").write_text(
            f"PLANNER_APP_ID={self.hub.app_id}\nPLANNER_PRIVATE_KEY_PATH=key.pem\n{more}"
        )

    def ploomy(self, *arguments, typed=""):
        code, words = 0, ""
        argv = mock.patch.object(sys, "argv", ["ploomy", *map(str, arguments)])
        with argv, mock.patch.dict(os.environ), self._keyboard(typed):
            try:
                main()
            except SystemExit as end:
                code, words = (1, end.code) if isinstance(end.code, str) else (end.code, "")
        return Done(code, "".join([*self._capsys.readouterr(), words]))

    def calls(self):
        file = self.manager / "calls"
        lines = file.read_text().splitlines() if file.exists() else []
        return [" ".join(json.loads(line)) for line in lines]

    def until(self, condition):
        deadline = time.monotonic() + 20
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return found

    def confirm_creation(self, page):
        """A browser's way from our first page to the address that GitHub sends it back to."""
        manifest = unescape(re.search("value='(.*)'", page)[1])
        review = httpx.post(_action(page), data={"manifest": manifest})
        return httpx.post(review.url.join(_action(review.text))).headers["location"]

    @contextmanager
    def _keyboard(self, typed):
        kept, (reading, self.keys) = os.dup(0), os.pipe()
        os.dup2(reading, 0)
        if typed is not None:  # else the test writes to `keys`, and closes it
            os.write(self.keys, typed.encode())
            os.close(self.keys)
        try:
            yield
        finally:
            os.dup2(kept, 0)
            os.close(kept)
            os.close(reading)


def _action(page):
    return unescape(re.search('action="([^"]*)"', page)[1])


@pytest.fixture
def machine(real_time_world, capsys, monkeypatch):
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    with mock.patch.dict(os.environ):
        machine = Machine(real_time_world, capsys, monkeypatch)
        yield machine
    for handler in logging.getLogger().handlers:
        handler.close()
    logging.captureWarnings(False)
    for ours in ("ploomy", "plancia_bridge"):
        logging.getLogger(ours).setLevel(logging.NOTSET)
    for job in machine.manager.glob("*.job"):
        if job.read_text() and not job.with_suffix(".ended").exists():
            with suppress(ProcessLookupError):
                os.killpg(int(job.read_text()), signal.SIGKILL)
