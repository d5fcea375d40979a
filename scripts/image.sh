#!/bin/sh
# Usage: image.sh PROGRAM TOOLS FILE [REFERENCE]
# Writes the operator's image to FILE as an OCI archive, and pushes it if there is a REFERENCE. The same inputs give the
# same digest.
set -eu
program=$1 tools=$2 file=$3 reference=${4:-}

case $(uname -m) in
x86_64) architecture=amd64 ;;
aarch64) architecture=arm64 ;;
*) echo "No image can be built for $(uname -m)." >&2 && exit 1 ;;
esac
version=$("$program" --version | cut -d ' ' -f 2)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
layout=$work/layout
mkdir -p "$layout/blobs/sha256" "$(dirname "$file")"

pack() {
    tar --create --sort=name --owner=0 --group=0 --numeric-owner --mtime=@0 --mode=go-w,a+rX "$@"
}

hash_of() {
    sha256sum <"$1" | cut -d ' ' -f 1
}

# Moves the file $1 among the blobs, and prints the members of its descriptor for the media type $2.
store() {
    printf '"mediaType":"application/vnd.oci.image.%s","digest":"sha256:%s","size":%s' "$2" "$(hash_of "$1")" "$(wc -c <"$1")"
    mv "$1" "$layout/blobs/sha256/$(hash_of "$1")"
}

"$(dirname "$0")/image-root.sh" "$work/root" "$program" "$tools"
pack --directory "$work/root" --file "$work/layer" .
cat >"$work/config" <<END
{"os":"linux","architecture":"$architecture","rootfs":{"type":"layers","diff_ids":["sha256:$(hash_of "$work/layer")"]},
"config":{"User":"65532:65532","Env":["PATH=/usr/local/bin"],"Entrypoint":["tidewright", "operator"]}}
END
gzip --no-name "-${IMAGE_GZIP_LEVEL:-6}" "$work/layer"
# What `docker load` reads in place of the index, before version 25.
cat >"$layout/manifest.json" <<END
[{"Config":"blobs/sha256/$(hash_of "$work/config")","Layers":["blobs/sha256/$(hash_of "$work/layer.gz")"],
"RepoTags":["tidewright:$version"]}]
END
cat >"$work/manifest" <<END
{"schemaVersion":2,"mediaType":"application/vnd.oci.image.manifest.v1+json",
"config":{$(store "$work/config" config.v1+json)},"layers":[{$(store "$work/layer.gz" layer.v1.tar+gzip)}]}
END
digest=sha256:$(hash_of "$work/manifest")
cat >"$layout/index.json" <<END
{"schemaVersion":2,"manifests":[{$(store "$work/manifest" manifest.v1+json),
"annotations":{"org.opencontainers.image.ref.name":"tidewright:$version"}}]}
END
echo '{"imageLayoutVersion":"1.0.0"}' >"$layout/oci-layout"
pack --directory "$layout" --file "$file" blobs index.json manifest.json oci-layout
echo "Wrote $file: tidewright:$version@$digest"

[ -z "$reference" ] || "$tools/bin/crane" push "$layout" "$reference"
