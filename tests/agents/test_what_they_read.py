"""The real CLIs in a worktree of ours, and plain Claude in the user's checkout as the control."""

import asyncio
import os
import subprocess
from dataclasses import replace

import pytest

from ploomy.agents.claude import Claude
from ploomy.agents.codex import Codex
from ploomy.agents.schema import schema_of
from ploomy.checkouts import Checkouts, Remote
from ploomy.clock import Clock
from ploomy.model.answers import Review
from tests.checkouts.conftest import Repo
from tests.support.deny_rules import FILES, FORMS, settings, write
from tests.support.models import Tool, shell


@pytest.mark.parametrize(("rules", "denied"), FORMS)
async def test_plain_claude_reads_each_form_of_rule_as_we_do(real, models, checkout, rules, denied):
    for number, name in enumerate(FILES):
        write(checkout / name, f"CANARY_{number}")
    rules = [rule.format(root=checkout) for rule in rules]
    write(checkout / ".claude/settings.json", settings(*rules))
    models.use_tools("review", *(Tool("Read", {"file_path": name}) for name in FILES))
    argv = ["claude", "-p", "Review.", "--json-schema", schema_of(Review, "claude")]
    options = {"cwd": checkout, "env": real, "stdin": subprocess.DEVNULL, "timeout": 60}
    await asyncio.to_thread(subprocess.run, argv, capture_output=True, check=True, **options)
    sent = models.requests[-1].text
    assert {name for number, name in enumerate(FILES) if f"CANARY_{number}" not in sent} == denied


@pytest.mark.parametrize("cli", [Claude, Codex])
@pytest.mark.parametrize("rules", [(), ("Read(./data/**)",)])
async def test_an_agent_finds_every_tracked_file_that_is_not_denied(
    real, models, ask, checkout, tmp_path, cli, rules
):
    write(checkout / "data/list.csv", "CANARY_denied")
    write(checkout / "web/lib/names.js", "CANARY_ignored")
    write(checkout / ".gitignore", "lib/")
    write(checkout / ".claude/settings.json", settings(*rules))
    repo = Repo(checkout)
    repo.git("init")
    repo.git("add", "--force", ".")
    checkouts = Checkouts(tmp_path / "work", os.environ)
    worktree = await checkouts.prepare(1, repo.commit({}), Remote(str(checkout), None))
    objects = worktree.parent / "clone.git/objects"
    write(objects / "info/note", "CANARY_objects")
    if cli is Claude:
        search = {"pattern": "CANARY", "output_mode": "content"}
        tools = [Tool("Grep", search), Tool("Read", {"file_path": str(objects / "info/note")})]
    else:
        tools = [shell(f"rg CANARY .; git show HEAD:data/list.csv; cat {objects}/info/note")]
    models.use_tools("review", *tools)
    await cli(real, None, Clock()).run(replace(ask(), checkout=worktree))
    sent = models.requests[-1].text
    assert "CANARY_ignored" in sent and "CANARY_objects" not in sent
    assert ("CANARY_denied" in sent) == (not rules)
