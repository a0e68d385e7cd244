#include "shared/telemetry/zero_pod_rows.h"

typedef SW_LIST(struct sw_series *) series_list;

struct device_rows {
    series_list own, of_pods;
};

static bool all_read_zero(const series_list *rows, int64_t step)
{
    SW_EACH (series, *rows)
        if (sw_series_raw_at(*series, step).memory_mib > 0)
            return false;
    return true;
}

static void repair(const struct sw_history_builder *builder, const struct sw_series *own,
                   const series_list *of_pods, int64_t first_step)
{
    for (int64_t step = SW_MAX(first_step, own->steps.first); step < own->steps.end; step++) {
        const struct sw_sample sample = sw_series_at(own, step);

        if (!(sample.memory_mib >= SW_IN_USE_FROM_MIB) || !all_read_zero(of_pods, step))
            continue;
        SW_EACH (series, *of_pods) {
            if (sw_series_raw_at(*series, step).memory_mib == 0) {
                sw_history_builder_record(builder, *series, step, sample);
                (*series)->zero_row_step = SW_MAX((*series)->zero_row_step, step);
            }
        }
    }
}

void sw_repair_zero_pod_rows(struct sw_history_builder *builder, int64_t first_step)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct device_rows *) devices = {0};
    struct sw_map by_key = {0};

    sw_history_builder_flush(builder);
    SW_EACH (series, builder->all) {
        if ((*series)->steps.end <= first_step)
            continue;

        const char *key = sw_series_device_key(*series, &scratch);
        struct device_rows *rows = sw_map_get(&by_key, key);
        if (!rows) {
            rows = SW_NEW(&scratch, struct device_rows, 1);
            sw_map_set(&by_key, &scratch, key, rows);
            *SW_PUSH(&scratch, devices) = rows;
        }

        series_list *list = sw_series_names_pod(*series) ? &rows->of_pods : &rows->own;
        *SW_PUSH(&scratch, *list) = *series;
    }
    SW_EACH (rows, devices)
        if ((*rows)->of_pods.count > 0)
            SW_EACH (own, (*rows)->own)
                repair(builder, *own, &(*rows)->of_pods, first_step);
}
