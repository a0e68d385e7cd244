#include "shared/model/prices.h"

#include <math.h>

const struct sw_label sw_spot_labels[] = {
    {"karpenter.sh/capacity-type", "spot"},
    {"eks.amazonaws.com/capacityType", "SPOT"},
    {"cloud.google.com/gke-spot", "true"},
    {"cloud.google.com/gke-preemptible", "true"},
    {"kubernetes.azure.com/scalesetpriority", "spot"},
    {0},
};

bool sw_labels_mark_spot(const sw_labels *labels)
{
    for (const struct sw_label *mark = sw_spot_labels; mark->key; mark++)
        if (sw_labels_has(labels, mark->key, mark->value))
            return true;
    return false;
}

static const struct sw_price *find_instance_type(const struct sw_settings *settings,
                                                 const sw_labels *labels)
{
    const char *type = sw_labels_first(labels, SW_TEXTS(SW_INSTANCE_TYPE_LABELS));
    const char *region = sw_labels_first(labels, SW_TEXTS(SW_REGION_LABELS));
    const struct sw_price *found = NULL;

    SW_EACH (price, settings->prices) {
        bool is_for_this_region = sw_is_set(price->region) && sw_streq(price->region, region);
        bool is_first_for_any_region = !sw_is_set(price->region) && !found;

        if (sw_streq(price->instance_type, type) && (is_for_this_region || is_first_for_any_region))
            found = price;
    }
    return found;
}

/* The longest name wins, so that "A100 80GB" can stand beside "A100". */
static const struct sw_flat_price *find_model(const struct sw_settings *settings,
                                              const char *product)
{
    const struct sw_flat_price *found = NULL;

    SW_EACH (price, settings->model_prices)
        if (sw_product_has_words(product, price->name) &&
            (!found || strlen(price->name) > strlen(found->name)))
            found = price;
    return found;
}

static double flat_price(const struct sw_flat_price *price, int64_t gpus)
{
    if (!isnan(price->per_node))
        return price->per_node;
    return gpus > 0 ? price->per_gpu * (double)gpus : NAN;
}

static double list_price(const struct sw_settings *settings, const struct sw_priced_node *node)
{
    SW_EACH (price, settings->pool_prices)
        if (sw_streq(price->name, node->pool))
            return flat_price(price, node->gpus);

    const struct sw_price *type = find_instance_type(settings, &node->labels);
    if (type)
        return sw_labels_mark_spot(&node->labels) ? type->spot : type->on_demand;

    const struct sw_flat_price *model = find_model(settings, node->product);
    return model ? flat_price(model, node->gpus) : NAN;
}

double sw_hourly_price(const struct sw_settings *settings, const struct sw_priced_node *node)
{
    return list_price(settings, node) * (1 - settings->discount);
}

double sw_node_hourly_price(const struct sw_settings *settings, const struct sw_node_info *node)
{
    return sw_hourly_price(settings,
                           &(struct sw_priced_node){node->labels, sw_node_pool_name(node),
                                                    node->hardware.product, node->hardware.gpus});
}
