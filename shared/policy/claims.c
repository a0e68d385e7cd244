#include "shared/policy/claims.h"

static bool is_for_gpu(const struct sw_cluster_state *cluster, const struct sw_claim *claim)
{
    SW_EACH (name, claim->device_classes) {
        const struct sw_claim *class = sw_cluster_get(cluster, SW_KIND_DEVICE_CLASS, *name);

        if (sw_is_one_of(*name, SW_TEXTS("gpu.nvidia.com", "mig.nvidia.com")) ||
            (class && class->names_gpu_driver))
            return true;
    }
    return claim->names_gpu_driver;
}

static enum sw_sharing strategy_of(const struct sw_cluster_state *cluster,
                                   const struct sw_claim *claim)
{
    enum sw_sharing strategy = claim->strategy;

    SW_EACH (name, claim->device_classes) {
        const struct sw_claim *class = sw_cluster_get(cluster, SW_KIND_DEVICE_CLASS, *name);

        if (class && claim->strategy == SW_SHARING_NONE)
            strategy = SW_MAX(strategy, class->strategy);
    }
    return strategy;
}

/* Finds another pod that names the claim. At placement, a newer pod that is still waiting does not
 * count, or two such pods would keep each other waiting for ever. */
static const struct sw_pod *find_neighbour(const struct sw_cluster_state *cluster,
                                           const struct sw_pod *pod, bool at_admission,
                                           const struct sw_claim_use *use)
{
    /* The pods of one template share its claim with each other, at the latest once resumed. */
    const struct sw_pod *found = pod->gpu->pod_count.wanted > 1 ? pod : NULL;
    const struct sw_pod *other;

    SW_COW_MATCHES (other, cluster->claim_users, use->key) {
        if (other->gpu->pod_count.wanted == 0 || !sw_pods_coexist(other, pod))
            continue;
        if (!at_admission && !sw_pod_is_placed(other) && !sw_pod_is_older(other, pod))
            continue;
        if (!found || sw_pod_refuses_sharing(other))
            found = other;
    }
    return found;
}

static struct sw_share share_of(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                                bool at_admission, const struct sw_claim_use *use)
{
    const struct sw_claim *claim = sw_cluster_get(cluster, use->kind, use->key);
    struct sw_share share = sw_share_of_unread_claim(use);

    if (!claim)
        return share;
    if (!is_for_gpu(cluster, claim))
        return (struct sw_share){0};
    share.neighbour =
        use->kind == SW_KIND_CLAIM ? find_neighbour(cluster, pod, at_admission, use) : NULL;
    share.sharing = strategy_of(cluster, claim);
    if (share.neighbour)
        share.sharing = SW_MAX(share.sharing, SW_SHARING_TIME_SLICING);
    return share.sharing == SW_SHARING_NONE ? (struct sw_share){0} : share;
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

bool sw_claim_is_for_gpu(const struct sw_cluster_state *cluster, const struct sw_claim_use *use)
{
    const struct sw_claim *claim = sw_cluster_get(cluster, use->kind, use->key);

    return claim && is_for_gpu(cluster, claim);
}

bool sw_claims_name_gpu(const struct sw_cluster_state *cluster, const struct sw_pod *pod)
{
    SW_EACH (use, pod->gpu->claims)
        if (sw_claim_is_for_gpu(cluster, use))
            return true;
    return false;
}

bool sw_claims_provide(const struct sw_cluster_state *cluster, const char *resource)
{
    const struct sw_claim *class;

    SW_COW_EACH (class, cluster->objects[SW_KIND_DEVICE_CLASS])
        if (sw_streq(class->extended_resource, resource))
            return true;
    return false;
}
