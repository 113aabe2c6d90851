# shellcheck shell=sh
# macOS has no sha256sum. $digester is for xargs and find, which cannot call a function.
if command -v sha256sum >/dev/null; then digester=sha256sum; else digester='shasum -a 256'; fi

sha256() { $digester "$@"; }
