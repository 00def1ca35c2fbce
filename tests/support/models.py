"""A scripted model endpoint on loopback, for driving the real `claude` and `codex`.

PLOOMY_TEST_CLIS names the npm prefix that holds them. The phases are those of clis.py.
"""

import json
import os
import shutil
import threading
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path
from uuid import uuid4

import pytest

from tests.support.phases import DEFAULT_ANSWERS, phase_of

CLAUDE_KEY = "dummy-anthropic-key"
CODEX_KEY = "dummy-openai-key"
STEP = "toolu_step"


def real_clis():
    """The path of each CLI. Skips the test if none were asked for."""
    if not (prefix := os.environ.get("PLOOMY_TEST_CLIS")):
        pytest.skip("set PLOOMY_TEST_CLIS to an npm prefix that holds the real claude and codex")
    modules = Path(prefix, "node_modules").absolute()
    # npm may skip the script that links claude's native binary into place.
    claude = next(iter(sorted(modules.glob("@anthropic-ai/claude-code-*/claude"))), None)
    codex = modules / "@openai/codex/bin/codex.js"
    if not (claude and codex.exists() and shutil.which("node")):
        pytest.fail(f"PLOOMY_TEST_CLIS is set, but claude, codex or node is missing ({prefix})")
    return {"claude": claude, "codex": codex}


def real_codex_package():
    """The folder of Codex's own files."""
    return next(real_clis()["codex"].parents[2].glob("codex-*/vendor/*"))


@dataclass(frozen=True)
class Tool:
    """A tool call for the model to make, such as Tool("Read", {"file_path": "app.py"})."""

    name: str
    arguments: dict


def shell(command):
    """A command for Codex to run."""
    return Tool("exec_command", {"cmd": command})


@dataclass(frozen=True)
class Unfinished:
    """An answer that the model never finishes."""

    answer: dict


@dataclass(frozen=True)
class Refused:
    """An error in place of an answer."""

    status: int
    error: dict


@dataclass(frozen=True)
class ModelRequest:
    cli: str
    phase: str
    headers: dict[str, str]
    body: dict

    @property
    def text(self):
        """All that the model would see."""
        return json.dumps(self.body, ensure_ascii=False)


class ScriptedModels:
    """Serves both CLIs while its `with` block runs."""

    def __init__(self):
        self.requests = []
        self._answers = {phase: [answer] for phase, answer in DEFAULT_ANSWERS.items()}
        self.headers = {}
        self.usage = {"input_tokens": 1000}  # of each of Claude's requests
        self.closed = threading.Event()
        self._tools = {}
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.models = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, phase, *answers):
        """Replace this phase's answers. They are given in order, and the last one from then on."""
        self._answers[phase] = list(answers)

    def use_tools(self, phase, *tools):
        """Every run of this phase makes these calls before it answers."""
        self._tools[phase] = tools

    def environment(self, home):
        """All that a daemon needs to run the real CLIs here. `home` is a scratch folder."""
        programs = Path(home, "bin")
        programs.mkdir(parents=True, exist_ok=True)
        for name, path in real_clis().items():
            (programs / name).unlink(missing_ok=True)
            (programs / name).symlink_to(path)
        Path(home, ".codex").mkdir(exist_ok=True)
        Path(home, ".codex/config.toml").write_text(f'openai_base_url = "{self.url}/v1"\n')
        return {
            "HOME": str(home),
            "PATH": f"{programs}:{os.environ['PATH']}",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": CLAUDE_KEY,
            "OPENAI_API_KEY": CODEX_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # Whatever else a CLI would fetch comes here too, and is refused.
            "HTTPS_PROXY": self.url,
            "NO_PROXY": "127.0.0.1,localhost",
        }

    def reply(self, path, headers, body):
        cli, schema, used_tools, events = (
            _claude_request(body, self.usage)
            if path.startswith("/v1/messages")
            else _codex_request(body)
        )
        phase = phase_of(schema)
        with self._lock:
            self.requests.append(ModelRequest(cli, phase, headers, body))
            if self._tools.get(phase) and not used_tools:
                return 200, _stream(events(body, self._tools[phase], None))
            answers = self._answers[phase]
            answer = answers.pop(0) if len(answers) > 1 else answers[0]
        match answer:
            case Refused(status, error):
                return status, json.dumps({"type": "error", "error": error}).encode()
            case Unfinished(answer):
                return None, _stream(islice(events(body, (), answer), 3))
        return 200, _stream(events(body, (), answer))


def _stream(events):
    return "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode()


def _claude_request(body, usage):
    schemas = {tool["name"]: tool["input_schema"] for tool in body["tools"]}
    said = [message for message in body["messages"] if message["role"] == "assistant"]
    events = partial(_claude_events, usage | {"output_tokens": 1})
    return "claude", schemas["StructuredOutput"], STEP in json.dumps(said[-1:]), events


def _claude_events(usage, body, tools, answer):
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "content": []}
    yield {"type": "message_start", "message": message | {"model": body["model"], "usage": usage}}
    for index, tool in enumerate(tools or [Tool("StructuredOutput", answer)]):
        call = f"{STEP if tools else 'toolu_answer'}_{uuid4().hex}"
        block = {"type": "tool_use", "id": call, "name": tool.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(tool.arguments)}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "tool_use"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 100}}
    yield {"type": "message_stop"}


def _codex_request(body):
    used_tools = any(item.get("type") == "function_call_output" for item in body["input"])
    return "codex", body["text"]["format"]["schema"], used_tools, _codex_events


def _codex_events(body, tools, answer):
    response = {"id": f"resp_{uuid4().hex}"}
    calls = [
        {"type": "function_call", "call_id": uuid4().hex}
        | {"name": tool.name, "arguments": json.dumps(tool.arguments)}
        for tool in tools
    ]
    content = [{"type": "output_text", "text": json.dumps(answer)}]
    yield {"type": "response.created", "response": response}
    for item in calls or [{"type": "message", "role": "assistant", "content": content}]:
        yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    yield {"type": "response.completed", "response": response | {"usage": usage}}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path = self.path.partition("?")[0]
        if path not in ("/v1/messages", "/v1/responses"):
            return self._send(404)
        headers = {name.lower(): value for name, value in self.headers.items()}
        status, reply = self.server.models.reply(path, headers, json.loads(body))
        if status:
            return self._send(status, reply)
        self._send(200, reply, withheld=1)
        return self.server.models.closed.wait()

    def do_GET(self):
        # Codex tries a WebSocket first, and falls back at once on this status.
        self._send(426 if self.headers["Upgrade"] else 404)

    def _send(self, status, body=b"", withheld=0):
        self.send_response(status)
        self.send_header(
            "Content-Type", "text/event-stream" if status == 200 else "application/json"
        )
        self.send_header("Content-Length", str(len(body) + withheld))
        for name, value in self.server.models.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
