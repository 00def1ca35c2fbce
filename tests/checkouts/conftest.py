import os
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from ploomy.checkouts import Checkouts, Remote

TOKEN = "ghs_7_canary.token-value"


class Repo:
    def __init__(self, path):
        self.path = path
        self.remote = Remote(str(path), None)

    def git(self, *arguments):
        identity = ["-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com"]
        command = ["git", *identity, "-C", self.path, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, files):
        for name, text in files.items():
            (self.path / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", "Change")
        return self.git("rev-parse", "HEAD")

    def snapshot(self):
        files = (path for path in self.path.rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


class GitOverHttp(BaseHTTPRequestHandler):
    """Git's own HTTP backend behind a token. It also answers as a proxy."""

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append(self.path)
        server.asked.set()
        server.may_answer.wait()
        if server.status or self.headers["Authorization"] != f"Basic {server.basic}":
            self.send_response(server.status or 401)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            return
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": server.root,
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
        }
        answer = subprocess.run(
            ["git", "http-backend"], input=body, env=variables, capture_output=True
        ).stdout
        server.sent += len(answer)
        length = len(answer.partition(b"\r\n\r\n")[2])
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n%b" % (length, answer))

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), GitOverHttp) as server:
        server.root, server.status, server.sent, server.requests = str(tmp_path), None, 0, []
        server.asked, server.may_answer = threading.Event(), threading.Event()
        server.may_answer.set()
        server.basic = b64encode(f"x-access-token:{TOKEN}".encode()).decode()
        server.address = f"http://127.0.0.1:{server.server_port}"
        server.remote = Remote(f"{server.address}/shop", TOKEN)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.may_answer.set()
        server.shutdown()


@pytest.fixture
def repo(tmp_path):
    (tmp_path / "shop").mkdir()
    repo = Repo(tmp_path / "shop")
    repo.git("init", "--initial-branch=main", "--template=")
    return repo


@pytest.fixture
def commit(repo):
    return repo.commit({"cart.py": "import tax\n\ndef total(): ...\n"})


@pytest.fixture
def root(tmp_path):
    return tmp_path / "work & dir"


@pytest.fixture
def checkouts(root):
    return Checkouts(root, os.environ)
