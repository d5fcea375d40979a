#!/bin/sh
# Usage: image-root.sh ROOT PROGRAM TOOLS
# Lays out the image's files in ROOT, for image.sh and the Dockerfile alike. TOOLS is a conda prefix.
set -eu
root=$1 program=$2 tools=$3
umask 022

for file in "$program" "$tools/bin/helm" "$tools/bin/kustomize" "$tools/bin/sops"; do
    install -D -m 755 -t "$root/usr/local/bin" "$file"
    # It fails for a program that is linked statically.
    ldd "$file" 2>/dev/null | grep -o '/[^ ]*' | while read -r library; do
        install -D -m 755 "$library" "$root$library"
    done
done

# Not this machine's, which may include authorities that only it should trust.
install -D -m 644 "$tools/ssl/cacert.pem" "$root/etc/ssl/certs/ca-certificates.crt"
mkdir -p "$root/usr/share" && cp -R "$tools/share/zoneinfo" "$root/usr/share/"
mkdir -m 1777 "$root/tmp"
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
# The kubelet passes on only the user's number. containerd looks its group up here, and takes 0 if it finds none.
echo 'tidewright:x:65532:65532::/tmp:/sbin/nologin' >"$root/etc/passwd"
echo 'tidewright:x:65532:' >"$root/etc/group"
