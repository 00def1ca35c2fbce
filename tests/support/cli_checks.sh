# The calls of a stand-in CLI that run no model. A daemon makes several when it starts, so they are
# answered here without the time that Python takes to start. Set before: cli, folder, recordings.

show() {
  while IFS= read -r line || [ -n "$line" ]; do printf '%s\n' "$line"; done <"$recordings/$1"
}

state=subscription code=0
[ -e "$folder/$cli.logged-out" ] && state=logged-out code=1

case "$cli $*" in
  "claude "*" auth status") show "claude-auth-status-$state.json"; exit $code ;;
  "codex login status") show "codex-login-status-$state.stderr.txt" >&2; exit $code ;;
  "codex sandbox "*" -c cat file") read -r text <file; printf %s "$text"; exit ;;
  "codex sandbox "*)
    if [ ! -e "$folder/sandbox" ]; then # one that confines nothing
      while [ "$1" != -- ]; do shift; done
      shift
      exec "$@"
    fi
    package=$(cd -P "$folder/sandbox" && pwd)
    for each; do
      shift
      case $each in *.filesystem=*) each="${each%\}},\"$package\"=\"read\"}" ;; esac
      set -- "$@" "$each"
    done
    exec "$package/bin/codex" "$@" ;;
  "claude --version") read -r version <"$folder/claude.version"; echo "$version (Claude Code)"; exit ;;
  "codex --version") read -r version <"$folder/codex.version"; echo "codex-cli $version"; exit ;;
esac

if [ -f /dev/stdin ] && [ ! -s /dev/stdin ]; then
  echo "No prompt provided via stdin." >&2
  exit 1
fi
