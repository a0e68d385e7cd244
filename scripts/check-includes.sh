#!/usr/bin/env bash
# Checks that includes point one way, and that the policy and the engine stay pure.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

status=0

# forbid FOLDER PATTERN
forbid() {
    if grep -rnE "$2" "$1"; then
        echo "the lines above do not belong in $1; see docs/architecture.md" >&2
        status=1
    fi
}

# Each layer may include only those before it.
later='cli|webhook|extender|certs'
for layer in report telemetry kube http fleet codec engine policy model base; do
    forbid "shared/$layer" "#include \"($later)/"
    later+="|shared/$layer"
done
forbid webhook '#include "(cli|extender|certs)/'
forbid extender '#include "(cli|webhook|certs)/'
forbid certs '#include "(cli|webhook|extender)/'

for layer in model policy engine; do
    forbid "shared/$layer" '#include "shared/base/(json|reader|yaml|log|task|slot)\.h"|\b(sw_now|sw_monotonic_ms|sw_buf_read_f[a-z]+)\('
done
exit "$status"
