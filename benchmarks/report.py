"""The rows that measures return, and the table made of them."""

import os
import platform
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    """`met` is None for a figure that has no goal."""

    measure: str
    result: str
    goal: str = "none"
    met: bool | None = None


def table(rows):
    verdicts = {True: "met", False: "**missed**", None: ""}
    lines = [f"| {r.measure} | {r.result} | {r.goal} | {verdicts[r.met]} |" for r in rows]
    return "\n".join(["| Measure | Result | Goal | |", "|---|---|---|---|", *lines])


def hardware():
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{_processor()}, {os.cpu_count()} cores, {memory:.0f} GiB, "
        f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    )


def _processor():
    if sys.platform == "darwin":
        brand = ["sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.check_output(brand, text=True).strip()
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, "unnamed processor")
