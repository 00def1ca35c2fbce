"""A repository's preferences, as committed in the user's own checkout."""

from collections.abc import Mapping
from dataclasses import replace

from ploomy.checkouts.base import default_head
from ploomy.checkouts.git import Git
from ploomy.checkouts.local import LocalCheckout, file_at_head
from ploomy.errors import PloomyError
from ploomy.model.repo_config import RepoConfig
from ploomy.text.repo_config import CONFIG_PATH, NEAR_FOLDERS, Mistake, misnamed, read_config


async def setup_of(checkout: LocalCheckout, base: str, environment: Mapping[str, str]) -> str:
    """The default branch's, since it runs with the network and a branch may be anyone's."""
    commit = await default_head(checkout, environment) or base
    return (await preferences_of(replace(checkout, commit=commit), environment)).setup


async def preferences_of(checkout: LocalCheckout, environment: Mapping[str, str]) -> RepoConfig:
    folders = (".", *(f"{folder}/" for folder in NEAR_FOLDERS))
    listed = await Git.as_user(environment).run(
        "-C", checkout.root, "ls-tree", "-z", "--name-only", checkout.commit, *folders
    )
    mistake = misnamed(listed.decode(errors="replace").split("\0"))
    config = mistake or read_config(await file_at_head(checkout, CONFIG_PATH, environment))
    if isinstance(config, Mistake):
        raise PloomyError(config.hold().cause, f"{config.problem} Then commit it.")
    return config
