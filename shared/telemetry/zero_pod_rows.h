/* zero_pod_rows.h: repairs the series of an exporter that measures each pod and cannot see the
 * pods' processes, as without hostPID. It gives 0 for every pod, beside the GPU's own series. */
#pragma once

#include "shared/telemetry/history_builder.h"

/* In each step from `first_step` on where a GPU is in use and all its pods read 0, it gives them
 * the GPU's figures. That is what an exporter gives that does not measure each pod. */
void sw_repair_zero_pod_rows(struct sw_history_builder *builder, int64_t first_step);
