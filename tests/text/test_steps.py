import pytest

from ploomy.text.document import step_titles
from ploomy.text.steps import standing_alone

PLAN = """\
# Plan: Notes

## Steps

### 1. Write the notes

```markdown
### 2. An example heading
```

### 2. Link them
"""


@pytest.mark.parametrize("text", [PLAN, PLAN.replace("\n", "\r\n")])
def test_check_and_split_find_the_same_steps_and_none_inside_code(text):
    titles = [title for title, _ in standing_alone(text, "the issue", None)]
    assert list(step_titles(text)) == titles == ["Write the notes", "Link them"]
