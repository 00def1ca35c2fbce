"""What a browser sees: creating an App from a manifest, installing it, and attachments."""

import json
import re
import secrets
from datetime import datetime, timedelta
from html import escape
from typing import NamedTuple

import httpx

from ..shapes import accounts, markup
from ..wire import Response, not_found, reply


class Registration(NamedTuple):
    manifest: dict
    owner: str
    state: str | None
    expires_at: datetime


def review_manifest(hub, request, organization):
    try:
        manifest = json.loads(request.form().get("manifest", ""))
    except ValueError:
        manifest = None
    if problem := _problem(manifest):
        return _page("Invalid GitHub App configuration", problem, status=422)
    hub.manifests.append(manifest)
    if organization:
        hub.organizations.add(organization)
    owner, code = organization or hub.owner, secrets.token_hex(20)
    expires_at = hub.now() + timedelta(hours=1)
    hub.registrations[code] = Registration(manifest, owner, request.query.get("state"), expires_at)
    permissions = manifest.get("default_permissions", {})
    asks = ", ".join(f"{name}: {level}" for name, level in permissions.items())
    button = (f"/settings/apps/confirm/{code}", f"Create GitHub App for {owner}")
    return _page("Create GitHub App", f"{manifest.get('name', hub.app_name)} asks: {asks}", button)


def create_app(hub, request, code):
    """The new App takes the place of the old one, and is installed nowhere."""
    manifest, hub.owner, state, _ = _registration(hub, code)
    hub.app_name = manifest.get("name", hub.app_name)
    hub.slug = re.sub("[^a-z0-9]+", "-", hub.app_name.lower()).strip("-")
    hub.permissions = {"metadata": "read"} | manifest.get("default_permissions", {})
    for installation in hub.installations.values():
        installation.removed = True
    params = {"code": code} | ({"state": state} if state else {})
    url = httpx.URL(manifest.get("redirect_url", hub.web_url)).copy_merge_params(params)
    return Response(302, headers={"location": str(url)})


def convert_manifest(hub, request, code):
    _registration(hub, code)
    del hub.registrations[code]
    keys = {"client_secret": secrets.token_hex(20), "webhook_secret": None, "pem": hub.private_key}
    return reply(accounts.app(hub) | keys, 201)


def install(hub, request, slug):
    """The button installs the App on every account that has repositories, else on its owner."""
    if slug != hub.slug:
        raise not_found()
    if request.method == "GET":
        return _page(f"Install {hub.app_name}", "On all repositories.", (request.path, "Install"))
    for installation in list(hub.installations.values()) or [hub.installation(hub.owner)]:
        installation.removed, installation.permissions = False, dict(hub.permissions)
    return _page(f"{hub.app_name} was installed", "")


def get_attachment(hub, request, uuid):
    if uuid not in hub.attachments or not markup.is_signed(hub, uuid, request.query.get("jwt", "")):
        raise not_found()
    return Response(200, hub.attachments[uuid], {"content-type": "image/png"})


def find_file(hub, request, path):
    if path not in hub.attachments:
        raise not_found()
    return Response(302, headers={"location": f"{hub.web_url}/storage/user/1/objects/{path}"})


def get_file(hub, request, path):
    return Response(200, hub.attachments[path], {"content-type": "application/octet-stream"})


def _registration(hub, code):
    registration = hub.registrations.get(code)
    if not registration or registration.expires_at <= hub.now():
        raise not_found()
    return registration


def _problem(manifest):
    if not isinstance(manifest, dict):
        return "The manifest is not a JSON object."
    if "url" not in manifest or "url" not in manifest.get("hook_attributes", manifest):
        return '"url" wasn\'t supplied.'
    if re.search(r"//(localhost|127\.)", manifest.get("hook_attributes", {}).get("url", "")):
        return "Hook url is not supported because it isn't reachable over the public Internet."
    if len(manifest.get("name", "")) > 34:
        return "Name cannot be longer than 34 characters."
    return None


def _page(title, text, button=None, status=200):
    html = f"<!doctype html><title>{escape(title)}</title><h1>{escape(title)}</h1>"
    html += f"<p>{escape(text)}</p>"
    if button:
        action, caption = map(escape, button)
        html += f'<form method="post" action="{action}"><button>{caption}</button></form>'
    return Response(status, html.encode(), {"content-type": "text/html; charset=utf-8"})


ROUTES = [
    ("POST", "(?:/organizations/([^/]+))?/settings/apps/new", review_manifest),
    ("POST", "/settings/apps/confirm/([^/]+)", create_app),
    ("GET", "/apps/([^/]+)/installations/new", install),
    ("POST", "/apps/([^/]+)/installations/new", install),
    ("GET", r"/storage/user/1/files/\d+-([0-9a-f-]{36})\.png", get_attachment),
    ("GET", "/user-attachments/files/(.+)", find_file),
    ("GET", "/storage/user/1/objects/(.+)", get_file),
]
API_ROUTES = [("POST", "/app-manifests/([^/]+)/conversions", convert_manifest)]
