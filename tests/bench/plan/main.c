#include <signal.h>
#include <stdio.h>

#include "tests/bench/plan/plan.h"

static const struct command {
    const char *name, *usage;
    int arguments;
    command_fn *run;
} commands[] = {
    {"shapes", "FIRST-SEED LAST-SEED HEADROOM", 3, run_shapes},
    {"show", "SHAPE|NODES SEED HEADROOM STAGE POOL|all", 5, run_show},
    {"settle", "MAKE-FLEET-FOLDER", 1, run_settle},
    {"config", "NODES SEED", 2, run_large_config},
    {"stand-in", "NODES SEED NOW PORT", 4, run_large_stand_in},
    {"check", "NODES SEED", 2, run_large_check},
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
        fprintf(stderr, "usage: plan %s %s\n", commands[i].name, commands[i].usage);
    return 2;
}
