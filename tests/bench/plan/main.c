#include "tests/bench/plan/plan.h"

static const struct command commands[] = {
    {"shapes", "FIRST-SEED LAST-SEED HEADROOM", 3, run_shapes},
    {"show", "SHAPE|NODES SEED HEADROOM STAGE POOL|all", 5, run_show},
    {"settle", "MAKE-FLEET-FOLDER", 1, run_settle},
    {"config", "NODES SEED", 2, run_large_config},
    {"stand-in", "NODES SEED NOW PORT", 4, run_large_stand_in},
    {"check", "NODES SEED", 2, run_large_check},
};

int main(int argc, char **argv)
{
    return run_command("plan", commands, SW_COUNT(commands), argc, argv);
}
