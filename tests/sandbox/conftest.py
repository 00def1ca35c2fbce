import pytest

from ploomy.agents.codex import Codex
from ploomy.clock import Clock
from ploomy.pipeline.runs import publishing_filter
from ploomy.sandbox.sandbox import Project, sandbox_for
from ploomy.settings import Settings
from tests.support.models import ScriptedModels


@pytest.fixture
def models():
    with ScriptedModels() as models:
        yield models


@pytest.fixture
def settings(models, home):
    return Settings(environment=models.environment(home) | {"MY_TOKEN": "canary-in-a-variable"})


@pytest.fixture
def tools(settings):
    """The last arguments of `sandbox_for` and `write_tests`, with the real Codex."""
    codex = Codex(settings.environment, None, Clock())
    return settings, codex, publishing_filter(settings, settings.work_dir)


@pytest.fixture
def sandbox(tools, checkout):
    return lambda setup="": sandbox_for(Project("acme/widgets", checkout, setup), *tools)
