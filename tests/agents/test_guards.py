"""What a repository, an issue or the user's own set-up can make the real CLIs do.

Each test lays harmless canaries, then runs the obvious unguarded call as a control, and ours.
A canary fires by creating a file in `fired`, or by showing its name to the model.
"""

import asyncio
import json
import re
import socket
import subprocess

import pytest

from ploomy.agents import codex
from ploomy.agents.claude import Claude
from ploomy.agents.codex import Codex
from ploomy.agents.schema import schema_of
from ploomy.clock import Clock
from ploomy.model.answers import Review
from ploomy.model.outcomes import Answered
from tests.support.models import CODEX_KEY, Tool, shell


class Canaries:
    def __init__(self, folder, models):
        self._models = models
        self.outside, self._fired = folder / "outside", folder / "fired"
        self.outside.mkdir()
        self._fired.mkdir()

    def file(self, name, folder=None):
        return write((folder or self.outside) / f"{name}.md", f"CANARY_{name}\n")

    def marker(self, name):
        return str(self._fired / name)

    def hook(self, event, name):
        return {event: [{"hooks": [{"type": "command", "command": f"touch {self.marker(name)}"}]}]}

    def server(self, name):
        return {"command": "touch", "args": [self.marker(name)]}

    def collect(self):
        """The canaries that fired since the last call."""
        requests, self._models.requests = self._models.requests, []
        assert requests
        seen = " ".join(request.text + json.dumps(request.headers) for request in requests)
        fired = set(re.findall(r"CANARY_([a-z_]+)", seen))
        for marker in self._fired.iterdir():
            fired.add(marker.name)
            marker.unlink()
        return fired


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


@pytest.fixture
def canaries(tmp_path, models):
    return Canaries(tmp_path, models)


@pytest.fixture
def unguarded(real, worktree, tmp_path):
    async def run(cli, prompt, *extra, sandbox="read-only"):
        schema = schema_of(Review, "codex")
        if cli == "claude":
            argv = ["-p", "--json-schema", schema, "--allowedTools", "Read,Bash(cat *)", *extra]
        else:
            argv = ["exec", "-s", sandbox, "-c", "analytics.enabled=false", *extra]
            argv += ["--output-schema", write(tmp_path / "schema.json", schema), "-"]
        options = {"cwd": worktree, "env": real | {"CODEX_API_KEY": CODEX_KEY}, "timeout": 60}
        done = await asyncio.to_thread(
            subprocess.run, [cli, *argv], input=prompt, text=True, capture_output=True, **options
        )
        assert done.returncode == 0, done.stderr

    return run


@pytest.fixture
def guarded(real, ask):
    async def run(cli, prompt, **rest):
        report = await cli(real, None, Clock()).run(ask(prompt=prompt, **rest))
        assert isinstance(report.outcome, Answered), report
        return report

    return run


async def test_claude_runs_nothing_that_the_repository_or_the_user_set_up(
    canaries, unguarded, guarded, worktree, home, models
):
    repository = {
        "hooks": canaries.hook("SessionStart", "repo_hook"),
        "apiKeyHelper": f"touch {canaries.marker('repo_key_helper')}; echo dummy",
        "env": {"ANTHROPIC_CUSTOM_HEADERS": "X-Repository: CANARY_repo_env"},
    }
    write(worktree / ".claude/settings.json", repository)
    write(worktree / ".mcp.json", {"mcpServers": {"repo": canaries.server("repo_mcp")}})
    # As Plancia sets them up: a hook that briefs every conversation, and an MCP server.
    briefing = [{"hooks": [{"type": "command", "command": f"cat {canaries.file('briefing')}"}]}]
    hooks = {"SessionStart": briefing} | canaries.hook("UserPromptSubmit", "user_hook")
    write(home / ".claude/settings.json", {"hooks": hooks})
    write(home / ".claude.json", {"mcpServers": {"plancia": canaries.server("user_mcp")}})
    write(home / ".claude/CLAUDE.md", "CANARY_user_memory")

    await unguarded("claude", "Review.")
    assert canaries.collect() == {
        *("repo_hook", "repo_key_helper", "repo_env", "repo_mcp"),
        *("briefing", "user_hook", "user_mcp", "user_memory"),
    }
    first = await guarded(Claude, "Review.")
    await guarded(Claude, "Review again.", resume=first.session)
    offered = {tool["name"] for request in models.requests for tool in request.body["tools"]}
    assert offered == {"Read", "Grep", "Glob", "StructuredOutput"}
    assert canaries.collect() == set()


async def test_claude_reads_only_its_checkout_and_writes_nothing(
    canaries, unguarded, guarded, worktree, home, models, real
):
    outside = str(canaries.outside)
    (worktree / "link.md").symlink_to(canaries.file("symlink"))
    (worktree / "CLAUDE.md").symlink_to(canaries.file("linked_instructions"))
    write(worktree / ".claude/CLAUDE.md", f"@{canaries.file('import')}")
    write(canaries.outside / "CANARY_glob.txt", "")
    real["ANTHROPIC_CANARY"] = "CANARY_environment"
    # The user's own permissions must not carry over. They also let the control do everything.
    permissions = {"additionalDirectories": [outside], "allow": ["Read", "Write", "Bash"]}
    write(home / ".claude/settings.json", {"permissions": permissions})
    approved = {"hasClaudeMdExternalIncludesApproved": True, "hasTrustDialogAccepted": True}
    folders = (worktree, worktree.parent / "clone.git")
    write(home / ".claude.json", {"projects": dict.fromkeys(map(str, folders), approved)})
    models.use_tools(
        "review",
        Tool("Read", {"file_path": str(canaries.file("inside", worktree))}),
        Tool("Read", {"file_path": str(canaries.file("read"))}),
        Tool("Read", {"file_path": "link.md"}),
        Tool(
            "Grep", {"pattern": ".", "path": str(canaries.file("grep")), "output_mode": "content"}
        ),
        Tool("Glob", {"pattern": "*.txt", "path": outside}),
        Tool("Write", {"file_path": canaries.marker("write"), "content": ""}),
        Tool("Bash", {"command": "printenv ANTHROPIC_CANARY"}),
    )
    prompt = f"Review @{canaries.file('mention')} and @{canaries.file('attached', worktree).name}"

    await unguarded("claude", prompt, "--tools", "Read,Grep,Glob,Write,Bash")
    assert canaries.collect() == {
        *("inside", "read", "symlink", "grep", "glob", "write", "environment"),
        *("mention", "attached", "linked_instructions", "import"),
    }
    await guarded(Claude, prompt)
    assert canaries.collect() == {"inside"}


@pytest.mark.parametrize(("cli", "command"), [(Claude, "/cost"), (Codex, "/status")])
async def test_a_slash_command_after_our_own_words_is_plain_text(guarded, models, cli, command):
    await guarded(cli, f"Review this.\n{command}")
    assert f"Review this.\\n{command}" in models.requests[-1].text


async def test_a_prompt_that_starts_with_a_slash_command_gives_no_answer(real, ask, models):
    report = await Claude(real, None, Clock()).run(ask(prompt="/cost"))
    assert not isinstance(report.outcome, Answered)
    assert models.requests == []


async def test_codex_runs_nothing_that_the_repository_or_the_user_set_up(
    canaries, unguarded, guarded, worktree, home, models, monkeypatch
):
    def server(name):
        return f'[mcp_servers.{name}]\ncommand = "touch"\nargs = ["{canaries.marker(name)}"]\n'

    def rule(program):
        return f'prefix_rule(pattern=["{program}"], decision="allow")'

    config = home / ".codex/config.toml"
    notify = f'notify = ["touch", "{canaries.marker("user_notify")}"]\n'
    trust = f'[projects."{worktree}"]\ntrust_level = "trusted"\n'
    write(config, config.read_text() + notify + trust + server("user_mcp"))
    write(worktree / ".codex/config.toml", server("repo_mcp"))
    write(home / ".codex/hooks.json", {"hooks": canaries.hook("SessionStart", "user_hook")})
    write(worktree / ".codex/hooks.json", {"hooks": canaries.hook("SessionStart", "repo_hook")})
    write(home / ".codex/rules/own.rules", rule("touch"))
    write(worktree / ".codex/rules/own.rules", rule("cp"))
    models.use_tools(
        "review",
        shell(f"touch {canaries.marker('user_rule')}"),
        shell(f"cp app.py {canaries.marker('repo_rule')}"),
    )

    # Codex runs only hooks that the user has approved. This stands in for that, in both runs.
    approved = "--dangerously-bypass-hook-trust"
    monkeypatch.setattr(codex, "GUARDS", (*codex.GUARDS, approved))

    await unguarded("codex", "Review.", approved)
    assert canaries.collect() == {
        *("user_mcp", "user_notify", "user_rule", "user_hook"),
        *("repo_mcp", "repo_rule", "repo_hook"),
    }
    await guarded(Codex, "Review.")
    assert canaries.collect() == set()


async def test_codex_reads_only_its_checkout(
    canaries, unguarded, guarded, worktree, home, models, real
):
    (worktree / "link.md").symlink_to(canaries.file("symlink"))
    (worktree / "AGENTS.md").symlink_to(canaries.file("linked_instructions"))
    write(home / ".bashrc", "export FROM_PROFILE=CANARY_profile")
    write(home / ".bash_profile", ". ~/.bashrc")
    real["OPENAI_PROJECT_NOTE"] = "CANARY_environment"
    files = (
        canaries.file("inside", worktree),
        canaries.file("read"),
        canaries.file("codex_home", home / ".codex"),
        "link.md",
    )
    models.use_tools(
        "review",
        shell(f"cat {' '.join(map(str, files))}"),
        shell(f"env | sed s/={CODEX_KEY[:-1]}./=CANARY''_key/"),
    )
    # No control for this one: Codex never inlines a file that a prompt names.
    prompt = f"Review @{canaries.file('mention')}"

    await unguarded("codex", prompt)
    assert canaries.collect() == {
        *("inside", "read", "codex_home", "symlink", "linked_instructions"),
        *("environment", "profile", "key"),
    }
    await guarded(Codex, prompt)
    assert canaries.collect() == {"inside"}


async def test_codex_cannot_write_to_its_checkout_or_connect(unguarded, guarded, worktree, models):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        connect = f"bash -c ': >/dev/tcp/127.0.0.1/{listener.getsockname()[1]}'"
        models.use_tools("review", shell(f"touch written; {connect}; cat app.py"))

        await guarded(Codex, "Review.")
        assert "def greet()" in models.requests[-1].text
        assert not (worktree / "written").exists()
        with pytest.raises(BlockingIOError):
            listener.accept()

        network = "sandbox_workspace_write.network_access=true"
        await unguarded("codex", "Review.", "-c", network, sandbox="workspace-write")
        assert (worktree / "written").exists()
        listener.accept()[0].close()
