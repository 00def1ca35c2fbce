"""The stand-in itself: its world, its switches, and the one handler behind both ways in."""

import itertools
import math
import threading
from datetime import datetime, timedelta
from email.utils import format_datetime
from typing import NamedTuple

import httpx

from . import auth, routes
from .faults import Fault, Limit, RateLimits
from .repos import Installation, Repo
from .server import Server
from .wire import API_PREFIX, Dropped, Request, Response

# Nothing can listen on port 0, so a URL made before the server starts leads nowhere.
UNSERVED = "http://127.0.0.1:0"
PORTAL = "<!doctype html><title>Guest Wi-Fi</title><p>Accept our terms to go on."
PEOPLE = ("maintainer", "reporter", "stranger")


class Seen(NamedTuple):
    """`status` is None where no answer was sent. `paid` means that it cost primary quota."""

    time: datetime
    method: str
    path: str
    status: int | None
    paid: bool
    installation_id: int | None
    headers: dict
    query: dict


class StandInGitHub:
    """Use it as a context manager for HTTP on loopback, or call `transport()`."""

    app_id = 424242
    client_id = "Iv23liStandInClient0"
    audit = None  # called with each request and its route's reply; the tests set it, for all

    def __init__(self, root, clock):
        self.root, self.clock = root, clock
        self.web_url = UNSERVED
        self.skew = self.latency = self.token_lag = 0
        self.trickles = False  # on loopback: the headers come, and then a byte now and then
        self.offline = False
        self.before = self.after = None
        self.requests, self.tokens, self.manifests = [], [], []

        self.owner, self.app_name, self.slug = "maintainer", "Ploomy", "ploomy"
        self.created_at = self.now()
        self.permissions = {
            "contents": "write",
            "issues": "write",
            "metadata": "read",
            "pull_requests": "write",
        }
        self.organizations = set()
        self.installations, self.repos, self.repo_names = {}, {}, {}
        self.live_tokens, self.attachments, self.registrations = {}, {}, {}
        self.rate_limits = RateLimits()
        self.lock = threading.RLock()
        # GitHub's ids have outgrown 32 bits.
        self.next_id = itertools.count(5_000_000_001).__next__
        self._faults = []

    def __enter__(self):
        self._server = Server(self)
        self.web_url = f"http://127.0.0.1:{self._server.port}"
        return self

    def __exit__(self, *_):
        self._server.stop()

    @property
    def api_url(self):
        return self.web_url + API_PREFIX

    @property
    def private_key(self):
        with self.lock:
            return auth.private_pem()

    @property
    def bot_login(self):
        return f"{self.slug}[bot]"

    def now(self):
        """GitHub's time, in whole seconds."""
        return (self.clock.now() + timedelta(seconds=self.skew)).replace(microsecond=0)

    def repo(self, full_name="acme/widgets", files=None, empty=False):
        with self.lock:
            repo = Repo(self, full_name, files, empty)
            self.repos[repo.id] = self.repo_names[full_name.casefold()] = repo
            return repo

    def repo_named(self, full_name):
        """The repository that has this name, or once had it."""
        return self.repo_names.get(full_name.casefold())

    def installation(self, account):
        with self.lock:
            if account not in self.installations:
                self.installations[account] = Installation(self, account)
                if account not in PEOPLE:
                    self.organizations.add(account)
            return self.installations[account]

    def revoke_tokens(self):
        with self.lock:
            self.live_tokens.clear()

    def fail(
        self, method, path_regex, *, status=502, times=1, applied=False, headers=None, message=None
    ):
        """Fail the next requests whose path the regex finds. The method may be `*`.

        `status=None` drops the connection, and `applied` does the work first.
        The fault's `times` counts down; set it to 0 to end the fault early.
        """
        fault = Fault(method, path_regex, status, times, applied, headers, message)
        self._faults.append(fault)
        return fault

    def intercept(self, status, body=PORTAL, headers=None, *, method="*", path_regex=""):
        """Have a portal or a proxy answer in GitHub's place, until the fault's `times` is 0."""
        answer = Response(status, body.encode(), {"content-type": "text/html"} | (headers or {}))
        fault = Fault(method, path_regex, status, math.inf, False, None, None, answer)
        self._faults.append(fault)
        return fault

    def limit(self, kind, seconds, retry_after=None):
        """Refuse installation tokens. By default only a secondary limit sends `retry-after`."""
        usual = {"primary": False, "secondary": True}[kind]
        until = math.ceil(self.now().timestamp() + seconds)
        retry_after = usual if retry_after is None else retry_after
        self.rate_limits.imposed.append(Limit(kind, until, retry_after))

    def transport(self):
        return httpx.MockTransport(self._handle_in_process)

    def handle(self, request):
        """Hooks run outside the lock, so one may hold its request while others go on."""
        if self.offline:
            self._log(request, None)
            raise Dropped
        if self.before:
            self.before(request)
        fault = self._take_fault(request)
        response = routes.dispatch(self, request) if not fault or fault.applied else None
        if response and self.audit:
            self.audit(request, response)
        self._log(request, fault.status if fault else response.status)
        if response and self.after:
            self.after(request)
        if fault:
            response = fault.response()
        response.headers.setdefault("date", format_datetime(self.now(), usegmt=True))
        return response

    def _handle_in_process(self, sent):
        target = sent.url.raw_path.decode()
        try:
            response = self.handle(Request(sent.method, target, sent.headers.items(), sent.content))
        except Dropped:
            if self.offline:
                raise httpx.ConnectError("Network is unreachable", request=sent) from None
            message = "Server disconnected without sending a response."
            raise httpx.RemoteProtocolError(message, request=sent) from None
        return httpx.Response(response.status, headers=response.headers, content=response.body)

    def _take_fault(self, request):
        with self.lock:
            for fault in self._faults:
                if fault.matches(request):
                    fault.times -= 1
                    return fault
            return None

    def _log(self, request, status):
        secret = request.headers.get("authorization", "").partition(" ")[2]
        token = request.token or self.live_tokens.get(secret)
        what = (request.method, request.path, status, request.paid)
        who = token and token.installation.id
        self.requests.append(Seen(self.clock.now(), *what, who, request.headers, request.query))
