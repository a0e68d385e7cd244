/* overview.h: the overview of what a command has read, with commands that repeat the user's flags.
 */
#pragma once

#include "cli/report_inputs.h"
#include "shared/report/overview.h"

/* The inputs must have been read with SW_READ_TO_PLAN, and analysed. The result borrows from them
 * and from `arena`. */
SW_MUST_USE struct sw_overview sw_overview_of_inputs(const struct sw_report_inputs *inputs,
                                                     struct sw_arena *arena);
