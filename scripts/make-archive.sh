#!/usr/bin/env bash
# Writes FOLDER/NAME.tar.gz, whose bytes depend only on the source.
# Usage: scripts/make-archive.sh NAME FOLDER
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

name=$1 archive=$2/$1.tar.gz

# An unpacked archive has no git, and its files all have the time that they were given here.
if [[ -e .git ]]; then
    list_sources() { git ls-files -z; }
    time=$(git log -1 --format=%ct)
else
    list_sources() { find . -path ./build -prune -o ! -type d -printf '%P\0'; }
    time=$(stat -c %Y Makefile)
fi

mkdir -p "$2"
list_sources | LC_ALL=C sort -z |
    tar --create --null --files-from - --transform "s|^|$name/|S" --mtime "@${SOURCE_DATE_EPOCH:-$time}" \
        --owner 0 --group 0 --numeric-owner --mode u+w,go-w,a+rX |
    gzip -9n >"$archive.partial"
mv "$archive.partial" "$archive"
echo "$archive"
