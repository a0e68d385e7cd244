/* node_metrics.c
 *
 * Nodes come and go, and the registry of http/metrics.h never drops a series. So these are written
 * afresh for each scrape.
 */
#include "server/api/node_metrics.h"

#include "shared/http/metrics.h"
#include "shared/model/prices.h"
#include "shared/model/records.h"

static const struct sw_metric gpus = {
    SW_METRIC_NODE_GPUS,
    SW_GAUGE,
    "The physical GPUs of a node.",
    SW_TEXTS("node", "model", "pool"),
};
static const struct sw_metric price = {
    SW_METRIC_NODE_PRICE,
    SW_GAUGE,
    "What a node costs for one hour, after the discount.",
    SW_TEXTS("node"),
};
static const struct sw_metric replicas = {
    SW_METRIC_NODE_REPLICAS,
    SW_GAUGE,
    "How many units of a resource a node offers for each GPU or MIG slice behind it.",
    SW_TEXTS("node", "resource", "mig_profile", "sharing"),
};

static void write_replicas(struct sw_buf *out, const struct sw_node_info *node, int64_t now)
{
    SW_EACH (resource, node->resources) {
        bool is_shared = sw_is_surely_shared(resource->sharing);

        sw_metric_write(out, &replicas,
                        SW_TEXTS(node->meta.name, resource->name, resource->mig_profile,
                                 sw_sharing_names[sw_resource_sharing(node, resource, now)]),
                        is_shared ? (double)SW_MAX(resource->replicas, 1) : 1);
    }
}

void sw_node_metrics_write(struct sw_buf *out, const struct sw_cluster_state *cluster,
                           bool awaits_opencost, int64_t now)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(const struct sw_node_info *) nodes = {0};
    const struct sw_node_info *info;

    SW_COW_EACH (info, cluster->objects[SW_KIND_NODE])
        if (info->resources.count > 0 && info->hardware.gpus > 0)
            *SW_PUSH(&scratch, nodes) = info;

    sw_metric_write_header(out, &gpus);
    SW_EACH (node, nodes)
        sw_metric_write(
            out, &gpus,
            SW_TEXTS((*node)->meta.name, (*node)->hardware.product, sw_node_pool_name(*node)),
            (double)(*node)->hardware.gpus);
    sw_metric_write_header(out, &price);
    SW_EACH (node, nodes) {
        const struct sw_node_price found = sw_price_of_node(cluster->settings, *node);

        if (!awaits_opencost || found.origin.source == SW_PRICE_CONFIG)
            sw_metric_write(out, &price, SW_TEXTS((*node)->meta.name), found.hourly);
    }
    sw_metric_write_header(out, &replicas);
    SW_EACH (node, nodes)
        write_replicas(out, *node, now);
}
