/* plan.h: the commands of the planner's benchmark. main.c lists their arguments. */
#pragma once

#include "tests/bench/speed/speed.h"
#include "tests/support/truth/fleet.h"

command_fn run_shapes, run_show, run_settle, run_large_config, run_large_stand_in, run_large_check;

/* Reads the folder that make-fleet wrote. The fleet has its nodes, pods and levels of use, and our
 * own curves for the load. It dies on bad input. */
struct true_fleet *import_fleet(const char *folder, int64_t now);
