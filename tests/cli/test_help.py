import subprocess
import sys

import pytest

from ploomy.cli.app import main


@pytest.fixture
def ploomy(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ploomy", *arguments])
        with pytest.raises(SystemExit) as end:
            main()
        assert not end.value.code
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("command", ["", "setup", "doctor", "service logs", "board"])
def test_every_command_has_help(ploomy, command):
    assert "Show this message" in ploomy(*command.split(), "-h")


def test_the_shell_completes_commands_but_not_the_services_own(ploomy, monkeypatch):
    monkeypatch.setenv("_PLOOMY_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "ploomy service r")
    monkeypatch.setenv("COMP_CWORD", "2")
    assert ploomy().split() == ["restart"]


@pytest.mark.parametrize(
    ("command", "also_spared"),
    [("board", {"ploomy.service.record", "ploomy.logs"}), ("--help", {"pydantic", "asyncio"})],
)
def test_a_quick_command_starts_without_the_heavy_libraries(command, also_spared):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ploomy", command],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {
        "githubkit",
        "httpx",
        "sqlalchemy",
        "cryptography",
        "jinja2",
        *also_spared,
    }
