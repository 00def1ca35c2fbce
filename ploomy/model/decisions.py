"""What people have decided, and who they were."""

from typing import NamedTuple

from ploomy.model.answers import OPTION_LETTERS
from ploomy.model.values import Value
from ploomy.templating import sentence


def label(number: int, option: int) -> str:
    return f"{number}{OPTION_LETTERS[option - 1]}"


class Decision(Value):
    """An option that someone took. All its words are the planner's."""

    number: int
    option: int  # from 1; 0 where the issue's author answered in words
    question: str = ""  # empty for a choice under To confirm
    text: str
    other: str  # the course that was not taken
    by: str = ""  # a maintainer's login, where it is known

    @property
    def label(self) -> str:
        return label(self.number, self.option)

    @property
    def words(self) -> str:
        return f"{sentence(self.question)} {sentence(self.text)}".strip()


class Decided(Value):
    """What the rules know of the decisions behind one version. Only a model can read words."""

    by_maintainers: tuple[Decision, ...] = ()
    by_author: tuple[Decision, ...] = ()  # where the issue's author is no maintainer
    maintainers_in_words: tuple[str, ...] = ()  # their logins
    author_in_words: bool = False


class EarlierChoice(NamedTuple):
    """What a maintainer decided on another issue of the repository."""

    issue: int
    text: str
