/* prices.h: what a node costs, by the prices in the config. A price is in USD for one hour, after
 * the discount, and NaN if the config gives none. */
#pragma once

#include "shared/model/node_info.h"

#define SW_INSTANCE_TYPE_LABELS SW_LABEL_INSTANCE_TYPE, "beta.kubernetes.io/instance-type"
#define SW_REGION_LABELS "topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"

/* The labels that mark a spot node, ended by one with no key. */
extern const struct sw_label sw_spot_labels[];
bool sw_labels_mark_spot(const sw_labels *labels);

/* What a price depends on, for a node that may no longer exist. */
struct sw_priced_node {
    sw_labels labels;
    const char *pool, *product; /* each may be empty */
    int64_t gpus;               /* 0 if unknown */
};

/* The price of its pool wins, then that of its instance type, and then that of its GPU model. */
double sw_hourly_price(const struct sw_settings *settings, const struct sw_priced_node *node);

double sw_node_hourly_price(const struct sw_settings *settings, const struct sw_node_info *node);
