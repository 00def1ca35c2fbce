"""What a plan with tests spends on its copies of the code.

copies: The real Codex's sandbox, so PLOOMY_TEST_CLIS must be set, and no model. Each project has
2,000 files of its own, and its `setup` downloads real packages from this machine's registries. The
time is that of all that Ploomy does round a plan's two runs with tests: each time the canary, the
copy, `setup`, two fresh copies of the result, one test, and their removal. The first plan starts
with an empty download cache, and the second with the first one's.
"""

import asyncio
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.report import Row
from tests.support.checkout import git

FILES = {f"src/part{n // 100}/file{n}.txt": f"{n}\n" for n in range(2_000)}
PYPROJECT = """[project]
name = "sample"
version = "1"
dependencies = ["pytest>=8,<10", "sqlalchemy>=2,<3", "rich>=13,<17"]
"""
PACKAGE = json.dumps({"devDependencies": {"mocha": "10", "eslint": "8", "typescript": "5"}})
PROJECTS = {
    "uv": ("pyproject.toml", PYPROJECT, "uv sync", "uv run python -c 'import sqlalchemy'"),
    "npm": ("package.json", PACKAGE, "npm install --no-audit", "npx mocha --version"),
}


def copies() -> Iterator[Row]:
    if "PLOOMY_TEST_CLIS" not in os.environ:
        yield Row("Copies for a plan with tests", "not measured: PLOOMY_TEST_CLIS is not set")
        return
    for name, (manifest, text, setup, command) in PROJECTS.items():
        with TemporaryDirectory(prefix="ploomy-benchmark-") as root:
            code = Path(root, "code")
            for path, content in (FILES | {manifest: text}).items():
                (code / path).parent.mkdir(parents=True, exist_ok=True)
                (code / path).write_text(content)
            git(code, "init", "-q")
            first, second = (asyncio.run(_plan(Path(root), setup, command)) for _ in range(2))
        yield Row(
            f"Copies and `setup` for a plan with tests, {name} project of 2,000 files",
            f"first plan {first:.1f} s, second {second:.1f} s",
        )


async def _plan(root: Path, setup: str, command: str) -> float:
    # Imported here, since a checkout that is measured beside this one may not have them.
    from ploomy.agents.codex import Codex
    from ploomy.clock import Clock
    from ploomy.model.answers import WrittenTest
    from ploomy.pipeline.runs import publishing_filter
    from ploomy.sandbox.sandbox import Project, sandbox_for
    from ploomy.settings import Settings
    from tests.support.models import real_codex_package

    path = f"{real_codex_package()}/bin:{os.environ['PATH']}"
    passed = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "PYENV_ROOT")
    environment = {name: os.environ[name] for name in passed if name in os.environ}
    environment |= {"HOME": str(root / "home"), "PATH": path}
    settings = Settings(home=root / "home", work_dir=root / "work", environment=environment)
    tools = settings, Codex(environment, None, Clock()), publishing_filter(settings, root)
    start = time.monotonic()
    for _ in ("cases", "aligning"):
        async with sandbox_for(Project("sample", root / "code", setup), *tools) as sandbox:
            await sandbox.copy.save()
            await sandbox.copy.new_paths()
            await sandbox.copy.restore()
            ran = await sandbox.run_test(
                WrittenTest(name="It runs", command=command, today="passes")
            )
            assert ran.passed, ran.printed
    return time.monotonic() - start
