"""Refs, trees, blobs and files."""

import base64

from dulwich.refs import check_ref_format

from ..shapes import contents as shapes
from ..wire import Refusal, Response, not_found, reply

RULES = "Repository rule violations found\n\n"


def get_ref(repo, request, name):
    if f"refs/{name}" not in _git(repo).refs:
        raise not_found()
    return reply(shapes.ref(repo, f"refs/{name}"))


def matching_refs(repo, request, start):
    names = sorted(name for name in _git(repo).refs if name.startswith(f"refs/{start}"))
    return reply([shapes.ref(repo, name) for name in names])


def create_ref(repo, request):
    git, ref, sha = _git(repo), request.text_field("ref"), request.text_field("sha")
    if not (ref.startswith("refs/") and ref.count("/") > 1 and check_ref_format(ref.encode())):
        raise Refusal(422, f"{ref} is not a valid ref name.")
    if git.kind(sha) != "commit":
        raise Refusal(422, "Object does not exist")
    if ref in git.refs:
        raise Refusal(422, "Reference already exists")
    if any(ref.startswith(f"{other}/") or other.startswith(f"{ref}/") for other in git.refs):
        raise Refusal(422, "Reference update failed")
    if repo.refuses_branches:
        raise Refusal(422, RULES + "Cannot create ref due to creations being restricted.\n\n")
    repo.move(ref, sha)
    return reply(shapes.ref(repo, ref), 201)


def update_ref(repo, request, name):
    git, ref, sha = _git(repo), f"refs/{name}", request.text_field("sha")
    if ref not in git.refs:
        raise Refusal(422, "Reference does not exist")
    if git.ahead(sha, git.refs[ref]) and not request.json().get("force"):
        raise Refusal(422, "Update is not a fast forward")
    if repo.refuses_branches:
        raise Refusal(422, RULES + "Cannot update this protected ref.\n\n")
    repo.move(ref, sha)
    return reply(shapes.ref(repo, ref))


def create_blob(repo, request):
    encoded = request.json().get("encoding") == "base64"
    data = _decoded(request) if encoded else request.text_field("content").encode()
    _protect(repo, data, 422)
    sha = _git(repo).blob(data)
    return reply({"sha": sha, "url": f"{repo.url}/git/blobs/{sha}"}, 201)


def create_tree(repo, request):
    git, fields = _git(repo), request.json()
    if "base_tree" in fields and git.kind(fields["base_tree"]) != "tree":
        raise Refusal(422, "base_tree is not a valid tree oid")
    files = {}
    for entry in fields["tree"]:
        kind = "blob" if "content" in entry else git.kind(entry["sha"])
        if (kind, entry["type"], entry["mode"]) != ("blob", "blob", "100644"):
            raise Refusal(422, f"tree.sha {entry.get('sha')} is not a valid blob")
        inline = "content" in entry
        files[entry["path"]] = (
            entry["content"].encode() if inline else git.objects[entry["sha"]].data
        )
    return reply(shapes.tree(repo, git.tree(fields.get("base_tree"), files), False), 201)


def create_commit(repo, request):
    git, hub, fields = _git(repo), repo.hub, request.json()
    if git.kind(request.text_field("tree")) != "tree":
        raise Refusal(422, "Tree SHA does not exist")
    message, parents = request.text_field("message"), fields.get("parents", [])
    sha = git.commit(
        fields["tree"], {}, parents=parents, message=message, author=hub.bot_login, time=hub.now()
    )
    return reply(_signed(repo, sha, fields), 201)


def get_commit(repo, request, sha):
    if _git(repo).kind(sha) != "commit":
        raise not_found()
    return reply(shapes.commit(repo, sha, sha in repo.verified))


def get_tree(repo, request, name):
    sha = _git(repo).resolve(name)
    if repo.git.kind(sha) not in ("commit", "tree"):
        raise not_found()
    # Any value turns it on, even 0 or false.
    return reply(shapes.tree(repo, repo.git.root(sha), "recursive" in request.query))


def get_blob(repo, request, sha):
    if _git(repo).kind(sha) != "blob":
        raise not_found()
    data = repo.git.objects[sha].data
    return _raw(data) if request.accepts("raw") else reply(shapes.blob(repo, sha, data))


def get_contents(repo, request, path):
    if not repo.git.refs:
        raise Refusal(404, "This repository is empty.")
    ref = request.query.get("ref", repo.default_branch)
    commit = repo.git.resolve(ref)
    if repo.git.kind(commit) != "commit":
        raise Refusal(404, f"No commit found for the ref {ref}")
    if not (entry := repo.git.find(commit, path)):
        raise not_found()
    if entry.kind == "tree":
        children = repo.git.walk(entry.sha, False, f"{path.rstrip('/')}/".lstrip("/"))
        return reply([shapes.listed_file(repo, ref, *child) for child in children][:1000])
    if request.accepts("raw"):
        return _raw(repo.git.read(entry))
    return reply(shapes.file(repo, ref, path, entry))


def put_contents(repo, request, path):
    message, fields = request.text_field("message"), request.json()
    data = _decoded(request)
    branch = fields.get("branch") or repo.default_branch
    head = repo.head(branch)
    if repo.git.refs and not head:
        raise Refusal(404, f"Branch {branch} not found")
    old = head and repo.git.find(head, path)
    if old and not fields.get("sha"):
        raise Refusal(422, 'Invalid request.\n\n"sha" wasn\'t supplied.')
    if old and fields["sha"] != old.sha:
        raise Refusal(409, f"{path} does not match {fields['sha']}")
    if repo.refuses_branches:
        raise Refusal(409, RULES + "Cannot update this protected ref.\n\n")
    _protect(repo, data, 409)
    sha = repo.push({path: data}, branch, message=message, by=repo.hub.bot_login)
    answer = {
        "content": shapes.listed_file(repo, branch, path, repo.git.find(sha, path)),
        "commit": _signed(repo, sha, fields),
    }
    return reply(answer, 200 if old else 201)


def _decoded(request):
    try:
        return base64.b64decode(request.text_field("content").replace("\n", ""), validate=True)
    except ValueError:
        raise Refusal(422, "content is not valid Base64") from None


def _protect(repo, data, status):
    if kinds := [kind for text, kind in repo.protected_secrets.items() if text.encode() in data]:
        found = [{"placeholder_id": "1", "token_type": kind} for kind in kinds]
        metadata = {"secret_scanning": {"bypass_placeholders": found}}
        raise Refusal(status, RULES + "Secret detected in content\n\n", metadata=metadata)


def _signed(repo, sha, fields):
    if not fields.keys() & {"author", "committer", "signature"}:
        repo.verified.add(sha)
    return shapes.commit(repo, sha, sha in repo.verified)


def _git(repo):
    if not repo.git.refs:
        raise Refusal(409, "Git Repository is empty.")
    return repo.git


def _raw(data):
    return Response(200, data, {"content-type": "application/vnd.github.raw; charset=utf-8"})


ROUTES = [
    ("GET", "/git/ref/(.+)", "contents", get_ref),
    ("GET", "/git/matching-refs/(.*)", "contents", matching_refs),
    ("POST", "/git/refs", "contents", create_ref),
    ("PATCH", "/git/refs/(.+)", "contents", update_ref),
    ("POST", "/git/blobs", "contents", create_blob),
    ("POST", "/git/trees", "contents", create_tree),
    ("POST", "/git/commits", "contents", create_commit),
    ("GET", "/git/commits/([^/]+)", "contents", get_commit),
    ("GET", "/git/trees/(.+)", "contents", get_tree),
    ("GET", "/git/blobs/([^/]+)", "contents", get_blob),
    ("GET", "/contents/?(.*)", "contents", get_contents),
    ("PUT", "/contents/(.+)", "contents", put_contents),
]
