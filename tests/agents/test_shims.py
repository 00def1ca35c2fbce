"""A CLI that a version manager installed runs as one from npm does."""

import pytest

from ploomy.agents.claude import Claude
from ploomy.agents.codex import Codex
from ploomy.clock import Clock
from ploomy.model.outcomes import Answered

MANAGERS = ["mise", "volta", "asdf", "nodenv"]


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def put_behind_shim(program, manager):
    """As in real ones, a shim fails where the folder pins a version that is not installed."""
    real = program.resolve() if program.is_symlink() else program.rename(f"{program}-1.0")
    program.unlink(missing_ok=True)
    pinned = "[ -e .tool-versions ] && exit 126"
    script(
        tool := program.with_name(manager),
        f'{pinned}\n[ "$1" = which ] && echo "{real}" && exit\n'
        f'[ "$1" = exec ] && shift 2\nexec "{real}" "$@"',
    )
    match manager:
        case "mise":
            program.symlink_to(tool)
        case "volta":
            script(tool.with_name("volta-shim"), f'exec "{tool}" "$@"')
            program.symlink_to("volta-shim")
        case "asdf":
            script(program, f'# asdf-plugin: nodejs 22.1.0\nexec asdf exec "{program.name}" "$@"')
        case "nodenv":
            script(program, f'exec "{tool}" exec "$program" "$@"')
        case "pnpm":
            (program.parent / "global").symlink_to(real.parent)
            script(program, f'basedir=${{0%/*}}\n  exec node  "$basedir/global/{real.name}" "$@"')


@pytest.mark.parametrize("manager", MANAGERS)
@pytest.mark.parametrize("cli", [Claude, Codex])
async def test_a_repositorys_pinned_versions_do_not_choose_the_cli(
    clis, environment, checkout, ask, cli, manager
):
    put_behind_shim(clis.bin / cli.program, manager)
    (checkout / ".tool-versions").write_text("nodejs 16.0.0\n")
    assert isinstance((await cli(environment, None, Clock()).run(ask())).outcome, Answered)


@pytest.mark.parametrize("manager", ["mise", "pnpm"])
async def test_the_real_sandbox_starts_behind_a_shim_and_needs_no_node(real, home, manager):
    put_behind_shim(home / "bin/codex", manager)
    script(home / "bin/node", "exit 126")
    assert await Codex(real, None, Clock()).check() is None


async def test_a_shim_with_nothing_behind_it_is_reported_in_its_managers_words(clis, environment):
    put_behind_shim(clis.bin / "codex", "asdf")
    script(clis.bin / "asdf", "echo No version is set for codex >&2; exit 1")
    paused = await Codex(environment, None, Clock()).check()
    assert paused.cause == "Codex does not start. It said: No version is set for codex"
