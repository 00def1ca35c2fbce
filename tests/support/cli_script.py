"""A model run of the stand-in `claude` and `codex`. See clis.py.

It starts hundreds of times, and importing json, pathlib and signal would triple its cost.
"""

import _json
import _signal as signal
import fcntl
import os
import sys
import time

from phases import DEFAULT_ANSWERS, phase_of

RECORDINGS = os.path.dirname(__file__) + "/recordings"
EXIT_CODES = {
    "claude-sigterm": 143,
    **dict.fromkeys(("claude-sigint", "claude-prose-no-answer", "claude-slash-prompt"), 0),
    **dict.fromkeys(("claude-success", "claude-resume-success", "claude-usage-warning"), 0),
    **dict.fromkeys(("codex-success", "codex-recovered", "codex-empty-answer"), 0),
    **dict.fromkeys(("codex-sandbox-broken", "codex-sandbox-unavailable"), 0),
    "codex-schema-unsatisfied": 0,
}


class Decoding:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_int, parse_float, parse_constant = int, float, float


def loads(text):
    return _json.make_scanner(Decoding)(text, 0)[0]


def dumps(value):
    quote = _json.encode_basestring_ascii
    encode = _json.make_encoder(None, None, quote, None, ": ", ", ", False, False, True)
    return "".join(encode(value, 0))


def content(path):
    with open(path, "rb") as file:
        return file.read()


def emit(**event):
    print(dumps(event), flush=True)


class StandIn:
    def __init__(self, folder, cli, argv):
        self.folder, self.cli, self.argv = folder, cli, argv
        self.signed_in = not os.path.exists(f"{folder}/{cli}.logged-out")
        resumed = argv[-2] if "resume" in argv else self.option("--resume")
        self.session = resumed or f"{os.getpid():08x}-0000-4000-8000-{os.urandom(6).hex()}"

    def option(self, name):
        return self.argv[self.argv.index(name) + 1] if name in self.argv else None

    def main(self):
        # SIGINT is heeded only while waiting, when all that a test may have seen is printed.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        signal.signal(signal.SIGINT, signal.default_int_handler)
        prompt = sys.stdin.buffer.read().decode()
        schema = self.option("--json-schema") or content(self.option("--output-schema")).decode()
        phase = phase_of(loads(schema))
        call = {"cli": self.cli, "phase": phase, "argv": self.argv, "env": dict(os.environ)}
        call |= {"cwd": os.getcwd(), "prompt": prompt, "pid": os.getpid()}
        call |= {"session": self.session, "started": time.time()}
        with open(f"{self.folder}/lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            has_access = self.signed_in or "CODEX_API_KEY" in os.environ
            reply = self.take(phase) if has_access else {"recording": f"{self.cli}-not-logged-in"}
            self.releases = self.read("releases", 0)
            name = f"calls/{len(os.listdir(f'{self.folder}/calls')):06}"
            self.write(name, call)
        code = self.play(reply)
        self.write(name, call | {"ended": time.time()})
        return code

    def take(self, phase):
        replies = self.read(phase, [{"answer": DEFAULT_ANSWERS[phase]}])
        if len(replies) > 1:
            self.write(phase, replies[1:])
        return replies[0]

    def play(self, reply):
        if "answer" in reply or reply.get("works"):
            self.begin()
        for path, text in reply.get("files", {}).items():
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
            with open(path, "w") as file:
                file.write(text)
        if reset := reply.get("extra_usage_until"):
            limit = {"status": "rejected", "isUsingOverage": True, "resetsAt": reset}
            emit(type="rate_limit_event", rate_limit_info=limit, session_id=self.session)
        try:
            self.wait(reply)
        except KeyboardInterrupt:
            cost = reply.get("cost_so_far", 0)
            self.result(cost, "error_during_execution", terminal_reason="aborted_streaming")
            sys.exit(0)
        if "recording" in reply:
            self.replay(reply["recording"], reply.get("edits", {}))
            return EXIT_CODES.get(reply["recording"], 1)
        if "over_budget" in reply:
            return self.over_budget(reply["over_budget"])
        return self.finish(reply["answer"])

    def wait(self, reply):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        time.sleep(reply.get("delay", 0))
        while reply.get("held") and self.read("releases", 0) == self.releases:
            time.sleep(0.01)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])

    def replay(self, name, edits=()):
        for suffix, stream in ((".jsonl", sys.stdout), (".stderr.txt", sys.stderr)):
            if os.path.exists(file := f"{RECORDINGS}/{name}{suffix}"):
                text = content(file)
                for old in edits:
                    text = text.replace(old.encode(), edits[old].encode())
                stream.buffer.write(text)

    def begin(self):
        if self.cli == "claude":
            model = self.option("--model") or "claude-stand-in"
            emit(type="system", subtype="init", session_id=self.session, model=model)
            read = {"type": "tool_use", "name": "Read", "input": {"file_path": "app.py"}}
            emit(type="assistant", message={"content": [read]}, session_id=self.session)
        else:
            emit(type="thread.started", thread_id=self.session)
            item = {"type": "command_execution", "command": "/bin/bash -c 'cat app.py'"}
            emit(type="item.started", item=item | {"aggregated_output": "", "exit_code": None})
            emit(type="item.completed", item=item | {"aggregated_output": "", "exit_code": 0})

    def finish(self, answer):
        if self.cli == "codex":
            emit(type="item.completed", item={"type": "agent_message", "text": dumps(answer)})
            turns = self.read(f"sessions/{self.session}", 0) + 1
            self.write(f"sessions/{self.session}", turns)
            usage = {"input_tokens": 1000 * turns, "output_tokens": 100 * turns}
            emit(type="turn.completed", usage=usage)
            return 0
        cost = self.read("cost", 0)
        if cost < float(self.option("--max-budget-usd") or "inf"):
            self.result(cost, "success", result=dumps(answer), structured_output=answer)
            return 0
        call = {"type": "tool_use", "name": "StructuredOutput", "input": answer}
        emit(type="assistant", message={"content": [call]}, session_id=self.session)
        return self.over_budget(cost)

    def over_budget(self, cost):
        self.result(cost, "error_max_budget_usd", terminal_reason="budget_exhausted")
        return 1

    def result(self, cost, subtype, **rest):
        total = self.read(f"sessions/{self.session}", 0) + cost
        self.write(f"sessions/{self.session}", total)
        used = {"inputTokens": 1000, "outputTokens": 100, "costUSD": cost}
        emit(
            type="result",
            subtype=subtype,
            is_error=subtype != "success",
            session_id=self.session,
            total_cost_usd=total,
            model_usage_since_last_result={"claude-stand-in": used},
            **rest,
        )

    def read(self, name, default):
        file = f"{self.folder}/{name}.json"
        return loads(content(file).decode()) if os.path.exists(file) else default

    def write(self, name, value):
        draft = f"{self.folder}/{os.getpid()}.tmp"
        with open(draft, "w") as file:
            file.write(dumps(value))
        os.replace(draft, f"{self.folder}/{name}.json")


def main(folder, cli, *argv):
    sys.exit(StandIn(folder, cli, list(argv)).main())
