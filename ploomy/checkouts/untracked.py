"""Which of a checkout's untracked files a reviewer may read. Git has left out the ignored ones."""

import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from ploomy.checkouts.local import LocalCheckout
from ploomy.text.plan_file import PlanDocument
from ploomy.text.redaction import secret_patterns, without_secrets

MAX_BYTES = 1_000_000
MAX_FILES = 500

_SECRET_NAME = re.compile(
    r"(?:^|/)(?:\.env(?!\.(?:example|sample|template)$)[^/]*|\.(?:netrc|npmrc|pypirc|pgpass)"
    r"|\.htpasswd|id_(?:rsa|dsa|ecdsa|ed25519)[^/]*|\.(?:ssh|aws|gnupg|kube)/.*"
    r"|[^/]*(?:secret|credential|password|token)s?(?:\.(?:json|ya?ml|toml|ini|txt|cfg|conf))?"
    r"|\.?secrets?(?:[./].*)?|local_settings\.py|[^/]*\.local\.[^/]+)$"
    r"|\.(?:env|pem|key|p12|pfx|jks|keystore|kdbx|tfvars|tfstate)$",
    re.IGNORECASE,
)


def part_of_the_work(
    checkout: LocalCheckout, plan: PlanDocument, tests: Collection[str]
) -> list[str]:
    """Those that the plan names, and others of the same kinds, since work often takes another name.

    People also keep notes and data beside their code, and those are nobody else's to read.
    """
    named = set(re.findall(r"`([^`\n]+)`", plan.text)).union(tests)
    folders = tuple(f"{path.rstrip('/')}/" for path in plan.new_paths)
    kinds = {PurePosixPath(path).suffix for path in (*named, *checkout.changed)} - {""}
    planned = [path for path in checkout.untracked if path in named or path.startswith(folders)]
    alike = [path for path in checkout.untracked if PurePosixPath(path).suffix in kinds]
    wanted = list(dict.fromkeys([*planned, *alike]))[:MAX_FILES]
    return [path for path in wanted if _is_harmless(checkout.root, path)]


def _is_harmless(root: Path, path: str) -> bool:
    file = root / path
    try:
        if _SECRET_NAME.search(path) or file.is_symlink() or file.stat().st_size > MAX_BYTES:
            return False
        text = file.read_text("utf-8", "replace")
    except OSError:  # such as the folder of another repository
        return False
    return without_secrets(text, secret_patterns(frozenset())) == text
