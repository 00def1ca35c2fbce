"""`ploomy edit`, and the revision of what a person wrote there."""

import json
import shutil
from functools import partial

import pytest

from tests.support.checkout import ploomy
from tests.support.phases import DRAFT, new_summary
from tests.support.typed_plans import SAVED, THREE_STEPS, TYPED


@pytest.fixture
def run(real_time_world, checkout):
    real_time_world.clis.answer("draft", THREE_STEPS)
    return partial(ploomy, real_time_world, checkout)


@pytest.fixture
def edit(run, tmp_path):
    def save(text, *arguments):
        (tmp_path / "mine.md").write_bytes(text.encode())
        done = run("edit", *arguments, EDITOR=f"/bin/cp {tmp_path}/mine.md")
        assert done.returncode == 0, done.stderr
        return done

    return save


def test_a_wrong_path_is_named_at_no_cost_and_the_edit_is_kept(real_time_world, run, edit):
    text = run("plan", "--yes", "Greet by name").stdout.replace("`app.py:4`", "`ap.py`")
    paid = list(real_time_world.phases)
    assert "`ap.py` does not exist. Did you mean `app.py`?" in edit(text).stderr
    assert (run("read").stdout, real_time_world.phases) == (text, paid)


def test_an_edit_is_kept_where_its_citations_cannot_be_checked(run, edit, checkout):
    text = run("plan", "--yes", "Greet by name").stdout + "\nMine.\n"
    key = json.loads(run("read", "--json").stdout)["ref"]
    shutil.rmtree(checkout / ".git")
    assert "The citations were not checked." in edit(text, key).stderr
    assert run("read", key).stdout == text


def test_a_revision_keeps_the_edit_and_cites_todays_lines(real_time_world, run, edit, checkout):
    text = run("plan", "--yes", "Greet by name").stdout
    for how in ("a note", "a section", "a step between", "a tick"):
        text = TYPED[how](text)
    assert edit(SAVED["a BOM"](SAVED["CRLF"](text))).stderr == ""
    (checkout / "app.py").write_text("\n" + (checkout / "app.py").read_text())
    real_time_world.clis.answer("revise", new_summary("Version three."))
    made = json.loads(run("revise", "Reword the summary.", "--json").stdout)
    wanted = text.replace(DRAFT["summary"], "Version three.").replace("app.py:4", "app.py:5")
    assert made["markdown"].split("\n")[3:] == wanted.split("\n")[3:]
    assert made["markdown"].split("\n")[2].startswith("Version 3. Written against")
    assert [step["label"] for step in made["steps"]] == ["1", "1.5", "2", "3"]
