#!/usr/bin/env bash
# Writes the files in manifests/ that are made from others, and deletes those that no longer are.
# Usage: scripts/generate-manifests.sh [--check]
# With --check it changes nothing, and fails if any of them is out of date.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck source=scripts/lib/common.sh
source scripts/lib/common.sh
# shellcheck source=scripts/lib/tools.sh
source scripts/lib/tools.sh

[[ $* == '' || $* == --check ]] || die "usage: $0 [--check]"
scripts/setup.sh build
scripts/setup.sh helm
helm=$(find_tool helm)
scratch=$(mktemp -d)
out=$scratch/manifests
trap 'rm -r "$scratch"' EXIT

# generated FILE SOURCE: keeps standard input for manifests/FILE, under a line that names its source.
generated() {
    mkdir -p "$out/$(dirname "$1")"
    { echo "# Generated from manifests/$2 by \`make manifests\`. Do not edit." && cat; } >"$out/$1"
}

# render TEMPLATE-GLOB HELM-ARGUMENT...: it renders file by file and drops blank lines, because
# versions of Helm differ in the order of objects and in blank lines.
render() {
    rm -rf "$scratch/rendered"
    "$helm" template sliceward "$out/chart" --namespace sliceward --kube-version "$KUBERNETES_VERSION" \
        --output-dir "$scratch/rendered" "${@:2}" >/dev/null
    find "$scratch/rendered" -name "$1" -print0 | LC_ALL=C sort -z | xargs -0 sed '/^# Source: /d' | grep . ||
        die "the chart renders no $1"
}

# webhook_example TEMPLATE HELM-ARGUMENT...: for a sliceward that runs outside the cluster.
webhook_example() {
    echo "# Replace SLICEWARD_URL with where sliceward serves (https://HOST:PORT), and SLICEWARD_CA with the"
    echo "# base64 of the CA that signed its certificate."
    render "$@" --set webhooks.secretPaths=false |
        sed -E 's|^( *)service: .* path: (.*)\}$|\1url: "SLICEWARD_URL\2"\n\1caBundle: SLICEWARD_CA|'
}

# list NAME: one of the lists from print-tables, as JSON.
list() { echo "[$(sed -n "s/^$1 \(.*\)/\"\1\"/p" "$scratch/tables" | LC_ALL=C sort -u | paste -sd , | sed 's/,/, /g')]"; }

# define_lists SOURCE NAME...: a file of Helm templates, with one for each list.
define_lists() {
    local name
    echo "{{/* Generated from $1 by \`make manifests\`. Do not edit. */}}"
    for name in "${@:2}"; do
        printf '{{- define "sliceward.%s" -}}\n%s\n{{- end }}\n' "$name" "$(list "$name")"
    done
}

# generated_files FOLDER: the files there whose first line says that this script wrote them.
generated_files() {
    (cd "$1" && find . -type f -exec awk 'FNR == 1 && /Generated from .* by .make manifests./ { print substr(FILENAME, 3) }' {} +)
}

# It is built in a folder of its own, since another make may be running in build/.
make -s BUILD="$scratch" CFLAGS=-O0 "$scratch/print-tables"
"$scratch/print-tables" >"$scratch/tables"

# The new chart starts as a copy of the files that are written by hand.
mkdir -p "$out"
cp -r manifests/chart "$out/chart"
generated_files "$out" | (cd "$out" && xargs -r -d '\n' rm)

define_lists shared/model/sharing.c mechanismResources fractionAnnotations memoryAnnotations countAnnotations gpuWords partWords \
    >"$out/chart/templates/_sharing-mechanisms.tpl"
define_lists shared/policy/rule.c rules >"$out/chart/templates/_rules.tpl"

# JSON cannot include a file, so the schema is written by hand but for the line after this comment.
marker='make manifests writes the next line'
grep -q "$marker" "$out/chart/values.schema.json" || die "values.schema.json has lost the comment \"$marker\""
sed -i "/$marker/{n;s/[^ ].*/\"enum\": $(list rules)/}" "$out/chart/values.schema.json"

# A chart must hold its CRDs, and Helm complains of a link at every use.
for file in manifests/crds/*.yaml; do
    generated "chart/crds/${file##*/}" crds <"$file"
done
render '*.yaml' | generated plain/sliceward.yaml chart
render cluster-role.yaml --set tls.mode=certManager,webhooks.secretPaths=false | generated examples/clusterrole.yaml chart
webhook_example validating-webhook.yaml --set bindingGuard.enabled=false | generated examples/validating-webhook.yaml chart
webhook_example validating-webhook.yaml --set validation.enabled=false,fullnameOverride=sliceward-bindings |
    generated examples/binding-guard.yaml chart
webhook_example mutating-webhook.yaml | generated examples/steering-webhook.yaml chart

mapfile -t stale < <(LC_ALL=C comm -23 <(generated_files manifests | LC_ALL=C sort) <(generated_files "$out" | LC_ALL=C sort))

if [[ ${1:-} != --check ]]; then
    cp -r "$out/." manifests
    rm -f "${stale[@]/#/manifests/}"
    exit
fi

problems=("${stale[@]/%/ is no longer generated}")
while read -r file; do
    diff -uN "manifests/$file" "$out/$file" || problems+=("$file is out of date")
done < <(find "$out" -type f -printf '%P\n')
if ((${#problems[@]} > 0)); then
    printf 'manifests/%s\n' "${problems[@]}" >&2
    die "run make manifests"
fi
