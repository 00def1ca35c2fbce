"""The effort that the real CLIs ask of the model."""

import json

import pytest

from ploomy.clock import Clock
from ploomy.pipeline.runs import installed_agents
from ploomy.settings import Settings

MODEL = "claude-opus-5-6"
IN_A_VARIABLE = {"env": {"CLAUDE_CODE_EFFORT_LEVEL": "low"}}


@pytest.mark.parametrize(
    ("ours", "theirs", "sent"),
    [
        (None, {}, "high"),
        (None, {"effortLevel": "low"}, "low"),
        (None, {"maxEffortLevel": "low"}, "low"),
        (None, {"modelSettings": {MODEL: {"effortLevel": "low"}}}, "low"),
        (None, IN_A_VARIABLE, "low"),
        ("max", IN_A_VARIABLE | {"effortLevel": "low"}, "max"),
    ],
)
async def test_claudes_effort(real, models, ask, home, ours, theirs, sent):
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text(json.dumps(theirs))
    settings = Settings(environment=real | theirs.get("env", {}), effort=ours, claude_model=MODEL)
    await installed_agents(settings, Clock())["claude"].run(ask())
    assert models.requests[-1].body["output_config"]["effort"] == sent


@pytest.mark.parametrize(
    ("ours", "theirs", "sent"),
    [(None, None, "high"), (None, "medium", "medium"), ("max", "medium", "max")],
)
async def test_codexs_effort(real, models, ask, home, ours, theirs, sent):
    if theirs:
        with (home / ".codex/config.toml").open("a") as config:
            config.write(f'model_reasoning_effort = "{theirs}"')
    await installed_agents(Settings(environment=real, effort=ours), Clock())["codex"].run(ask())
    assert models.requests[-1].body["reasoning"]["effort"] == sent
