#include "shared/policy/cap_tally.h"

#include "shared/model/quantity.h"

/* It is too wide to saturate, so a pod's part can be taken out again. An arena aligns to 8. */
typedef __int128 wide_sum __attribute__((aligned(8)));

struct sums {
    wide_sum all, of_jobs, of_cron_job_templates;
};

/* A pod that is placed or planned. */
struct holder {
    const struct sw_pod *pod; /* NULL once the state has dropped or replaced it */
    int64_t replicas;
    int64_t held_before; /* by the namespace's older pods */
};
typedef SW_LIST(struct holder *) holder_list;

struct workload {
    holder_list holders; /* whose workload or top owner it is */
    const char *revision;
    bool has_several_revisions;
};

struct namespace_tally {
    bool counts_unknown;
    struct sums sums;
    struct sw_map holders;   /* by the pod's key */
    struct sw_map workloads; /* by kind and name */
    sw_texts in_rollouts;    /* the keys of the holders whose workload has had several revisions */
    bool knows_held_before;
};

static int64_t saturated(wide_sum sum)
{
    return sum < SW_QUANTITY_MAX ? (int64_t)sum : SW_QUANTITY_MAX;
}

static int64_t replicas_counted(const struct holder *holder, int64_t now)
{
    return sw_pod_holds_replicas(holder->pod, now) ? holder->replicas : 0;
}

/* `sign` is 1 or -1. */
static void add_to_sums(struct sums *sums, const struct holder *holder, int64_t now, int sign)
{
    int64_t replicas = replicas_counted(holder, now) * sign;

    sums->all += replicas;
    sums->of_jobs += sw_pod_is_of_job(holder->pod) ? replicas : 0;
    sums->of_cron_job_templates += sw_is_cron_job_template(holder->pod) ? replicas : 0;
}

static struct workload *workload_of(struct sw_cap_tally *tally, struct namespace_tally *namespace,
                                    struct sw_workload name)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const char *key = sw_arena_printf(&scratch, "%s/%s", name.kind, name.name);
    struct workload *workload = sw_map_get(&namespace->workloads, key);

    if (!workload) {
        workload = SW_NEW(tally->arena, struct workload, 1);
        sw_map_set(&namespace->workloads, tally->arena, sw_arena_text(tally->arena, key), workload);
    }
    return workload;
}

/* Call it for each new pod of the state. Only such a pod can start a rollout. */
static void note_revision(struct sw_cap_tally *tally, struct namespace_tally *namespace,
                          const struct sw_pod *pod)
{
    if (!pod->gpu->revision || pod->finished)
        return;

    struct workload *workload = workload_of(tally, namespace, pod->gpu->workload);
    if (!workload->revision)
        workload->revision = sw_arena_text(tally->arena, pod->gpu->revision);
    if (workload->has_several_revisions || sw_streq(workload->revision, pod->gpu->revision))
        return;
    workload->has_several_revisions = true;
    SW_EACH (holder, workload->holders)
        if ((*holder)->pod)
            *SW_PUSH(tally->arena, namespace->in_rollouts) =
                sw_arena_text(tally->arena, (*holder)->pod->meta.key);
}

static void add_pod(struct sw_cap_tally *tally, struct namespace_tally *namespace,
                    const struct sw_pod *pod)
{
    note_revision(tally, namespace, pod);
    if (!sw_pod_is_placed(pod) && !pod->planned)
        return;

    const char *key = sw_arena_text(tally->arena, pod->meta.key);
    struct holder *holder = SW_NEW(tally->arena, struct holder, 1);
    struct workload *workload = workload_of(tally, namespace, pod->gpu->workload),
                    *owner = workload_of(tally, namespace, pod->gpu->top_owner);

    *holder = (struct holder){pod, .replicas = sw_replicas_held(tally->cluster, pod, tally->now,
                                                                namespace->counts_unknown)};
    add_to_sums(&namespace->sums, holder, tally->now, 1);
    sw_map_set(&namespace->holders, tally->arena, key, holder);
    *SW_PUSH(tally->arena, workload->holders) = holder;
    if (owner != workload)
        *SW_PUSH(tally->arena, owner->holders) = holder;
    if (workload->has_several_revisions)
        *SW_PUSH(tally->arena, namespace->in_rollouts) = key;
}

static struct namespace_tally *namespace_of(struct sw_cap_tally *tally,
                                            const struct sw_policy_input *input)
{
    const char *name = input->pod->meta.namespace;
    bool counts_unknown = sw_is_being_placed(input);
    struct sw_map *namespaces = &tally->namespaces[counts_unknown];
    struct namespace_tally *namespace = sw_map_get(namespaces, name);
    const struct sw_pod *pod;

    if (namespace)
        return namespace;
    namespace = SW_NEW(tally->arena, struct namespace_tally, 1);
    namespace->counts_unknown = counts_unknown;
    sw_map_set(namespaces, tally->arena, sw_arena_text(tally->arena, name), namespace);
    SW_COW_MATCHES (pod, tally->cluster->gpu_pods, name)
        add_pod(tally, namespace, pod);
    return namespace;
}

/* The holders that the pod may replace, with some that it does not. NULL if there is none. */
static const holder_list *replaceable_by(struct sw_cap_tally *tally,
                                         struct namespace_tally *namespace,
                                         const struct sw_pod *pod)
{
    const struct workload *workload = workload_of(tally, namespace, pod->gpu->workload);
    bool has_other_revision =
        pod->gpu->revision && workload->revision &&
        (workload->has_several_revisions || !sw_streq(workload->revision, pod->gpu->revision));

    return pod->gpu->is_template || has_other_revision ? &workload->holders : NULL;
}

/* Takes the holder out of the sums, since its part depends on the pod that is judged. */
static void count_apart(struct sw_policy_input *input, struct sums *rest,
                        const struct holder *holder)
{
    if (!holder || !holder->pod)
        return;
    add_to_sums(rest, holder, input->now, -1);
    sw_policy_input_add_holder(input, holder->pod, holder->replicas);
}

static void count_all(struct sw_cap_tally *tally, struct namespace_tally *namespace,
                      struct sw_policy_input *input)
{
    const struct holder *own = sw_map_get(&namespace->holders, input->pod->meta.key);
    const holder_list *replaceable = replaceable_by(tally, namespace, input->pod);
    struct sums rest = namespace->sums;

    count_apart(input, &rest, own);
    if (replaceable)
        SW_EACH (holder, *replaceable)
            if (*holder != own)
                count_apart(input, &rest, *holder);
    input->replicas_in_use = saturated(input->replicas_in_use + rest.all);
    input->replicas_in_doubt = saturated(
        input->replicas_in_doubt +
        (sw_is_cron_job_template(input->pod) ? rest.of_jobs : rest.of_cron_job_templates));
    input->holders_in_rollouts = &namespace->in_rollouts;
}

static int oldest_first(const void *left, const void *right)
{
    const struct holder *const *a = left, *const *b = right;

    return sw_pod_is_older((*b)->pod, (*a)->pod) - sw_pod_is_older((*a)->pod, (*b)->pod);
}

static void set_held_before(const struct sw_cap_tally *tally, struct namespace_tally *namespace,
                            const char *name)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    holder_list holders = {0};
    const struct sw_pod *pod;
    int64_t held = 0;

    SW_COW_MATCHES (pod, tally->cluster->gpu_holders, name)
        *SW_PUSH(&scratch, holders) = sw_map_get(&namespace->holders, pod->meta.key);
    SW_SORT(holders, oldest_first);
    SW_EACH (holder, holders) {
        (*holder)->held_before = held;
        held = sw_quantity_add(held, replicas_counted(*holder, tally->now));
    }
    namespace->knows_held_before = true;
}

/* Only for the pod that takes its namespace over the cap does it matter which pod it replaces. */
static bool crosses_cap(const struct sw_policy_input *input, int64_t held_before)
{
    const struct sw_node_info *node = sw_cluster_node(input->cluster, input->pod->node_name);

    return held_before <= input->replica_cap &&
           sw_share_on_node(input, node ? node : &sw_node_unseen).replicas >
               input->replica_cap - held_before;
}

static void count_older(struct sw_cap_tally *tally, struct namespace_tally *namespace,
                        struct sw_policy_input *input)
{
    const struct holder *own = sw_map_get(&namespace->holders, input->pod->meta.key);
    const holder_list *replaceable = replaceable_by(tally, namespace, input->pod);

    if (!own || !own->pod) {
        *input = sw_policy_input_of(input->cluster, input->pod, input->stage, input->now);
        return;
    }
    if (!namespace->knows_held_before)
        set_held_before(tally, namespace, input->pod->meta.namespace);
    if (replaceable && crosses_cap(input, own->held_before))
        SW_EACH (holder, *replaceable)
            if ((*holder)->pod)
                sw_policy_input_add_holder(input, (*holder)->pod, (*holder)->replicas);
    input->replicas_in_use = own->held_before;
}

struct sw_policy_input sw_cap_tally_input(struct sw_cap_tally *tally, const struct sw_pod *pod,
                                          enum sw_stage stage)
{
    struct sw_policy_input input = sw_policy_input_uncapped(tally->cluster, pod, stage, tally->now);

    input.replica_cap = sw_settings_replica_cap(tally->cluster->settings, pod->meta.namespace);
    if (input.replica_cap == SW_NO_CAP)
        return input;
    if (stage == SW_STAGE_EXISTING)
        count_older(tally, namespace_of(tally, &input), &input);
    else
        count_all(tally, namespace_of(tally, &input), &input);
    return input;
}

/* What a pod holds depends on whether another pod names its claim. */
static void recount_claim_users(const struct sw_cap_tally *tally, struct namespace_tally *namespace,
                                const struct sw_pod *changed)
{
    const struct sw_pod *user;

    SW_EACH (use, changed->gpu->claims) {
        if (use->kind != SW_KIND_CLAIM)
            continue;
        SW_COW_MATCHES (user, tally->cluster->claim_users, use->key) {
            struct holder *holder = sw_map_get(&namespace->holders, user->meta.key);

            if (!holder || !holder->pod)
                continue;
            add_to_sums(&namespace->sums, holder, tally->now, -1);
            holder->replicas =
                sw_replicas_held(tally->cluster, user, tally->now, namespace->counts_unknown);
            add_to_sums(&namespace->sums, holder, tally->now, 1);
        }
    }
}

/* Follows the state, which has just gained `pod` or lost it. */
static void follow(struct sw_cap_tally *tally, const struct sw_pod *pod, bool was_added)
{
    for (size_t i = 0; pod->gpu && i < SW_COUNT(tally->namespaces); i++) {
        struct namespace_tally *namespace = sw_map_get(&tally->namespaces[i], pod->meta.namespace);
        if (!namespace)
            continue;

        struct holder *old = sw_map_get(&namespace->holders, pod->meta.key);
        if (old && old->pod) {
            add_to_sums(&namespace->sums, old, tally->now, -1);
            old->pod = NULL;
        }
        if (was_added)
            add_pod(tally, namespace, pod);
        recount_claim_users(tally, namespace, pod);
        namespace->knows_held_before = false;
    }
}

void sw_cap_tally_remove(struct sw_cap_tally *tally, const struct sw_cluster_state **cluster,
                         const char *key)
{
    SW_AUTO_UNREF const struct sw_pod *old = sw_ref(sw_cluster_get(*cluster, SW_KIND_POD, key));

    sw_cluster_remove(cluster, SW_KIND_POD, key);
    tally->cluster = *cluster;
    if (old)
        follow(tally, old, false);
}

void sw_cap_tally_put(struct sw_cap_tally *tally, const struct sw_cluster_state **cluster,
                      const struct sw_pod *pod)
{
    sw_cap_tally_remove(tally, cluster, pod->meta.key);
    sw_cluster_put(cluster, SW_KIND_POD, pod, tally->now);
    tally->cluster = *cluster;
    follow(tally, sw_cluster_get(*cluster, SW_KIND_POD, pod->meta.key), true);
}
