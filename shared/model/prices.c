#include "shared/model/prices.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

const struct sw_label sw_spot_labels[] = {
    {"karpenter.sh/capacity-type", "spot"},
    {"eks.amazonaws.com/capacityType", "SPOT"},
    {"cloud.google.com/gke-spot", "true"},
    {"cloud.google.com/gke-preemptible", "true"},
    {"cloud.google.com/gke-provisioning", "spot"},
    {"kubernetes.azure.com/scalesetpriority", "spot"},
    {"kubernetes.azure.com/priority", "spot"},
    {"node.kubernetes.io/lifecycle", "spot"},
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

static double config_price(const struct sw_settings *settings, const struct sw_priced_node *node)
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

/* Azure's type names come in more than one case. */
static int compare_with_name(const void *name, const void *price)
{
    return strcasecmp(name, ((const struct sw_list_price *)price)->name);
}

static double type_price(const sw_list_prices *prices, const char *type)
{
    const struct sw_list_price *found =
        prices->count > 0
            ? bsearch(type, prices->items, prices->count, sizeof *found, compare_with_name)
            : NULL;

    return found ? found->hourly : NAN;
}

/* A virtual workstation's GPU comes with a licence, whose price we do not have. */
static double attached_gpus_price(const sw_list_prices *prices, const struct sw_priced_node *node)
{
    const char *accelerator = sw_labels_first(&node->labels, SW_TEXTS(SW_LABEL_GKE_ACCELERATOR));
    const char *product = sw_is_set(accelerator) ? accelerator : node->product;

    if (node->gpus == 0 || sw_endswith(accelerator, "-vws"))
        return NAN;
    SW_EACH (price, *prices)
        if (sw_product_has_words(product, price->name))
            return price->hourly * (double)node->gpus;
    return NAN;
}

static struct sw_node_price list_price(const struct sw_priced_node *node)
{
    const char *type = sw_labels_first(&node->labels, SW_TEXTS(SW_INSTANCE_TYPE_LABELS));
    const char *region = sw_labels_first(&node->labels, SW_TEXTS(SW_REGION_LABELS));

    if (!sw_is_set(type) || sw_labels_mark_spot(&node->labels))
        return (struct sw_node_price){.hourly = NAN};
    for (size_t i = 0; i < SW_PRICE_LIST_COUNT; i++) {
        const struct sw_price_list *list = &sw_price_lists[i];
        double without_gpus = type_price(&list->types_without_gpus, type);
        double hourly = isnan(without_gpus)
                            ? type_price(&list->types, type)
                            : without_gpus + attached_gpus_price(&list->attached_gpus, node);
        bool is_of_other_region = sw_is_set(region) && strcasecmp(region, list->region) != 0;

        if (!isnan(hourly))
            return (struct sw_node_price){
                hourly, {SW_PRICE_LIST, list, .is_of_other_region = is_of_other_region}};
    }
    return (struct sw_node_price){.hourly = NAN};
}

struct sw_node_price sw_price_of(const struct sw_settings *settings,
                                 const struct sw_priced_node *node)
{
    struct sw_node_price price = {config_price(settings, node), {.source = SW_PRICE_CONFIG}};

    if (isnan(price.hourly) && node->opencost_hourly > 0)
        price = (struct sw_node_price){node->opencost_hourly, {.source = SW_PRICE_OPENCOST}};
    else if (isnan(price.hourly))
        price = list_price(node);
    price.hourly *= 1 - settings->discount;
    price.origin.is_discounted = settings->discount > 0;
    return price;
}

struct sw_node_price sw_price_of_node(const struct sw_settings *settings,
                                      const struct sw_node_info *node)
{
    const struct sw_priced_node priced = {node->labels, sw_node_pool_name(node),
                                          node->hardware.product, node->hardware.gpus,
                                          node->observed ? node->observed->opencost_hourly : 0};

    return sw_price_of(settings, &priced);
}

double sw_node_hourly_price(const struct sw_settings *settings, const struct sw_node_info *node)
{
    return sw_price_of_node(settings, node).hourly;
}
