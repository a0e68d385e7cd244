/* check.h: would these manifests be admitted? */
#pragma once

#include "shared/codec/manifest.h"
#include "shared/report/output.h"

struct sw_manifest_file {
    const char *name;
    struct json_object *documents; /* from sw_manifest_parse(), not as a snapshot */
};
typedef SW_LIST(struct sw_manifest_file) sw_manifest_files;

/* Judges the files' pods in order, each as if those admitted before it were running. The files'
 * namespaces and claims are laid over the cluster's. `namespace` stands in for a missing one.
 * Returns the result, or NULL with `err` naming the file and the line. */
SW_MUST_USE struct json_object *sw_check(const struct sw_cluster *cluster,
                                         const sw_manifest_files *files, const char *namespace,
                                         int64_t now, bool *denied, struct sw_error *err);

extern const struct sw_layouts sw_check_layouts;
