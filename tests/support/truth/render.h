/* render.h: what sliceward gets to see of a true fleet: its objects, the config and DCGM's series.
 */
#pragma once

#include "shared/base/buf.h"
#include "tests/support/truth/fleet.h"

/* `json` is valid during the call. */
typedef void true_object_fn(void *context, const char *plural, const char *json);
void true_render_objects(const struct true_fleet *fleet, true_object_fn *visit, void *context);

void true_render_config(const struct true_fleet *fleet, struct sw_buf *out);

/* Consecutive steps of one device, while the exporter names one pod or none. */
struct true_stretch {
    const struct true_node *node;
    struct true_device device;
    int gpu, slice;              /* the second is the slice's number on its node */
    const char *namespace, *pod; /* both empty for none */
    bool is_own_use;             /* of that pod, and not of the whole device */
    int64_t first_step;
    int steps;
    const float *utilization, *memory_mib; /* the first is in per cent of the device */
};

/* Visits the stretches within these steps, inclusive. Each is valid during its call. */
typedef void true_stretch_fn(void *context, const struct true_stretch *stretch);
void true_render_series(const struct true_fleet *fleet, int64_t first_step, int64_t last_step,
                        true_stretch_fn *visit, void *context);
