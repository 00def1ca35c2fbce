"""Users, the App and its installations."""

from urllib.parse import quote
from zlib import crc32


def stamp(time):
    return time and time.isoformat().replace("+00:00", "Z")


def ids(prefix, number):
    return {"id": number, "node_id": f"{prefix}_kwDO{number:012x}"}


def user(hub, login):
    if login is None:
        return None
    number, bot = crc32(login.casefold().encode()), login.endswith("[bot]")
    url = f"{hub.api_url}/users/{quote(login)}"
    return {
        "login": login,
        **ids("U", number),
        "avatar_url": f"{hub.web_url}/avatars/u/{number}?v=4",
        "gravatar_id": "",
        "url": url,
        "html_url": f"{hub.web_url}/{'apps/' if bot else ''}{login.removesuffix('[bot]')}",
        "followers_url": f"{url}/followers",
        "following_url": f"{url}/following{{/other_user}}",
        "gists_url": f"{url}/gists{{/gist_id}}",
        "starred_url": f"{url}/starred{{/owner}}{{/repo}}",
        "subscriptions_url": f"{url}/subscriptions",
        "organizations_url": f"{url}/orgs",
        "repos_url": f"{url}/repos",
        "events_url": f"{url}/events{{/privacy}}",
        "received_events_url": f"{url}/received_events",
        "type": "Bot" if bot else "Organization" if login in hub.organizations else "User",
        "user_view_type": "public",
        "site_admin": False,
    }


def app(hub):
    return {
        **ids("A", hub.app_id),
        "client_id": hub.client_id,
        "slug": hub.slug,
        "owner": user(hub, hub.owner),
        "name": hub.app_name,
        "description": "",
        "external_url": hub.web_url,
        "html_url": f"{hub.web_url}/apps/{hub.slug}",
        "created_at": stamp(hub.created_at),
        "updated_at": stamp(hub.created_at),
        "permissions": hub.permissions,
        "events": [],
    }


def installation(hub, it):
    account = user(hub, it.account)
    settings = f"/organizations/{it.account}" if it.account in hub.organizations else ""
    return {
        "id": it.id,
        "client_id": hub.client_id,
        "account": account,
        "repository_selection": "selected",
        "access_tokens_url": f"{hub.api_url}/app/installations/{it.id}/access_tokens",
        "repositories_url": f"{hub.api_url}/installation/repositories",
        "html_url": f"{hub.web_url}{settings}/settings/installations/{it.id}",
        "app_id": hub.app_id,
        "app_slug": hub.slug,
        "target_id": account["id"],
        "target_type": account["type"],
        "permissions": it.permissions,
        "events": [],
        "created_at": stamp(it.created_at),
        "updated_at": stamp(it.created_at),
        "single_file_name": None,
        "has_multiple_single_files": False,
        "single_file_paths": [],
        "suspended_by": user(hub, "maintainer") if it.suspended else None,
        "suspended_at": stamp(it.created_at) if it.suspended else None,
    }
