/* overview.h: the overview of what a command has read, with commands that repeat the user's flags.
 */
#pragma once

#include "cli/report_inputs.h"
#include "shared/report/overview.h"

/* Returns the user's flags that every command takes, as words for the shell. */
const char *sw_cluster_flags(const struct sw_options *options, struct sw_arena *arena);

/* The inputs must have been read with SW_READ_TO_PLAN, and analysed. The result borrows from them
 * and from `arena`. */
SW_MUST_USE struct sw_overview sw_overview_of_inputs(const struct sw_report_inputs *inputs,
                                                     struct sw_arena *arena);
