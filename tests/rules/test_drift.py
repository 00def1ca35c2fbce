"""When a plan is called stale, and what is named."""

import pytest

from ploomy.rules.drift import Comparison, drift
from ploomy.text.step_files import cited_in

COMMIT = "a" * 40
PYTHON = '''\
LIMIT = 3


class Reader:
    def close(self):
        pass


class Writer:
    @logged(
        1,
    )
    def write(
        self, text
    ):
        header = """
[at the margin]
"""
# a comment at the margin

        return header + text

    # About closing.
    def close(self):
        pass


@overload
def load(x: int): ...
def load(x):
    return x
'''
SCRIPT = """\
const pad = (text) => {
  const all = `
at the margin`
  return all + text
}
exports.trim = function (text) {
  return text
}
"""
C = "int run(void)\n{\n#ifdef X\n    stop();\n#endif\n    return 0;\n}\n\nint other;\n"
NEWS = "# News\n\n## Unreleased\n\n  * One.\n"
FILES = {"a.py": PYTHON, "a.js": SCRIPT, "a.c": C, "NEWS.md": NEWS}


def link(path, line):
    return f"[`{path}`](https://github.example/a/b/blob/{COMMIT}/{path}#L{line})"


def plan(files, section="## Steps\n\n### 1. Do it"):
    return f"# Title\n\nWritten against `{COMMIT}`.\n\n{section}\n\n{files}\n\nWords.\n"


def reasons(text, changes):
    after = FILES | changes  # each text stands for its own blob
    contents = {each: each.encode() for each in (*FILES.values(), *after.values()) if each}
    return [each.described() for each in drift(Comparison(cited_in(text), FILES, after), contents)]


EDITS = {
    "moved down": ("a.py", 13, "LIMIT", "import os\nLIMIT", None),
    "line endings": ("a.py", 13, "\n", "\r\n", None),
    "an edit elsewhere": ("a.py", 13, "= 3", "= 4", None),
    "the next method's comment": ("a.py", 13, "About closing", "Closes", None),
    "a method added below": (
        "a.py",
        11,
        "    # About",
        "    def new(self): ...\n    # About",
        None,
    ),
    "its last line": ("a.py", 13, "header + text", "text", "write changed"),
    "a line added at its end": ("a.py", 13, "+ text\n", "+ text\n        x()\n", "write changed"),
    "its decorator": ("a.py", 13, "1,", "2,", "write changed"),
    "renamed": ("a.py", 13, "def write(", "# was write\n    def put(", "write is gone"),
    "a constant": ("a.py", 1, "= 3", "= 4", "LIMIT changed"),
    "its namesake": ("a.py", 5, "pass\n\n\n@", "stop()\n\n\n@", None),
    "it, beside a namesake": ("a.py", 5, "pass\n\n\nclass", "stop()\n\n\nclass", "close changed"),
    "the body of an overload": ("a.py", 29, "return x", "return 0", "load changed"),
    "a line with no name": ("a.py", 21, "header + text", "text", "the code at line 21 changed"),
    "a line past the end": ("a.py", 99, "= 3", "= 4", None),
    "below a template string": ("a.js", 1, "all + text", "text", "pad changed"),
    "the next function": ("a.js", 1, "return text", "return 0", None),
    "an export removed": ("a.js", 6, "exports.trim", "exports.cut", "trim is gone"),
    "a brace on its own line": ("a.c", 1, "return 0", "return 1", "run changed"),
    "below the last brace": ("a.c", 1, "other", "another", None),
    "an entry under a cited heading": ("NEWS.md", 3, "One.", "One.\n  * Two.", None),
}


@pytest.mark.parametrize(("path", "line", "old", "new", "reason"), EDITS.values(), ids=EDITS)
def test_only_a_change_to_the_cited_code_counts(path, line, old, new, reason):
    assert old in FILES[path]
    found = reasons(plan(link(path, line)), {path: FILES[path].replace(old, new)})
    assert found == ([f"{path} ({reason})"] if reason else [])


@pytest.mark.parametrize(
    ("files", "changes", "expected"),
    [
        ("`NEWS.md`", {"NEWS.md": "All new."}, []),
        ("`NEWS.md`", {"NEWS.md": None}, ["NEWS.md (renamed or deleted)"]),
        ("`a.c` (read)", {"a.c": None}, ["a.c (renamed or deleted)"]),
        ("`a.c` (delete)", {"a.c": None}, []),
        ("`b.py` (new), `b.py`", {"b.py": "x"}, ["b.py (created)"]),
        ("`never.py`", {}, []),
        ("`a.py::Writer.write`, `a.py:1`", {"a.py": "LIMIT = 3"}, ["a.py (write is gone)"]),
    ],
)
def test_a_file_counts_when_it_is_missed_or_in_the_way(files, changes, expected):
    assert reasons(plan(files), changes) == expected


def test_a_plan_of_the_first_release_is_judged_by_its_list_of_files():
    text = plan(f"- **modify** {link('a.py', 1)}, `LIMIT`: Raise it.", "## Files")
    assert reasons(text, {"a.py": PYTHON + "more = 1\n"}) == []
    assert reasons(text, {"a.py": "LIMIT = 4\n"}) == ["a.py (LIMIT changed)"]
