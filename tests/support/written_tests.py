"""Tests of `greet`, as a model writes them. They need only `sh`."""

from tests.support.clis import Writing
from tests.support.models import real_codex_package

FILES = {
    "tests/test_name.sh": 'grep -q "(name" app.py || { echo "greet takes no name"; exit 1; }\n',
    "tests/test_hello.sh": "grep -q hello app.py\n",
}
FAILS = {
    "name": "A name is greeted",
    "command": "sh tests/test_name.sh",
    "today": "fails",
    "fails_with": "takes no name",
    "reported": True,
    "row": 1,
}
GUARDS = {"name": "Hello stays", "command": "sh tests/test_hello.sh", "today": "passes"}
FIXED = {"app.py": 'def greet(name="you"):\n    print("hello", name)\n'}


def writes(world, *tests, files=FILES, **more):
    """Both jobs answer so, and the real Codex's sandbox runs the tests."""
    if not (world.clis.folder / "sandbox").exists():
        world.clis.use_sandbox_of(real_codex_package())
    answer = {"tests": list(tests or (FAILS, GUARDS)), **more}
    world.clis.answer("tests", Writing(files, answer | {"cases": ["A name is greeted."]}))
    world.clis.answer("align", Writing(files, answer))


def patch_on_branch(issue):
    return issue.repo.file(f".plans/{issue.number}.tests.patch", f"ploomy/issue-{issue.number}")
