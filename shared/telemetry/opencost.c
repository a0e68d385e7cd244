#include "shared/telemetry/opencost.h"

/* OpenCost gives a GPU this price when it knows no real one, as on hardware that you own. */
#define PLACEHOLDER_GPU_PRICE "0.95"

static const char *by_node(const char *metric, const struct sw_series_selector *selector,
                           struct sw_arena *arena)
{
    return sw_arena_printf(arena, "max by (node, exported_node) (last_over_time(%s[5m]))",
                           sw_promql_selector(arena, metric, "", selector));
}

/* Where OpenCost counts no GPU, its total may leave the GPUs out. It adds that total up from parts,
 * so the last digits vary, and each change would start a new record. */
const char *sw_opencost_query(const struct sw_series_selector *selector, struct sw_arena *arena)
{
    return sw_arena_printf(arena,
                           "round(%s, 0.0001) unless %s == 0 unless %s == " PLACEHOLDER_GPU_PRICE,
                           by_node("node_total_hourly_cost", selector, arena),
                           by_node("node_gpu_count", selector, arena),
                           by_node("node_gpu_hourly_cost", selector, arena));
}
