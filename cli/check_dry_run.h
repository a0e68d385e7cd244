/* check_dry_run.h: `check` for a user who may not read the cluster. It creates each GPU workload as
 * a dry run, and the installed webhook gives the verdict. Nothing is stored. */
#pragma once

#include "cli/source.h"

/* Takes a source whose `is_forbidden` is set, and replaces the error that it gave. */
SW_MUST_USE bool sw_check_by_dry_run(const struct sw_source *source,
                                     const struct sw_options *options, struct sw_output *out,
                                     struct sw_error *err);
