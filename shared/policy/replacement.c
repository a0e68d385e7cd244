#include "shared/policy/replacement.h"

#include "shared/policy/candidates.h"
#include "shared/policy/manifest_pod.h"

/* The fewest and the most GPU replicas that one pod holds, depending on its node. */
struct range {
    int64_t least, most;
};

static int64_t replicas_on(const struct sw_policy_input *input, const struct sw_node_info *node)
{
    const struct sw_share share = sw_share_on_node(input, node);

    return sw_is_surely_shared(share.sharing) ? share.replicas : 0;
}

static struct range replicas_of(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                                int64_t now)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_policy_input input =
        sw_policy_input_uncapped(cluster, pod, SW_STAGE_EXISTING, now);
    const sw_candidates candidates = sw_candidates_find(cluster, pod, &scratch);
    int64_t first = replicas_on(&input, candidates.count > 0 ? candidates.items[0].nodes[0]
                                                             : &sw_node_as_asked);
    struct range range = {first, first};

    SW_EACH (candidate, candidates) {
        int64_t replicas = replicas_on(&input, candidate->nodes[0]);

        range.least = SW_MIN(range.least, replicas);
        range.most = SW_MAX(range.most, replicas);
    }
    return range;
}

/* Suspending a CronJob does not stop the Jobs that it has started, and Kueue's Jobs are written as
 * suspended even while they run. */
static bool replaces_pods(const struct sw_pod *pod)
{
    const struct sw_gpu_spec *gpu = pod->gpu;
    bool keeps_running =
        gpu->pod_count.suspended && (gpu->gated || sw_streq(gpu->workload.kind, "CronJob"));

    return gpu->is_template && !keeps_running;
}

static const char *workload_key(const char *namespace, struct sw_workload workload,
                                struct sw_arena *arena)
{
    return sw_arena_printf(arena, "%s/%s/%s", namespace, workload.kind, workload.name);
}

static void add_need(struct sw_replacements *replacements, const char *namespace,
                     struct sw_workload workload, int64_t replicas)
{
    const char *key = workload_key(namespace, workload, &replacements->arena);
    int64_t *need = sw_map_get(&replacements->needs, key);

    if (!need) {
        need = SW_NEW(&replacements->arena, int64_t, 1);
        sw_map_set(&replacements->needs, &replacements->arena, key, need);
    }
    *need = sw_quantity_add(*need, replicas);
}

static sw_texts *pods_of(struct sw_replacements *replacements, const char *namespace,
                         struct sw_workload workload)
{
    const char *key = workload_key(namespace, workload, &replacements->arena);
    sw_texts *keys = sw_map_get(&replacements->pods, key);

    if (!keys) {
        keys = SW_NEW(&replacements->arena, sw_texts, 1);
        sw_map_set(&replacements->pods, &replacements->arena, key, keys);
    }
    return keys;
}

/* A template of either its workload or its top owner replaces a pod. */
static void index_pod(struct sw_replacements *replacements, const struct sw_pod *pod)
{
    if (pod->gpu->is_template)
        return;

    const char *key = sw_arena_text(&replacements->arena, pod->meta.key);
    sw_texts *of_workload = pods_of(replacements, pod->meta.namespace, pod->gpu->workload);
    sw_texts *of_owner = pods_of(replacements, pod->meta.namespace, pod->gpu->top_owner);

    *SW_PUSH(&replacements->arena, *of_workload) = key;
    if (of_owner != of_workload)
        *SW_PUSH(&replacements->arena, *of_owner) = key;
}

void sw_replacements_done(struct sw_replacements *replacements)
{
    sw_arena_done(&replacements->arena);
}

void sw_replacements_add(struct sw_replacements *replacements,
                         const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                         int64_t now)
{
    if (replaces_pods(pod))
        add_need(replacements, pod->meta.namespace, pod->gpu->workload,
                 sw_quantity_multiply(replicas_of(cluster, pod, now).most,
                                      sw_active_pods(pod->gpu->pod_count)));
}

void sw_replacements_add_without_gpus(struct sw_replacements *replacements, const char *namespace,
                                      struct sw_workload workload)
{
    add_need(replacements, namespace, workload, 0);
}

void sw_replacements_release(struct sw_replacements *replacements,
                             const struct sw_cluster_state **cluster, int64_t now)
{
    SW_AUTO_UNREF const struct sw_cluster_state *before = sw_ref(*cluster);
    const struct sw_pod *pod;

    SW_COW_EACH (pod, before->gpu_pods)
        index_pod(replacements, pod);
    SW_COW_EACH (pod, before->placed_pods) {
        int64_t *need =
            sw_map_get(&replacements->needs,
                       workload_key(pod->meta.namespace, pod->gpu->workload, &replacements->arena));
        if (!need)
            need = sw_map_get(
                &replacements->needs,
                workload_key(pod->meta.namespace, pod->gpu->top_owner, &replacements->arena));
        if (!need)
            continue;

        int64_t held = replicas_of(before, pod, now).most;
        if (held <= *need)
            *need -= held;
        else
            sw_cluster_remove(cluster, SW_KIND_POD, pod->meta.key);
    }
}

static struct sw_pod_count count_within_cap(const struct sw_policy_input *input)
{
    struct sw_pod_count count = input->pod->gpu->pod_count;
    if (input->replica_cap == SW_NO_CAP)
        return count;

    const struct range replicas = replicas_of(input->cluster, input->pod, input->now);
    if (replicas.least > 0 || replicas.most == 0)
        return count;

    int64_t with_room = sw_verdict_replicas_left(input) / replicas.most;
    if (with_room > 0)
        count.wanted = (int32_t)SW_MIN(with_room, count.wanted);
    else
        count.suspended = true; /* They still use their claims, which a count of 0 would not. */
    return count;
}

const struct sw_pod *sw_pod_within_cap(const struct sw_policy_input *input)
{
    return sw_pod_planned(input->pod, count_within_cap(input));
}

void sw_remove_replaced_pods(struct sw_replacements *replacements, struct sw_cap_tally *tally,
                             const struct sw_cluster_state **cluster, const struct sw_pod *pod)
{
    index_pod(replacements, pod);
    if (!replaces_pods(pod))
        return;

    sw_texts *keys = pods_of(replacements, pod->meta.namespace, pod->gpu->workload);
    SW_EACH (key, *keys) {
        const struct sw_pod *other = sw_cluster_get(*cluster, SW_KIND_POD, *key);

        if (other && other->gpu && !sw_pods_coexist(other, pod))
            sw_cap_tally_remove(tally, cluster, *key);
    }
    *keys = (sw_texts){0};
}
