import re
from pathlib import Path

from tests.walkthrough.story import play


def steady(text, world):
    """Without what differs from one run to the next."""
    text = text.replace(world.hub.web_url, "https://github.example")
    text = re.sub(r"\b[0-9a-f]{40}\b|(?<=`)[0-9a-f]{7}(?=`)", "COMMIT", text)
    return re.sub(
        r"(?<=questions-)\w+|(?<=STEP_OF: )\w+|(?<=issuecomment-)\d+|(?<=answer-)\d+|\b\d{10}\b",
        "ID",
        text,
    )


async def test_every_comment_the_plan_and_the_prompts_read_as_reviewed(world, snapshot):
    told = []
    await play(world, lambda heading, text: told.append((heading, text)))
    shown = "\n\n".join(
        f"=== {heading}\n{text}" for heading, text in told if "board" not in heading
    )
    assert steady(shown, world) == snapshot(name="conversation")
    readme = steady((Path(__file__).parents[1] / "README.md").read_text(), world)
    quoted = [
        line[2:]
        for line in readme.partition("## On an issue")[2].splitlines()
        if line.startswith("> ")
    ]
    assert len(quoted) > 10
    assert set(quoted) <= set(steady(shown, world).splitlines())
    calls = [*world.calls, *(call for call in world.clis.calls if call.phase == "cases")]
    prompts = {call.prompt.partition("\n## Material")[0]: None for call in calls}
    assert steady("\n\n=====\n\n".join(prompts), world) == snapshot(name="prompts")
