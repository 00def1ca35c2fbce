"""Takes secrets and local paths out of plain text."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

REDACTED = "[redacted]"

# Anything shorter is a placeholder, and would match inside ordinary words.
_MIN_SECRET = 6
_MIN_SECRET_LINE = 16

# Such a value is a secret only where it stands as one.
_EVERYDAY = re.compile(r"(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,14})(?:[-_ /](?:[a-z]{1,14}|[A-Z]{1,14}))?")
_AS_A_SECRET = r"(?i:(?:key|token|secret|password)[\"' ]{0,2}[=:][\"' ]{0,2}|bearer )"
_PLACEHOLDER = r"(?i:pass(?:word|wd)?|pwd?|secret|changeme|example|test|postgres|root|x++)"
# A folder that is named with these alone is on many machines, and in many a Dockerfile.
_COMMON_FOLDER = re.compile(
    r"/[^/]*|(?:/(?:home|usr|var|srv|opt|mnt|tmp|lib|local|src|app|data|work|www"
    r"|node|runner|ubuntu|user|vscode))+"
)

# Each provider's prefixes, and what follows them.
_TOKENS = {
    "1Password": ("ops_eyJ", r"[\w+/=-]{40,}"),
    "age": ("AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
    "Anthropic, OpenAI": ("sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-v1-", r"[\w-]{20,}"),
    "Atlassian": ("ATATT3 ATCTT3", r"[\w=-]{40,}"),
    "AWS": ("AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}\b(?<!EXAMPLE)"),
    "AWS Bedrock": ("ABSK bedrock-api-key-", "[A-Za-z0-9+/=]{60,}"),
    "Databricks": ("dapi", r"[a-f0-9]{32}(?:-\d)?"),
    "DigitalOcean": ("dop_v1_ doo_v1_ dor_v1_", "[a-f0-9]{64}"),
    "Docker": ("dckr_pat_ dckr_oat_", r"[\w-]{27,}"),
    "Doppler": ("dp.pt. dp.st. dp.sa. dp.ct.", r"(?:[\w-]{1,35}\.)?[A-Za-z0-9]{40,}"),
    "GitLab": ("glpat- gldt- glrt- glptt- gloas- glcbt-", r"[\w-]{20,}(?:\.[\w-]+)*"),
    "Google": ("AIza GOCSPX- ya29.", r"[\w-]{28,}(?:\.[\w-]+)*"),
    "Grafana": ("glsa_ glc_", r"[A-Za-z0-9+/]{32}[\w+/=]*"),
    "Groq, Perplexity, xAI": ("gsk_ pplx- xai-", "[A-Za-z0-9]{40,}"),
    "HashiCorp Vault": ("hvs. hvb. hvr.", r"[\w-]{24,}"),
    "Hugging Face, Replicate": ("hf_ r8_", "[A-Za-z0-9]{34,}"),
    "Linear, Notion, npm": ("lin_api_ ntn_ npm_", "[A-Za-z0-9]{36,}"),
    "OpenAI, of old": ("sk-", r"[A-Za-z0-9]{20}[\w-]*"),
    "Postman": ("PMAK-", "[a-f0-9]{24}-[a-f0-9]{34}"),
    "PyPI": ("pypi-AgE", r"[\w-]{50,}"),
    "RubyGems, Supabase, Pulumi": ("rubygems_ sbp_ pul-", "[a-f0-9]{40,}"),
    "SendGrid": ("SG.", r"[\w-]{22}\.[\w-]{43,}"),
    "Sentry": ("sntrys_ sntryu_", r"[\w+/=]{40,}"),
    "Shopify": ("shpat_ shpca_ shppa_ shpss_", "[a-fA-F0-9]{32,}"),
    "Slack": ("xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp-", r"\d[\w-]{10,}"),
    "Slack webhook": ("hooks.slack.com/services/", r"T\w{8,12}/B\w{8,12}/\w{24}"),
    "Square": ("sq0atp- sq0csp-", r"[\w-]{22,}"),
    "Stripe": ("sk_live_ sk_test_ rk_live_ rk_test_ whsec_", "[A-Za-z0-9]{20}[A-Za-z0-9+/=]*"),
    "Supabase": ("sb_secret_", r"[\w-]{30,}"),
}


def _token(prefixes: str, rest: str) -> str:
    # In logs and JSON a value often follows a written-out "\n" or a "%3D".
    start = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
    either = "|".join(map(re.escape, prefixes.split()))
    return rf"(?={either}){start}((?:{either}){rest})"


_KEY_GAP = r"(?:[\s>\"',+]|\\[nr])*+"
_SHAPES = [
    re.compile(shape, re.ASCII)
    for shape in (
        r"(ghs\\?_\d+\\?_eyJ[\w.-]*[\w-]|gh[pousr]\\?_[A-Za-z0-9]{20,}(?:[\w.-]*[\w-])?)",
        r"(github\\?_pat\\?_\d\w{20,})",
        r"(?i)secret_?access_?key[\"' ]{0,3}[=:][\"' ]{0,3}([A-Z0-9/+]{40,})",
        r"(?i)authorization[\"']?: [\"']?(?:basic|bearer|token) "
        r"((?=[a-z_.+/=-]*+\d)[\w.+/=-]{24,})",
        # The second branch steps over a near miss, so that it is not searched again from within.
        r"(eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*)|eyJ[\w-]*",
        r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        rf"(?:{_KEY_GAP}(?:Proc-Type|DEK-Info|Version): [\w ,.-]{{1,80}})*+"
        rf"(?:{_KEY_GAP}[A-Za-z0-9+/=]{{16,}})*+"
        rf"(?:(?:{_KEY_GAP}[A-Za-z0-9+/=]++){{0,3}}{_KEY_GAP}-----END [A-Z ]{{11,40}}-----"
        r"|(?<!-)))",
        # A password that starts like a variable or a placeholder is ordinary code.
        # So is an image's tag before its digest.
        rf"://(?!([^\s:/@]{{1,200}}+):\1@)[^\s:/@\[]{{0,200}}:(?![$<{{*]|%[s(]|{_PLACEHOLDER}@)"
        r"([^\s/?#\[\]`\"]{1,2000})@(?!sha\d+:)(?=[\w\[])",
    )
]
_PATH_START = r"(?:file://|(?<![A-Za-z0-9.~/])(?<![A-Za-z0-9][_-])|(?<=\\[nrt])|(?<= -[A-Za-z]))"
_PATH_END = r"(?![._-]?[A-Za-z0-9])"


def _exact(secrets: Iterable[str]) -> Iterator[str]:
    """A pattern for each secret, and for each line of a key, which may be quoted in part."""
    for secret in secrets:
        lines = [line.strip() for line in secret.splitlines() if "-----" not in line]
        parts = {secret.strip(), *(line for line in lines if len(line) >= _MIN_SECRET_LINE)}
        for part in parts:
            if len(part) < _MIN_SECRET or part in REDACTED or re.fullmatch(_PLACEHOLDER, part):
                continue
            if _EVERYDAY.fullmatch(part):
                yield rf"(?:{_AS_A_SECRET}|:(?={part}@))({part})\b"
            else:
                # Markdown shows "a\_b" as "a_b".
                pattern = "".join(c if c.isalnum() else rf"\\?{re.escape(c)}" for c in part)
                yield f"(?i)({pattern})" if "@" in part else f"({pattern})"


@lru_cache(maxsize=4)
def secret_patterns(secrets: frozenset[str]) -> list[re.Pattern[str]]:
    tokens = (re.compile(_token(*each), re.ASCII) for each in _TOKENS.values())
    return [*map(re.compile, _exact(secrets)), *tokens, *_SHAPES]


def without_secrets(text: str, patterns: Iterable[re.Pattern[str]]) -> str:
    # All are found before any is replaced: of two that overlap, neither may leave its rest.
    matches = (match for pattern in patterns for match in pattern.finditer(text))
    found = sorted(match.span(match.lastindex) for match in matches if match.lastindex)
    pieces, done = [], 0
    for start, end in found:
        if start >= done:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def without_paths(text: str, checkouts: str, private_folders: Iterable[str]) -> str:
    root = checkouts.rstrip("/")
    if root and root in text:
        checkout = rf"{_folder(root)}/\d+/[0-9a-f]{{40}}(?:(/)(?=[\w.@\[(*$+-])|/|(?!\w))"
        text = re.sub(checkout, lambda match: "" if match[1] else ".", text)
    folders = {root, *(folder.rstrip("/") for folder in private_folders)}
    for folder in sorted(folders, key=len, reverse=True):
        if folder[:1] == "/" and folder in text and not _COMMON_FOLDER.fullmatch(folder):
            text = re.sub(_folder(folder) + _PATH_END, "~", text)
    return text


def _folder(path: str) -> str:
    # macOS resolves /tmp and /var to folders under /private.
    return rf"{_PATH_START}(?:/private)?{re.escape(path)}"
