"""What commands in the sandbox get of this machine: toolchains, read-only, and a few variables."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from ploomy.agents.agent import Confinement

# Looked up on the user's PATH. The rest of a folder such as ~/.local/bin stays shut.
PROGRAMS = (
    *("git", "make", "just", "uv", "uvx", "python", "python3", "pip", "pip3", "poetry"),
    *(f"python3.{minor}" for minor in range(9, 17)),
    *("node", "npm", "npx", "corepack", "pnpm", "yarn", "bun", "deno"),
    *("go", "cargo", "rustc", "rustdoc", "ruby", "bundle", "java", "mvn", "gradle"),
)
# Version managers' folders under the home folder, and the variable by which a shim finds each.
_MANAGERS = {
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "NODENV_ROOT": ".nodenv",
    "RUSTUP_HOME": ".rustup",
    "VOLTA_HOME": ".volta",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
}
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "PIP_CERT")
_REGISTRIES = (
    *("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL", "GOPROXY"),
    *("npm_config_registry", "NPM_CONFIG_REGISTRY", "COREPACK_NPM_REGISTRY"),
)
_MAY_HOLD_A_TOKEN = re.compile(r"[@?]|/[^/.]{16,}")
# Only downloads are kept: an installed environment could point at an earlier copy's code.
_CACHES = ("UV_CACHE_DIR", "PIP_CACHE_DIR", "POETRY_CACHE_DIR", "npm_config_cache")
# These are read again when the tests run.
_DOWNLOADS = ("UV_PYTHON_INSTALL_DIR", "COREPACK_HOME", "GOMODCACHE", "CARGO_HOME")
_ALWAYS = {
    "CI": "1",
    "NO_COLOR": "1",
    "LANG": "C.UTF-8",
    "UV_LINK_MODE": "copy",
    "POETRY_VIRTUALENVS_IN_PROJECT": "1",
}
_OFFLINE = {"UV_OFFLINE": "1", "UV_NO_SYNC": "1", "CARGO_NET_OFFLINE": "true"}


def confinements(
    environment: Mapping[str, str], programs: Path, home: Path, cache: Path
) -> tuple[Confinement, Confinement]:
    """For `setup`, and for all that follows it. Fills `programs` with links to the toolchains."""
    users_home = Path(environment.get("HOME", "/")).resolve()
    managers = {
        name: folder.resolve()
        for name, usual in _MANAGERS.items()
        if (folder := Path(environment.get(name) or users_home / usual)).is_dir()
    }
    readable = {programs, *managers.values()}
    path = ":".join(each for each in environment.get("PATH", "").split(":") if each[:1] == "/")
    for name in PROGRAMS:
        if found := shutil.which(name, path=path):
            (programs / name).symlink_to(program := Path(found).resolve())
            readable.add(_installation(program, users_home))
    variables = _ALWAYS | {"HOME": home, "TMPDIR": home, "PATH": f"{programs}:{_SYSTEM_PATH}"}
    variables |= managers | {name: cache / name.lower() for name in _DOWNLOADS}
    certificates = {
        name: file.resolve()
        for name in _CERTIFICATES
        if environment.get(name) and (file := Path(environment[name])).exists()
    }
    caches = {name: cache / name.lower() for name in _CACHES}
    # The system's folders are readable already, and the home folder must never be.
    tools = [
        each
        for each in sorted(readable)
        if not (users_home.is_relative_to(each) or each.is_relative_to("/usr/bin"))
    ]
    online = _as_text(variables | caches | certificates | _mirrors(environment))
    return (
        Confinement((home, cache), (*tools, *certificates.values()), online, online=True),
        Confinement((home,), (*tools, cache), _as_text(variables | _OFFLINE)),
    )


def variables_read(environment: Mapping[str, str]) -> tuple[str, ...]:
    """Their names. The service needs them too, or `setup` would work only for the doctor."""
    return (*_MANAGERS, *_CERTIFICATES, *_mirrors(environment))


def _mirrors(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        name: url
        for name in _REGISTRIES
        if (url := environment.get(name)) and not _MAY_HOLD_A_TOKEN.search(url)
    }


def _installation(program: Path, users_home: Path) -> Path:
    """The folder that a program needs: its own prefix, unless others' files are kept there."""
    prefix = program.parent.parent
    is_shared = prefix in (users_home, users_home / ".local") or len(prefix.parts) <= 2
    is_shared |= (prefix / ".git").exists()  # such as dotfiles, with a wrapper for git
    has_parts = program.parent.name == "bin" and any(map(Path.is_dir, prefix.glob("lib*")))
    is_package = prefix.parent.name == "node_modules"
    return prefix if (has_parts or is_package) and not is_shared else program


def _as_text(variables: Mapping[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in variables.items()}
