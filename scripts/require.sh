#!/bin/sh
# Usage: require.sh PREREQUISITE...
# Names every prerequisite that is missing, with how to get it, and fails if there is one.
set -eu

status=0

missing() {
    printf 'Missing: %s\n  %s\n' "$1" "$2" >&2
    status=1
}

have() {
    command -v "$1" >/dev/null 2>&1
}

require_rust() {
    wanted=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$(dirname "$0")/../Cargo.toml")
    if ! have cargo || ! found=$(rustc --version 2>/dev/null); then
        missing "Rust $wanted or later" "Install it with rustup (https://rustup.rs), or the conda-forge package rust."
        return
    fi
    found=$(echo "$found" | cut -d ' ' -f 2)
    if [ "$(printf '%s\n' "$wanted" "$found" | sort -V | head -n 1)" != "$wanted" ]; then
        missing "Rust $wanted or later (found $found)" "Run: rustup update stable"
    fi
}

for prerequisite in "$@"; do
    case $prerequisite in
    linux)
        [ "$(uname -s)" = Linux ] || missing "Linux (this is $(uname -s))" "Use a Linux machine, container or WSL 2."
        ;;
    rust) require_rust ;;
    cc)
        compiler=${CC:-cc}
        have "${compiler%% *}" || missing "a C compiler" "Run: apt install build-essential, or: dnf install gcc"
        ;;
    conda)
        have micromamba || have mamba || have conda || missing "micromamba, mamba or conda" \
            "micromamba is one file and needs no root: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
        ;;
    proxies)
        { have tinyproxy && have microsocks && have socat && have openssl; } ||
            missing "tinyproxy, microsocks, socat and openssl" "Run: apt install tinyproxy-bin microsocks socat openssl"
        ;;
    browser) have "${CHROMIUM:-chromium}" || missing Chromium "Run: apt install chromium, or name it in CHROMIUM" ;;
    rustfmt) cargo fmt --version >/dev/null 2>&1 || missing rustfmt "Run: rustup component add rustfmt" ;;
    clippy) cargo clippy --version >/dev/null 2>&1 || missing clippy "Run: rustup component add clippy" ;;
    *)
        echo "require.sh: unknown prerequisite: $prerequisite" >&2
        exit 2
        ;;
    esac
done
exit "$status"
