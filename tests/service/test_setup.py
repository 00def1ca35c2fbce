import os
import pty
import re
import select
import signal
import socket
import subprocess
import sys
import threading
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import pytest

from ploomy.cli import setup_app
from ploomy.clock import Clock
from ploomy.github.app import PERMISSIONS
from ploomy.service.listener import Listener
from ploomy.service.manifest import new_attempt, web_url
from ploomy.service.saving import save_values
from ploomy.settings import Settings, load_settings


@pytest.fixture(autouse=True)
def quick(machine, monkeypatch):
    machine.world.clis.remove("codex")
    monkeypatch.setattr("ploomy.cli.setup_session.POLL_SECONDS", 0.02)
    # So that a test that goes wrong ends.
    monkeypatch.setattr("ploomy.cli.setup_session.INSTALL_SECONDS", 20)
    monkeypatch.setattr("ploomy.service.manifest.CODE_LIFE", timedelta(seconds=30))
    # A run in the background inherits an ignored Ctrl-C.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def browse(machine, monkeypatch):
    """Has a function act for the person whenever set-up opens an address."""
    visits = []

    def with_person(person):
        def open_in_browser(url):
            visits.append(pool.submit(person, url))
            return True

        monkeypatch.setattr(setup_app, "open_in_browser", open_in_browser)

    def confirm_twice(url):
        if "/installations/new" not in url:
            back = httpx.get(machine.confirm_creation(httpx.get(url).text))
            if not back.is_redirect:
                return
            url = back.headers["location"]
        httpx.post(url).raise_for_status()

    with ThreadPoolExecutor() as pool:
        with_person(confirm_twice)
        yield with_person
    for visit in visits:
        visit.result()


def test_two_confirmations_leave_a_private_key_a_label_and_a_service(machine, browse):
    def press_enter_twice(request):
        if "/conversions" in request.path:
            os.write(machine.keys, b"\n\n")
            os.close(machine.keys)

    machine.hub.after = press_enter_twice
    done = machine.ploomy("setup", "--org", "acme", typed=None)

    assert done.code == 0, done.text
    [manifest] = machine.hub.manifests
    assert manifest["default_permissions"] == PERMISSIONS
    assert not manifest["public"] and "hook_attributes" not in manifest
    assert machine.hub.owner == "acme"
    del os.environ["PLANNER_GITHUB_API_URL"]
    saved = load_settings()
    assert saved.credentials().private_key == machine.hub.private_key
    assert saved.github_api_url == machine.hub.api_url
    assert {path.stat().st_mode & 0o777 for path in machine.folder.iterdir()} == {0o600}
    assert machine.folder.stat().st_mode & 0o777 == 0o700
    assert "plan-request" in machine.world.repo.labels
    assert "systemctl --user restart ploomy.service" in machine.calls()
    assert f"{machine.world.repo.html_url}/issues" in done.text
    assert "PRIVATE KEY" not in done.text
    with pytest.raises(httpx.ConnectError):
        httpx.get(manifest["redirect_url"])


def test_over_ssh_the_address_is_pasted(machine, monkeypatch):
    printed = []
    monkeypatch.setattr(setup_app, "say", printed.append)
    os.environ.update(SSH_CONNECTION="yes", DISPLAY=":0", BROWSER="")

    def person():
        [url] = machine.until(lambda: [each for each in printed if "data:text/html" in each])
        back = machine.confirm_creation(b64decode(url.partition(",")[2]).decode())
        httpx.post(f"{machine.hub.web_url}/apps/{machine.hub.slug}/installations/new")
        os.write(machine.keys, f"{back}x\n {back} \n".encode())
        os.close(machine.keys)

    threading.Thread(target=person, daemon=True).start()
    done = machine.ploomy("setup", typed=None)

    assert done.code == 0, done.text
    assert sum("not this set-up's address" in each for each in printed) == 1
    assert load_settings().has_app
    assert not machine.world.repo.labels and not machine.calls()  # nobody said yes


def test_only_the_right_state_is_served_and_only_on_loopback():
    with Listener(new_attempt(Settings(), Clock().now()), None, public=False) as listener:
        back = listener.form["manifest"]["redirect_url"]
        for url in (f"{back}?code=abc&state=é", f"{back}?code=abc", back.removesuffix("created")):
            page = httpx.get(url)
            assert page.status_code == 400 and listener.attempt.state not in page.text
        assert not listener.code.done()
        assert listener.socket.getsockname()[0] == "127.0.0.1"
        with socket.create_connection(listener.server_address):  # a browser's idle spare
            assert httpx.get(listener.start_url).status_code == 200


def test_ctrl_c_while_the_key_is_on_its_way_loses_nothing(machine, browse):
    def interrupt(request):
        if "/conversions" in request.path:
            os.kill(os.getpid(), signal.SIGINT)

    machine.hub.after = interrupt
    first = machine.ploomy("setup")

    assert first.code == 1 and "goes on from here" in first.text
    assert load_settings().credentials().private_key == machine.hub.private_key
    assert machine.ploomy("setup").code == 0
    assert len(machine.hub.manifests) == 1


def test_an_outage_after_the_app_is_made_is_mended_by_running_again(machine, browse, monkeypatch):
    monkeypatch.setattr("ploomy.service.manifest.convert.retry.wait", lambda _: 0)
    machine.hub.fail("POST", "/conversions", times=3)

    assert "again within the hour" in machine.ploomy("setup").text
    assert machine.ploomy("setup").code == 0
    assert len(machine.hub.manifests) == 1 and load_settings().has_app
    assert not (machine.folder / "setup.json").exists()


def test_the_address_from_a_set_up_that_was_stopped_is_still_taken(machine, browse):
    left = []

    def too_late(url):
        left.append(machine.confirm_creation(httpx.get(url).text))
        httpx.post(f"{machine.hub.web_url}/apps/{machine.hub.slug}/installations/new")
        os.kill(os.getpid(), signal.SIGINT)

    browse(too_late)
    assert machine.ploomy("setup").code == 1
    assert not (machine.folder / ".env").exists()  # an empty one would hide a ./.env
    assert machine.ploomy("setup", "--no-browser", typed=f"{left[0]}\n").code == 0
    assert load_settings().has_app


def test_a_working_set_up_is_kept_unless_the_user_says_otherwise(machine, browse):
    machine.configure("# mine\nPLANNER_POLL_INTERVAL=60\n")
    before = (machine.folder / ".env").read_text()

    assert machine.ploomy("setup", typed="\n").code == 0
    assert (machine.folder / ".env").read_text() == before and not machine.hub.manifests

    assert machine.ploomy("setup", typed="y\n").code == 0
    assert load_settings().private_key_path.name == "app-424242.pem"
    assert "# mine\nPLANNER_POLL_INTERVAL=60\n" in (machine.folder / ".env").read_text()
    assert (machine.folder / "key.pem").exists()


def test_an_existing_app_is_saved_only_once_github_accepts_it(machine, tmp_path):
    (key := tmp_path / "downloaded.pem").write_text(machine.hub.private_key)

    assert "does not accept App 7" in machine.ploomy("setup", "--app-id", 7, "--key", key).text
    assert "not an App's id" in machine.ploomy("setup", "--app-id", "x y", "--key", key).text
    assert not load_settings().has_app
    assert machine.ploomy("setup", "--app-id", machine.hub.app_id, "--key", key).code == 0
    key.unlink()
    assert load_settings().credentials().app_id == "424242"


@pytest.mark.parametrize(("typed", "owners"), [("y", {"acme"}), ("", set())])
def test_an_account_that_would_be_held_is_admitted_or_explained(machine, typed, owners):
    machine.configure()
    machine.world.repo.roles.clear()

    done = machine.ploomy("setup", typed=f"n\n{typed}\n")

    assert load_settings().allowed_owners == owners
    assert ("add it to PLANNER_ALLOWED_OWNERS" in done.text) == (not owners)


def test_a_variable_that_would_hide_the_new_app_stops_set_up_first(machine):
    os.environ["PLANNER_APP_ID"] = "7"
    assert "PLANNER_APP_ID is set in the environment" in machine.ploomy("setup").text


@pytest.mark.parametrize(
    ("trouble", "words"), [("logged_out", "Claude is signed out"), ("remove", "not installed")]
)
def test_without_a_working_claude_an_app_is_created_only_on_request(
    machine, browse, trouble, words
):
    getattr(machine.world.clis, trouble)("claude")

    done = machine.ploomy("setup", typed="\n")

    assert done.code == 1 and words in done.text and "No App was created" in done.text
    assert not machine.hub.requests
    assert machine.ploomy("setup", typed="y\n").code == 0 and load_settings().has_app


def test_codex_alone_is_enough_to_set_up(machine, browse):
    machine.world.clis.remove("claude")
    machine.world.clis.install("codex")
    done = machine.ploomy("setup")
    assert done.code == 0 and load_settings().has_app and "Claude" not in done.text


def test_someone_who_only_wants_to_try_it_is_shown_ploomy_plan(machine, monkeypatch):
    monkeypatch.setattr("os.isatty", lambda descriptor: descriptor == 0)
    done = machine.ploomy(typed="n\n")
    assert done.code == 0 and 'ploomy plan "what to build"' in done.text
    assert not machine.hub.requests and not machine.folder.exists()


def test_bare_ploomy_with_no_terminal_says_what_is_missing(machine):
    done = machine.ploomy()
    assert done.code == 1 and "PLANNER_APP_ID is not set" in done.text and "setup" in done.text


def test_bare_ploomy_in_a_terminal_goes_from_nothing_to_a_first_plan(machine):
    issue, (ours, its), screen = machine.world.labelled(), pty.openpty(), bytearray()

    def shown(pattern):
        def look():
            if select.select([ours], [], [], 0)[0]:
                screen.extend(os.read(ours, 65536))
            return re.search(pattern, screen.decode(errors="replace"))

        return machine.until(look)[0]

    process = subprocess.Popen([sys.executable, "-m", "ploomy"], stdin=its, stdout=its, stderr=its)
    try:
        shown("Set up a GitHub App")
        os.write(ours, b"\n")
        shown("Which organisation")
        os.write(ours, b"acme\n")
        page = httpx.get(shown(r"http://127.0.0.1:\d+/\S{24}")).text
        httpx.post(httpx.get(machine.confirm_creation(page)).headers["location"])
        os.write(ours, b"n\n")
        shown("Watching 1 repository")
        machine.until(lambda: machine.world.posts(issue, "DONE"))
        process.terminate()
        assert process.wait(20) == 0
        assert (machine.world.root / "browsed").read_text().startswith("http://127.0.0.1:")
    finally:
        print(screen.decode(errors="replace"))
        process.kill()
        os.close(ours)
        os.close(its)


@pytest.mark.parametrize(
    ("api", "web"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://api.acme.ghe.com", "https://acme.ghe.com"),
        ("https://git.example.com:8443/api/v3", "https://git.example.com:8443"),
        ("https://api.example.com/api/v3", "https://api.example.com"),
    ],
)
def test_the_web_host_follows_from_the_api(api, web):
    assert web_url(api) == web


def test_saving_keeps_every_other_line(tmp_path):
    file, key = tmp_path / ".env", '/R&D "x" #1/it\'s\\n.pem'
    others = "# note\nPLANNER_PRIVATE_KEY=-----BEGIN X-----\nabc=\n-----END X-----\n\n"
    file.write_text(f"\ufeff{others}export PLANNER_APP_ID=1\nA='b'\nPLANNER_APP_ID=2\nC=d")

    save_values(file, {"PLANNER_APP_ID": "3", "PLANNER_PRIVATE_KEY_PATH": key})

    assert file.read_text().startswith(f"{others}PLANNER_APP_ID=3\nA='b'\nC=d\n")
    assert str(load_settings(file).private_key_path) == key
