#!/bin/sh
# Usage: image-root.sh ROOT PROGRAM TOOLS
# Lays out the image's files in ROOT, for image.sh and the Dockerfile alike. TOOLS is a conda prefix.
set -eu
root=$1 program=$2 tools=$3
umask 022
tools=$(cd "$tools" && pwd -P)

# Copies the program $1 into the directory $2. What comes from TOOLS looks for its libraries relative to itself.
add() {
    install -D -m 755 -t "$root/usr/local/$2" "$1"
    # It fails for a program that is linked statically.
    ldd "$1" 2>/dev/null | grep -o '/[^ ]*' | while read -r library; do
        case $library in
        "$tools"/*) install -D -m 755 -t "$root/usr/local/lib" "$library" ;;
        *) install -D -m 755 "$library" "$root$library" ;;
        esac
    done
}

add "$program" bin
for name in git gpgv helm kustomize sops ssh ssh-keygen; do
    add "$tools/bin/$name" bin
done
add "$tools/libexec/git-core/git-remote-http" libexec/git-core
# Git knows only the directory that it was installed in, and then tries PATH.
for name in git-remote-http git-remote-https; do
    ln -s ../libexec/git-core/git-remote-http "$root/usr/local/bin/$name"
done

# Not this machine's, which may include authorities that only it should trust.
install -D -m 644 "$tools/ssl/cacert.pem" "$root/etc/ssl/certs/ca-certificates.crt"
mkdir -p "$root/usr/share" && cp -R "$tools/share/zoneinfo" "$root/usr/share/"
mkdir -m 1777 "$root/tmp"
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
# The kubelet passes on only the user's number. containerd looks its group up here, and takes 0 if it finds none.
echo 'tidewright:x:65532:65532::/tmp:/sbin/nologin' >"$root/etc/passwd"
echo 'tidewright:x:65532:' >"$root/etc/group"
