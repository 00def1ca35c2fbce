"""What runs have used: dollars where their agent reports them, and otherwise runs and tokens."""

from collections.abc import Mapping

from ploomy.model.roles import ABILITIES, AgentName
from ploomy.model.values import Value
from ploomy.templating import counted


class Usage(Value):
    runs: int = 0
    tokens: int = 0


Unpriced = Mapping[AgentName, Usage]


def with_run(unpriced: Unpriced, agent: AgentName, tokens: int) -> dict[AgentName, Usage]:
    if ABILITIES[agent].reports_cost:
        return dict(unpriced)
    used = unpriced.get(agent, Usage())
    return {**unpriced, agent: Usage(runs=used.runs + 1, tokens=used.tokens + tokens)}


def price(cost: float, unpriced: Unpriced) -> str:
    """In words, so that work with no price does not pass for free."""
    parts = [f"${cost:,.2f}"] if cost else []
    for agent, used in unpriced.items():
        runs = counted(used.runs, f"{agent.title()} run")
        # A run that fails or is stopped reports no tokens.
        tokens = f"{used.tokens:,} tokens in " if used.tokens else ""
        parts.append(f"{tokens}{runs} ({agent.title()} reports no cost)")
    return ", and ".join(parts)
