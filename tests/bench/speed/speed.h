/* speed.h: the commands of the benchmarks' one tool. main.c lists their arguments. */
#pragma once

#include "shared/base/buf.h"

typedef void command_fn(char **args);
command_fn run_load, run_bare, run_stand_in, run_requests, run_metrics;

SW_PRINTF(1, 2) _Noreturn void die(const char *format, ...);

/* These die on bad input. */
int64_t number(const char *text);
const char *file_text(const char *path);
