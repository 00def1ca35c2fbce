"""Clones and fetches, answered by the real `git upload-pack`. Pushes are refused."""

import base64
import gzip
import os
import re
import subprocess

from ..auth import is_too_new, live_token
from ..wire import Refusal, Response

PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack)")
OPTIONS = ["-c", "uploadpack.allowAnySHA1InWant=true", "-c", "uploadpack.allowFilter=true"]
# Most tests fetch the same commit from the same repository, and git would answer them alike.
_ANSWERS = {}


def serve(hub, request, name, step):
    with hub.lock:
        repo = _readable_repo(hub, request, name)
    protocol = request.headers.get("git-protocol", "")
    if step == "info/refs":
        if request.query.get("service") != "git-upload-pack":
            raise Refusal(403, "Write access to repository not granted.")
        banner = b"" if "version=2" in protocol else b"001e# service=git-upload-pack\n0000"
        body = banner + _answer(hub, repo, protocol, b"", "--advertise-refs")
        return Response(200, body, {"content-type": "application/x-git-upload-pack-advertisement"})
    zipped = request.headers.get("content-encoding") == "gzip"
    body = _answer(hub, repo, protocol, gzip.decompress(request.body) if zipped else request.body)
    return Response(200, body, {"content-type": "application/x-git-upload-pack-result"})


def _answer(hub, repo, *question):
    git, folder = repo.git, hub.root / f"{repo.id}.git"
    with hub.lock:
        key = (frozenset(git.objects), frozenset(git.refs.items()), repo.default_branch, question)
        if key not in _ANSWERS:
            git.save(folder, repo.default_branch)
            _ANSWERS[key] = _upload_pack(folder, *question)
        return _ANSWERS[key]


def _readable_repo(hub, request, name):
    if "authorization" not in request.headers and (it := hub.repo_named(name)) and not it.private:
        return it
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    try:
        user, _, secret = base64.b64decode(encoded).decode().partition(":")
        basic = (scheme.lower(), user) == ("basic", "x-access-token")
        request.token = not is_too_new(hub, secret) and live_token(hub, secret if basic else None)
    except (ValueError, Refusal):
        challenge = {"www-authenticate": 'Basic realm="GitHub"'}
        raise Refusal(401, "Invalid username or token.", challenge) from None
    repo = hub.repo_named(name)
    if not (repo and request.token and request.token.covers(repo)):
        raise Refusal(404, "Repository not found.")
    if not request.token.may("contents", "read"):
        raise Refusal(403, "Write access to repository not granted.")
    return repo


def _upload_pack(folder, protocol, sent, *flags):
    # It tells the client of a bad request on stdout, so its exit status adds nothing.
    return subprocess.run(
        ["git", *OPTIONS, "upload-pack", "--stateless-rpc", *flags, folder],
        input=sent,
        capture_output=True,
        env={"PATH": os.environ["PATH"], "GIT_PROTOCOL": protocol, "GIT_CONFIG_NOSYSTEM": "1"},
    ).stdout
