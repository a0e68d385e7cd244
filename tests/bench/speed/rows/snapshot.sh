# shellcheck shell=bash
# The peak memory of a command over the size of its snapshot. It does not vary, so there is one round.

heading "snapshot: \`audit\` of one List of nodes, with 10 pods of 6 KB for each" \
    "Each peak includes the program and its libraries."

for nodes in "$(scaled 500)" "$(scaled 5000)"; do
    for format in json yaml; do
        "$SPEED" list "$nodes" $((nodes * 10)) $format >"$CLUSTER/snapshot"
        # It exits with 1 for a pod that breaks a rule, and refuses a snapshot with no pods.
        /usr/bin/time -q -f %M -o "$CLUSTER/peak" "$SLICEWARD" audit --snapshot "$CLUSTER/snapshot" >/dev/null || (($? == 1))
        record "$nodes-$format-peak" "$(calculate "$(<"$CLUSTER/peak") * 1024 / 1e6")"
        record "$nodes-$format-size" "$(calculate "$(stat -c %s "$CLUSTER/snapshot") / 1e6")"
        figure "peak for $nodes nodes in ${format^^}" "$nodes-$format-peak" MB
        ratio "that / the file's size" "$nodes-$format-peak" "$nodes-$format-size" "<= 2"
    done
done
