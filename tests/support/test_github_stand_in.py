import base64
import json
import os
import re
import subprocess

import httpx
import jwt
import pytest

from tests.support.clock import ManualClock
from tests.support.github import StandInGitHub

REPO = "/repos/acme/widgets"


@pytest.fixture
def hub(tmp_path):
    return StandInGitHub(tmp_path / "github", ManualClock())


@pytest.fixture
def repo(hub):
    return hub.repo("acme/widgets")


@pytest.fixture
def api(hub, repo):
    return client(hub, mint(hub, repo).json()["token"])


def client(hub, secret, transport=None):
    headers = {"authorization": f"Bearer {secret}"}
    transport = transport or hub.transport()
    return httpx.Client(base_url=hub.api_url, headers=headers, transport=transport)


def mint(hub, repo, **narrowing):
    now = int(hub.clock.now().timestamp())
    claims = {"iss": str(hub.app_id), "iat": now - 60, "exp": now + 540}
    app = client(hub, jwt.encode(claims, jwt.Key.load(hub.private_key, "RS256")))
    return app.post(f"/app/installations/{repo.installation.id}/access_tokens", json=narrowing)


def test_tokens_need_a_timely_jwt_and_last_an_hour(hub, repo, api):
    assert client(hub, "not.a.jwt").get("/app").status_code == 401
    assert api.get(REPO).status_code == 200
    hub.clock.advance(3600)
    assert api.get(REPO).status_code == 401
    hub.skew = -120
    assert "'Issued at' claim" in mint(hub, repo).json()["message"]
    hub.skew = 600
    assert "'Expiration time' claim" in mint(hub, repo).json()["message"]


def test_a_narrowed_token_reaches_no_further(hub, repo):
    hub.repo("acme/gears")
    token = mint(hub, repo, repository_ids=[repo.id], permissions={"contents": "read"})
    api = client(hub, token.json()["token"])
    paths = (f"{REPO}/contents/README.md", f"{REPO}/issues", "/repos/acme/gears")
    assert [api.get(path).status_code for path in paths] == [200, 403, 404]


def test_lists_are_paged_and_unchanged_pages_are_free_for_the_same_token(hub, repo, api):
    comment = repo.issue().label().say("First")
    repo.issue().label()
    repo.issue()
    first = api.get(f"{REPO}/issues?labels=Plan-Request&per_page=1")
    second = api.get(first.links["next"]["url"])
    assert [page.json()[0]["number"] for page in (first, second)] == [2, 1]
    assert "next" not in second.links

    known = {"if-none-match": second.headers["etag"]}
    hub.clock.advance(5)
    comment.edit("Second")
    assert api.get(second.url, headers=known).status_code == 304
    assert not hub.requests[-1].paid
    renewed = client(hub, mint(hub, repo).json()["token"])
    assert renewed.get(second.url, headers=known).status_code == 200


def test_things_that_moved_or_closed_say_so(repo, api):
    transferred, deleted, locked = repo.issue(), repo.issue(), repo.issue()
    transferred.transfer()
    deleted.delete()
    locked.locked = True
    posts = [api.post(f"{REPO}/issues/{n}/comments", json={"body": "Hi"}) for n in (1, 2, 3)]
    assert [each.status_code for each in posts] == [301, 410, 403]
    repo.rename("gadgets")
    assert [api.request(method, f"{REPO}/labels").status_code for method in ("GET", "POST")] == [
        301,
        307,
    ]
    assert api.get(REPO, follow_redirects=True).json()["name"] == "gadgets"


def test_a_file_is_replaced_only_by_one_who_knows_its_sha(repo, api):
    def put(**fields):
        fields |= {"message": "Plan", "content": "UGxhbg==", "branch": "ploomy/issue-1"}
        return api.put(f"{REPO}/contents/.plans/1.md", json=fields)

    ref = {"ref": "refs/heads/ploomy/issue-1", "sha": repo.head()}
    repo.push({}, "ploomy")
    assert api.post(f"{REPO}/git/refs", json=ref).status_code == 422
    repo.delete_branch("ploomy")
    assert api.post(f"{REPO}/git/refs", json=ref).status_code == 201
    sha = put().json()["content"]["sha"]
    assert [each.status_code for each in (put(), put(sha="0"), put(sha=sha))] == [422, 409, 200]
    assert repo.file(".plans/1.md", "ploomy/issue-1") == "Plan"
    assert repo.file(".plans/1.md") is None
    assert len(repo.commits("ploomy/issue-1")) == 2


def test_a_pull_request_lists_its_renames_and_merges(repo, api):
    pull = repo.pull("Closes #9", {"README.md": None, "docs/a.md": repo.file("README.md")})
    [file] = api.get(f"{REPO}/pulls/1/files").json()
    assert (file["filename"], file["previous_filename"]) == ("docs/a.md", "README.md")
    assert pull.merge() == repo.head()
    assert repo.file("README.md") is None


def test_an_attachment_opens_only_by_its_fresh_signed_link(hub, repo, api):
    url = repo.attach(b"picture")
    repo.issue(body=f"![shot]({url})")
    issue = api.get(f"{REPO}/issues/1", headers={"accept": "application/vnd.github.full+json"})
    signed = re.search('src="(.*?)"', issue.json()["body_html"])[1]
    assert api.get(signed).content == b"picture"
    assert api.get(url).status_code == 404
    hub.clock.advance(300)
    assert api.get(signed).status_code == 404


@pytest.mark.parametrize(("kind", "remaining"), [("primary", "0"), ("secondary", "5000")])
def test_a_rate_limit_ends_on_time(hub, api, kind, remaining):
    hub.limit(kind, 90)
    refused = api.get(REPO)
    assert (refused.status_code, refused.headers["x-ratelimit-remaining"]) == (403, remaining)
    hub.clock.advance(90)
    assert api.get(REPO).status_code == 200


def test_a_manifest_becomes_an_app_that_waits_to_be_installed(hub, repo):
    def press_button(page):
        return browser.post(re.search('action="(.*?)"', page.text)[1])

    browser = httpx.Client(base_url=hub.web_url, transport=hub.transport())
    manifest = {"name": "Acme Plans", "url": hub.web_url, "redirect_url": f"{hub.web_url}/back"}
    form = {"manifest": json.dumps(manifest)}
    confirmed = press_button(
        browser.post("/organizations/acme/settings/apps/new?state=s", data=form)
    )
    back = httpx.URL(confirmed.headers["location"]).params
    convert = f"/api/v3/app-manifests/{back['code']}/conversions"
    assert (back["state"], browser.post(convert).json()["pem"]) == ("s", hub.private_key)
    assert browser.post(convert).status_code == 404
    assert mint(hub, repo).status_code == 404
    press_button(browser.get("/apps/acme-plans/installations/new"))
    assert mint(hub, repo).status_code == 201


def test_a_write_can_land_while_its_answer_is_lost(hub, repo):
    issue = repo.issue()
    with hub, client(hub, mint(hub, repo).json()["token"], httpx.HTTPTransport()) as api:
        hub.fail("POST", "/comments$", status=None, applied=True)
        with pytest.raises(httpx.RemoteProtocolError):
            api.post(f"{REPO}/issues/1/comments", json={"body": "Once"})
        assert api.get(f"{REPO}/issues/1").json()["comments"] == 1
    assert [(each.author, each.body) for each in issue.comments] == [(hub.bot_login, "Once")]


def test_git_fetches_an_old_commit_with_a_live_token_only(hub, repo, tmp_path):
    def git(*args):
        basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        options = ["-C", tmp_path, "-c", f"http.extraHeader=Authorization: Basic {basic}"]
        env = {"PATH": os.environ["PATH"], "GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.run(["git", *options, *args], capture_output=True, text=True, env=env)

    token = mint(hub, repo).json()["token"]
    old = repo.push({"src/new.py": "old"})
    repo.push({"src/new.py": "new"}, force=True)
    with hub:
        git("init", "--bare")
        assert git("fetch", "--depth=1", repo.clone_url, old).returncode == 0
        assert git("show", "FETCH_HEAD:src/new.py").stdout == "old"
        repo.push({"src/new.py": "newest"})
        assert git("fetch", "--depth=1", repo.clone_url, "main").returncode == 0
        assert git("show", "FETCH_HEAD:src/new.py").stdout == "newest"
        hub.revoke_tokens()
        assert git("fetch", repo.clone_url).returncode != 0
        assert hub.requests[-1].status == 401
