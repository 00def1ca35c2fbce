import logging
import subprocess

from ploomy import logs


def mode(path):
    return path.stat().st_mode & 0o777


def test_logs_stay_bounded_and_are_followed_across_a_rotation(machine, monkeypatch, capsys):
    monkeypatch.setattr(logs, "MAX_BYTES", 200)
    monkeypatch.setattr("time.sleep", lambda _: None)
    folder, log = machine.folder / "logs", logging.getLogger("ploomy.test")
    logs.start_logging(folder, "info", echo=False)
    followed = logs.new_lines(folder / "daemon.log")

    for number in range(30):
        log.warning("event\n\x1b[2J%d", number)
        assert next(followed).endswith(f"WARNING event [2J{number}")

    assert [path.stat().st_size <= 200 for path in folder.iterdir()] == [True] * 6
    last = logs.last_lines(folder / "daemon.log", 5)
    assert [line[-2:] for line in last] == ["25", "26", "27", "28", "29"]
    assert capsys.readouterr().err == ""


def test_the_typescript_daemons_open_folder_is_closed_by_any_command(machine):
    files = [machine.folder / name for name in ("notes", "logs/daemon.log", "plans/a/b/1.plan.md")]
    for file in (*files, outside := machine.home / "outside"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        file.chmod(0o644)
    (machine.folder / "link").symlink_to(outside)
    machine.folder.chmod(0o755)

    assert machine.ploomy("board").code == 0

    assert mode(machine.folder) == 0o700 and {mode(file) for file in files} == {0o600}
    assert mode(outside) == 0o644


def test_a_plans_output_file_keeps_the_users_mode(real_time_world):
    world, checkout = real_time_world, real_time_world.root / "checkout"
    world.clis.remove("codex")
    checkout.mkdir()
    (checkout / "app.py").write_text("def greet():\n    pass\n")
    (checkout / "README.md").touch()
    for git in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm start"):
        subprocess.run(["git", *git.split()], cwd=checkout, check=True)

    done = world.command("plan", "greet by name", "-y", "-o", "plan.md", cwd=checkout)

    assert done.returncode == 0, done.stderr
    assert mode(checkout / "plan.md") == 0o644
    folder = world.home / ".ploomy"
    ours = [folder, *folder.iterdir(), *folder.glob("plans/**/*")]
    assert {mode(path) for path in ours} == {0o600, 0o700}
