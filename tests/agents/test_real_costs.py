"""What we take a run to cost, held against what the real Claude says."""

import pytest

from ploomy.agents.claude import Claude
from ploomy.clock import Clock
from ploomy.model.answers import Review
from tests.agents.test_real_clis import READ, subscribe

CACHED = {
    "input_tokens": 100,
    "cache_read_input_tokens": 50_000,
    "cache_creation_input_tokens": 3000,
    "cache_creation": {"ephemeral_5m_input_tokens": 1000, "ephemeral_1h_input_tokens": 2000},
}
MODELS = ("opus", "fable", "sonnet", "haiku", "claude-fable-5")
EARLIER_MODELS = ("claude-opus-4-5", "claude-sonnet-4-5", "claude-haiku-4-5")


def cost_without(words, agent, request):
    output = request.folder / "stdout"
    assert words in output.read_text()
    output.write_text(output.read_text().replace(words, words[:-1] + '-gone"'))
    return agent.report(request.folder, Review).cost


@pytest.mark.parametrize("model", [*MODELS, *EARLIER_MODELS])
async def test_a_run_that_died_is_priced_as_claude_would_have(real, models, ask, model):
    models.usage = CACHED
    agent, request = Claude(real, model, Clock()), ask()
    cost = (await agent.run(request)).cost
    assert cost_without('"type":"result"', agent, request) == pytest.approx(cost)


@pytest.mark.parametrize("model", ["opus", "one-that-we-have-no-price-for"])
async def test_cost_is_right_without_the_field_that_is_marked_internal(real, models, ask, model):
    agent, session = Claude(real, model, Clock()), None
    for usage, tools in (({"input_tokens": 1000}, [READ]), (CACHED, [])):
        models.usage = usage
        models.use_tools("review", *tools)
        request = ask(resume=session)
        report = await agent.run(request)
        session = report.session
        without = cost_without('"model_usage_since_last_result"', agent, request)
        assert without == pytest.approx(report.cost)


async def test_credits_that_are_spent_within_the_limits_are_noticed(real, models, ask, home):
    subscribe(home)
    del real["ANTHROPIC_API_KEY"]
    limit = {"status": "allowed", "overage-in-use": "true"}
    models.headers = {f"anthropic-ratelimit-unified-{name}": limit[name] for name in limit}
    assert (await Claude(real, None, Clock()).run(ask())).extra_usage
