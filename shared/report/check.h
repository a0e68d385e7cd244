/* check.h: would these manifests be admitted? */
#pragma once

#include "shared/codec/applied.h"
#include "shared/report/output.h"

/* Judges the files' pods in order, each as if those admitted before it were running. The files'
 * namespaces, claims and classes are added to the cluster's, and their workloads replace the pods
 * that they have now. `namespace` is for objects that name none. A denial sets `out->found_fault`.
 * A file or an object that cannot be read goes into `out->problems`, and the rest are judged. */
void sw_check(const struct sw_cluster_state *cluster, const sw_manifest_files *files,
              const char *namespace, int64_t now, struct sw_output *out);
