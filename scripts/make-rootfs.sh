#!/usr/bin/env bash
# Assembles the image's root file system: the program, this machine's copies of its libraries, and
# no shell. Usage: scripts/make-rootfs.sh PROGRAM FOLDER
set -euo pipefail
umask 022

here=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=scripts/lib/common.sh
source "$here/lib/common.sh"

program=$1 root=$2
CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt

[[ -z $(ls -A "$root" 2>/dev/null) ]] || die "$root is not empty"
[[ -e $CA_BUNDLE ]] || die "$CA_BUNDLE is missing; install ca-certificates"

# ldd lists the loader too. From glibc 2.34 on, name lookup needs no library that it misses.
needed=$(ldd "$program") || die "cannot list the libraries of $program"
[[ $needed != *"not found"* ]] || die "$program needs a library that is missing:"$'\n'"$needed"
libraries=$(grep -o '/[^ ]*' <<<"$needed")

# Tells vulnerability scanners which packages the libraries came from, and keeps their licences.
record_packages() {
    local library package
    mkdir -p "$root/var/lib/dpkg/status.d"
    cp -L /etc/os-release "$root/etc"
    [[ ! -e /etc/debian_version ]] || cp /etc/debian_version "$root/etc"
    for library in $libraries; do
        library=$(realpath "$library")
        echo "*${library#/usr}"
    done | xargs dpkg-query --search | sed 's/: .*//' | sort -u | while read -r package; do
        dpkg-query --status "$package" >"$root/var/lib/dpkg/status.d/${package%:*}"
        if [[ -e /usr/share/doc/${package%:*}/copyright ]]; then
            install -D -m 644 {,"$root"}"/usr/share/doc/${package%:*}/copyright"
        fi
    done
}

install -D --strip "$program" "$root/usr/bin/sliceward"
for library in $libraries; do
    install -D "$library" "$root$library"
done
install -D -m 644 "$CA_BUNDLE" "$root$CA_BUNDLE"
install -D -m 644 "$here/../LICENSE" "$root/usr/share/doc/sliceward/copyright"
echo 'nonroot:x:65532:65532::/nonexistent:/sbin/nologin' >"$root/etc/passwd"
echo 'nonroot:x:65532:' >"$root/etc/group"
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
! have dpkg-query || record_packages

echo "$root: $(du -s --apparent-size --block-size MB "$root" | cut -f 1)"
