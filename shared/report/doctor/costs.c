/* costs.c: does Prometheus keep what each node is, so that past costs stay fixed? */
#include "shared/model/records.h"
#include "shared/report/doctor/doctor.h"

void sw_check_costs(struct sw_doctor_check *check)
{
    const struct sw_records *records = check->analysis->history->records;
    struct sw_map recorded = {0};

    if (!records) {
        sw_doctor_note(check, NULL, "The nodes' records could not be read, and are not checked.");
        return;
    }
    SW_EACH (record, records->nodes)
        if (record->fact == SW_FACT_GPUS &&
            record->last_step >= records->last_step - SW_RECENT_STEPS)
            sw_map_set(&recorded, check->arena, record->node, record);
    SW_EACH (node, check->analysis->usage.nodes)
        if (node->info->hardware.gpus > 0 && !sw_map_get(&recorded, node->info->meta.name))
            sw_doctor_warning(check, node->info->meta.name,
                              "Prometheus has no recent " SW_METRIC_NODE_GPUS " for these nodes, "
                              "so their past costs may change when they do.",
                              "Run `sliceward serve`, and have Prometheus scrape its "
                              "/v1/nodes/metrics. In the chart, set "
                              "monitoring.serviceMonitor.enabled.");
}
