#include "shared/model/prices.h"

#include <math.h>

static bool is_spot(const sw_labels *labels)
{
    static const struct sw_label marks[] = {
        {"karpenter.sh/capacity-type", "spot"},
        {"eks.amazonaws.com/capacityType", "SPOT"},
        {"cloud.google.com/gke-spot", "true"},
        {"cloud.google.com/gke-preemptible", "true"},
        {"kubernetes.azure.com/scalesetpriority", "spot"},
    };

    for (size_t i = 0; i < SW_COUNT(marks); i++)
        if (sw_labels_has(labels, marks[i].key, marks[i].value))
            return true;
    return false;
}

double sw_node_hourly_price(const struct sw_settings *settings, const struct sw_node_info *node)
{
    const char *type = sw_labels_first(&node->labels, SW_TEXTS("node.kubernetes.io/instance-type",
                                                               "beta.kubernetes.io/instance-type"));
    const char *region =
        sw_labels_first(&node->labels, SW_TEXTS("topology.kubernetes.io/region",
                                                "failure-domain.beta.kubernetes.io/region"));
    const struct sw_price *found = NULL;

    SW_EACH (price, settings->prices) {
        bool is_for_this_region = sw_is_set(price->region) && sw_streq(price->region, region);
        bool is_first_for_any_region = !sw_is_set(price->region) && !found;

        if (sw_streq(price->instance_type, type) && (is_for_this_region || is_first_for_any_region))
            found = price;
    }
    if (!found)
        return NAN;

    double hourly = is_spot(&node->labels) ? found->spot : found->on_demand;
    return hourly * (1 - settings->discount);
}
