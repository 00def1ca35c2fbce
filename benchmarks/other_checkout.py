"""Runs these benchmarks on another checkout's Ploomy, with that checkout's libraries.

The measures are ours. What must fit the product's insides is the other checkout's own: the tests'
stand-ins, and the two modules here that build a daemon or write to its database.
"""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

PYTHON = ".venv/bin/python"
PACKAGES = ("ploomy", "plancia_bridge", "tests")
FITTED = ("benchmarks/history.py", "benchmarks/simulated.py")


def benchmark(checkout: Path, *arguments: str) -> bytes:
    """What `python -m benchmarks` prints there."""
    checkout = checkout.resolve()
    with TemporaryDirectory(prefix="ploomy-benchmark-") as folder:
        shutil.copytree(Path(__file__).parent, Path(folder, "benchmarks"))
        for name in PACKAGES:
            Path(folder, name).symlink_to(checkout / name)
        for name in FITTED:
            shutil.copyfile(checkout / name, Path(folder, name))
        command = [str(checkout / PYTHON), "-m", "benchmarks", *arguments]
        return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE).stdout
