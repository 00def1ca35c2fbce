"""What one run of Claude used, whether or not it lived to say so."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ploomy.agents.spool import Event


class Price(NamedTuple):
    """Dollars for a million tokens. The other kinds of token are multiples of `input`."""

    input: float
    cache_read: float


# As Claude Code prices them: it takes a model that it does not know for Opus.
# The first that is part of a model's name counts.
PRICES = {
    "haiku-4": Price(1, 0.1),
    "haiku": Price(0.1, 0.01),
    "sonnet-4": Price(3, 0.3),
    "sonnet": Price(2, 0.1),
    "opus-4": Price(5, 0.5),
    "opus": Price(4, 0.2),
    "fable-5-2": Price(8, 0.2),
    "fable": Price(10, 1),
}
TIMES_INPUT = {"input": 1, "cache_write": 1.25, "kept_an_hour": 0.75, "output": 5}
CHARACTERS_PER_TOKEN = 3

Tokens = dict[str, int]  # by kind; `kept_an_hour` is the part of `cache_write` that costs more


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


def used(result: Event, meter: "Meter", *, resumed: bool) -> Usage:
    """A result's totals cover its conversation's earlier runs, and `usage` omits a cut-off reply.

    The one field that is just this run's is marked internal, so it may go.
    """
    if (models := result.get("model_usage_since_last_result")) is not None:
        return _usage(map(_totalled, models.values()), _cost_of(models))
    if not (models := result.get("modelUsage")):
        return meter.estimate()
    if not resumed:
        return _usage(map(_totalled, models.values()), _cost_of(models))
    # Taken as a share of what Claude reports, this stays near when prices change.
    ours = meter.estimate()
    whole = sum(_priced(name, _totalled(model)) for name, model in models.items())
    share = min((ours.cost or 0) / whole, 1) if whole else 0
    return Usage(ours.input_tokens, ours.output_tokens, _cost_of(models) * share)


class Meter:
    """Counts the tokens of each reply as it streams."""

    def __init__(self) -> None:
        self._replies: dict[str, tuple[str, Tokens]] = {}  # each with its model, by id
        self._latest = _streamed({})

    def add(self, event: Event) -> None:
        match event.get("event", event):
            # A reply is announced, and then printed again with each of its blocks.
            case {"message": {"id": str(reply), "usage": dict(usage)} as message}:
                first_seen = str(message.get("model")), _streamed(usage)
                _, self._latest = self._replies.setdefault(reply, first_seen)
            case {"type": "content_block_delta", "delta": dict(delta)}:
                text = delta.get("text") or delta.get("thinking") or delta.get("partial_json") or ""
                self._latest["output"] += -(-len(text) // CHARACTERS_PER_TOKEN)
            case {"type": "message_delta", "usage": dict(usage)}:
                self._latest |= {kind: count for kind, count in _streamed(usage).items() if count}

    def estimate(self) -> Usage:
        replies = self._replies.values()
        cost = sum(_priced(model, tokens) for model, tokens in replies)
        return _usage((tokens for _, tokens in replies), cost or None)


def _priced(model: str, tokens: Tokens) -> float:
    price = next((price for name, price in PRICES.items() if name in model), PRICES["opus"])
    as_input = sum(tokens[kind] * times for kind, times in TIMES_INPUT.items())
    return (as_input * price.input + tokens["cache_read"] * price.cache_read) / 1e6


def _usage(parts: Iterable[Tokens], cost: float | None) -> Usage:
    total = sum(map(Counter, parts), Counter[str]())
    return Usage(total["input"] + total["cache_write"] + total["cache_read"], total["output"], cost)


def _cost_of(models: dict[str, Event]) -> float:
    return float(sum(model.get("costUSD") or 0 for model in models.values()))


def _streamed(usage: Event) -> Tokens:
    return {
        "input": usage.get("input_tokens") or 0,
        "cache_write": usage.get("cache_creation_input_tokens") or 0,
        "kept_an_hour": (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0,
        "cache_read": usage.get("cache_read_input_tokens") or 0,
        "output": usage.get("output_tokens") or 0,
    }


def _totalled(model: Event) -> Tokens:
    return {
        "input": model.get("inputTokens") or 0,
        "cache_write": model.get("cacheCreationInputTokens") or 0,
        "kept_an_hour": model.get("cacheCreationEphemeral1hInputTokens") or 0,
        "cache_read": model.get("cacheReadInputTokens") or 0,
        "output": model.get("outputTokens") or 0,
    }
