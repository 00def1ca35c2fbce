"""Which agent plans and which reviews, and what each can do."""

from typing import Literal, NamedTuple

AgentName = Literal["claude", "codex"]


class Abilities(NamedTuple):
    # It reports dollars and signs of paid usage, and stops at a budget. Otherwise only the caps
    # on runs bound it.
    reports_cost: bool
    opens_images: bool  # by their paths; otherwise they are attached to its prompt
    longest_plan: int | None = None  # that it can review, in characters


ABILITIES: dict[AgentName, Abilities] = {
    "claude": Abilities(reports_cost=True, opens_images=True),
    # It refuses a prompt of over 1,048,576 characters, and the conversation needs room too.
    "codex": Abilities(reports_cost=False, opens_images=False, longest_plan=500_000),
}


# Whatever its role, it writes the tests, and its sandbox runs them.
TESTER: AgentName = "codex"


class Roles(NamedTuple):
    """Where the reviewer cannot work, the planner stands in, in a conversation of its own."""

    planner: AgentName = "claude"
    reviewer: AgentName = "codex"

    @property
    def second_agent(self) -> AgentName | None:
        """The one that a plan can do without."""
        return None if self.reviewer == self.planner else self.reviewer

    @property
    def in_words(self) -> str:
        if self.second_agent:
            return f"{self.planner.title()} plans, and {self.reviewer.title()} reviews."
        return f"{self.planner.title()} plans, and reviews in a separate conversation."
