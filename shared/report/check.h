/* check.h: would these manifests be admitted? */
#pragma once

#include "shared/codec/applied.h"
#include "shared/report/output.h"

/* Judges the files' pods in order, each as if those admitted before it were running. The files'
 * namespaces and claims are laid over the cluster's. `namespace` stands in for a missing one.
 * Returns the result, or NULL with `err` naming the file and the line. */
SW_MUST_USE struct json_object *sw_check(const struct sw_cluster_state *cluster,
                                         const sw_manifest_files *files, const char *namespace,
                                         int64_t now, bool *denied, struct sw_error *err);

extern const struct sw_layouts sw_check_layouts;
