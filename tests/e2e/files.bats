#!/usr/bin/env bats
# Files and folders that are large, endless or past a limit, under a cap on memory and time.

load helper

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    gpu_node l4 time-slicing >cluster.json
    gpu_pod dev a 2 >pod.json
}

# within MIB ARGUMENT...: the sanitizers' own memory would not fit, so this runs the plain build.
within() { (ulimit -c 0 -v $(($1 * 1024)) && exec timeout 60 "$BUILD/../sliceward" "${@:2}"); }
check() { within 1024 check --snapshot cluster.json "$@"; }

# repeat COUNT TEXT
repeat() { head -n "$1" <(yes -- "$2"); }

@test "a file of any kind that is too large is refused before it is read" {
    truncate -s 2001M big
    run -2 within 256 audit --snapshot big
    equals "$output" "sliceward: big is larger than 2000 MiB"
    run -2 within 256 audit --snapshot - <big
    equals "$output" "sliceward: stdin is larger than 2000 MiB"
    run -2 within 256 check --snapshot cluster.json -f big -f pod.json
    contains "$output" "big is larger than 256 MiB"
    contains "$output" "deny: Pod dev/a"
    run -2 within 256 audit --snapshot cluster.json --config big
    equals "$output" "sliceward: big is larger than 4 MiB"
    run -2 within 256 audit --kubeconfig big
    contains "$output" "big is larger than 16 MiB"
    run -2 within 256 serve --snapshot cluster.json --listen 127.0.0.1:0 --ops-listen 127.0.0.1:0 --tls-cert big --tls-key big
    contains "$output" "big is larger than 1 MiB"
}

@test "a file that is within its limit but cannot fit in memory gets an error" {
    truncate -s 1000M big
    run -2 within 256 audit --snapshot big
    equals "$output" "sliceward: cannot read big: its whole text must fit in memory, and there is not enough"
}

@test "input without end is refused" {
    run -2 within 1024 audit --snapshot /dev/zero
    equals "$output" "sliceward: /dev/zero is larger than 512 MiB, the limit for a pipe; save it to a file"
    run -2 check -f - </dev/zero
    equals "$output" "sliceward: stdin is larger than 256 MiB"
}

@test "an object that would swell when parsed is refused" {
    { echo '{"kind": "Pod", "spec": [' && repeat 3000000 '{},' && echo '{}]}'; } >swells.json
    run -2 within 256 audit --snapshot swells.json
    equals "$output" "sliceward: swells.json:1: this object holds more than 400000 values"

    { echo '[' && repeat 3000000 '{},' && echo '{}]'; } >many.json
    run -2 within 256 audit --snapshot many.json
    equals "$output" "sliceward: many.json:500001: the file holds more than 500000 objects"

    { printf 'kind: Pod\nspec: ' && head -c 65M /dev/zero | tr '\0' x; } >long.yaml
    run -2 check -f long.yaml
    equals "$output" "sliceward: long.yaml:2: the next value or comment is longer than 64 MiB"
}

@test "a List whose tree would not fit in memory is read one object at a time" {
    local item command
    item="{\"kind\": \"Other\", \"spec\": [$(repeat 999 '{},' | tr -d '\n'){}]}"
    { echo '{"items": [' && repeat 400 "$item," && cat pod.json cluster.json | jq -sc . && echo '], "kind": "List"}'; } >list.json
    { echo 'items:' && repeat 400 "- $item" && jq -c . pod.json cluster.json | sed 's/^/- /' && echo 'kind: List'; } >list.yaml
    for command in "check --snapshot cluster.json -f list.json" "check -f pod.json --snapshot list.yaml"; do
        # shellcheck disable=SC2086
        run -1 within 256 $command
        contains "$output" "deny: Pod dev/a"
    done
}

@test "manifests that are too large in all are refused" {
    mkdir large many
    truncate -s 200M large/a.yaml large/b.yaml
    run -2 within 256 check --snapshot cluster.json -f large
    equals "$output" "sliceward: large/b.yaml: the manifests are larger than 256 MiB in all"

    { echo '[' && repeat 60000 '1,' && echo '1]'; } | tee many/a.json >many/b.json
    run -2 check -f many
    equals "$output" "sliceward: many/b.json: the manifests hold more than 100000 objects in all"

    mkdir -p "deep/$(seq -s / 101)"
    run -2 check -f deep
    equals "$output" "sliceward: deep has folders more than 100 levels deep"
}

@test "a folder is read once, and a pipe in it is not opened" {
    local level
    mkdir 0
    for level in {1..30}; do
        mkdir "$level"
        ln -s "../$level" "$((level - 1))/a"
        ln -s "../$level" "$((level - 1))/b"
    done
    cp pod.json 30
    mkfifo 0/pipe.yaml
    run -2 check -f 0
    contains "$output" "cannot read 0/pipe.yaml: it is not a regular file"
    equals "$(grep -c 'deny: Pod dev/a' <<<"$output")" 1
    run -1 check -f <(cat pod.json)
}

@test "a named pipe needs a writer, which may be slow" {
    mkfifo unused.yaml used.yaml
    # This writer is connected, and stays silent until the other command has given up.
    { check -f unused.yaml >unused.log 2>&1 || echo "exit $?" >>unused.log; cat pod.json; } >used.yaml 3>&- &
    run -1 check -f used.yaml
    contains "$output" "deny: Pod dev/a"
    contains "$(cat unused.log)" "cannot read unused.yaml: it is a pipe, and no writer opened it in 3 seconds"
    contains "$(cat unused.log)" "exit 2"
}

@test "an empty snapshot is refused" {
    : >empty.yaml
    run -2 check -f pod.json --snapshot empty.yaml
    equals "$output" "sliceward: the snapshot empty.yaml is empty; did the command that wrote it fail?"
}

@test "explain spreads a manifest's pods away from those that its workload runs" {
    local kind owner
    gpu_node other time-slicing >>cluster.json
    for kind in StatefulSet Deployment Job; do
        owner="{kind: \"$kind\", name: \"web\", controller: true}"
        gpu_pod dev web-0 1 ".spec.nodeName = \"l4\" | .metadata.ownerReferences = [$owner]" >running.json
        gpu_pod dev web 1 "{apiVersion: \"apps/v1\", kind: \"$kind\", metadata, spec: {template: {spec}}}" >web.json
        run -0 --separate-stderr "$SLICEWARD" explain -f web.json --snapshot cluster.json --snapshot running.json -o json
        echo "$kind $(jq -c '[.items[] | select(.terms.spread).name]' <<<"$output")" >>spread
    done
    equals "$(paste -sd ' ' spread)" 'StatefulSet ["l4"] Deployment ["l4"] Job []'
}
