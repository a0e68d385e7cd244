#include <signal.h>
#include <stdio.h>

#include "shared/base/text.h"
#include "tests/bench/speed/speed.h"

static const struct command {
    const char *name, *usage;
    int arguments;
    command_fn *run;
} commands[] = {
    {"load", "CA-FILE CONNECTIONS SECONDS EXPECTED-TEXT <REQUESTS", 4, run_load},
    {"bare", "PORT CERT-FILE KEY-FILE", 3, run_bare},
    {"stand-in", "PORT NODES PODS WAITING-PODS", 4, run_stand_in},
    {"requests", "API-SERVER-URL NODES PODS namespaces|nodes|pods", 4, run_requests},
    {"metrics", "NODES", 1, run_metrics},
};

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < SW_COUNT(commands); i++) {
        if (argc == commands[i].arguments + 2 && sw_streq(argv[1], commands[i].name)) {
            commands[i].run(argv + 2);
            return 0;
        }
    }
    for (size_t i = 0; i < SW_COUNT(commands); i++)
        fprintf(stderr, "usage: speed %s %s\n", commands[i].name, commands[i].usage);
    return 2;
}
