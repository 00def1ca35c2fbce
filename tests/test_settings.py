import re
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from ploomy.errors import PloomyError
from ploomy.settings import VARIABLES, Settings, load_settings

PROJECT = Path(__file__).parent.parent
DERIVED = {"home", "file", "environment", "warnings"}
APP = "PLANNER_APP_ID=7\nPLANNER_PRIVATE_KEY_PATH=app.pem\n"
PLAIN = pem.NoEncryption()


def as_pem(key, encryption=PLAIN):
    layout = pem.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(pem.Encoding.PEM, layout, encryption).decode()


RSA = rsa.generate_private_key(65537, 2048)
KEY = as_pem(RSA)


@pytest.fixture(autouse=True)
def cwd(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "my.env").write_bytes(text.encode())
        return load_settings(tmp_path / "my.env")

    return load


def chosen(settings):
    return settings.model_dump(exclude=DERIVED)


def test_the_example_and_the_manual_give_every_setting_and_its_default(load):
    example = (PROJECT / ".env.example").read_text()
    manual = (PROJECT / "docs/configuration.md").read_text()
    in_example = dict(re.findall(r"(?m)^(?:# )?(PLAN[A-Z_]+)=(.*)$", example))
    in_manual = dict(re.findall(r"(?m)^\| `(PLAN[A-Z_]+)` \| (?:`(.*?)`)?", manual))

    assert in_example == in_manual
    assert in_example.keys() == VARIABLES.keys()
    fields = {name.removeprefix("PLANNER_").lower() for name in VARIABLES}
    assert fields == Settings.model_fields.keys() - DERIVED
    uncommented = load("\n".join(f"{name}={value}" for name, value in in_example.items()))
    assert chosen(uncommented) == chosen(load(example)) == chosen(Settings())
    assert load(example).warnings == ()


def test_the_environment_wins_unless_it_is_empty(load, monkeypatch):
    monkeypatch.setenv("PLANNER_CONCURRENCY", "5")
    monkeypatch.setenv("PLANNER_ISSUE_LABEL", " ")
    settings = load("PLANNER_CONCURRENCY=2\nPLANNER_ISSUE_LABEL=plan\nOPENAI_API_KEY=a${B}\nC=\n")
    assert (settings.concurrency, settings.issue_label) == (5, "plan")
    assert settings.environment["OPENAI_API_KEY"] == "a${B}"
    assert "PATH" in settings.environment
    assert "C" not in settings.environment


def test_one_file_is_used_and_files_never_merge(home, cwd, load):
    (cwd / ".env").write_text(APP)
    assert load_settings().file == cwd / ".env"
    assert load_settings().has_app
    assert load_settings(use_local_file=False).file is None
    (home / ".ploomy").mkdir()
    (home / ".ploomy/.env").write_text("PLANNER_CONCURRENCY=9")
    assert (load_settings().concurrency, load_settings().has_app) == (9, False)
    assert load("").concurrency == 3


@pytest.mark.parametrize(
    ("content", "warnings"),
    [(b"ANTHROPIC_BASE_URL=x", 0), (b"PLANNER_APP_ID=7\nANTHROPIC_BASE_URL=x", 1), (b"\xff", 1)],
)
def test_another_projects_env_is_not_used(cwd, content, warnings):
    (cwd / ".env").write_bytes(content)
    settings = load_settings()
    assert (settings.file, len(settings.warnings)) == (None, warnings)
    assert "ANTHROPIC_BASE_URL" not in settings.environment


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        ("\ufeffPLANNER_APP_ID=7\r\n", "app_id", "7"),
        ("export PLANNER_APP_ID = ' 7 ' # ours", "app_id", "7"),
        ("PLANNER_APP_ID=Iv23liAbc", "app_id", "Iv23liAbc"),
        ("PLANNER_ISSUE_LABEL=needs plan  ", "issue_label", "needs plan"),
        ("PLANNER_CLAUDE_MODEL= # the default", "claude_model", None),
        ("PLANNER_ISSUE_LABEL=  # the default", "issue_label", "plan-request"),
        ("PLANNER_ISSUE_LABEL='#plan'", "issue_label", "#plan"),
        ("PLANNER_ISSUE_LABEL=\u201cplan me\u201d", "issue_label", "plan me"),
        ("PLANNER_ISSUE_LABEL=\u2018plan #1\u2019 # ours", "issue_label", "plan #1"),
        ('PLANNER_ISSUE_LABEL="plan\u201d\r\nA="b"', "issue_label", "plan"),
        ('PLANNER_ISSUE_LABEL=\u201dplan"', "issue_label", "plan"),
        ("PLANNER_ISSUE_LABEL=\u00ab\u00a0plan\u00a0\u00bb", "issue_label", "plan"),
        ("PLANNER_ISSUE_LABEL=`plan`", "issue_label", "plan"),
        ('PLANNER_ISSUE_LABEL="it\u2019s due"', "issue_label", "it\u2019s due"),
        ("\u200bPLANNER_ISSUE_LABEL=plan\u00a0me\u200b", "issue_label", "plan me"),
        ("PLANNER_ISSUE_LABEL=\u201c\u201d", "issue_label", "plan-request"),
        ("PLANNER_APP_ID=\nPLANNER_APP_ID=7\nPLANNER_APP_ID=7", "app_id", "7"),
        ("PLANNER_WORK_DIR=\u201c/my repos\u201d", "work_dir", Path("/my repos")),
        ("PLANNER_WORK_DIR=/my\\ repos", "work_dir", Path("/my repos")),
        ("PLANNER_CLAUDE_MODEL=opus[1m]", "claude_model", "opus[1m]"),
        ("PLANNER_EFFORT=XHigh", "effort", "xhigh"),
        ("PLANNER_EFFORT=minimal", "effort", "low"),
        ("PLANNER_EFFORT=ultra", "effort", "max"),
        ("PLANNER_LOG_LEVEL=WARN", "log_level", "warn"),
        ("PLANNER_LOG_LEVEL=Warning", "log_level", "warn"),
        ("PLANNER_POLL_INTERVAL=60s", "poll_interval", 60),
        ("PLANNER_MAX_PLAN_USD=$7.50", "max_plan_usd", 7.5),
        ("PLANNER_FAST_POLL=Off", "fast_poll", False),
        ("PLANNER_ALLOWED_OWNERS=Acme, @my-org,", "allowed_owners", {"acme", "my-org"}),
        ("PLANNER_GITHUB_API_URL=http://[::1]:8/", "github_api_url", "http://[::1]:8"),
    ],
)
def test_a_file_as_people_save_it(load, line, field, value):
    settings = load(line)
    assert (getattr(settings, field), settings.warnings) == (value, ())


def test_a_relative_path_starts_where_it_was_written(load, home, cwd, tmp_path, monkeypatch):
    monkeypatch.setenv("PLANNER_DB_PATH", "state.db")
    settings = load(APP + "PLANNER_WORK_DIR=~/my repos\nPLANNER_PLANS_DIR=${HOME}/plans")
    assert settings.private_key_path == tmp_path / "app.pem"
    assert settings.db_path == cwd / "state.db"
    assert (settings.work_dir, settings.plans_dir) == (home / "my repos", home / "plans")


@pytest.mark.parametrize("quote", ["", "'", '"', "\u201d"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n"])
def test_a_key_written_in_the_file(load, quote, newline):
    written = KEY.strip().replace("\n", newline)
    settings = load(f"PLANNER_PRIVATE_KEY={quote}{written}{quote}\nPLANNER_APP_ID=7")
    assert settings.credentials().private_key == KEY.strip()
    assert settings.warnings == ()
    assert KEY.splitlines()[1] not in f"{settings!r} {settings} {settings.credentials()}"


@pytest.mark.parametrize("newline", ["\n", "\\n"])
def test_a_quoted_key_may_end_in_a_line_break(load, newline):
    written = KEY.replace("\n", newline)
    settings = load(f'PLANNER_PRIVATE_KEY="{written}"\nPLANNER_APP_ID="7"')
    assert (settings.credentials().private_key, settings.warnings) == (KEY.strip(), ())


def test_the_key_file_wins(load, tmp_path):
    (tmp_path / "app.pem").write_text(KEY)
    credentials = load(APP + "PLANNER_PRIVATE_KEY=old").credentials()
    assert (credentials.app_id, credentials.private_key) == ("7", KEY)


@pytest.mark.parametrize(
    "text",
    [
        "",
        KEY[:400],
        as_pem(ec.generate_private_key(ec.SECP256R1())),
        as_pem(RSA, pem.BestAvailableEncryption(b"word")),
    ],
    ids=["empty", "cut", "elliptic", "encrypted"],
)
def test_a_key_that_cannot_sign_is_refused(load, tmp_path, text):
    (tmp_path / "app.pem").write_text(text)
    with pytest.raises(PloomyError, match=r"app\.pem .* RSA private key\. Generate"):
        load(APP).credentials()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "PLANNER_APP_ID is not set. Run `ploomy setup`"),
        ("PLANNER_APP_ID=7", "PLANNER_PRIVATE_KEY_PATH .* is not set"),
        (APP, "app.pem .* cannot be read: No such file"),
    ],
)
def test_what_is_missing_is_named(load, text, message):
    with pytest.raises(PloomyError, match=message):
        load(text).credentials()


@pytest.mark.parametrize(
    "line",
    [
        "PLANNER_APP_ID=0",
        "PLANNER_ISSUE_LABEL=a,b",
        "PLANNER_ISSUE_LABEL=\u201cplan",
        "PLANNER_ISSUE_LABEL==plan",
        "PLANNER_ISSUE_LABEL=plan PLANNER_FAST_POLL=off",
        "PLANNER_WORK_DIR=$XDG_DATA_HOME/ploomy",
        "PLANNER_DB_PATH=/Users/${USER}/state.db",
        "PLANNER_PLANS_DIR=~plans-of-nobody",
        "PLANNER_MAX_DAILY_USD=1.500",
        "PLANNER_MAX_DAILY_RUNS=1.000",
        "PLANNER_POLL_INTERVAL=2m",
        "PLANNER_MAX_PLAN_USD=nan",
        "PLANNER_MAX_DAILY_USD=1,500",
        "PLANNER_CONCURRENCY=0",
        "PLANNER_CODEX_MODEL=--yolo",
        "PLANNER_EFFORT=hardest",
        "PLANNER_ALLOWED_OWNERS=acme/shop",
        "PLANNER_GITHUB_API_URL=http://localhost.example.com",
        "PLANNER_GITHUB_API_URL=https://me:word@example.com",
        "PLANNER_GITHUB_API_URL=https://github.com",
    ],
)
def test_a_wrong_value_is_refused(load, line):
    with pytest.raises(PloomyError, match=line.partition("=")[0] + r" in .*my\.env must be"):
        load(line)


def test_all_wrong_values_come_at_once_and_none_is_repeated(load, monkeypatch):
    monkeypatch.setenv("PLANNER_CONCURRENCY", "sk-secret")
    with pytest.raises(PloomyError) as caught:
        load(f'PLANNER_APP_ID=sk-secret\nPLANNER_PRIVATE_KEY_PATH="{KEY}"')
    message = str(caught.value)
    assert len(message.splitlines()) == 3
    assert "PLANNER_CONCURRENCY in the environment must be a whole number" in message
    assert "sk-secret" not in message
    assert KEY.splitlines()[1] not in message


def test_slips_are_pointed_out(load, tmp_path):
    settings = load("PLANNER_POL_INTERVAL=5\n\nmy sk-secret\n\nPLANNER_CONCURRENCY=2\n")
    line, name = settings.warnings
    assert line == f"Line 3 of {tmp_path / 'my.env'} is ignored: write it as NAME=value."
    assert re.fullmatch(r"PLANNER_POL_INTERVAL in .* nearest is PLANNER_POLL_INTERVAL\.", name)
    assert settings.concurrency == 2


def test_quotes_leave_a_key_for_a_cli_and_a_value_from_the_environment(load, monkeypatch):
    monkeypatch.setenv("PLANNER_ISSUE_LABEL", "\u201cplan\u00a0me\u201d")
    settings = load("ANTHROPIC_API_KEY=\u201csk-dummy\u201d")
    assert settings.issue_label == "plan me"
    assert settings.environment["ANTHROPIC_API_KEY"] == "sk-dummy"


@pytest.mark.parametrize(
    ("name", "meant", "in_environment_too"),
    [
        ("planner_issue_label", "PLANNER_ISSUE_LABEL", True),
        ("PLANNER-ISSUE-LABEL", "PLANNER_ISSUE_LABEL", True),
        ("PLANNR_MAX_DAILY_USD", "PLANNER_MAX_DAILY_USD", True),
        ("PLOOMY_MAX_DAYLY_USD", "PLANNER_MAX_DAILY_USD", True),
        ("PLANNER_PLANCIA_HOME", "PLANCIA_HOME", True),
        ("PLOOMY_LABEL", "PLANNER_ISSUE_LABEL", False),
        ("PLANNERAPP_ID", "PLANNER_APP_ID", True),
        ("LOG_LEVEL", "PLANNER_LOG_LEVEL", False),
        ("GITHUB_APP_ID", "PLANNER_APP_ID", False),
        ("ANTROPIC_API_KEY", "ANTHROPIC_API_KEY", False),
        ("CLAUDE_API_KEY", "ANTHROPIC_API_KEY", False),
        ("openai_key", "OPENAI_API_KEY", False),
        ("CLAUDE_OAUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", False),
    ],
)
def test_a_nearly_right_name_is_pointed_out(load, monkeypatch, name, meant, in_environment_too):
    [warning] = load(f"{name}=1").warnings
    assert warning.endswith(f"The nearest is {meant}.")
    monkeypatch.setenv(name, "1")
    assert len(load("").warnings) == in_environment_too


def test_the_names_that_other_programs_read_pass_in_silence(load):
    names = "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_MODEL CLAUDE_CODE_OAUTH_TOKEN"
    names += " CLAUDE_CONFIG_DIR CODEX_HOME CODEX_API_KEY AZURE_OPENAI_API_KEY HTTPS_PROXY TZ"
    assert load("".join(f"{name}=1\n" for name in names.split())).warnings == ()


def test_the_lines_that_an_open_quote_swallows_are_named(load):
    [warning] = load('A="x\nPLANNER_MAX_DAILY_USD=5\nB="y"\n').warnings
    assert re.match(r"Lines 1 to 3 of .* are ignored: close the quote", warning)


def test_a_setting_that_a_later_line_undoes_is_pointed_out(load):
    [warning] = load("PLANNER_MAX_DAILY_USD=5\nPLANNER_MAX_DAILY_USD=\n").warnings
    assert re.match(r"Line 2 of .* sets PLANNER_MAX_DAILY_USD again", warning)


@pytest.mark.parametrize(
    "name", [".env.txt", ".env.rtf", "env", "ploomy.env", "config.toml", "../.ploomy.env"]
)
def test_a_file_under_a_nearly_right_name_is_pointed_out(home, name):
    (folder := home / ".ploomy").mkdir()
    for each in (name, ".env.example", ".env.bak", "service.json"):
        (folder / each).write_text(APP)
    with pytest.raises(PloomyError, match=rf"{Path(name).name} is not read: .*\nPLANNER_APP_ID"):
        load_settings().credentials()
    (folder / ".env").touch()
    assert len(load_settings().warnings) == 1


def test_a_file_that_cannot_be_read_says_why(tmp_path, home, load):
    (home / ".ploomy").mkdir()
    (home / ".ploomy/.env").symlink_to("gone")
    with pytest.raises(PloomyError, match="No such file"):
        load_settings()
    with pytest.raises(PloomyError, match="Make Plain Text"):
        load("{\\rtf1\\ansi\nPLANNER_APP_ID=7\\\n}")
    (tmp_path / "my.env").unlink()
    with pytest.raises(PloomyError, match="No such file"):
        load_settings(tmp_path / "my.env")
    (tmp_path / "my.env").write_text(APP, "utf-16")
    with pytest.raises(PloomyError, match="Save it as UTF-8"):
        load_settings(tmp_path / "my.env")


def test_plancia_is_on_so_that_it_is_found_when_installed_later(load):
    assert load("").plancia
    assert not load("PLANNER_PLANCIA=off").plancia


def test_loading_settings_does_not_import_cryptography():
    code = "import sys, ploomy.settings as s; s.load_settings(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=PROJECT, text=True).split()
    assert "pydantic" in modules
    assert "cryptography" not in modules


@pytest.mark.parametrize(
    "typed",
    ["github.com/Acme/shop/", "git@github.com:acme/shop.git", "ssh://git@github.com/acme/shop"],
)
def test_a_repository_whose_tests_are_run_may_be_pasted_as_any_address(load, typed):
    assert load(f"PLANNER_RUN_TESTS={typed}, labs/*").run_tests == {"acme/shop", "labs/*"}
