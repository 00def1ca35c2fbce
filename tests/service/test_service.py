import json
import os
import plistlib
import shutil
import subprocess
from pathlib import Path

import pytest

from ploomy.service.launchd import LABEL, TYPESCRIPT_LABEL, plist_of
from ploomy.service.record import read_record, record_of, tools_on
from ploomy.service.systemd import Systemd, unit
from ploomy.settings import load_settings
from ploomy.store.lock import daemon_lock

ANALYZE = shutil.which("systemd-analyze")
KEY = "sk-ant-dummy-0123456789"


@pytest.fixture(autouse=True)
def configured(machine):
    machine.configure()
    machine.world.clis.remove("codex")


def test_the_launch_agent_plans_with_what_only_the_shell_had(machine):
    machine.become("Darwin")
    machine.go_live()
    os.environ.update(ANTHROPIC_API_KEY=KEY, CLAUDE_CONFIG_DIR="work", PLANNER_CLAUDE_MODEL="opus")
    os.environ["UNRELATED_TOKEN"] = "not-ours"
    del machine.world.repo.installation.permissions["pull_requests"]
    issue = machine.world.labelled()

    done = machine.ploomy("service", "install")

    assert done.code == 0 and "The service is running." in done.text, done.text
    machine.until(lambda: machine.world.posts(issue, "DONE"))
    call = machine.world.clis.calls[0]
    assert call.env["USER"] == "maintainer"
    assert call.env["ANTHROPIC_API_KEY"] == KEY and "opus" in call.argv
    assert call.env["CLAUDE_CONFIG_DIR"] == str(machine.world.root / "work")
    assert "not-ours" not in (machine.folder / "service.json").read_text()
    agent = plistlib.loads(plist_of(LABEL).read_bytes())
    assert agent["RunAtLoad"] and agent["KeepAlive"] == {"SuccessfulExit": False}
    assert agent["ProcessType"] == "Interactive"
    assert call.argv[call.argv.index("--name") + 1] == f"Ploomy: widgets issue {issue.number}"
    status = machine.ploomy("service", "status")
    assert status.code == 0 and KEY not in f"{agent}{done.text}{status.text}"
    log = machine.ploomy("service", "logs").text
    assert log.count("Watching 1 repository") == 1 and "lacks the permission Pull requests" in log
    assert (machine.folder / "service.out").read_text() == ""

    assert machine.ploomy("service", "uninstall").code == 0
    assert (machine.manager / f"{LABEL}.ended").read_text() == "0"
    assert not plist_of(LABEL).exists() and not read_record()
    files = [path for path in machine.folder.glob("[!r]*/**/*") if path.is_file()]
    assert {path.stat().st_mode & 0o077 for path in [*files, *machine.folder.iterdir()]} == {0}


def test_the_unit_stays_stopped_on_a_bad_setting_and_says_why(machine):
    assert machine.ploomy("service", "install").code == 0
    machine.configure("PLANNER_CONCURRENCY=many\n")
    assert "PLANNER_CONCURRENCY" in machine.ploomy("service", "restart").text
    assert machine.calls().count("systemctl --user restart ploomy.service") == 1

    machine.go_live()
    Systemd().restart()  # as at the next login
    ended = machine.manager / "ploomy.service.ended"

    assert machine.until(lambda: ended.exists() and ended.read_text()) == "78"
    assert "RestartPreventExitStatus=78 " in Systemd().file.read_text()
    status = machine.ploomy("service", "status")
    assert status.code == 1 and "PLANNER_CONCURRENCY in" in status.text
    assert machine.ploomy("service", "logs").text.count("PLANNER_CONCURRENCY in") == 1


def test_launchd_is_told_success_for_a_bad_setting_and_failure_for_a_crash(machine, monkeypatch):
    machine.become("Darwin")
    record_of(load_settings()).save()
    monkeypatch.setattr("ploomy.daemon.process.serve", lambda *_, **__: 1 / 0)
    crash = machine.ploomy("service", "run")
    assert crash.code == 1 and "ZeroDivisionError" in crash.text
    assert "Traceback" in machine.ploomy("service", "logs", "--errors").text

    (machine.folder / "key.pem").unlink()
    stop = machine.ploomy("service", "run")
    assert stop.code == 0 and "cannot be read" in stop.text


def test_a_python_that_is_gone_shows_at_install_in_status_and_in_logs(machine, monkeypatch):
    machine.go_live()
    monkeypatch.setattr("sys.executable", "/gone/python")
    for command in ("install", "status", "logs"):
        assert "/gone/python" in machine.ploomy("service", command).text


@pytest.mark.skipif(not ANALYZE, reason="systemd-analyze is not installed")
def test_systemd_accepts_the_unit(machine, tmp_path):
    file = tmp_path / "ploomy.service"
    file.write_text(unit({"HOME": str(machine.home), "PATH": '/a "b"/%n/é\\:/bin'}))
    environment = {"XDG_RUNTIME_DIR": str(tmp_path), "HOME": str(tmp_path)}
    done = subprocess.run([ANALYZE, "--user", "verify", file], capture_output=True, env=environment)
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")


def test_launchd_gets_bootout_before_bootstrap_and_kickstart_for_a_restart(machine):
    machine.become("Darwin")
    for command in ("install", "install", "restart", "uninstall", "uninstall"):
        assert machine.ploomy("service", command).code == 0
    verbs = [call.split()[1] for call in machine.calls()]
    assert [verb for verb in verbs if verb not in ("print", "enable")] == [
        *("bootstrap", "bootout", "bootstrap", "kickstart", "bootout")
    ]


def test_the_typescript_daemon_is_stopped_only_with_consent(machine):
    machine.become("Darwin")
    (old := plist_of(TYPESCRIPT_LABEL)).parent.mkdir(parents=True)
    old.write_text("theirs")
    (machine.manager / f"{TYPESCRIPT_LABEL}.job").touch()

    assert machine.ploomy("service", "install").code == 1
    assert old.exists() and not plist_of(LABEL).exists()
    assert machine.ploomy("service", "install", typed="y\n").code == 0
    assert f"launchctl bootout gui/{os.getuid()}/{TYPESCRIPT_LABEL}" in machine.calls()
    assert not old.exists() and Path(f"{old}.disabled").read_text() == "theirs"


def test_nothing_is_installed_that_could_not_run(machine):
    with daemon_lock(db := machine.folder / "state.db"):
        db.touch()
        assert "already running in a terminal" in machine.ploomy("service", "install").text
    (machine.manager / "refusal").write_text("Failed to connect to bus")
    assert "Failed to connect to bus" in machine.ploomy("service", "install").text
    machine.world.clis.remove("claude")
    assert "is not installed, or not on PATH" in machine.ploomy("service", "install").text
    assert not Systemd().file.exists() and not read_record()
    assert "ploomy service install" in machine.ploomy("service", "status").text


def test_what_macos_closes_to_a_launch_agent_is_named_before_it_is_installed(machine, monkeypatch):
    for name in ("Downloads", "Documents", "Desktop"):
        (machine.home / name).mkdir()
    (machine.folder / "key.pem").rename(machine.home / "Downloads/key.pem")
    (machine.folder / "key.pem").symlink_to(machine.home / "Downloads/key.pem")
    claude = machine.world.clis.bin / "claude"
    claude.symlink_to(claude.rename(machine.home / "Desktop/claude"))
    os.environ.update(PLANNER_WORK_DIR="~/documents/repos", PLANNER_PLANS_DIR="~/Documents2")
    monkeypatch.setattr("sys.executable", str(machine.home / "Documents/ploomy/.venv/bin/python"))

    def doctors():
        checks = json.loads(machine.ploomy("doctor", "--json").text)["checks"]
        return [check["status"] for check in checks if check["name"] == "reach"]

    assert doctors() == []
    machine.become("Darwin")
    done = machine.ploomy("service", "install")

    assert done.code == 1 and not plist_of(LABEL).exists()
    python, tool, key, work, _ = done.text.splitlines()
    assert "~/Documents" in python and "install-daemon.sh" in python
    assert "~/Desktop" in tool and "Install claude in another folder" in tool
    assert "~/Downloads" in key and "set PLANNER_PRIVATE_KEY_PATH" in key
    assert "~/Documents" in work and "set PLANNER_WORK_DIR" in work
    assert doctors() == ["warn"] * 4
    plist_of(LABEL).parent.mkdir(parents=True)
    plist_of(LABEL).touch()
    assert doctors() == ["fail"] * 4


def test_a_dot_env_in_the_clone_is_still_used_from_another_folder(machine, monkeypatch):
    clone = machine.folder.rename(machine.home / "clone")
    monkeypatch.chdir(clone)
    assert machine.ploomy("service", "install").code == 0
    monkeypatch.chdir(machine.home)
    del os.environ["PLANNER_GITHUB_API_URL"]

    assert machine.ploomy("service", "install").code == 0
    assert read_record().settings_file == clone / ".env"
    assert read_record().variables == {"PLANNER_GITHUB_API_URL": machine.hub.api_url}
    shutil.rmtree(clone)
    assert "Run `ploomy setup`" in machine.ploomy("service", "install").text


def test_doctor_says_where_the_service_differs_from_the_shell(machine):
    machine.ploomy("service", "install")
    os.environ["CODEX_HOME"] = "/elsewhere"
    checks = json.loads(machine.ploomy("doctor", "--json").text)["checks"]
    assert checks[-1]["detail"] == "The service differs from this shell in CODEX_HOME."


def test_a_value_exported_from_the_file_does_not_mask_later_edits(machine):
    machine.configure("PLANNER_POLL_INTERVAL=60\n")
    os.environ.update(PLANNER_POLL_INTERVAL="60", PLANNER_PRIVATE_KEY_PATH="key.pem")
    os.chdir(machine.folder)
    assert "PLANNER_POLL_INTERVAL" not in record_of(load_settings()).variables


def test_cloud_and_provider_keys_are_kept_only_where_a_cli_uses_them(machine):
    os.environ.update(AWS_SECRET_ACCESS_KEY="aws", GATEWAY_KEY="gateway")
    assert record_of(load_settings()).variables.keys() == {"PLANNER_GITHUB_API_URL"}
    os.environ["CLAUDE_CODE_USE_BEDROCK"] = "1"
    (machine.home / ".codex").mkdir()
    (machine.home / ".codex/config.toml").write_text(
        'model_provider = "own"\n[model_providers.own]\nenv_key = "GATEWAY_KEY"\n'
    )
    assert record_of(load_settings()).variables.keys() > {"AWS_SECRET_ACCESS_KEY", "GATEWAY_KEY"}


def test_tools_are_still_found_when_the_shells_own_link_is_gone(machine, tmp_path):
    (link := tmp_path / "shell-1234").symlink_to(machine.world.clis.bin)
    os.environ["PATH"] = f".:{link}"
    path = record_of(load_settings()).path
    link.unlink()
    assert tools_on(path)["claude"] == str(machine.world.clis.bin / "claude")
    assert "." not in path.split(":")


def test_the_service_gets_the_mirrors_that_setup_uses_but_none_with_a_password(machine):
    os.environ.update(GOPROXY="https://example.com/go", PIP_INDEX_URL="https://a:b@example.com")
    assert machine.ploomy("service", "install").code == 0
    assert "GOPROXY" in read_record().variables and "PIP_INDEX_URL" not in read_record().variables
