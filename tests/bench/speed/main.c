#include "tests/bench/speed/speed.h"

static const struct command commands[] = {
    {"load", "CA-FILE CONNECTIONS SECONDS EXPECTED-TEXT <REQUESTS", 4, run_load},
    {"bare", "PORT CERT-FILE KEY-FILE", 3, run_bare},
    {"stand-in", "PORT NODES PODS WAITING-PODS", 4, run_stand_in},
    {"requests", "API-SERVER-URL NODES PODS namespaces|nodes|pods", 4, run_requests},
    {"list", "NODES PODS json|yaml", 3, run_list},
    {"metrics", "NODES", 1, run_metrics},
    {"snapshot", "NODES claims|plain POOLS", 3, run_snapshot},
    {"manifests", "NODES claims|plain", 2, run_manifests},
    {"snapshot-history", "PORT NODES", 2, run_snapshot_history},
};

int main(int argc, char **argv)
{
    return run_command("speed", commands, SW_COUNT(commands), argc, argv);
}
