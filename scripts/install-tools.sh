#!/bin/sh
# Usage: install-tools.sh DIR PACKAGE[=VERSION]...
# Installs these conda-forge packages into DIR, unless it already holds them all.
set -eu

case $1 in
/*) dir=$1 ;;
*) dir=$PWD/$1 ;;
esac
shift
unfinished=$dir.unfinished

is_installed() {
    for record in "$dir/conda-meta/$(echo "$1" | tr '=' '-')"-*.json; do
        [ -f "$record" ] && return 0
    done
    return 1
}

absent=
for pin in "$@"; do
    is_installed "$pin" || absent="$absent $pin"
done
if [ -z "$absent" ] && [ ! -e "$unfinished" ]; then
    exit 0
fi

# A link leads to an installation that others may be using, and a directory without records is no installation.
if [ -L "$dir" ] || { [ -e "$dir" ] && [ ! -d "$dir/conda-meta" ] && [ ! -e "$unfinished" ]; }; then
    echo "$dir lacks$absent, and was not made by this script. Move it away and try again." >&2
    exit 1
fi

"$(dirname "$0")/require.sh" conda
installer=$(command -v micromamba || command -v mamba || command -v conda)
echo "Installing into $dir: $*"
touch "$unfinished"
rm -rf "$dir"
"$installer" create --yes --prefix "$dir" --override-channels --channel conda-forge "$@"
rm "$unfinished"
