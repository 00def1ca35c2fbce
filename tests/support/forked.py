"""The `ploomy` command as a real process, forked from one that has done its imports.

They take most of two seconds, and a test of `kill -9` starts Ploomy fifteen times.
"""

import multiprocessing
import os
import resource
import signal
import sys
from pathlib import Path
from tempfile import mkdtemp

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.warmed_up"])


class Forked:
    def __init__(
        self, arguments, environment, root, cwd, stdin="", max_file_bytes=None, terminal=None
    ):
        self._streams = Path(mkdtemp(dir=root, prefix="streams-"))
        (self._streams / "0").write_text(stdin)
        given = [str(each) for each in arguments], environment, cwd, self._streams, max_file_bytes
        self._process = _CONTEXT.Process(target=_run, args=(*given, terminal))
        self._process.start()
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._process.join()

    def send_signal(self, number):
        if self._process.is_alive():
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def wait(self):
        """Sets `returncode`, `stdout` and `stderr`."""
        self._process.join(120)
        self.returncode = self._process.exitcode
        assert self.returncode is not None, "it never ended"
        self.stdout, self.stderr = ((self._streams / name).read_text() for name in "12")
        return self


def _run(arguments, environment, cwd, streams, max_file_bytes, terminal):
    from ploomy.cli.app import main

    os.setsid()
    os.chdir(cwd)
    os.umask(0o022)
    os.environ.clear()
    os.environ.update(environment)
    for number in range(3):
        os.dup2(os.open(streams / str(number), os.O_RDWR | os.O_CREAT, 0o600), number)
        if terminal:
            os.dup2(os.open(terminal, os.O_RDWR), number)
    sys.stdin, sys.argv = os.fdopen(0), ["ploomy", *arguments]
    if terminal:
        sys.stdout, sys.stderr = (os.fdopen(number, "w", buffering=1) for number in (1, 2))
    if max_file_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))
    main()
