import pytest

from ploomy.model.answers import Replacement
from ploomy.text.edits import edited, filtered, merged
from ploomy.text.filter import Filter

CLEAN = Filter(frozenset(), "", ()).for_file("", None)
TEXT = "One `a.py`.\nTwo `a.py`.\nThree.\n"


@pytest.mark.parametrize("find", ["`a.py`", "not there", "", TEXT])
def test_text_that_is_not_there_once_or_cannot_go_is_handed_back(find):
    edit = Replacement(find=find, replace="")
    assert edited(TEXT, [edit]) == (TEXT, (edit,))


def test_a_path_can_be_replaced_wherever_it_is_cited():
    edit = Replacement(find="a.py", replace="b.py", everywhere=True)
    assert edited(TEXT, [edit]) == (TEXT.replace("a.py", "b.py"), ())


def test_changes_to_neighbouring_lines_are_both_kept():
    assert merged("a\nb\nc", "A\nb\nc\nmine", "a\nB\nc") == ("A\nB\nc\nmine", ())


def test_where_both_changed_a_line_the_persons_stands_and_the_planners_is_handed_back():
    text, [gave_way] = merged("a\nb\nc", "a\nmine\nc", "a\nB\nC")
    assert (text, gave_way.find, gave_way.replace) == ("a\nmine\nC", "b", "B")


def test_the_planners_lines_are_filtered_and_a_persons_are_not():
    base = "- Press <kbd>Q</kbd>.\n- Two.\n"
    assert filtered(base.replace("Two", "<img src=x>"), base, CLEAN) == (
        "- Press <kbd>Q</kbd>.\n- `<img src=x>`."
    )


def test_a_replacement_inside_code_stays_as_it_was_written():
    base = "```\nList\n```"
    assert filtered(base.replace("List", "List<T>"), base, CLEAN) == "```\nList<T>\n```"


def test_code_whose_fence_the_planner_takes_away_is_filtered():
    assert filtered("<img src=x>", "```\n<img src=x>\n```", CLEAN) == "`<img src=x>`"
