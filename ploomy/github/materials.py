"""What an issue points to: other issues, screenshots and attached files."""

from pathlib import Path

from ploomy.github.attachments import fetch_files, fetch_images
from ploomy.github.client import Client
from ploomy.github.issues import Issues
from ploomy.github.repos import Repo
from ploomy.model.steps import Gather
from ploomy.model.work import Materials


async def fetch_materials(
    client: Client, issues: Issues, repo: Repo, number: int, wanted: Gather, images: Path
) -> Materials:
    return Materials(
        issues={n: await issues.linked(repo, n, at) for n, at in wanted.issues.items()},
        files=await fetch_files(client, repo, wanted.files),
        recent=await issues.recent(repo, number) if wanted.recent else None,
        images=await fetch_images(client, repo, number, wanted.images, images),
    )
