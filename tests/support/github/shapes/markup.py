"""A body in the media type asked for, with attachments signed in its HTML."""

import html
import re

import jwt
from markdown_it import MarkdownIt

MARKDOWN = MarkdownIt()
SIGNING_KEY = jwt.Key.load("signs the stand-in's attachment links", "HS256")
SIGNED_SECONDS = 300


def body(hub, text, request):
    if not (request.accepts("full") or request.accepts("html")):
        return {"body": text}
    rendered = re.sub(
        re.escape(hub.web_url) + "/user-attachments/assets/([0-9a-f-]{36})",
        lambda match: _signed_url(hub, match[1]) if match[1] in hub.attachments else match[0],
        MARKDOWN.render(text or "").strip(),
    )
    if request.accepts("html"):
        return {"body_html": rendered}
    plain = html.unescape(re.sub("<[^<>]*>", "", rendered))
    return {"body_html": rendered, "body_text": plain, "body": text}


def is_signed(hub, uuid, token):
    try:
        claims = jwt.decode(token, SIGNING_KEY, ["HS256"], {"verify_exp": False})
    except jwt.PyJWTError:
        return False
    return claims["path"] == uuid and hub.now().timestamp() < claims["exp"]


def _signed_url(hub, uuid):
    claims = {"path": uuid, "exp": int(hub.now().timestamp()) + SIGNED_SECONDS}
    name = f"{list(hub.attachments).index(uuid) + 1}-{uuid}.png"
    return f"{hub.web_url}/storage/user/1/files/{name}?jwt={jwt.encode(claims, SIGNING_KEY)}"
