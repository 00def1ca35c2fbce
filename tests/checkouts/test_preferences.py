import os
import subprocess

import pytest

from ploomy.checkouts.local import local_checkout
from ploomy.checkouts.preferences import preferences_of
from ploomy.errors import PloomyError


async def committed(folder, path):
    (folder / ".github").mkdir()
    (folder / path).write_text('language = "Italian"')
    git = ["git", "-C", folder, "-c", "user.name=User", "-c", "user.email=user@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *arguments], check=True)
    return await preferences_of(await local_checkout(folder, os.environ), os.environ)


async def test_the_committed_file_is_obeyed(tmp_path):
    assert (await committed(tmp_path, ".github/ploomy.toml")).language == "Italian"


@pytest.mark.parametrize("path", ["ploomy.toml", ".github/ploomy.toml.txt"])
async def test_a_nearly_right_name_stops_the_plan(tmp_path, path):
    with pytest.raises(PloomyError, match=f"named `{path}`.* Rename it. Then commit it"):
        await committed(tmp_path, path)
