"""The process that `Forked` copies: it has done what Ploomy otherwise leaves until first use."""

import gc
from importlib import import_module
from pathlib import Path

from sqlalchemy.orm import configure_mappers

from ploomy import templating
from ploomy.model.values import Value

MODULES = (
    *("ploomy.cli.app", "ploomy.cli.plan_session", "ploomy.daemon.process"),
    *("ploomy.cli.menu", "ploomy.terminal.issue", "alembic.command", "alembic.config"),
    *("ploomy.service.checks", "tests.support.forked", "httpcore", "anyio._backends._asyncio"),
)


def _build(model):
    for each in model.__subclasses__():
        each.model_rebuild(raise_errors=False)
        _build(each)


for name in MODULES:
    import_module(name)
package = Path(templating.__file__).parent
for file in package.rglob("*.j2"):
    templating._environment().get_template(str(file.relative_to(package)))
_build(Value)
configure_mappers()
gc.freeze()
