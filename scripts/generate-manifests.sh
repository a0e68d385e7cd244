#!/usr/bin/env bash
# Writes the files in manifests/ that are made from others. With --check, fails if one is out of date.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck source=scripts/lib/common.sh
source scripts/lib/common.sh
# shellcheck source=scripts/lib/tools.sh
source scripts/lib/tools.sh

helm=$(find_tool helm) || die "Helm is missing; scripts/setup.sh helm installs it"
scratch=$(mktemp -d)
out=$scratch/manifests
trap 'rm -r "$scratch"' EXIT

# generated FILE SOURCE: heads standard input, and keeps it for manifests/FILE.
generated() {
    mkdir -p "$out/$(dirname "$1")"
    { echo "# Generated from manifests/$2 by \`make manifests\`. Do not edit." && cat; } >"$out/$1"
}

# render TEMPLATE-GLOB HELM-ARGUMENT...: versions of Helm order objects differently, and differ in
# their blank lines, so this goes file by file.
render() {
    rm -rf "$scratch/rendered"
    "$helm" template sliceward "$out/chart" --namespace sliceward --kube-version "$KUBERNETES_VERSION" \
        --output-dir "$scratch/rendered" "${@:2}" >/dev/null
    find "$scratch/rendered" -name "$1" -print0 | LC_ALL=C sort -z | xargs -0 sed -e '/^# Source: /d' -e '/^$/d'
}

# webhook_example TEMPLATE HELM-ARGUMENT...: for a sliceward that runs outside the cluster.
webhook_example() {
    echo "# Replace SLICEWARD_URL with where sliceward serves (https://HOST:PORT), and SLICEWARD_CA with the"
    echo "# base64 of the CA that signed its certificate."
    render "$@" |
        sed -E 's|^( *)service: .* path: (.*)\}$|\1url: "SLICEWARD_URL\2"\n\1caBundle: SLICEWARD_CA|'
}

# rows_of TABLE: the rows of that array in dialect.c, one to a line, however they are wrapped there.
rows_of() {
    sed -n "/ $1\[\] = {\$/,/^};/p" shared/model/sharing.c | tr -d '\n' | grep -oE '\{"[^}]*\}|"[^"]*",' | tr -s ' ' ||
        die "shared/model/sharing.c has no table $1"
}

as_cel_list() { echo "[$(cut -d '"' -f 2 | LC_ALL=C sort -u | sed "s/.*/'&'/" | paste -sd ,)]"; }
define() { printf '{{- define "sliceward.%s" -}}\n%s\n{{- end }}\n' "$1" "$2"; }

# What makes the API server send us a pod of another dialect than NVIDIA's.
dialects() {
    local resources fractions
    resources=$(rows_of other_gpu_resources)
    fractions=$(rows_of fraction_keys)
    echo '{{/* Generated from shared/model/sharing.c by "make manifests". Do not edit. */}}'
    define dialectResources "$(printf '%s\n' "$resources" "$fractions" | sed '/, true,/d' | as_cel_list)"
    define fractionAnnotations "$(sed -n '/SW_FRACTION_MIB/!{/, true,/p}' <<<"$fractions" | as_cel_list)"
    define memoryAnnotations "$(sed -n '/, true, SW_FRACTION_MIB/p' <<<"$fractions" | as_cel_list)"
}

mkdir -p "$out"
cp -r manifests/chart "$out/chart"
dialects >"$out/chart/templates/_dialects.tpl"

# The chart names every rule on one line of each of these files.
rules=$(sed -n 's/^ *\.id = \(".*"\),$/\1/p' shared/policy/rules/*.c | LC_ALL=C sort | paste -sd ' ')
sed "/\"multi-replica\"/s/range list .* -}}/range list $rules -}}/" manifests/chart/templates/_helpers.tpl >"$out/chart/templates/_helpers.tpl"
sed "/\"multi-replica\"/s/\[.*\]/[${rules// /, }]/" manifests/chart/values.schema.json >"$out/chart/values.schema.json"

# A chart must hold its CRDs, and Helm complains of a link at every use.
for file in manifests/crds/*.yaml; do
    generated "chart/crds/${file##*/}" crds <"$file"
done
render '*.yaml' | generated plain/sliceward.yaml chart
render cluster-role.yaml --set tls.mode=certManager | generated examples/clusterrole.yaml chart
webhook_example validating-webhook.yaml --set bindingGuard.enabled=false | generated examples/validating-webhook.yaml chart
webhook_example validating-webhook.yaml --set validation.enabled=false,fullnameOverride=sliceward-bindings |
    generated examples/binding-guard.yaml chart
webhook_example mutating-webhook.yaml | generated examples/steering-webhook.yaml chart

if [[ ${1:-} != --check ]]; then
    cp -r "$out/." manifests
    exit
fi
while read -r file; do
    diff -u "manifests/$file" "$out/$file" || die "manifests/$file is out of date; run make manifests"
done < <(find "$out" -type f -printf '%P\n')
