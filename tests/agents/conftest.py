import subprocess
from itertools import count

import pytest

from ploomy.agents.agent import AgentRequest
from ploomy.model.answers import Review
from tests.support.clis import StandInClis
from tests.support.models import ScriptedModels


@pytest.fixture
def clis(tmp_path):
    return StandInClis(tmp_path / "clis")


@pytest.fixture
def environment(clis, home):
    return {"HOME": str(home), "PATH": str(clis.bin)}


@pytest.fixture
def models():
    with ScriptedModels() as models:
        yield models


@pytest.fixture
def real(models, home):
    """An environment in which the real CLIs talk to `models`."""
    return models.environment(home)


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "checkout"
    folder.mkdir()
    (folder / "app.py").write_text("def greet(): ...\n")
    return folder


@pytest.fixture
def worktree(checkout, tmp_path):
    """The checkout as the daemon makes it: its .git is a file that points at a bare clone."""
    source = checkout.rename(tmp_path / "source")
    bare = tmp_path / "clone.git"
    author = ("-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com")
    for arguments in (
        ("init",),
        ("add", "."),
        (*author, "commit", "-m", "Start"),
        ("clone", "--bare", ".", bare),
        ("-C", bare, "worktree", "add", "--detach", checkout),
    ):
        subprocess.run(["git", *arguments], cwd=source, check=True, capture_output=True)
    return checkout


@pytest.fixture
def ask(checkout, tmp_path):
    """Makes a request with a folder of its own."""
    numbers = count()

    def request(answer_type=Review, prompt="Plan the change.", timeout=60, **rest):
        folder = tmp_path / f"run-{next(numbers)}"
        folder.mkdir(0o700)
        return AgentRequest(prompt, answer_type, checkout, folder, timeout, **rest)

    return request
