"""What one run of Claude used, whether or not it lived to say so."""

from collections import Counter
from dataclasses import dataclass

from ploomy.agents.spool import Event

# Dollars for a million tokens of the dearest model, so that an estimate lets no cap be passed.
HIGHEST_PRICES = {
    "input_tokens": 15.0,
    "cache_creation_input_tokens": 30.0,
    "cache_read_input_tokens": 1.5,
    "output_tokens": 75.0,
}
CHARACTERS_PER_TOKEN = 3
REPORTED_INPUT = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


def reported(result: Event) -> Usage | None:
    # `total_cost_usd` covers a conversation's earlier runs too, and `usage` omits a cut-off reply.
    if (models := result.get("model_usage_since_last_result")) is None:
        return None
    return Usage(
        sum(model.get(kind) or 0 for model in models.values() for kind in REPORTED_INPUT),
        sum(model.get("outputTokens") or 0 for model in models.values()),
        float(sum(model.get("costUSD") or 0 for model in models.values())),
    )


class Meter:
    """Counts the tokens of each reply as it streams."""

    def __init__(self) -> None:
        self._replies: dict[str, dict[str, int]] = {}
        self._latest = _tokens({})

    def add(self, event: Event) -> None:
        match event.get("event", event):
            # A reply is announced, and then printed again with each of its blocks.
            case {"message": {"id": str(reply), "usage": dict(usage)}}:
                self._latest = self._replies.setdefault(reply, _tokens(usage))
            case {"type": "content_block_delta", "delta": dict(delta)}:
                text = delta.get("text") or delta.get("thinking") or delta.get("partial_json") or ""
                self._latest["output_tokens"] += -(-len(text) // CHARACTERS_PER_TOKEN)
            case {"type": "message_delta", "usage": dict(usage)}:
                self._latest |= {kind: count for kind, count in _tokens(usage).items() if count}

    def estimate(self) -> Usage:
        if not (tokens := sum(map(Counter, self._replies.values()), Counter[str]())):
            return Usage()
        cost = sum(count * HIGHEST_PRICES[kind] for kind, count in tokens.items()) / 1e6
        return Usage(tokens.total() - tokens["output_tokens"], tokens["output_tokens"], cost)


def _tokens(usage: Event) -> dict[str, int]:
    return {kind: usage.get(kind) or 0 for kind in HIGHEST_PRICES}
