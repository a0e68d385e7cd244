# shellcheck shell=bash
# Messages and waiting, for every script.

say() { printf '%s\n' "$*" >&2; }

die() {
    say "error: $*"
    exit 2
}

have() { command -v "$1" >/dev/null 2>&1; }

# wait_for WHAT COMMAND...: repeats COMMAND until it succeeds, for at most WAIT_SECONDS.
wait_for() {
    local what=$1 deadline=$((SECONDS + ${WAIT_SECONDS:-60})) tenths=1
    shift
    until "$@" >/dev/null 2>&1; do
        if ((SECONDS >= deadline)); then
            say "timed out waiting for $what; the last try said:"
            "$@" >&2
            return
        fi
        # Each try costs CPU that the servers need, so the pause grows to half a second.
        sleep "0.$tenths"
        ((tenths == 5 || ++tenths))
    done
}
