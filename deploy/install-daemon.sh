#!/bin/sh
# Installs or upgrades Ploomy from this clone, and starts it as a service. See README.md beside it.
# Arguments go to `ploomy service install`.
set -eu

clone=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)

case "${1:-}" in
-h | --help)
    echo "Usage: $0 [--env-file FILE]"
    echo "Installs or upgrades ploomy, sets it up if need be, and starts it as a service."
    exit 0
    ;;
esac

if ! command -v uv >/dev/null; then
    echo "uv is not installed, or is not on PATH." >&2
    echo "Install it (https://docs.astral.sh/uv/), then run this again." >&2
    exit 1
fi

# Without --reinstall-package, uv keeps its old build while the version number stays the same.
echo "Installing ploomy from $clone"
uv tool install --quiet --force --reinstall-package ploomy "$clone"
bin=$(uv tool dir --bin)

case ":$PATH:" in
*":$bin:"*) ;;
*) echo "ploomy is in $bin, which is not on PATH. \`uv tool update-shell\` adds it." ;;
esac

# The TypeScript daemon's .env lies in the clone. A given --env-file is relative to where you are.
[ $# -gt 0 ] || cd "$clone"
exec "$bin/ploomy" service install "$@"
