"""`ploomy handoff`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ploomy.cli.common import AsJson, EnvFile, OptionalRef, settings_for, settings_in_checkout, warn
from ploomy.cli.views.text import plain
from ploomy.errors import PloomyError
from ploomy.model.states import UNDER_WAY

if TYPE_CHECKING:
    from ploomy.cli.chosen import Chosen

# Linux refuses a longer argument, as in `claude "$(ploomy handoff …)"`.
MAX_ARGUMENT_BYTES = 131_071


def handoff(
    context: typer.Context,
    ref: OptionalRef = None,
    step: Annotated[
        str | None, typer.Option(help="Ask for this step only, such as 2.", metavar="LABEL")
    ] = None,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Print a prompt that has a coding agent carry out a plan.

    In your own checkout: claude "$(ploomy handoff)"
    """
    from ploomy.cli.chosen import choose
    from ploomy.cli.views.screen import print_json

    chosen = choose((settings_for if ref else settings_in_checkout)(context, env_file), ref)
    prompt = hand_off(chosen, step)
    if as_json:
        print_json({"ref": chosen.card.ref, "version": chosen.delivery.version, "prompt": prompt})
    else:
        typer.echo(prompt.encode(), nl=False)


def hand_off(chosen: "Chosen", label: str | None = None) -> str:
    from ploomy.model.results import ActedOn
    from ploomy.text.document import handoff_prompt
    from ploomy.text.plan_file import parse

    plan, delivery = chosen.plan, chosen.delivery
    text = delivery.approval.text if delivery.approval else chosen.text()
    document = parse(text)
    step = document.step(label) if label is not None else None
    # Without its database, a plan that went to comments has no text to look in.
    if label is not None and text and not step:
        labels = ", ".join(each.label for each in document.steps) or "none"
        remedy = f"It has: {labels}. See `ploomy read {chosen.card.ref}`."
        raise PloomyError(f"The plan has no step {label}.", remedy)
    if delivery.drift:
        changed = ", ".join(each.path for each in delivery.drift)
        warn(f"This plan may be stale. Changed since: {changed}. `/ploomy revise` updates it.")
    if delivery.request_changed:
        warn("The issue has been reworded since this plan was written.")
    if plan.state in UNDER_WAY:
        warn(f"This is version {delivery.version}; version {plan.work.version} is under way.")
    prompt = plain(handoff_prompt(plan, delivery, text, step.label if step else label))
    if len(prompt.encode()) > MAX_ARGUMENT_BYTES:
        warn("This is too long for a command's argument. Save it to a file for the agent to read.")
    chosen.record(ActedOn(delivery.version))
    return prompt
