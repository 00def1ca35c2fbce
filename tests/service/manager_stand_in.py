"""Stands in for `systemctl` and `launchctl`: records each call, and keeps jobs as files.

With a file named `live` in its folder, it runs a job's exact command in its exact environment.
"""

import json
import os
import re
import signal
import sys
import time
from pathlib import Path

folder, program, *arguments = Path(sys.argv[1]), *sys.argv[2:]
with (folder / "calls").open("a") as calls:
    print(json.dumps([program, *arguments]), file=calls)
verb, *rest = (each for each in arguments if not each.startswith("-"))
name = Path(rest[-1]).name.removesuffix(".plist") if rest else ""
job, definition, ended = (folder / f"{name}.{kind}" for kind in ("job", "file", "ended"))


def words(unit, key):
    line = re.search(f"(?m)^{key}=(.*)", unit)[1].replace("%%", "%")
    line = line.replace("$$", "$") if key == "ExecStart" else line
    return [json.loads(word) for word in re.findall(r'"(?:\\.|[^"\\])*"', line)]


def start():
    stop()
    ended.unlink(missing_ok=True)
    job.write_text("")
    if not (folder / "live").exists():
        return
    import plistlib  # slow to import, and few calls come this far
    import subprocess

    content = Path(definition.read_text()).read_bytes()
    if program == "launchctl":
        agent = plistlib.loads(content)
        argv, env = agent["ProgramArguments"], agent["EnvironmentVariables"]
    else:
        argv = words(content.decode(), "ExecStart")
        env = dict(each.split("=", 1) for each in words(content.decode(), "Environment"))
    if not os.fork():
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        process = subprocess.Popen(argv, env=env, cwd="/", start_new_session=True)
        job.write_text(str(process.pid))
        ended.write_text(str(process.wait()))
        os._exit(0)


def running():
    return job.exists() and not ended.exists()


def stop():
    if running() and job.read_text():
        os.kill(int(job.read_text()), signal.SIGTERM)
        while running():
            time.sleep(0.02)
    job.unlink(missing_ok=True)


if (folder / "refusal").exists():
    sys.exit((folder / "refusal").read_text())
if verb == "bootstrap" and job.exists():
    sys.exit("Bootstrap failed: 5: Input/output error")
if verb == "bootstrap" or (program, verb) == ("systemctl", "enable"):
    definition.write_text(rest[-1])
if verb in ("bootstrap", "kickstart", "restart"):
    start()
elif verb in ("bootout", "disable"):
    stop()
elif verb == "is-active":
    sys.exit(0 if running() else 3)
elif verb == "print":
    print("\tstate = running\n\tpid = 4242" if running() else "\tstate = not running")
    sys.exit(0 if job.exists() else 113)
