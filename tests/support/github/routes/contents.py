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
    git.refs[ref], repo.pushed_at = sha, repo.hub.now()
    return reply(shapes.ref(repo, ref), 201)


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
    try:
        data = base64.b64decode(request.text_field("content").replace("\n", ""), validate=True)
    except ValueError:
        raise Refusal(422, "content is not valid Base64") from None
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
    if kinds := [kind for text, kind in repo.protected_secrets.items() if text.encode() in data]:
        found = [{"placeholder_id": "1", "token_type": kind} for kind in kinds]
        metadata = {"secret_scanning": {"bypass_placeholders": found}}
        raise Refusal(409, RULES + "Secret detected in content\n\n", metadata=metadata)
    sha = repo.push({path: data}, branch, message=message, by=repo.hub.bot_login)
    answer = {
        "content": shapes.listed_file(repo, branch, path, repo.git.find(sha, path)),
        "commit": shapes.commit(repo, sha, verified=not fields.keys() & {"author", "committer"}),
    }
    return reply(answer, 200 if old else 201)


def _git(repo):
    if not repo.git.refs:
        raise Refusal(409, "Git Repository is empty.")
    return repo.git


def _raw(data):
    return Response(200, data, {"content-type": "application/vnd.github.raw; charset=utf-8"})


ROUTES = [
    ("GET", "/git/ref/(.+)", "contents", get_ref),
    ("POST", "/git/refs", "contents", create_ref),
    ("GET", "/git/trees/(.+)", "contents", get_tree),
    ("GET", "/git/blobs/([^/]+)", "contents", get_blob),
    ("GET", "/contents/?(.*)", "contents", get_contents),
    ("PUT", "/contents/(.+)", "contents", put_contents),
]
