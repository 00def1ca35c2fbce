"""The real `claude` or `codex` as the user's own agent, whose scripted model runs one command."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

from tests.support.models import (
    ScriptedModels,
    Tool,
    _claude_events,
    _codex_events,
    _stream,
)

ROOT = Path(__file__).parents[2]
INSTALL = {"claude": "install", "codex": "add"}


class OuterAgent(ScriptedModels):
    """Ploomy's own runs reach the same endpoint. Only they ask for an answer in a schema."""

    def __init__(self, home, checkout):
        super().__init__()
        self.variables = self.environment(home)
        (home / "bin/ploomy").symlink_to(Path(sys.executable).with_name("ploomy"))
        # Codex starts a login shell, which sets PATH afresh.
        (home / ".bash_profile").write_text(f"PATH={shlex.quote(self.variables['PATH'])}\n")
        self.seen = ""
        self._checkout = checkout
        self._calls = []

    def cli(self, *arguments):
        done = subprocess.run(
            arguments,
            cwd=self._checkout,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def install_plugin(self, cli):
        self.cli(cli, "plugin", "marketplace", "add", ROOT)
        self.cli(cli, "plugin", INSTALL[cli], "ploomy@ploomy")

    def run(self, cli, command, *options, prompt="Go."):
        """What the command printed, and its exit code. `seen` is all that the model was sent."""
        if cli == "claude":
            self._calls = [Tool("Bash", {"command": command})]
            self.cli(cli, "-p", prompt, "--allowedTools", "Bash", *options)
        else:
            self._calls = [Tool("exec_command", {"cmd": command, "yield_time_ms": 30_000})]
            self.cli(cli, "exec", *options, prompt)
        code = re.search(r"(?:^Exit code|Process exited with code) (\d+)", self._printed)
        return self._printed, int(code[1]) if code else 0

    def reply(self, path, headers, body):
        if "StructuredOutput" in json.dumps(body.get("tools")) or "format" in body.get("text", {}):
            return super().reply(path, headers, body)
        self.seen = json.dumps(body)
        calls, self._calls = self._calls, []
        if path == "/v1/responses":
            outputs = [each["output"] for each in body["input"] if "output" in each]
            self._printed = "".join(outputs)
            if running := re.search(r"running with session ID (\d+)", "".join(outputs[-1:])):
                waiting = {"session_id": int(running[1]), "yield_time_ms": 60_000}
                calls = [Tool("write_stdin", waiting)]
            return 200, _stream(_codex_events(body, calls, "Done."))
        blocks = [it for each in body["messages"] for it in each["content"] if type(it) is dict]
        self._printed = "".join(it["content"] for it in blocks if it["type"] == "tool_result")
        usage = {"input_tokens": 1, "output_tokens": 1}
        return 200, _stream(_claude_events(usage, body, calls, None) if calls else _done(usage))


def _done(usage):
    message = {"id": "msg_done", "type": "message", "role": "assistant", "content": []}
    yield {"type": "message_start", "message": message | {"model": "scripted", "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "."}}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}
