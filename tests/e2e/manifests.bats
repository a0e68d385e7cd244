#!/usr/bin/env bats
# scripts/generate-manifests.sh, on a copy of the source. chart.bats checks the files in manifests/.

load helper

setup() {
    cp -r "$ROOT"/{Makefile,certs,cli,extender,manifests,scripts,server,shared,tests,webhook} "$BATS_TEST_TMPDIR"
    cd "$BATS_TEST_TMPDIR" || return
}

@test "--check names each file that is edited, missing or no longer generated, and generating repairs them" {
    local file edited=(
        chart/crds/nodetwins.yaml chart/templates/_rules.tpl chart/templates/_sharing-mechanisms.tpl plain/sliceward.yaml
        examples/{binding-guard,clusterrole,steering-webhook,validating-webhook}.yaml)
    for file in "${edited[@]}"; do
        echo '# edited' >>"manifests/$file"
    done
    sed -i 's/"multi-replica", //' manifests/chart/values.schema.json
    mv manifests/chart/crds/{workloadprofiles,renamed}.yaml
    cp manifests/chart/templates/_{rules,old}.tpl

    run -2 scripts/generate-manifests.sh --check
    for file in "${edited[@]}" chart/values.schema.json chart/crds/workloadprofiles.yaml; do
        contains "$output" "manifests/$file is out of date"
    done
    contains "$output" 'manifests/chart/crds/renamed.yaml is no longer generated'
    contains "$output" 'manifests/chart/templates/_old.tpl is no longer generated'

    scripts/generate-manifests.sh
    diff -r "$ROOT/manifests" manifests
}

@test "a mistyped option changes nothing" {
    echo '# edited' >>manifests/plain/sliceward.yaml
    run -2 scripts/generate-manifests.sh --chek
    contains "$output" usage
    contains "$(tail -1 manifests/plain/sliceward.yaml)" edited
}
