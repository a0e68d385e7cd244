#!/usr/bin/env bash
# Runs a release on a real control plane, and saves the objects and the Secret that it writes.
# Usage: tests/release/record.sh SOURCE FOLDER
# SOURCE is a built checkout of the release. FOLDER must hold the config.yaml to run it with.
set -euo pipefail

here=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=scripts/lib/cluster.sh
source "$here/../../scripts/lib/cluster.sh"
# shellcheck source=tests/release/fleet.bash
source "$here/fleet.bash"

(($# == 2)) || die "usage: $0 SOURCE FOLDER"
ROOT=$(realpath -e "$1") # The CRDs must be the release's too.
SLICEWARD=$ROOT/build/sliceward
folder=$(realpath -e "$2")

cluster_create
trap cluster_destroy EXIT
cd "$CLUSTER"
start_fleet
kubectl -n sliceward create secret generic sliceward-tls
serve_fleet "$folder" --prometheus-url "$(fleet_prometheus_url)"
wait_for "sliceward to publish" has_published
stop sliceward TERM

kubectl get nodetwins,workloadprofiles -A -o json | jq . >"$folder/objects.json"
kubectl -n sliceward get secret sliceward-tls -o json | jq . >"$folder/secret.json"
