#include "shared/report/waste.h"

static int by_wasted_hours(const void *left, const void *right)
{
    const struct sw_model_hours *a = left, *b = right;
    double difference = (b->idle + b->unallocated_idle) - (a->idle + a->unallocated_idle);

    if (difference == 0)
        return strcmp(a->model, b->model);
    return difference > 0 ? 1 : -1;
}

struct sw_table sw_waste_table(const struct sw_analysis *analysis, const sw_workload_list *only,
                               struct sw_arena *arena)
{
    struct sw_table table = {.arena = arena};
    sw_hours_by_model models = {0};

    if (only) {
        SW_EACH (workload, *only)
            SW_EACH (hours, (*workload)->cost->by_model)
                sw_hours_by_model_add(&models, hours, arena);
    } else {
        SW_EACH (hours, analysis->costs.by_model)
            sw_hours_by_model_add(&models, hours, arena);
    }
    SW_SORT(models, by_wasted_hours);

#define COLUMN(key, title, cell) SW_COLUMN(&table, models, key, title, cell)
    COLUMN("model", "MODEL", SW_TEXT_CELL(row->model));
    COLUMN("gpuHours", "GPU-HOURS", SW_NUMBER_CELL(row->held + row->unallocated));
    COLUMN("idleGPUHours", "IDLE-HOURS", SW_NUMBER_CELL(sw_idle_hours(row)));
    COLUMN("heldIdleGPUHours", "HELD-BUT-IDLE", SW_NUMBER_CELL(sw_held_idle_hours(row)));
    COLUMN("unallocatedGPUHours", "UNALLOCATED",
           SW_CELL_IF(!only, SW_NUMBER_CELL(row->unallocated)));
    COLUMN("idleCostUSD", "IDLE-COST",
           SW_CELL_IF(!row->has_unpriced && !isnan(sw_idle_hours(row)),
                      SW_USD_CELL(row->wasted_cost)));
    return table;
}

bool sw_has_unpriced_hours(const struct sw_analysis *analysis)
{
    SW_EACH (hours, analysis->costs.by_model)
        if (hours->has_unpriced)
            return true;
    return false;
}
