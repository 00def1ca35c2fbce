"""`ploomy doctor`."""

import json
from dataclasses import asdict

import typer

from ploomy.cli.asking import say_checks
from ploomy.cli.common import AsJson, EnvFile, chosen_env_file
from ploomy.errors import PloomyError


def doctor(context: typer.Context, as_json: AsJson = False, env_file: EnvFile = None) -> None:
    """Check everything that a plan needs, and say how to mend what is wrong.

    It runs no model. With PLANNER_RUN_TESTS, it tries each repository's `setup` in the sandbox.
    It exits with 1 if a check fails.
    """
    import asyncio

    from ploomy.service.checks import failed
    from ploomy.service.doctor import examine
    from ploomy.service.record import settings_or_the_services

    try:
        settings = settings_or_the_services(chosen_env_file(context, env_file))
    except PloomyError as error:
        checks = [failed("settings", error)]
    else:
        checks = asyncio.run(examine(settings))
    well = all(check.status != "fail" for check in checks)
    if as_json:
        typer.echo(json.dumps({"ok": well, "checks": list(map(asdict, checks))}, indent=2))
    else:
        say_checks(checks)
    raise typer.Exit(0 if well else 1)
