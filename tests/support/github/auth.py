"""The App's key and JWT, and installation tokens."""

import json
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, lru_cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from .repos import Installation
from .wire import Refusal

LEVELS = {None: 0, "read": 1, "write": 2}


@cache
def _key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@cache
def private_pem():
    pkcs1 = serialization.PrivateFormat.TraditionalOpenSSL
    plain = serialization.NoEncryption()
    return _key().private_bytes(serialization.Encoding.PEM, pkcs1, plain).decode()


@lru_cache(maxsize=4096)
def _claims(token):
    try:
        return json.loads(jwt.PyJWS().decode(token, jwt.Key.load(_key().public_key(), "RS256")))
    except jwt.PyJWTError:
        raise Refusal(401, "A JSON web token could not be decoded") from None


def verify_jwt(hub, request):
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    claims = _claims(token if scheme.lower() == "bearer" else "")
    issued, expires, now = claims.get("iat"), claims.get("exp"), hub.now().timestamp()
    if str(claims.get("iss")) not in (str(hub.app_id), hub.client_id):
        raise Refusal(404, "Integration not found")
    if not isinstance(issued, int) or issued > now:
        raise Refusal(
            401,
            "'Issued at' claim ('iat') must be an Integer representing the time that the "
            "assertion was issued",
        )
    if not isinstance(expires, int) or expires <= now:
        raise Refusal(
            401,
            "'Expiration time' claim ('exp') must be a numeric value representing the future "
            "time at which the assertion expires",
        )
    if expires > now + 600:
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")


def grants(permissions, name, level):
    return LEVELS[permissions.get(name)] >= LEVELS[level]


@dataclass
class Token:
    installation: Installation
    permissions: dict
    repo_ids: set | None
    expires_at: datetime
    known_from: datetime | None = None

    def covers(self, repo):
        chosen = self.repo_ids is None or repo.id in self.repo_ids
        return chosen and repo.id in self.installation.repos

    def may(self, name, level):
        """A permission withdrawn is lost at once; one granted needs a new token."""
        both = (self.permissions, self.installation.permissions)
        return all(grants(permissions, name, level) for permissions in both)


def issue_token(hub, token):
    secret = f"ghs_{hub.app_id}_eyJ{secrets.token_hex(12)}.eyJ{secrets.token_hex(24)}"
    secret += f".{secrets.token_hex(8)}-{secrets.token_hex(8)}_{secrets.token_hex(8)}"
    hub.tokens.append(secret)
    hub.live_tokens[secret] = token
    token.known_from = hub.now() + timedelta(seconds=hub.token_lag) if hub.token_lag else None
    return secret


def is_too_new(hub, secret):
    token = hub.live_tokens.get(secret)
    return bool(token and token.known_from and hub.now() < token.known_from)


def live_token(hub, secret):
    token = hub.live_tokens.get(secret)
    expired = not token or token.expires_at <= hub.now()
    if expired or token.installation.removed or is_too_new(hub, secret):
        raise Refusal(401, "Bad credentials")
    check_not_suspended(token.installation)
    if token.installation.blocks_our_address:
        raise Refusal(
            403,
            f"The `{token.installation.account}` organization has an IP allow list enabled, and "
            "your IP address is not permitted to access this resource.",
        )
    return token


def check_not_suspended(installation):
    if installation.suspended:
        raise Refusal(403, "This installation has been suspended")
