#include "shared/policy/claims.h"

#include "shared/model/pod_claims.h"

static enum sw_sharing strategy_of(const struct sw_pod *pod, const struct sw_claim *claim)
{
    enum sw_sharing strategy = claim->strategy;

    SW_EACH (request, claim->requests) {
        SW_EACH (option, request->options) {
            const struct sw_claim *class = sw_query_of(pod, option).class;

            if (class && claim->strategy == SW_SHARING_NONE)
                strategy = SW_MAX(strategy, class->strategy);
        }
    }
    return strategy;
}

/* At placement, a newer pod that is still waiting does not count, or two such pods would keep each
 * other waiting for ever. */
static bool is_neighbour(const struct sw_pod *other, const struct sw_pod *pod, bool at_admission)
{
    return other->gpu->pod_count.wanted != 0 && sw_pods_coexist(other, pod) &&
           (at_admission || sw_pod_is_placed(other) || sw_pod_is_older(other, pod));
}

/* Finds another pod that names the claim, and prefers one that refuses to share. */
static const struct sw_pod *find_neighbour(const struct sw_cluster_state *cluster,
                                           const struct sw_pod *pod, bool at_admission,
                                           const struct sw_claim_use *use)
{
    const struct sw_pod *other, *refusing = NULL;

    SW_COW_MATCHES (other, cluster->refusing_claim_users, use->key)
        if (is_neighbour(other, pod, at_admission))
            refusing = other;
    if (refusing)
        return refusing;
    /* The pods of one template share its claim with each other, at the latest once resumed. */
    if (pod->gpu->pod_count.wanted > 1)
        return pod;
    SW_COW_MATCHES (other, cluster->claim_users, use->key)
        if (is_neighbour(other, pod, at_admission))
            return other;
    return NULL;
}

/* NVIDIA's driver names each pool after its node. */
static const struct sw_node_device *device_of(const struct sw_cluster_state *cluster,
                                              const struct sw_pod *pod,
                                              const struct sw_claim_result *result)
{
    const struct sw_node_info *node = sw_cluster_node(cluster, result->pool);

    node = node ? node : sw_cluster_node(cluster, pod->node_name);
    return node ? sw_dra_device_of(&node->dra, result) : NULL;
}

/* Only a device that allows several allocations gives one a share ID. If we do not know that
 * device, an allocation that takes none of some capacity shows that others may have it too. */
static enum sw_sharing sharing_of_result(const struct sw_node_device *device,
                                         const struct sw_claim_result *result)
{
    if (device && sw_node_device_is_shared_by(device, &result->consumed))
        return SW_SHARING_TIME_SLICING;
    if (!result->has_share_id || (device && device->published->allows_several))
        return SW_SHARING_NONE;
    SW_EACH (amount, result->consumed)
        if (amount->count == 0)
            return SW_SHARING_TIME_SLICING;
    return SW_SHARING_UNKNOWN;
}

static struct sw_share allocated_share(const struct sw_cluster_state *cluster,
                                       const struct sw_pod *pod, const struct sw_claim_use *use)
{
    struct sw_share share = {0};

    SW_EACH (result, use->claim->results) {
        const struct sw_node_device *device = device_of(cluster, pod, result);
        enum sw_sharing sharing = sharing_of_result(device, result);
        int64_t replicas = share.replicas + (sharing != SW_SHARING_NONE);

        if (sharing > share.sharing)
            share = (struct sw_share){SW_SHARE_DEVICE,  sharing,          .claim = use,
                                      .result = result, .device = device, .option = result->option};
        share.replicas = replicas;
    }
    return share;
}

static struct sw_share share_of(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                                bool at_admission, const struct sw_claim_use *use)
{
    struct sw_share share = sw_share_of_unread_claim(use);

    if (use->is_redundant || (use->claim && use->driver != SW_DRIVER_NVIDIA))
        return (struct sw_share){0};
    if (!use->claim)
        return share;
    share.neighbour =
        use->kind == SW_KIND_CLAIM ? find_neighbour(cluster, pod, at_admission, use) : NULL;
    share.sharing = strategy_of(pod, use->claim);
    if (share.neighbour)
        share.sharing = SW_MAX(share.sharing, SW_SHARING_TIME_SLICING);

    const struct sw_share allocated = allocated_share(cluster, pod, use);
    share.replicas = SW_MAX(share.replicas, allocated.replicas);
    return share.sharing == SW_SHARING_NONE ? allocated : share;
}

static bool has_protected_neighbour(const struct sw_share *share)
{
    return share->neighbour && sw_pod_refuses_sharing(share->neighbour);
}

struct sw_share sw_claims_share(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                                bool at_admission)
{
    struct sw_share strongest = {0};
    int64_t shared = 0;

    SW_EACH (use, pod->gpu->claims) {
        const struct sw_share share = share_of(cluster, pod, at_admission, use);

        shared += share.replicas;
        if (!has_protected_neighbour(&strongest) &&
            (share.sharing > strongest.sharing || has_protected_neighbour(&share)))
            strongest = share;
    }
    strongest.replicas = shared;
    return strongest;
}

/* If the request can be met both with and without sharing, only its allocation will tell. */
static struct sw_share share_of_request(const struct sw_pod *pod,
                                        const struct sw_claimed_gpus *claimed,
                                        const struct sw_node_info *node)
{
    struct sw_share share = {0};
    bool can_be_whole = false;

    SW_EACH (option, claimed->request->options) {
        const struct sw_device_matches matches =
            sw_claimed_matches(pod, claimed, option, &node->dra);

        can_be_whole |= matches.all - matches.shared >= matches.wanted;
        if (matches.shared > 0 && matches.all >= matches.wanted && share.kind == SW_SHARE_NONE)
            share = (struct sw_share){SW_SHARE_DEVICE,
                                      SW_SHARING_TIME_SLICING,
                                      SW_MIN(matches.wanted, matches.shared),
                                      .claim = claimed->use,
                                      .device = matches.first_shared,
                                      .option = option};
    }
    if (share.kind != SW_SHARE_NONE && can_be_whole)
        share.sharing = SW_SHARING_UNKNOWN;
    return share;
}

struct sw_share sw_claims_share_on(const struct sw_pod *pod, const struct sw_node_info *node)
{
    struct sw_share strongest = {0};
    int64_t replicas[2] = {0}; /* that are possible, and that are certain */

    for (size_t i = 0; node->dra.devices.count > 0 && i < pod->gpu->claimed.count; i++) {
        const struct sw_claimed_gpus *claimed = &pod->gpu->claimed.items[i];
        if (claimed->use->claim->is_allocated)
            continue;

        const struct sw_share share = share_of_request(pod, claimed, node);
        replicas[sw_is_surely_shared(share.sharing)] += share.replicas;
        if (share.sharing > strongest.sharing)
            strongest = share;
    }
    strongest.replicas = replicas[sw_is_surely_shared(strongest.sharing)];
    return strongest;
}

/* One option of one request. */
struct choice {
    const struct sw_claim_request *request;
    const struct sw_request_option *option;
};

/* A device cannot differ from itself, so a distinctAttribute constraint on any attribute keeps two
 * options apart. */
static struct sw_share repeat_on_device(const struct sw_pod *pod, const struct sw_claim_use *use,
                                        const struct sw_node_device *device)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct choice) earlier = {0};

    SW_EACH (request, use->claim->requests) {
        SW_EACH (option, request->options) {
            const struct choice choice = {request, option};
            if (request->is_admin ||
                !sw_device_may_match(device->published, sw_query_of(pod, option)))
                continue;

            SW_EACH (other, earlier)
                if (other->request != request &&
                    (other->option->distinct & option->distinct) == 0 &&
                    sw_device_holds_both(device->published, &other->option->capacities,
                                         &option->capacities))
                    return (struct sw_share){
                        SW_SHARE_DEVICE,        SW_SHARING_TIME_SLICING, 2,
                        .claim = use,           .device = device,        .option = other->option,
                        .second_option = option};
            *SW_PUSH(&scratch, earlier) = choice;
        }
    }
    return (struct sw_share){0};
}

static struct sw_share repeat_in_results(const struct sw_claim_use *use)
{
    SW_EACH (result, use->claim->results)
        for (const struct sw_claim_result *other = use->claim->results.items; other < result;
             other++)
            if (sw_streq(other->device, result->device) && sw_streq(other->pool, result->pool))
                return (struct sw_share){SW_SHARE_DEVICE,
                                         SW_SHARING_TIME_SLICING,
                                         2,
                                         .claim = use,
                                         .result = result,
                                         .option = other->option,
                                         .second_option = result->option};
    return (struct sw_share){0};
}

struct sw_share sw_claims_repeat_device(const struct sw_pod *pod, const struct sw_node_info *node)
{
    struct sw_share share = {0};

    SW_EACH (use, pod->gpu->claims) {
        /* The scheduler's claim has a request for each container, and those may share a GPU. */
        if (use->driver != SW_DRIVER_NVIDIA || use->is_extended || use->claim->requests.count < 2)
            continue;
        if (use->claim->is_allocated)
            share = repeat_in_results(use);
        else
            SW_EACH (device, node->dra.devices)
                if (device->published->allows_several && share.kind == SW_SHARE_NONE)
                    share = repeat_on_device(pod, use, device);
        if (share.kind != SW_SHARE_NONE)
            break;
    }
    return share;
}
