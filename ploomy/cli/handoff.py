"""`ploomy handoff` and `ploomy next`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from ploomy.cli.common import (
    AppName,
    AsJson,
    EnvFile,
    OptionalRef,
    settings_for,
    settings_in_checkout,
    warn,
)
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
    approved: Annotated[
        bool, typer.Option("--approved", help="Refuse unless an approval stands.")
    ] = False,
    tests: Annotated[
        bool, typer.Option("--tests", help="Print only the patch of its tests, if it has any.")
    ] = False,
    app: AppName = None,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Print a prompt that has a coding agent carry out a plan.

    In your own checkout: claude "$(ploomy handoff)"
    """
    from ploomy.cli.anywhere import choose_anywhere
    from ploomy.cli.views.screen import print_json

    settings = settings_in_checkout(context, env_file)
    daemons = settings_for(context, env_file) if ref else settings
    chosen = choose_anywhere(
        settings, ref, app, approved=approved, to_build=True, stored_under=daemons
    )
    if tests:
        name, text = "tests", chosen.tests().diff
    else:
        name, text = "prompt", hand_off(chosen, step)
    if as_json:
        print_json({"ref": chosen.card.ref, "version": chosen.delivery.version, name: text})
    else:
        typer.echo(text.encode(), nl=False)


def next_plans(
    context: typer.Context, app: AppName = None, as_json: AsJson = False, env_file: EnvFile = None
) -> None:
    """List this repository's approved plans that no pull request is working on, oldest first."""
    import asyncio

    from ploomy.cli.views.screen import print_json
    from ploomy.cli.views.text import one_line
    from ploomy.terminal.clone import untaken_plans

    found = asyncio.run(untaken_plans(settings_in_checkout(context, env_file), app))
    rows: list[dict[str, Any]] = []
    for each in found:
        origin, delivery = each.origin, each.delivery
        if not delivery.approval:
            warn(f"{each.ref} is left out, since its approval is unknown. {each.why_unapproved}")
            continue
        rows.append(
            {
                "ref": each.ref,
                "title": origin.title,
                "url": origin.url,
                "version": delivery.version,
                "approved_by": delivery.approval.by,
                "stale": delivery.stale_paths,
                "stale_because": [each.described() for each in delivery.drift],
            }
        )
    if as_json:
        return print_json(rows)
    for row in rows:
        about = f"version {row['version']}, approved by {row['approved_by']}"
        stale = ", may be stale" if row["stale"] else ""
        typer.echo(one_line(f"{row['ref']}: {row['title']} ({about}{stale})"))
        for reason in row["stale_because"]:
            typer.echo(f"  {one_line(reason)}")
    if rows:
        return warn(f"\nFor a coding agent's prompt: ploomy handoff '{rows[0]['ref']}' --approved")
    return typer.echo("No approved plan is waiting.")


def hand_off(chosen: "Chosen", label: str | None = None) -> str:
    from ploomy.model.results import ActedOn
    from ploomy.store.files import PlanFiles
    from ploomy.text.document import handoff_prompt
    from ploomy.text.plan_file import parse

    plan, delivery = chosen.plan, chosen.delivery
    text = chosen.agreed_text()
    document = parse(text)
    step = document.step(label) if label is not None else None
    # Without its database, a plan that went to comments has no text to look in.
    if label is not None and text and not step:
        labels = ", ".join(each.label for each in document.steps) or "none"
        remedy = f"It has: {labels}. See `ploomy read {chosen.card.ref}`."
        raise PloomyError(f"The plan has no step {label}.", remedy)
    if delivery.drift:
        changed = plain(", ".join(each.described() for each in delivery.drift))
        warn(f"This plan may be stale. Changed since: {changed}. `/ploomy revise` updates it.")
    if delivery.request_changed:
        warn("The issue has been reworded since this plan was written.")
    if plan.state in UNDER_WAY:
        warn(f"This is version {delivery.version}; version {plan.work.version} is under way.")
    tests_file = ""
    if delivery.tests and not chosen.card.number:
        files = PlanFiles(chosen.settings.plans_dir)
        tests_file = str(files.keep_copy(f".terminal/{plan.key}.tests.patch", delivery.tests))
    elif delivery.tests and not delivery.approval:
        warn("The plan's tests are handed off only once it is approved.")
    prompt = plain(handoff_prompt(plan, delivery, text, step.label if step else label, tests_file))
    if len(prompt.encode()) > MAX_ARGUMENT_BYTES:
        warn("This is too long for a command's argument. Save it to a file for the agent to read.")
    chosen.record(ActedOn(delivery.version))
    return prompt
