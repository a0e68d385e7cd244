/* attribution.h: what each pod on a node used, given that DCGM measures cards and not pods. */
#pragma once

#include "shared/engine/usage/join.h"

/* One pod at one step. NaN stands for no data. */
struct sw_reading {
    bool is_upper_bound;

    struct sw_sample measured;      /* on a shared card, the card's */
    struct sw_sample own;           /* its part of that; utilisation in per cent of a whole card */
    const struct sw_device *device; /* one that was measured, if there is a utilisation */
};

/* Once a site's series are joined: works out what its tenants hold, and who shares with whom. */
void sw_site_settle(struct sw_usage *usage, struct sw_site *site);

struct sw_reading sw_tenant_at(const struct sw_tenant *tenant, int64_t step);

/* Might the tenant be using this device? */
bool sw_tenant_may_use(const struct sw_tenant *tenant, const struct sw_device *device);

/* Hours of a physical card, over the window. */
struct sw_held {
    double whole, slices, replicas;
};
struct sw_held sw_tenant_held(const struct sw_tenant *tenant);
