/* print.h: what a command says to its user. */
#pragma once

#include "cli/options.h"

/* To standard output. It fails if that cannot take it all, as on a full disk. */
SW_MUST_USE bool sw_print(const struct sw_buf *text, struct sw_error *err);

/* Prints a result in the format asked for, and gives the command's exit status. */
enum sw_exit sw_print_result(const struct sw_options *options, struct json_object *result,
                             const struct sw_layouts *layouts, bool found, struct sw_error *err);

/* One line on standard error. */
void sw_print_problem(const char *message);
