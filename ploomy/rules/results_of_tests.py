"""Whether a test's result says anything about the code. Only a failure's reason can tell."""

import re

from ploomy.model.answers import WrittenTest

_CANNOT_EXECUTE = (126, 127)
_ENVIRONMENT = re.compile(
    r"(?im)command not found|^\S*sh: .*: not found$|No module named|ModuleNotFoundError"
    r"|Cannot find (?:module|package)|ERR_MODULE_NOT_FOUND|cannot load such file"
    r"|error while loading shared libraries|Read-only file system|No space left on device"
    r"|Could not resolve host|name resolution|ENOTFOUND|EAI_AGAIN|Network is unreachable"
    r"|can't open file|file or directory not found|^ERROR: not found:|Could not find '"
)
# As pytest, unittest, Node, Jest, Vitest, Mocha, Go and Cargo say it. A margin must not span
# lines, or a few pages of blank ones take an hour to search.
_NOTHING_RAN = re.compile(
    r"(?im)\bno tests (?:ran|found|to run)\b|No test files found|^Ran 0 tests|^running 0 tests"
    r"|^Ran (\d+) tests? in \S+\s+OK \(skipped=\1\)"
    r"|^[^\w\n]*+(?:0 passing|pass 0\n[^\w\n]+fail 0"
    r"|(?:\d+ (?:skipped|deselected|xfailed|warnings?),? )+in [\d.]+s"
    r"|Tests:? +\d+ skipped(?:, \d+ total| \(\d+\))$)"
)
# Go and Cargo report on each package, and most of those hold no test of that name.
_A_PACKAGE_RAN = re.compile(r"(?m)^running [1-9]|^ok[ \t]+\S+\t\S+$|^--- FAIL")


def why_invalid(test: WrittenTest, exit_code: int, output: str) -> str:
    """Empty where it ran cleanly, whether it passed or failed."""
    if exit_code in _CANNOT_EXECUTE:
        return "its command could not be run"
    expected = " ".join(test.fails_with.split())
    as_expected = bool(expected) and expected in " ".join(output.split())
    # A feature's test may well fail for want of the new module, and its writer then says so.
    is_meant = as_expected and _ENVIRONMENT.search(expected)
    if exit_code and not is_meant and (found := _ENVIRONMENT.search(output)):
        return f"it fails for a reason of the environment's: {found[0].strip()[-80:]}"
    ran_nothing = _NOTHING_RAN.search(output) and not _A_PACKAGE_RAN.search(output)
    if ran_nothing and not (exit_code and as_expected):
        return "its command ran no test"
    if exit_code and test.today == "fails" and not as_expected:
        if expected:
            return "it fails for another reason than its writer gave"
        if output.strip():
            return "its writer did not say which words of its output show why it fails"
    return ""
