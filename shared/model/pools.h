/* pools.h: the fleet's GPU hosts, grouped so that a verdict's cost follows the number of kinds of
 * node and not the number of nodes. An object (base/object.h). */
#pragma once

#include "shared/base/table.h"
#include "shared/model/host.h"

/* Hosts with one fingerprint. */
struct sw_pool {
    SW_LIST(const struct sw_host *) hosts;       /* by name; never empty */
    int64_t least_cpu_milli, least_memory_bytes; /* INT64_MAX if no host states one */
};

struct sw_pools {
    SW_LIST(struct sw_pool) all; /* by the name of the first host */
    bool may_hide_pools;         /* autoscaled, with no pool declared: some may be scaled to zero */
};

/* Groups the GPU hosts in `hosts`, and adds the declared pools that have no node. */
struct sw_pools *sw_pools_new(const struct sw_table *hosts, const struct sw_settings *settings);

/* Can `after` take the place of `before`, which may be NULL, with no need to group again? */
bool sw_pools_still_hold(const struct sw_host *before, const struct sw_host *after);
