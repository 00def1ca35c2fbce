"""What the CLIs and their servers say about an account, its plan or its limits."""

import re
from typing import Literal, NamedTuple


class Trouble(NamedTuple):
    """In `cause` and `remedy`, {name}, {login}, {key} and {model} stand for the CLI's own."""

    said: str
    kind: Literal["limit", "login"]
    cause: str
    remedy: str


LOST_RACE = "refresh token was already used"
# The first match wins. Codes that Claude gives beside its words are matched too.
TROUBLES = (
    Trouble(
        LOST_RACE,
        "login",
        "{name}'s login was renewed by another program, and no longer works here.",
        "Run `{login}` where Ploomy runs.",
    ),
    Trouble(
        r"Consumer Terms|updated terms|accept (the|our) .*terms",
        "login",
        "{name}'s account must accept new terms.",
        "Sign in to that account in a browser, and review them.",
    ),
    Trouble(
        r"account_on_hold|account is on hold|organization has been disabled|disabled organization"
        r"|(account|workspace|key)\b.* (deactivated|suspended)|deactivated_workspace"
        r"|account is not active",
        "login",
        "{name}'s account is on hold or disabled.",
        "Ask its provider why, or use another account with `{login}` or {key}.",
    ),
    Trouble(
        r"verification_required|must be verified",
        "login",
        "{name}'s account must be verified first.",
        "Sign in to that account in a browser, and verify it.",
    ),
    Trouble(
        r"disabled API key authentication",
        "login",
        "{name}'s organisation does not allow API keys.",
        "Unset {key} and restart Ploomy, then run `{login}`.",
    ),
    Trouble(
        r"oauth_org_not_allowed|disabled for your org|with your ChatGPT plan, upgrade"
        r"|seat type doesn.t include|usage allocation has been disabled|usage limit is set to \$0",
        "login",
        "{name}'s subscription has lapsed, or its plan or organisation does not allow this use.",
        "Renew it or ask its admin, or use another account with `{login}` or {key}.",
    ),
    Trouble(
        r"doesn.t allow (access to Claude from )?this network|region.* not supported",
        "login",
        "{name}'s account may not be used from this network.",
        "Run Ploomy on a network that the account allows.",
    ),
    Trouble(
        r"(usage credits|extra usage) (are |is )?required|requires usage credits"
        r"|not available with the Claude \w+ plan",
        "login",
        "{name}'s plan does not include the chosen model, or a context this long.",
        "Choose another model with {model} and restart Ploomy, or change the plan.",
    ),
    Trouble(
        r"out of (extra )?usage",
        "limit",
        "{name} has reached its usage limit, and its extra usage is used up.",
        "Wait for the limit to reset, or add usage credits to that account.",
    ),
    Trouble(
        r"spend (cap|limit)|specified (workspace )?API usage limits",
        "login",
        "{name}'s account has reached its spending limit.",
        "Raise that limit, or ask the account's owner to.",
    ),
    Trouble(
        r"billing_error|credit balance|out of credits|quota exceeded|status:? 402",
        "login",
        "{name}'s account has no credit left.",
        "Add credit to that account, or ask its owner to.",
    ),
    Trouble(r"(hit|reached) your [\w -]*limit", "limit", "{name} has reached its usage limit.", ""),
    Trouble(
        r"cloud_credential_error",
        "login",
        "{name} cannot sign in to its cloud provider.",
        "Renew that cloud's credentials where Ploomy runs.",
    ),
)


def trouble_in(said: str) -> Trouble | None:
    return next((each for each in TROUBLES if re.search(each.said, said, re.IGNORECASE)), None)
