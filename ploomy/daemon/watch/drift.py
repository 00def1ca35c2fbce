"""Reads through the API what `rules/drift.py` needs, and nothing that it has judged before."""

import asyncio

from ploomy.github.code import Code
from ploomy.github.errors import Rejected
from ploomy.github.repos import Repo
from ploomy.model.delivery import Delivery
from ploomy.rules.drift import Comparison, drift, without_own_work
from ploomy.text.step_files import cited_in


async def with_drift(code: Code, repo: Repo, delivery: Delivery, head: str) -> Delivery:
    current = delivery.but(drift=(), compared={})
    if not delivery.commit or delivery.commit == head:
        return current
    # Earlier releases kept no blob of a file that the plan only reads.
    drafted = delivery.draft.files if delivery.draft else ()
    actions: dict[str, str] = {each.path: each.action for each in drafted}
    actions |= {each.path: each.action for each in delivery.files}
    after = await code.blobs(repo, head, actions)
    before: dict[str, str | None] = dict.fromkeys(actions)
    before |= {each.path: each.blob for each in delivery.files}
    unknown = [it for it in actions if not before[it] and (after[it] or actions[it] != "create")]
    try:
        before |= await code.blobs(repo, delivery.commit, unknown)
    except Rejected as error:
        if error.status not in (404, 422):  # the commit was lost after a force-push
            raise
    if before == after:
        return current

    cited = await asyncio.to_thread(cited_in, delivery.text)
    comparison = Comparison(cited, before, after)
    pulls = (*delivery.pulls, *delivery.step_pulls)
    merged = {path for pull in pulls if pull.merged for path in pull.files or ()}
    to_read = {path: blobs for path, blobs in comparison.to_read.items() if path not in merged}
    compared = {path: new for path, (_, new) in to_read.items()}
    judged = {path for path, new in compared.items() if delivery.compared.get(path) == new}
    found = [each for each in delivery.drift if each.path in judged]
    for path in dict.fromkeys(each.path for each in cited if each.path not in judged):
        contents = (
            await code.versions(repo, head, path, to_read[path][0]) if path in to_read else {}
        )
        one_file = Comparison([each for each in cited if each.path == path], before, after)
        found += await asyncio.to_thread(drift, one_file, contents)
    found.sort(key=lambda each: each.path)
    return delivery.but(drift=without_own_work(found, merged), compared=compared)
