#include "shared/policy/policy_input.h"

#include "shared/model/quantity.h"
#include "shared/policy/candidates.h"
#include "shared/policy/claims.h"
#include "shared/policy/production.h"

const struct sw_node_info sw_node_as_asked = {.meta.name = ""}, sw_node_unseen = {.meta.name = ""};

struct sw_policy_input sw_policy_input_uncapped(const struct sw_cluster_state *cluster,
                                                const struct sw_pod *pod, enum sw_stage stage,
                                                int64_t now)
{
    struct sw_policy_input input = {
        .cluster = cluster, .pod = pod, .stage = stage, .now = now, .replica_cap = SW_NO_CAP};

    input.claim_share = sw_claims_share(cluster, pod, stage == SW_STAGE_ADMISSION);
    if (sw_is_production(cluster, pod->meta.namespace))
        input.protection = SW_PROTECTED_BY_NAMESPACE;
    else if (sw_pod_refuses_sharing(pod))
        input.protection = SW_PROTECTED_BY_ANNOTATION;
    else if (input.claim_share.neighbour && sw_pod_refuses_sharing(input.claim_share.neighbour))
        input.protection = SW_PROTECTED_BY_NEIGHBOUR;
    return input;
}

static int64_t certain_replicas(const struct sw_policy_input *input,
                                const struct sw_node_info *node)
{
    const struct sw_share share = sw_share_on_node(input, node);

    return share.sharing == SW_SHARING_UNKNOWN ? 0 : share.replicas;
}

/* A pod that is still waiting counts for the most that it could come to hold. */
static int64_t replicas_held(const struct sw_policy_input *judged, const struct sw_pod *pod)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_policy_input input =
        sw_policy_input_uncapped(judged->cluster, pod, SW_STAGE_EXISTING, judged->now);
    const sw_candidates candidates = sw_candidates_find(input.cluster, pod, &arena);
    int64_t most = candidates.count > 0 ? 0 : certain_replicas(&input, &sw_node_as_asked);

    SW_EACH (candidate, candidates)
        most = SW_MAX(most, certain_replicas(&input, candidate->nodes[0]));
    return sw_quantity_multiply(most, sw_active_pods(pod->gpu->pod_count));
}

/* Does `other` count against the pod's cap? At placement only placed pods count, or waiting pods
 * would block each other for ever. In an audit only older pods count, so that the newest ones are
 * reported as over the cap. */
static bool counts_against(const struct sw_policy_input *input, const struct sw_pod *other)
{
    if (!sw_pods_coexist(other, input->pod))
        return false;
    if (input->stage == SW_STAGE_EXISTING && !sw_pod_is_older(other, input->pod))
        return false;
    return input->stage == SW_STAGE_ADMISSION || sw_pod_is_placed(other);
}

struct sw_policy_input sw_policy_input_of(const struct sw_cluster_state *cluster,
                                          const struct sw_pod *pod, enum sw_stage stage,
                                          int64_t now)
{
    struct sw_policy_input input = sw_policy_input_uncapped(cluster, pod, stage, now);
    const struct sw_pod *other;

    input.replica_cap = sw_settings_replica_cap(cluster->settings, pod->meta.namespace);
    if (input.replica_cap != SW_NO_CAP)
        SW_COW_MATCHES (other, cluster->gpu_pods, pod->meta.namespace)
            if (counts_against(&input, other))
                input.replicas_in_use =
                    sw_quantity_add(input.replicas_in_use, replicas_held(&input, other));
    return input;
}

enum sw_sharing sw_sharing_on_node(const struct sw_policy_input *input,
                                   const struct sw_node_info *node, const char *resource)
{
    const struct sw_gpu_resource *advertised = sw_node_resource(node, resource);

    if (advertised)
        return sw_resource_sharing(node, advertised, input->now);

    enum sw_sharing sharing = sw_pod_asks_sharing(input->pod, resource);
    if (node == &sw_node_as_asked || !sw_resource_is_nvidia(resource))
        return sharing;

    /* The scheduler has seen the node advertise a resource that we have not seen yet, so its
     * sharing is unknown. The exception is a resource that a DRA class provides. */
    sharing = SW_MAX(sharing, sw_labels_sharing(&node->labels, resource));
    return node->object && sw_claims_provide(input->cluster, resource)
               ? sharing
               : SW_MAX(sharing, SW_SHARING_UNKNOWN);
}

static struct sw_share node_share(const struct sw_policy_input *input,
                                  const struct sw_node_info *node)
{
    struct sw_share share = {0};

    SW_EACH (container, input->pod->gpu->containers) {
        SW_EACH (request, container->gpus) {
            enum sw_sharing sharing = sw_sharing_on_node(input, node, request->resource);

            if (sharing > share.sharing)
                share = (struct sw_share){SW_SHARE_NODE, sharing, .container = container,
                                          .request = request};
        }
    }
    SW_EACH (demand, input->pod->gpu->demand)
        if (share.kind != SW_SHARE_NONE &&
            sw_sharing_on_node(input, node, demand->resource) != SW_SHARING_NONE)
            share.replicas = sw_quantity_add(share.replicas, demand->count);
    return share;
}

/* Adds the replicas of `other`. Those that are only possible are not added to a certain share, or
 * they could turn it into a certain violation of the cap. */
static struct sw_share combine(struct sw_share strongest, const struct sw_share *other)
{
    if (other->sharing != SW_SHARING_UNKNOWN || strongest.sharing == SW_SHARING_UNKNOWN)
        strongest.replicas = sw_quantity_add(strongest.replicas, other->replicas);
    return strongest;
}

struct sw_share sw_share_on_node(const struct sw_policy_input *input,
                                 const struct sw_node_info *node)
{
    const struct sw_fraction *fraction = sw_pod_fraction(input->pod, node);
    if (fraction)
        return combine((struct sw_share){SW_SHARE_FRACTION, SW_SHARING_TIME_SLICING,
                                         input->pod->gpu->fraction_gpus, .fraction = fraction},
                       &input->claim_share);

    const struct sw_share share = node_share(input, node);
    return input->claim_share.sharing > share.sharing ? combine(input->claim_share, &share)
                                                      : combine(share, &input->claim_share);
}
