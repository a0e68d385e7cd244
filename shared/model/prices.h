/* prices.h: what a node costs, by the config, else by OpenCost, else by the built-in list prices. A
 * price is in USD for one hour, after the discount, and NaN if none of them gives one. */
#pragma once

#include "shared/model/node_info.h"
#include "shared/model/price_list.h"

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
    double opencost_hourly;     /* 0 if OpenCost gives none */
};

enum sw_price_source {
    SW_PRICE_NONE,
    SW_PRICE_CONFIG,
    SW_PRICE_OPENCOST,
    SW_PRICE_LIST,
    SW_PRICE_RECORDED, /* by `serve`, from any of those; only a past hour has it */
    SW_PRICE_SOURCE_COUNT,
};

struct sw_price_origin {
    enum sw_price_source source;
    const struct sw_price_list *list; /* NULL except for SW_PRICE_LIST */
    bool is_of_other_region;          /* the node's label names another region than the list's */
    bool is_discounted;
};

struct sw_node_price {
    double hourly;
    struct sw_price_origin origin;
};

/* In the config, the price of its pool wins, then that of its instance type, and then that of its
 * GPU model. A spot node has no list price. */
struct sw_node_price sw_price_of(const struct sw_settings *settings,
                                 const struct sw_priced_node *node);

/* The same for a node as it is now, and the figure alone. */
struct sw_node_price sw_price_of_node(const struct sw_settings *settings,
                                      const struct sw_node_info *node);
double sw_node_hourly_price(const struct sw_settings *settings, const struct sw_node_info *node);
