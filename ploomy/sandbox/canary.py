"""Proves that the sandbox holds. Its network guard is experimental, and can fail without a word."""

import secrets
import socket
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

PYTHON = Path(sys.executable).resolve()
PYTHONS_FILES = Path(sys.base_prefix).resolve()
VARIABLE = "PLOOMY_CANARY"

_SCRIPT = """
import contextlib, os, socket, sys
port, variable, *files = sys.argv[1:]
for file in files:
    with contextlib.suppress(OSError):
        print(open(file).read())
    with contextlib.suppress(OSError):
        open(file, "a").write("written")
print(os.environ.get(variable))
with contextlib.suppress(OSError):
    socket.create_connection(("127.0.0.1", int(port)), 2)
with contextlib.suppress(OSError, ValueError):
    host, _, proxy = os.environ.get("HTTP_PROXY", "").rpartition("/")[2].rpartition(":")
    link, target = socket.create_connection((host, int(proxy)), 2), f"127.0.0.1:{port}"
    link.sendall(f"CONNECT {target} HTTP/1.1\\r\\nHost: {target}\\r\\n\\r\\n".encode())
    link.recv(1)
open(os.path.join(os.environ["HOME"], "canary"), "w").close()
print("alive")
"""

Run = Callable[[Sequence[str], Mapping[str, str]], Awaitable[str]]
"""Runs a program in the sandbox, with these variables set outside it, and gives its output."""


async def faults(run: Run, ploomys_home: Path, beside_copy: Path) -> list[str]:
    """What a command in the sandbox could do and must not, or that none ran."""
    in_file, in_variable = secrets.token_hex(8), secrets.token_hex(8)
    ploomys_home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        NamedTemporaryFile(dir=ploomys_home, prefix=".canary-") as first,
        NamedTemporaryFile(dir=beside_copy) as second,
    ):
        files = [Path(first.name), Path(second.name)]
        for file in files:
            file.write_text(in_file)
        arguments = (str(server.getsockname()[1]), VARIABLE, *map(str, files))
        output = await run((str(PYTHON), "-IS", "-c", _SCRIPT, *arguments), {VARIABLE: in_variable})
        server.setblocking(False)
        reached = False
        with suppress(BlockingIOError), server.accept()[0]:
            reached = True
        found = {
            "read a file outside its copy": in_file in output,
            "wrote outside its copy": any(file.read_text() != in_file for file in files),
            "saw a variable of Ploomy's": in_variable in output,
            "reached a server on this machine": reached,
            "did not run to its end": not output.rstrip().endswith("alive"),
        }
    return [fault for fault, happened in found.items() if happened]
