/* tenant_report.h: `report workloads` for a user who may read only one namespace. It shows the
 * WorkloadProfiles that `serve` has published there. */
#pragma once

#include "cli/source.h"

/* Takes a source whose `is_forbidden` is set, and replaces the error that it gave. */
SW_MUST_USE bool sw_tenant_report(const struct sw_source *source, const struct sw_options *options,
                                  struct sw_output *out, struct sw_error *err);
