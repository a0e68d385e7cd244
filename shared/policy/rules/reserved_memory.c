/* rules/reserved_memory.c
 *
 * vLLM and its kind reserve a part of the whole GPU's memory at start, however many pods share the
 * GPU. They then leave too little for their neighbours, or fail to start.
 *
 * Reads:  what each container reserves (codec/servers.c), and the replicas of its GPU
 * Allows: up to a replica's share; anything on whole GPUs, on plain MIG slices and under HAMi
 */
#include <math.h>

#include "shared/policy/rule.h"

enum {
    FEWEST_REPLICAS = 2 /* the device plugin shares a GPU among no fewer */
};

/* A placeholder stands for any shared node, so it has as few replicas as any of them has. */
static int64_t fewest_replicas(const struct sw_cluster_state *cluster, const char *name)
{
    int64_t fewest = INT64_MAX;

    SW_EACH (equivalent, cluster->equivalence->all) {
        const struct sw_gpu_resource *resource = sw_node_resource(equivalent->nodes.items[0], name);

        if (resource && sw_is_surely_shared(resource->sharing))
            fewest = SW_MIN(fewest, resource->replicas);
    }
    return fewest == INT64_MAX ? 0 : fewest;
}

/* Several replicas are sure to be of one GPU only if the node has no other. */
static double memory_share(const struct sw_policy_input *input, const struct sw_node_info *node,
                           const struct sw_amount *request)
{
    const struct sw_gpu_resource *resource = sw_node_resource(node, request->resource);
    bool is_placeholder = !node->object && !node->declared;
    bool add_up = resource && (resource->devices == 1 || resource->several_replicas_ok);
    int64_t replicas = resource ? resource->replicas : 0;

    if (is_placeholder)
        replicas = fewest_replicas(input->cluster, request->resource);
    return (double)(add_up ? request->count : 1) / (double)SW_MAX(replicas, FEWEST_REPLICAS);
}

/* Where nothing limits a claim's share, it may have half of the GPU, as with the fewest replicas.
 */
static struct sw_share share_of_claims(const struct sw_policy_input *input,
                                       const struct sw_node_info *node)
{
    struct sw_share share = sw_share_on_node(input, node);
    double part = 0;

    if (!share.claim)
        return (struct sw_share){0};
    if (share.device)
        part =
            sw_device_part_taken(share.device->published, share.result ? &share.result->consumed
                                                                       : &share.option->capacities);
    share.memory_share = part > 0 && part < 1 ? part : 1.0 / FEWEST_REPLICAS;
    return share;
}

static bool is_violated(const struct sw_policy_input *input, const struct sw_node_info *node,
                        struct sw_share *violation)
{
    *violation = (struct sw_share){0};
    SW_EACH (container, input->pod->gpu->containers) {
        if (!container->reserved_memory)
            continue;
        if (container->uses_claims) {
            struct sw_share share = share_of_claims(input, node);

            share.container = container;
            if (share.sharing > violation->sharing &&
                container->reserved_memory->fraction > share.memory_share)
                *violation = share;
        }
        SW_EACH (request, container->gpus) {
            enum sw_sharing sharing = sw_sharing_on_node(input, node, request->resource);
            double share = memory_share(input, node, request);

            if (sharing > violation->sharing && container->reserved_memory->fraction > share)
                *violation = (struct sw_share){SW_SHARE_NODE,      sharing,
                                               request->count,     .container = container,
                                               .request = request, .memory_share = share};
        }
    }
    return violation->kind != SW_SHARE_NONE;
}

static void explain(const struct sw_policy_input *input, const struct sw_share *violation,
                    struct sw_explanation *out)
{
    const struct sw_reserved_memory *reserved = violation->container->reserved_memory;
    double share = floor(violation->memory_share * 1000) / 1000; /* so that the fix passes */

    (void)input;
    sw_buf_printf(&out->harm,
                  "and %s reserves %g of the GPU's memory%s, where its share is %g at most. It may "
                  "fail to start, or crash the GPU's other pods",
                  reserved->server, reserved->fraction, reserved->is_default ? " by default" : "",
                  share);
    sw_buf_printf(&out->fix, "Set %s to %g or less", reserved->setting, share);
}

const struct sw_rule sw_rule_reserved_memory = {
    .id = "reserved-memory",
    .default_mode = SW_MODE_WARN,
    .node_reason = "the pod reserves more GPU memory than a replica's share",
    .is_violated = is_violated,
    .explain = explain,
};
