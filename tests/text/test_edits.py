import pytest

from ploomy.citations.check import tidy
from ploomy.model.answers import Draft, Edits
from ploomy.text.edits import edited
from tests.support.phases import DRAFT

PLAN = tidy(Draft.model_validate(DRAFT))
NEW = {"path": "tests/test_app.py", "action": "create"}


def edit(*pairs, **fields):
    edits = [{"find": find, "replace": replace} for find, replace in pairs]
    return edited(PLAN, Edits.model_validate(fields | {"edits": edits}))


def test_all_but_the_edited_words_stay():
    row = PLAN.behaviour[0].but(after="Greets Ada twice")
    assert edit(("Greets Ada", "Greets Ada twice")) == (PLAN.but(behaviour=(row,)), ())


@pytest.mark.parametrize("find", ["`greet`", "not there", "", PLAN.summary])
def test_text_that_is_not_there_once_or_cannot_go_is_handed_back(find):
    draft, [unapplied] = edit((find, ""))
    assert (draft, unapplied.find) == (PLAN, find)


def test_a_path_is_replaced_wherever_it_is_cited():
    draft, _ = edit(("app.py", "main.py"))
    assert (draft.files[0].path, draft.steps[0].paths) == ("main.py", ("main.py",))
    assert "`main.py`" in draft.plan


def test_a_file_is_added_to_the_step_that_names_it_and_dropped_from_its_own():
    draft, _ = edit(("its default.", "its default. Test it in `test_app.py`."), files=[NEW])
    assert tidy(draft).steps[0].paths == (NEW["path"],)
