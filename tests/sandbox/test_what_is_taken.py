import pytest

from ploomy.model.answers import WrittenTest
from ploomy.rules.results_of_tests import why_invalid
from ploomy.sandbox.new_files import MAX_BYTES, MAX_FILES, take
from ploomy.sandbox.toolchains import confinements
from ploomy.text.tests_patch import diff_adding, read_patch
from tests.support.checkout import git


def taken(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return take(folder.resolve(), files)[0]


@pytest.mark.parametrize(
    "path",
    [
        *("tests/test_a.py", "a_test.go", "src/__tests__/a.ts", "src/a.spec.tsx", "ATest.java"),
        *("test-data/unit/check-a.test", "tests/data/cases/a.py", "test/config.js"),
    ],
)
def test_a_file_of_tests_is_taken(tmp_path, path):
    assert taken(tmp_path, {path: b"\xef\xbb\xbfone\r\ntwo"}) == {path: "one\ntwo\n"}


@pytest.mark.parametrize(
    "path",
    [
        *("tests/conftest.py", "tests/ConfTest.py", "tests/__init__.py", "tests/sitecustomize.py"),
        *("tests/pytest.ini", "tests/package.json", "test.pth", "tests/.gitattributes", "app2.py"),
        *(".github/workflows/test.yml", "tests/CLAUDE.md", "test/vitest.config.ts", "pytest.py"),
        *(
            "test/__mocks__/fs.js",
            "spec/spec_helper.rb",
            "tests/a b.py",
            "-test.py",
            "tests/a\n.py",
        ),
    ],
)
def test_one_that_loads_itself_or_is_no_test_is_not(tmp_path, path):
    assert not taken(tmp_path, {path: b"text\n"})


@pytest.mark.parametrize("content", [b"\xff\xfe", b"a\0b", b"\x1b[2J", b"", b"a" * (MAX_BYTES + 1)])
def test_one_that_is_not_text_or_too_large_is_not(tmp_path, content):
    assert not taken(tmp_path, {"test_a.py": content})


def test_only_so_many_are_taken(tmp_path):
    assert len(taken(tmp_path, {f"test_{n}.py": b"a\n" for n in range(30)})) == MAX_FILES


@pytest.mark.parametrize(
    "saved",
    [
        str,
        lambda it: "\ufeff" + it.replace("\n", "\r\n").rstrip(),
        lambda it: it.replace("\n+\n", "\n\n").replace("+# Run: x", "# Run: x"),
    ],
)
def test_the_patch_is_read_as_git_reads_it_however_it_was_saved(checkout, saved):
    files = {"test_a": "diff --git a/x b/x\n--- /dev/null\n\n++ b\n# Run: x\n", "test_b": "\x0cb\n"}
    patch = read_patch(saved(f"# Test: A \n# Run: sh test_a\n\n{diff_adding(files)}"))
    assert patch.files == files and [each.command for each in patch.tests] == ["sh test_a"]
    (checkout / "patch").write_text(patch.diff)
    git(checkout, "apply", "--recount", "patch")
    assert {path: (checkout / path).read_text() for path in files} == files


@pytest.mark.parametrize(
    ("code", "output", "fails_with", "why"),
    [
        (1, "E  assert 1 == 2\n1 failed in 0.1s", "1  ==  2", ""),
        (0, "3 passed, 1 skipped in 0.1s", "", ""),
        (0, "running 0 tests\nrunning 1 test", "", ""),
        (2, "No module named 'shelf.export'", "No module named 'shelf.export'", ""),
        (2, "No module named 'yaml'\n1 error", "1 error", "environment"),
        (1, "Error: Cannot find module 'mocha'", "", "environment"),
        (1, "DeprecationWarning: old", "1 == 2", "another reason"),
        (127, "", "", "could not be run"),
        (0, "== 1 skipped, 2 warnings in 0.01s ==", "", "no test"),
        (5, "no tests ran in 0.01s", "", "no test"),
        (0, "Ran 1 test in 0.000s\n\nOK (skipped=1)", "", "no test"),
        (0, "# tests 3\n# pass 0\n# fail 0", "", "no test"),
        (0, "\n  0 passing (1ms)", "", "no test"),
        (0, "ok  \tshop/a\t0.01s [no tests to run]", "", "no test"),
        (0, "ok  \tshop/a\t0.01s [no tests to run]\nok  \tshop/b\t0.02s", "", ""),
        (0, "running 0 tests", "", "no test"),
        (1, "SyntaxError: invalid syntax", "", "did not say"),
        (1, "", "", ""),
        pytest.param(0, ".\n\n" * 80_000, "", "", id="pages of dots"),
    ],
)
def test_a_result_counts_only_for_the_right_reason(code, output, fails_with, why):
    test = WrittenTest(name="A", command="a", today="fails", fails_with=fails_with)
    found = why_invalid(test, code, output)
    assert why in found and bool(found) == bool(why)


def test_of_the_home_folder_only_toolchains_are_readable_and_no_token_is_passed(home, tmp_path):
    for path in (".local/bin/uv", ".local/lib/a", ".nvm/v1/bin/node", ".nvm/v1/lib/a", "bin/go"):
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        (home / path).touch(0o755)
    (home / "lib").mkdir()
    for folder in ("bin", "lib", ".git"):
        (home / "dotfiles" / folder).mkdir(parents=True)
    (home / "dotfiles/bin/git").touch(0o755)
    environment = {
        "HOME": str(home),
        "PATH": f"{home}/.local/bin:{home}/.nvm/v1/bin:{home}/bin:{home}/dotfiles/bin:.",
        "PIP_INDEX_URL": "https://me:hunter2@example.com/simple",
        "UV_INDEX_URL": "https://example.com/hunter2hunter2hunter2/simple",
        "GOPROXY": "https://example.com/go",
        "NPM_TOKEN": "hunter2",
    }
    online, offline = confinements(environment, tmp_path, tmp_path / "home", tmp_path / "cache")
    inside = {str(it.relative_to(home)) for it in offline.readable if it.is_relative_to(home)}
    assert inside == {".local/bin/uv", ".nvm/v1", "bin/go", "dotfiles/bin/git"}
    assert online.variables["GOPROXY"] and "hunter2" not in repr((online, offline))
