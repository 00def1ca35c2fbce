import gc
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from ploomy.clock import Clock
from tests.support.checkout import git
from tests.support.clock import ManualClock
from tests.support.github import StandInGitHub, conformance
from tests.support.world import FILES, World

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would every command that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

USERS_OWN = ("PLANNER_", "ANTHROPIC_", "CLAUDE_", "CODEX_", "OPENAI_", "PLANCIA_HOME", "XDG_")


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all that has been imported
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def inert_tools(tmp_path_factory):
    """In place of those that would act on the desktop of whoever runs the tests."""
    folder = tmp_path_factory.mktemp("inert")
    for name in ("caffeinate", "systemd-inhibit"):
        (folder / name).write_text("#!/bin/sh\n")
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, inert_tools):
    """A scratch HOME, and none of the user's settings or credentials."""
    scratch = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(scratch))
    monkeypatch.setenv("PATH", str(inert_tools), prepend=":")
    # No test speaks TLS, and loading the usual certificates takes 0.1 s for each connection.
    monkeypatch.setenv("SSL_CERT_DIR", str(scratch))
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    for name in list(os.environ):
        if name.startswith(USERS_OWN) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    return scratch


@pytest.fixture(autouse=True)
def mismatches(monkeypatch):
    """Fails a test in which the stand-in GitHub gave a reply that githubkit's models refuse."""
    found = set()

    def audit(_hub, request, response):
        found.update(conformance.mismatches(request, response))

    monkeypatch.setattr(StandInGitHub, "audit", audit)
    yield found
    assert not found, "\n".join(sorted(found))


@pytest.fixture
def world(tmp_path):
    """For the daemon in this process, on a clock that the test moves."""
    clock = ManualClock()
    with StandInGitHub(tmp_path / "github", clock) as hub:
        yield World(tmp_path, hub, clock)


@pytest.fixture
def real_time_world(tmp_path):
    """For the `ploomy` command as a child process."""
    with StandInGitHub(tmp_path / "github", Clock()) as hub:
        yield World(tmp_path, hub, Clock())


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "my project"
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    for arguments in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Start"]):
        git(folder, *arguments)
    return folder
