import subprocess
import sys
from pathlib import Path

PROGRAM = """
from ploomy.model.values import Value

class Work(Value):
    version: int

class Plan(Value):
    work: Work | None
    state: str

def change(plan: Plan) -> None:
    plan.but(work__version=2, state="DONE").but(work=None)
    plan.but(work__verison=2)
    plan.but(state=3)
    plan.but(work__version="2")
    plan.but(state__version=2)
    plan.but(**{"state": 3})
"""


def test_mypy_refuses_a_change_with_a_wrong_name_or_value(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    command, root = [sys.executable, "-m", "mypy", program], Path(__file__).parent.parent
    report = subprocess.run(command, cwd=root, capture_output=True, text=True).stdout
    lines = PROGRAM.split("\n")
    refused = {int(each.split(":")[1]) for each in report.splitlines() if ": error:" in each}
    assert [lines[number - 1] for number in sorted(refused)] == lines[-6:-1]
