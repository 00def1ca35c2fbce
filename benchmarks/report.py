"""The rows that measures return, and the table made of them."""

import os
import platform
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

VERDICTS = {True: "met", False: "**missed**", None: ""}


@dataclass(frozen=True)
class Row:
    """`met` is None for a figure that has no goal."""

    measure: str
    result: str
    goal: str = "none"
    met: bool | None = None


def table(rows: Iterable[Row]) -> str:
    lines = [f"| {r.measure} | {r.result} | {r.goal} | {VERDICTS[r.met]} |" for r in rows]
    return "\n".join(["| Measure | Result | Goal | |", "|---|---|---|---|", *lines])


def comparison(measures: Iterable[tuple[list[Row], list[Row]]]) -> str:
    """Each measure's rows from this checkout, beside those from another."""
    lines = [
        f"| {r.measure} | {other.result} | {r.result} | {r.goal} | {VERDICTS[r.met]} |"
        for ours, theirs in measures
        for r, other in zip_longest(ours, theirs, fillvalue=Row("", "", ""))
    ]
    head = "| Measure | The other checkout | This one | Goal | |"
    return "\n".join([head, "|---|---|---|---|---|", *lines])


def hardware() -> str:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{_processor()}, {os.cpu_count()} cores, {memory:.0f} GiB, "
        f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    )


def _processor() -> str:
    if sys.platform == "darwin":
        brand = ["sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.check_output(brand, text=True).strip()
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, "unnamed processor")
