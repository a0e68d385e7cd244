/* speed.h: the commands of the benchmarks' one tool. main.c lists their arguments. */
#pragma once

#include "shared/base/buf.h"

typedef void command_fn(char **args);
command_fn run_load, run_bare, run_stand_in, run_requests, run_list, run_metrics;
command_fn run_snapshot, run_manifests, run_snapshot_history;

struct command {
    const char *name, *usage;
    int arguments;
    command_fn *run;
};

/* Runs the command that `argv` names, or prints every command's usage. Returns the exit status. */
int run_command(const char *tool, const struct command *commands, size_t count, int argc,
                char **argv);

SW_PRINTF(1, 2) _Noreturn void die(const char *format, ...);

/* These die on bad input. */
int64_t number(const char *text);
const char *file_text(const char *path);
