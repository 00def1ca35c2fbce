"""The pages that take a browser to GitHub and back. They are served on loopback, for a moment."""

import threading
from base64 import b64encode
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self

from ploomy.service.manifest import Attempt, creation_url, manifest
from ploomy.templating import render


class Listener(ThreadingTCPServer):
    daemon_threads = True  # a browser opens connections that it never uses

    def __init__(self, attempt: Attempt, organisation: str | None, *, public: bool) -> None:
        super().__init__(("127.0.0.1", 0), _Visit)
        origin = f"http://127.0.0.1:{self.server_address[1]}"
        self.attempt = attempt
        # The page holds the state, so only someone who knows the state may read it.
        self.start_url = f"{origin}/{attempt.state}"
        self.form: dict[str, Any] = {
            "action": creation_url(attempt, organisation),
            "manifest": manifest(attempt.api_url, f"{origin}/created", public=public),
        }
        self.code: Future[str] = Future()
        self.next_url: Future[str | None] = Future()
        self.browser_answered = threading.Event()

    @property
    def portable_url(self) -> str:
        """The first page as an address in itself, for a browser on another machine."""
        return f"data:text/html;base64,{b64encode(_page(bare=True, **self.form)).decode()}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self.next_url.done():
            self.next_url.set_result(None)
        if self.code.done():
            self.browser_answered.wait(2)
        self.shutdown()
        self.server_close()


class _Visit(BaseHTTPRequestHandler):
    server: Listener

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        listener = self.server
        if self.path == f"/{listener.attempt.state}":
            text = "GitHub will ask you to confirm the App's name, and then where to install it."
            self._send(200, _page("Create Ploomy's GitHub App", text, **listener.form))
        elif code := listener.attempt.code_in(self.path):
            with suppress(InvalidStateError):  # a reload
                listener.code.set_result(code)
            if url := listener.next_url.result():
                self._send(303, b"", url)
            else:
                self._send(502, _page("Set-up has stopped", "Your terminal says how to go on."))
            listener.browser_answered.set()
        else:
            text = "Nothing was changed. Open the address that your terminal shows."
            self._send(400, _page("This address is not part of the set-up", text))

    def log_message(self, format: str, *args: Any) -> None:
        """Addresses hold the code, so none is printed."""

    def _send(self, status: int, body: bytes, location: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(body)


def _page(title: str = "", text: str = "", **values: Any) -> bytes:
    values = {"bare": False, "action": "", **values}
    return render("service/page.html.j2", title=title, text=text, **values).encode()
