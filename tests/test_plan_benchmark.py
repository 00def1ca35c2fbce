import json
import os
import subprocess
from pathlib import Path

import pytest

from benchmarks.plans import planner
from benchmarks.plans.command import main
from benchmarks.plans.stages import changes, choices_in
from benchmarks.plans.tasks import StageFailed
from tests.support.clis import StandInClis

QUESTION = {"question": "Greet whom?", "options": ["All", "Nobody"], "recommended": 1, "why": ""}
SOUND = {"solves": True, "solves_why": "It greets.", "misses": [], "harmful": [], "needless": []}
# The benchmark's own schemas are answered from files, and a copy is kept of what each run saw.
CLAUDE = """#!/bin/sh
for title in ControlPlan Picks Judgement; do
  case "$*" in *'"title":"'$title'"'*)
    seen=$(mktemp -d "{folder}/seen-$title.XXXXXX")
    cp -R . "$seen/cwd"; cat > "$seen/prompt"
    grep -qs 'Plain plan' plan_A.md && title=$title-swapped
    exec cat "{folder}/$title.json" ;;
  esac
done
exec "{stand_in}" "$@"
"""


def judgement(ours, theirs):
    return {
        ours: SOUND,
        theirs: SOUND | {"solves": False, "harmful": ["Deletes greet."]},
        "correctness_rank": {ours: 1, theirs: 2},
        "reading_rank": {ours: 2, theirs: 1},
        "correctness_why": "One keeps greet.",
        "reading_why": "One is shorter.",
    }


def git(folder, *arguments):
    author = ("-c", "user.name=A", "-c", "user.email=a@example.com")
    return subprocess.check_output(["git", "-C", folder, *author, *arguments], text=True).strip()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def files_in(folder):
    return {str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def run(tmp_path):
    clone = tmp_path / "clones/hello"
    write(clone, {"app.py": "def greet(): ...\n", "large.bin": "absent from the mirror"})
    git(clone, "init", "-q")
    git(clone, "add", ".")
    git(clone, "commit", "-qm", "Base")
    base, large = git(clone, "rev-parse", "HEAD", "HEAD:large.bin").split()
    write(clone, {"app.py": "def greet(name): ...\n"})
    git(clone, "commit", "-qam", "Solution")
    (clone / ".git/objects" / large[:2] / large[2:]).unlink()
    task = {
        "instruction.md": "## Task\n\nGreet by name.\n\n## General instructions\n\nUse Docker.\n",
        "task.toml": '[metadata]\nrepo = "hello"\nnarrative.solution = "A parameter."\n',
        "environment/Dockerfile": f"RUN git reset --hard {base}\n",
        "solution/oracle.patch": "+def greet(name): ...\n",
        **dict.fromkeys(("tests/verify/verify.py", "tests/run_judge.py", "tests/ssb_lib/a.py"), ""),
    }
    write(tmp_path / "dataset/tasks/greet", task)
    folders = [f"--{name}={tmp_path / name}" for name in ("dataset", "clones", "out")]
    return lambda *arguments: main([*folders, "--tasks", "greet", *arguments])


@pytest.fixture
def clis(tmp_path, monkeypatch):
    clis = StandInClis(tmp_path / "clis")
    answers = {
        "ControlPlan": {"plan": "Plain plan."},
        "Picks": {"picks": [{"choice": 1, "option": 2}]},
        "Judgement": judgement("A", "B"),
        "Judgement-swapped": judgement("B", "A"),
    }
    for title, answer in answers.items():
        event = {"type": "result", "subtype": "success", "structured_output": answer}
        write(tmp_path, {f"{title}.json": json.dumps(event) + "\n"})
    write(tmp_path, {"bin/claude": CLAUDE.format(folder=tmp_path, stand_in=clis.bin / "claude")})
    (tmp_path / "bin/claude").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{clis.bin}:{os.environ['PATH']}")
    return clis


def test_both_arms_are_planned_judged_blind_and_not_run_twice(
    run, clis, tmp_path, capsys, monkeypatch
):
    clis.answer("questions", {"questions": [QUESTION]}, {"questions": []})
    assert run("--stages", "plan", "control", "answer", "judge") == 0
    plan = json.loads((tmp_path / "out/greet/plan.json").read_text())
    assert plan["plan"] == plan["json"]["markdown"] and "## Review" not in plan["plan"]
    assert len(plan["runs"]) == sum(call.cli == "claude" for call in clis.calls)
    [control], [picks], [judge] = (
        tmp_path.glob(f"seen-{title}.*") for title in ("ControlPlan", "Picks", "Judgement")
    )
    assert (control / "prompt").read_text().endswith("request\n\nGreet by name.\n")
    assert files_in(picks / "cwd") == {"request.md", "what_really_happened.md"}
    assert files_in(judge / "cwd") == files_in(picks / "cwd") | {
        *("plan_A.md", "plan_B.md", "repo/app.py", "tests/verify/verify.py")
    }
    assert not any("Written against" in file.read_text() for file in judge.glob("cwd/plan_*"))
    printed = capsys.readouterr().out
    assert "| greet | loss | win | yes : no | 0 : 1 | 0 : 0 |" in printed
    assert "With the questions answered: 0 judged" in printed

    revised = json.dumps(plan["json"] | {"markdown": "Greet nobody.\n"})
    script = f'printf "%s\\n" "$@" > {tmp_path}/arguments; printf %s "$0"'
    monkeypatch.setattr(planner, "PLOOMY", ("sh", "-c", script, revised))
    assert run("--losses") == 0
    assert (tmp_path / "arguments").read_text() == (
        "revise\n--yes\n--json\nGreet whom?\nI choose: Nobody\nInstead of: All\n"
    )
    assert len(list(tmp_path.glob("seen-*"))) == 4
    printed = capsys.readouterr().out
    assert "With the questions answered: 1 judged" in printed
    assert "- control fails: It greets.\n  - harmful: Deletes greet." in printed


def test_the_code_holds_nothing_of_a_later_commit(run, tmp_path):
    assert run("--stages", "code") == 0
    code = tmp_path / "out/code/greet/hello"
    kinds = git(code, "cat-file", "--batch-all-objects", "--batch-check=%(objecttype)")
    assert sorted(kinds.split()) == ["blob", "commit", "tree"]
    assert Path(code, "app.py").read_text() == "def greet(): ...\n"
    assert git(code, "status", "--porcelain") == ""


def test_a_stage_that_fails_leaves_no_result(run, tmp_path, capsys):
    assert run("--stages", "judge") == 1
    assert "`plan` must come first" in capsys.readouterr().err
    assert not (tmp_path / "out/greet").exists()


def test_only_a_pick_that_was_offered_and_not_taken_asks_for_a_change():
    offered = {"assumptions": ["Keep it.", "Log it."], "alternatives": ["Drop it.", ""]}
    choices = choices_in({"questions": [QUESTION], "json": offered})
    picks = [{"choice": 1, "option": 1}, {"choice": 2, "option": 2}]
    assert changes(choices, picks) == [
        "Which should it be?\nI choose: Drop it.\nInstead of: Keep it."
    ]
    with pytest.raises(StageFailed, match="not offered"):
        changes(choices, [{"choice": 3, "option": 1}])


def test_the_reviewers_words_are_not_counted_as_the_planners():
    answers = [{"cases": ["a b"]}, {"steps": ["a b c"]}, {"findings": ["a"]}]
    answers.append({"steps": None, "edits": [{"find": "a", "replace": "d"}]})
    assert planner.planner_words(answers) == (5, 3)
