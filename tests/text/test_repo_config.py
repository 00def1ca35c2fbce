import json
import re
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ploomy.model.repo_config import RepoConfig
from ploomy.text.repo_config import MAX_BYTES, Mistake, misnamed, read_config


def test_an_empty_file_means_the_defaults():
    assert read_config(b"# nothing yet\n") == RepoConfig(question_rounds=3)


def test_the_manuals_example_works_as_windows_saves_it():
    manual = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    example = re.search(r"(?s)```toml\n(.*?)```", manual)[1]
    config = read_config(example.replace("\n", "\r\n").encode("utf-8-sig"))
    assert config == RepoConfig(
        instructions="Every change to the API needs an entry in CHANGELOG.md.\n",
        base_branch="develop",
        language="Italian",
        question_rounds=1,
        max_plan_usd=10,
        app="acme-ploomy",
        setup="uv sync",
    )
    assert config.model_fields_set == RepoConfig.model_fields.keys()


@pytest.mark.parametrize("language", ["日本語", "हिन्दी", "pt-BR", "English (UK)"])
def test_a_language_by_any_name(language):
    assert read_config(f'language = "{language}"'.encode()).language == language


@pytest.mark.parametrize(
    ("text", "line", "key", "says"),
    [
        ("\n\nquestion_rounds = 4", 3, "question_rounds", "0, 1, 2 or 3"),
        ("question_rounds = true", 1, "question_rounds", "0, 1, 2 or 3"),
        ('max_plan_usd = "5"', 1, "max_plan_usd", "without quotes"),
        ("max_plan_usd = nan", 1, "max_plan_usd", "above 0"),
        ("max_plan_usd = -1\nlanguage = 1", 1, "max_plan_usd", "above 0"),
        ('# x\r\n"base-branch" = "a"', 2, "base-branch", "nearest is `base_branch`"),
        ('[ploomy]\nlanguage = "it"', 1, "ploomy", "no sections"),
        ('instructions = """\nlanguage = x\n"""\nlanguage = 3', 4, "language", "in quotes"),
        ("\nlanguage = Italian\n", 2, "language", "not valid TOML"),
        ('language = "a"\nlanguage = "b"', 2, "language", "each key once"),
        ("language = \u201cItalian\u201d", 1, "language", "not curly"),
        ('\nlanguage = "Italian\u201d\n', 2, "language", "not curly"),
        ('language =\u00a0"Italian"', 1, "language", "invisible character, U+00A0"),
        ('language = "it"\rquestion_rounds = 1', 1, "language", "U+000D"),
        pytest.param(f'instructions = "{"x" * 10_001}"', 1, "instructions", "10,000", id="long"),
        pytest.param("#" * (MAX_BYTES + 1), None, None, "64 KiB", id="large"),
        pytest.param("a = " + "[" * 5000, None, None, "nested", id="deep"),
    ],
)
def test_a_mistake_has_its_line_key_and_remedy(text, line, key, says):
    mistake = read_config(text.encode())
    assert (mistake.line, mistake.key) == (line, key)
    assert says in mistake.problem


@pytest.mark.parametrize(
    "path",
    [
        *(
            ".github/Ploomy.TOML",
            ".github/ploomy.yml",
            ".github/plomy.toml",
            ".github/.ploomy.toml",
        ),
        *(".github/ploomy.toml.txt", ".github/ploomy.config.json", ".GitHub/ploomy.toml"),
        *("ploomy.toml", ".ploomy.toml", ".ploomy/config.toml"),
    ],
)
def test_a_file_under_a_nearly_right_name_is_a_mistake_unless_the_right_one_is_there(path):
    assert f"named `{path}`" in misnamed(["README.md", path]).problem
    assert misnamed([path, ".github/ploomy.toml"]) is None


def test_other_tools_files_are_left_alone():
    top = ["pyproject.toml", "gloomy.toml", "ploomy.yml", "ploomy.py", "config.toml"]
    near = [".github/dependabot.yml", ".github/ploomy.md", ".github/ploomy.toml.example"]
    assert misnamed([*top, *near, ".github/policy.yml", ".github/deploy.yml"]) is None


def test_another_encoding_is_named():
    assert "UTF-8" in read_config("language = 'it'".encode("utf-16")).problem


def test_a_base_branch_is_what_git_accepts(tmp_path):
    good = ["main", "release/1.x", "é#1", "a@b"]
    bad = ["", "-x", "a b", "a..b", "a/", "/a", "a//b", "a/.b", "a.lock/b", "a.", "a@{b", "HEAD"]
    for name in good + bad:
        command = ["git", "check-ref-format", "--branch", name]
        by_git = subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0
        config = read_config(f"base_branch = {json.dumps(name)}".encode())
        assert isinstance(config, RepoConfig) == by_git == (name in good), name


PIECES = ["language", "question_rounds", "x", "=", '"', "'''", "\n", "\r", "[", "]", ".", "1", " "]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_gives_preferences_or_a_line_of_the_file(text):
    result = read_config(text.encode())
    if isinstance(result, Mistake):
        assert result.line is None or 1 <= result.line <= text.count("\n") + 1
    else:
        assert 0 <= result.question_rounds <= 3
