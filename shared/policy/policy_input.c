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

void sw_policy_input_add_neighbour(struct sw_policy_input *input, const struct sw_claim_use *use,
                                   const struct sw_pod *neighbour)
{
    if (input->protection == SW_PROTECTED_BY_NEIGHBOUR)
        return;
    input->claim_share = (struct sw_share){SW_SHARE_CLAIM, SW_SHARING_TIME_SLICING,
                                           SW_MAX(input->claim_share.replicas, 1), .claim = use,
                                           .neighbour = neighbour};
    if (input->protection == SW_UNPROTECTED && sw_pod_refuses_sharing(neighbour))
        input->protection = SW_PROTECTED_BY_NEIGHBOUR;
}

bool sw_is_being_placed(const struct sw_policy_input *input)
{
    return input->stage == SW_STAGE_PLACEMENT ||
           (input->stage == SW_STAGE_ADMISSION && sw_is_set(input->pod->node_name) &&
            !input->pod->gpu->is_template);
}

bool sw_denial_stalls_controller(const struct sw_policy_input *input)
{
    const struct sw_pod *pod = input->pod;

    return input->stage == SW_STAGE_ADMISSION && !sw_is_set(pod->node_name) &&
           !pod->gpu->is_template &&
           (sw_streq(pod->gpu->workload.kind, "DaemonSet") ||
            sw_cluster_is_rolling_out(input->cluster, pod));
}

/* A node that is not labelled yet, or a claim that is not read, may be shared. Its pods count when
 * another pod is being placed, which keeps the cap exact, but they never make a pod a violation. */
static int64_t replicas_on(const struct sw_policy_input *holder, const struct sw_node_info *node,
                           bool counts_unknown)
{
    const struct sw_share share = sw_share_on_node(holder, node);

    return share.sharing != SW_SHARING_UNKNOWN || counts_unknown ? share.replicas : 0;
}

/* A planned pod has no node, so it counts for the most that it could come to hold. */
int64_t sw_replicas_held(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                         int64_t now, bool counts_unknown)
{
    const struct sw_policy_input holder = {.cluster = cluster,
                                           .pod = pod,
                                           .now = now,
                                           .claim_share = sw_claims_share(cluster, pod, false)};

    if (!pod->planned) {
        const struct sw_node_info *node = sw_cluster_node(cluster, pod->node_name);

        if (!node && pod->gpu->has_started) /* Its node has been deleted. */
            return 0;
        return replicas_on(&holder, node ? node : &sw_node_unseen, counts_unknown);
    }

    SW_AUTO_ARENA struct sw_arena arena = {0};
    const sw_candidates candidates = sw_candidates_find(cluster, pod, &arena);
    int64_t most =
        candidates.count > 0 ? 0 : replicas_on(&holder, &sw_node_as_asked, counts_unknown);

    SW_EACH (candidate, candidates)
        most = SW_MAX(most, replicas_on(&holder, candidate->nodes[0], counts_unknown));
    return sw_quantity_multiply(most, sw_active_pods(pod->gpu->pod_count));
}

static int64_t replicas_held(const struct sw_policy_input *judged, const struct sw_pod *pod)
{
    return sw_replicas_held(judged->cluster, pod, judged->now, sw_is_being_placed(judged));
}

/* A deleted pod on a lost node is never removed, so it counts only for its grace period, as it does
 * for a ResourceQuota. */
bool sw_pod_holds_replicas(const struct sw_pod *pod, int64_t now)
{
    return !pod->finished && (pod->gpu->grace_ends <= 0 || now <= pod->gpu->grace_ends);
}

/* In an audit only older pods count, so that the newest ones are reported as over the cap. */
static bool counts_against(const struct sw_policy_input *input, const struct sw_pod *other)
{
    return sw_pod_holds_replicas(other, input->now) && sw_pods_coexist(other, input->pod) &&
           (input->stage != SW_STAGE_EXISTING || sw_pod_is_older(other, input->pod));
}

/* Will the controller delete a pod like `other` once `pod` is running? A pod that is being created
 * has no creation time yet. */
static bool is_replaced_by(const struct sw_pod *other, const struct sw_pod *pod)
{
    return sw_pods_differ_in_revision(other, pod) && other->gpu->grace_ends == 0 &&
           (pod->meta.created == 0 || other->meta.created <= pod->meta.created);
}

bool sw_pod_is_of_job(const struct sw_pod *pod)
{
    return sw_is_one_of(pod->gpu->workload.kind, SW_TEXTS("Job", "CronJob"));
}

bool sw_is_cron_job_template(const struct sw_pod *pod)
{
    return pod->gpu->is_template && sw_streq(pod->gpu->workload.kind, "CronJob");
}

/* A CronJob's pods run only at times, and a Job may have ended by then. */
static bool may_run_at_another_time(const struct sw_pod *other, const struct sw_pod *pod)
{
    return sw_is_cron_job_template(pod) ? sw_pod_is_of_job(other) : sw_is_cron_job_template(other);
}

static sw_pod_list holders_in_rollouts(const struct sw_policy_input *input, struct sw_arena *arena)
{
    const struct sw_pod *pod;
    sw_pod_list pods = {0};

    if (!input->holders_in_rollouts) {
        SW_COW_MATCHES (pod, input->cluster->gpu_holders, input->pod->meta.namespace)
            *SW_PUSH(arena, pods) = pod;
        return pods;
    }
    SW_EACH (key, *input->holders_in_rollouts) {
        pod = sw_cluster_get(input->cluster, SW_KIND_POD, *key);
        if (pod && pod->gpu && (sw_pod_is_placed(pod) || pod->planned))
            *SW_PUSH(arena, pods) = pod;
    }
    return pods;
}

const struct sw_pod *sw_rollout_pod_over_cap(const struct sw_policy_input *input)
{
    if (input->replica_cap == SW_NO_CAP || input->stage == SW_STAGE_EXISTING ||
        sw_quantity_add(input->replicas_in_use, input->replicas_left_out) <= input->replica_cap)
        return NULL;

    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const sw_pod_list holders = holders_in_rollouts(input, &scratch);
    const struct sw_pod *newest = NULL;

    SW_EACH (pod, holders)
        if ((!newest || sw_pod_is_older(newest, *pod)) &&
            sw_cluster_is_rolling_out(input->cluster, *pod) && counts_against(input, *pod) &&
            replicas_held(input, *pod) > 0)
            newest = *pod;
    SW_EACH (pod, holders)
        if (newest && is_replaced_by(*pod, newest))
            return newest;
    return NULL;
}

void sw_policy_input_add_holder(struct sw_policy_input *input, const struct sw_pod *holder,
                                int64_t replicas)
{
    const struct sw_pod *pod = input->pod;

    if (pod->gpu->is_template && !sw_pods_coexist(holder, pod) && !holder->planned)
        input->replicas_left_out = sw_quantity_add(input->replicas_left_out, replicas);
    if (!counts_against(input, holder))
        return;
    input->replicas_in_use = sw_quantity_add(input->replicas_in_use, replicas);
    if (may_run_at_another_time(holder, pod))
        input->replicas_in_doubt = sw_quantity_add(input->replicas_in_doubt, replicas);
    if (is_replaced_by(holder, pod))
        input->replicas_replaced = SW_MAX(input->replicas_replaced, replicas);
}

struct sw_policy_input sw_policy_input_of(const struct sw_cluster_state *cluster,
                                          const struct sw_pod *pod, enum sw_stage stage,
                                          int64_t now)
{
    struct sw_policy_input input = sw_policy_input_uncapped(cluster, pod, stage, now);
    const struct sw_pod *holder;

    input.replica_cap = sw_settings_replica_cap(cluster->settings, pod->meta.namespace);
    if (input.replica_cap == SW_NO_CAP)
        return input;
    SW_COW_MATCHES (holder, cluster->gpu_holders, pod->meta.namespace)
        sw_policy_input_add_holder(&input, holder, replicas_held(&input, holder));
    return input;
}

enum sw_sharing sw_sharing_on_node(const struct sw_policy_input *input,
                                   const struct sw_node_info *node, const char *resource)
{
    const struct sw_gpu_resource *advertised = sw_node_resource(node, resource);

    if (advertised)
        return sw_resource_sharing(node, advertised, input->now);

    resource = sw_resource_default_name(&input->cluster->settings->renamed_keys, resource);

    enum sw_sharing sharing = sw_pod_asks_sharing(input->pod, resource);
    if (node == &sw_node_as_asked || !sw_resource_is_nvidia(resource))
        return sharing;

    /* The scheduler has seen the node advertise a resource that we have not seen yet, so its
     * sharing is unknown. But if a DRA class serves it and we see no slices at all, we would never
     * learn more than the class says. */
    const struct sw_claim *class =
        sw_class_serving(input->cluster->objects[SW_KIND_DEVICE_CLASS], resource);
    bool only_class_tells = node->object && class && sw_cow_map_is_empty(input->cluster->slices);

    sharing = SW_MAX(sharing, sw_labels_sharing(&node->labels, resource));
    return SW_MAX(sharing, only_class_tells ? class->strategy : SW_SHARING_UNKNOWN);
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

/* A claim that has a strategy and also gets a share of a device holds that share only once. */
static struct sw_share claims_share(const struct sw_policy_input *input,
                                    const struct sw_node_info *node)
{
    if (input->pod->gpu->claimed.count == 0)
        return input->claim_share;

    const struct sw_share devices = sw_claims_share_on(input->pod, node);
    struct sw_share share =
        devices.sharing > input->claim_share.sharing ? devices : input->claim_share;

    if (sw_is_surely_shared(devices.sharing))
        share.replicas = SW_MAX(share.replicas, devices.replicas);
    return share;
}

struct sw_share sw_share_on_node(const struct sw_policy_input *input,
                                 const struct sw_node_info *node)
{
    const struct sw_share of_claims = claims_share(input, node);
    const struct sw_fraction *fraction = sw_pod_fraction(input->pod, node);
    if (fraction)
        return combine((struct sw_share){SW_SHARE_FRACTION, SW_SHARING_TIME_SLICING,
                                         input->pod->gpu->fraction_gpus, .fraction = fraction},
                       &of_claims);

    const struct sw_share share = node_share(input, node);
    return of_claims.sharing > share.sharing ? combine(of_claims, &share)
                                             : combine(share, &of_claims);
}
