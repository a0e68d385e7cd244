#!/usr/bin/env bats
# The demo, and that it leaves nothing behind.

load helper

setup() {
    export TMPDIR=$BATS_TEST_TMPDIR/demo
    mkdir "$TMPDIR"
}

teardown() {
    local folder
    for folder in "$TMPDIR"/sliceward.*; do
        [[ ! -d $folder ]] || "$ROOT/scripts/demo.sh" stop "$folder"
    done
}

# Prints the command line of each process that uses a folder of the demo.
demo_processes() {
    local file command
    for file in /proc/[0-9]*/cmdline; do
        command=$(tr '\0' ' ' 2>/dev/null <"$file") || continue
        [[ $command != *"$TMPDIR/sliceward."* ]] || echo "$command"
    done
}

nothing_is_left() { prints "" ls "$TMPDIR" && prints "" demo_processes; }

@test "the demo refuses, places, advises and plans, and KEEP=1 leaves it running" {
    KEEP=1 run -0 "$ROOT/scripts/demo.sh" 3>&-
    contains "$output" "multi-replica: container"
    contains "$output" "shared-in-production: container"
    ! serves_dra || contains "$output" "is shared between DRA claims"
    contains "$output" "experiment   l4-3"
    contains "$output" "Use MIG: 2 x 3g.40gb on all but 2 of the GPUs, 12 slices in all."
    grep -E '^consolidate +\$[1-9]' <<<"$output"
    grep -E '^rightsize +\$[1-9]' <<<"$output"

    local reach stop
    reach=$(sed -n 's/^To reach it: *//p' <<<"$output") stop=$(sed -n 's/^To stop it: *//p' <<<"$output")
    bash -c "$reach; kubectl --cache-dir '$BATS_TEST_TMPDIR/cache' get nts a100-1"
    mentions kube-apiserver demo_processes
    bash -c "$stop"
    nothing_is_left
}

@test "Ctrl-C stops everything" {
    local demo status=0
    # As a terminal does: the signal is not ignored, and goes to the whole process group.
    setsid env --default-signal=INT "$ROOT/scripts/demo.sh" 3>&- &
    demo=$!
    wait_for "the API server to start" compgen -G "$TMPDIR/sliceward.*/apiserver.log"
    kill -INT -- "-$demo"
    wait "$demo" || status=$?
    equals "$status" 130
    nothing_is_left
}
