# shellcheck shell=bash
# Peak memory without telemetry, for the full fleet and a tenth of it.

nodes=$(scaled 5000) pods=$(scaled 150000)
heading "memory: $nodes GPU nodes and $pods pods of 6 KB, $((nodes * 8)) of them on GPUs" \
    "From the generated stand-in, not a real API server. Each peak includes those above it."

for _ in $(rounds); do
    start_stand_in full "$nodes" "$pods"
    start_stand_in tenth $((nodes / 10)) $((pods / 10))
    for size in full tenth; do
        serve_stand_in $size
        engine_seconds=$(cpu_seconds $size advisor)
        record $size-synced "$(peak_mb $size)"
        for one_in in 10 1; do
            relist $size $one_in
            await_new_advice $size "$engine_seconds"
            record $size-$one_in "$(peak_mb $size)"
        done
        stop $size
        stop $size-stand-in
    done
done

figure "peak after the first list" full-synced MB "<= 150"
figure "peak after a relist, one object in ten changed" full-10 MB "<= 150"
figure "the same, for a tenth of the fleet" tenth-10 MB
ratio "the fleet / a tenth of it" full-10 tenth-10 "<= 10"
figure "peak after a relist, every object changed" full-1 MB "<= 150"
