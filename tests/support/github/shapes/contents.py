"""Refs, trees, blobs, files and commits."""

import base64
import stat
from itertools import islice
from urllib.parse import quote

from .accounts import stamp

MAX_INLINE = 1024 * 1024


def ref(repo, name):
    sha = repo.git.refs[name]
    return {
        "ref": name,
        "node_id": f"REF_{base64.urlsafe_b64encode(name.encode()).decode()}",
        "url": f"{repo.url}/git/{quote(name)}",
        "object": {"sha": sha, "type": "commit", "url": f"{repo.url}/git/commits/{sha}"},
    }


def tree(repo, sha, recursive):
    entries = repo.git.walk(sha, recursive)
    return {
        "sha": sha,
        "url": f"{repo.url}/git/trees/{sha}",
        "tree": [_tree_entry(repo, *each) for each in islice(entries, repo.tree_limit)],
        "truncated": next(entries, None) is not None,
    }


def blob(repo, sha, data):
    url = f"{repo.url}/git/blobs/{sha}"
    return {"sha": sha, "node_id": f"B_{sha}", "size": len(data), "url": url, **_encoded(data)}


def listed_file(repo, ref_name, path, entry):
    url = f"{repo.url}/contents/{quote(path)}?ref={quote(ref_name)}"
    place = quote(f"{ref_name}/{path}")
    git_url = f"{repo.url}/git/{entry.kind}s/{entry.sha}"
    html_url = f"{repo.html_url}/{'blob' if entry.kind == 'blob' else 'tree'}/{place}"
    kinds = {"tree": "dir", "commit": "submodule", "blob": "file"}
    return {
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": entry.sha,
        "size": len(repo.git.read(entry)),
        "url": url,
        "html_url": html_url,
        "git_url": git_url,
        "download_url": f"{repo.html_url}/raw/{place}" if entry.kind == "blob" else None,
        "type": "symlink" if entry.mode == stat.S_IFLNK else kinds[entry.kind],
        "_links": {"self": url, "git": git_url, "html": html_url},
    }


def file(repo, ref_name, path, entry):
    answer, data = listed_file(repo, ref_name, path, entry), repo.git.read(entry)
    if answer["type"] == "symlink":
        return answer | {"target": data.decode()}
    if answer["type"] == "submodule":
        return answer | {"submodule_git_url": f"{repo.hub.web_url}/{repo.owner}/missing.git"}
    too_big = len(data) > MAX_INLINE
    return answer | ({"content": "", "encoding": "none"} if too_big else _encoded(data))


def commit(repo, sha, verified):
    login, root, now = repo.hub.bot_login, repo.git.root(sha), stamp(repo.hub.now())
    person = {"name": login, "email": f"{login}@users.noreply.invalid", "date": now}
    return {
        **_commit_links(repo, sha),
        "node_id": f"C_{sha}",
        "author": person,
        "committer": person,
        "tree": {"sha": root, "url": f"{repo.url}/git/trees/{root}"},
        "message": repo.git.objects[sha].message.decode(),
        "parents": [_commit_links(repo, parent) for parent in repo.git.parents(sha)],
        "verification": {
            "verified": verified,
            "reason": "valid" if verified else "unsigned",
            "signature": None,
            "payload": None,
            "verified_at": now if verified else None,
        },
    }


def _commit_links(repo, sha):
    url = f"{repo.url}/git/commits/{sha}"
    return {"sha": sha, "url": url, "html_url": f"{repo.html_url}/commit/{sha}"}


def _tree_entry(repo, path, entry):
    answer = {"path": path, "mode": f"{entry.mode:06o}", "type": entry.kind, "sha": entry.sha}
    if entry.kind == "blob":
        answer["size"] = len(repo.git.read(entry))
    if entry.kind != "commit":
        answer["url"] = f"{repo.url}/git/{entry.kind}s/{entry.sha}"
    return answer


def _encoded(data):
    text = base64.b64encode(data).decode()
    lines = (text[start : start + 60] + "\n" for start in range(0, len(text), 60))
    return {"content": "".join(lines), "encoding": "base64"}
