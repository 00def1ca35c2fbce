import asyncio
import errno
import os
import shutil
import ssl
import subprocess

import pytest

from ploomy.checkouts import Checkouts, GitFailed, Remote, Unreachable, git


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def with_git(root, tmp_path, body):
    folder = script(tmp_path / "bin/git", body).parent
    return Checkouts(root, {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"})


async def test_the_token_is_in_no_argument_or_file(root, commit, server, tmp_path):
    log = tmp_path / "arguments"
    checkouts = with_git(root, tmp_path, f'echo "$@" >> {log}; exec {shutil.which("git")} "$@"')
    await checkouts.prepare(1, commit, server.remote)
    assert server.remote.url in log.read_text()
    written = b"".join(path.read_bytes() for path in (log, *root.rglob("*")) if path.is_file())
    assert server.remote.token.encode() not in written + repr(server.remote).encode()
    assert server.basic.encode() not in written


async def test_the_token_is_in_no_error(root, commit, server, tmp_path):
    leak = 'case "$*" in *fetch*) env | grep Authorization >&2; exit 1;; esac'
    checkouts = with_git(root, tmp_path, f'{leak}; exec {shutil.which("git")} "$@"')
    with pytest.raises(GitFailed, match=r"Basic \[redacted\]$"):
        await checkouts.prepare(1, commit, server.remote)


@pytest.mark.parametrize("status", [301, 401, 403, 404, 429, 502])
async def test_a_refusal_is_worth_trying_again(checkouts, commit, server, status):
    server.status = status
    with pytest.raises(Unreachable):
        await checkouts.prepare(1, commit, server.remote)
    assert "/elsewhere" not in server.requests


async def test_a_full_disk_is_reported_as_one(root, repo, commit, tmp_path):
    checkouts = with_git(root, tmp_path, "echo 'fatal: write: No space left on device' >&2; exit 1")
    with pytest.raises(OSError, match="No space") as caught:
        await checkouts.prepare(1, commit, repo.remote)
    assert caught.value.errno == errno.ENOSPC


async def test_git_ends_with_its_task_and_at_its_deadline(checkouts, commit, server, monkeypatch):
    server.may_answer.clear()
    task = asyncio.create_task(checkouts.prepare(1, commit, server.remote))
    await asyncio.to_thread(server.asked.wait, 30)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    with monkeypatch.context() as patch:
        patch.setattr(git, "DEADLINE_SECONDS", 0.2)
        # A git left running would still hold the lock, and this would never return.
        with pytest.raises(Unreachable, match="did not finish"):
            await asyncio.wait_for(checkouts.prepare(1, commit, server.remote), 30)
    server.may_answer.set()
    assert await checkouts.prepare(1, commit, server.remote)


async def test_none_of_the_users_programs_run(checkouts, repo, commit, server, home, tmp_path):
    commit = repo.commit({".gitattributes": "*.py filter=canary"})
    fired = tmp_path / "fired"
    fired.mkdir()
    script(home / "hooks/post-checkout", f"touch {fired}/hook")
    (home / ".gitconfig").write_text(f"""
        [core]
        hooksPath = {home}/hooks
        fsmonitor = {script(home / "monitor", f"touch {fired}/monitor")}
        [filter "canary"]
        smudge = {script(home / "smudge", f"touch {fired}/filter; cat")}
        [credential]
        helper = {script(home / "helper", f"touch {fired}/helper")}
        [url "{server.address}/rewritten"]
        insteadOf = {server.remote.url}
    """)
    with pytest.raises(Unreachable):
        await checkouts.prepare(1, commit, Remote(server.remote.url, "expired"))
    await checkouts.prepare(1, commit, server.remote)
    assert list(fired.iterdir()) == []
    assert not any("rewritten" in request for request in server.requests)

    repo.git("worktree", "add", "--detach", tmp_path / "control")
    repo.git("status")
    control = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "false"}
    subprocess.run(["git", "ls-remote", server.remote.url], env=control, capture_output=True)
    assert {path.name for path in fired.iterdir()} == {"hook", "monitor", "filter", "helper"}
    assert "rewritten" in server.requests[-1]


@pytest.mark.parametrize("place", ["environment", "config"])
async def test_the_users_proxy_is_used(root, commit, server, home, place):
    environment = dict(os.environ)
    if place == "config":
        (home / ".gitconfig").write_text(f"[http]\nproxy = {server.address}")
    else:
        environment["http_proxy"] = server.address
    await Checkouts(root, environment).prepare(1, commit, server.remote)
    assert server.requests[0].startswith(server.remote.url)  # Only a proxy gets the whole URL.


async def test_the_users_own_ca_is_trusted(root, commit, server, home):
    key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -pkeyopt ec_param_enc:named_curve"
    request = f"req -x509 {key} -nodes -keyout key -out ca -subj /CN=127.0.0.1"
    command = ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=home, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(home / "ca", home / "key")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    remote = Remote(server.remote.url.replace("http:", "https:"), server.remote.token)
    environment = {name: os.environ[name] for name in ("PATH", "HOME")}

    with pytest.raises(Unreachable, match="certificate"):
        await Checkouts(root, environment).prepare(1, commit, remote)
    variable = {"GIT_SSL_CAINFO": str(home / "ca")}
    assert await Checkouts(root, environment | variable).prepare(1, commit, remote)
    (home / ".gitconfig").write_text("[http]\nsslCAInfo = ~/ca")
    assert await Checkouts(root, environment).prepare(2, commit, remote)
