/* label_changes.h: the patches that would give the nodes their steering labels, and record the GPU
 * labels of the shared ones. No I/O. */
#pragma once

#include "server/controller/changes.h"

/* It stops once it has found `limit` changes. */
sw_changes sw_label_changes_find(const struct sw_cluster_state *cluster, int64_t now, size_t limit,
                                 struct sw_arena *arena);
