import subprocess
from pathlib import Path

CLONE = Path(__file__).parents[2]


def install(machine, *arguments):
    machine.tool("dirname", 'echo "${2%/*}"')
    script = CLONE / "deploy/install-daemon.sh"
    return subprocess.run([script, *arguments], capture_output=True, text=True)


def test_without_uv_it_says_where_to_get_it(machine):
    done = install(machine)
    assert done.returncode == 1 and "docs.astral.sh/uv" in done.stderr


def test_it_reinstalls_from_the_clone_and_looks_there_for_a_dot_env(machine):
    tools = machine.world.clis.bin
    machine.tool("uv", f'if [ "$2" = dir ]; then echo "{tools}"; else echo "uv $*"; fi')
    machine.tool("ploomy", 'echo "$PWD: $*"')

    assert install(machine).stdout.splitlines()[1:] == [
        f"uv tool install --quiet --force --reinstall-package ploomy {CLONE}",
        f"{CLONE}: service install",
    ]
    given = install(machine, "--env-file", "my.env").stdout
    assert given.endswith(f"{Path.cwd()}: service install --env-file my.env\n")
