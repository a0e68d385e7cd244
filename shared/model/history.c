#include "shared/model/history.h"

#include "shared/base/text.h"

/* Of two jobs that scrape one exporter, only one may add the node's name. */
const char *sw_series_device_key(const struct sw_series *series, struct sw_arena *arena)
{
    bool is_unique = sw_is_set(series->hostname) && sw_startswith(series->device, "GPU-");

    return sw_arena_concat(
        arena,
        SW_TEXTS(series->hostname, " ", is_unique ? "" : series->node_label, " ", series->device));
}

bool sw_series_names_pod(const struct sw_series *series)
{
    const char *rest = sw_startswith(series->exporter, series->namespace);

    return sw_is_set(series->pod) && !(rest && rest[0] == '/' && sw_streq(rest + 1, series->pod));
}
