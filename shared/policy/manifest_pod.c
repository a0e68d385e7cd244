#include "shared/policy/manifest_pod.h"

#include "shared/model/pod_claims.h"
#include "shared/policy/candidates.h"
#include "shared/policy/claims.h"

/* The copy points into the original, and into its RuntimeClass. */
struct copy {
    struct sw_pod pod;
    struct sw_gpu_spec gpu;
    const struct sw_pod *original;
    const struct sw_runtime_class *class;
};

static void copy_done(void *object)
{
    const struct copy *copy = object;

    sw_unref(copy->original);
    sw_unref(copy->class);
}

static struct copy *copy_of(const struct sw_pod *pod)
{
    struct copy *copy = sw_refcount_new(sizeof *copy, copy_done);

    *copy = (struct copy){.pod = *pod, .gpu = *pod->gpu, .original = sw_ref(pod)};
    copy->pod.gpu = &copy->gpu;
    return copy;
}

const struct sw_pod *sw_pod_planned(const struct sw_pod *pod, struct sw_pod_count count)
{
    struct copy *copy = copy_of(pod);

    copy->pod.planned = true;
    copy->gpu.pod_count = count;
    return &copy->pod;
}

/* The API server itself refuses a pod whose selector contradicts its class's. */
static void add_runtime_class(struct copy *copy, const struct sw_runtime_class *class)
{
    struct sw_arena *arena = sw_refcount_arena(copy);
    sw_labels selector = {0};
    sw_tolerations tolerations = {0};

    SW_EACH (label, copy->gpu.node_selector)
        sw_labels_set(&selector, arena, label->key, label->value);
    SW_EACH (label, class->node_selector)
        sw_labels_set(&selector, arena, label->key, label->value);
    SW_EACH (toleration, copy->gpu.tolerations)
        *SW_PUSH(arena, tolerations) = *toleration;
    SW_EACH (toleration, class->tolerations)
        *SW_PUSH(arena, tolerations) = *toleration;

    copy->class = sw_ref(class);
    copy->gpu.node_selector = selector;
    copy->gpu.tolerations = tolerations;
}

/* No API says whether the API server adds these, but the pods that it has stored show it. If only
 * some have them, their authors may have written them, or the plugin may be new. */
static void add_resource_tolerations(struct copy *copy, const struct sw_cluster_state *cluster)
{
    bool some_have = cluster->pods_with_tolerations > 0,
         some_lack = cluster->pods_without_tolerations > 0;
    struct sw_arena *arena = sw_refcount_arena(copy);
    sw_tolerations tolerations = {0};

    if (some_lack && !some_have)
        return;
    SW_EACH (toleration, copy->gpu.tolerations)
        *SW_PUSH(arena, tolerations) = *toleration;
    SW_EACH (demand, copy->gpu.demand)
        *SW_PUSH(arena, tolerations) = sw_resource_toleration(demand->resource);
    copy->gpu.tolerations = tolerations;
    copy->gpu.tolerations_in_doubt = some_have && !some_lack ? 0 : copy->gpu.demand.count;
}

/* A pod that asks only for a fraction has no candidates. Nor has one with a claim, if we do not see
 * the slices. Its node need not advertise any GPU, so the groups of equivalent nodes do not cover
 * it. */
static sw_candidates daemon_nodes(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                                  struct sw_arena *arena)
{
    const struct sw_node_info *node;
    sw_candidates found = {0};

    if (pod->gpu->demand.count > 0 ||
        (sw_pod_has_candidates(pod) && !sw_cow_map_is_empty(cluster->slices)))
        return sw_candidates_find(cluster, pod, arena);

    struct sw_gpu_spec spec = *pod->gpu;
    struct sw_pod without_claims = *pod;
    spec.claimed.count = 0;
    without_claims.gpu = &spec;
    SW_COW_EACH (node, cluster->objects[SW_KIND_NODE]) {
        if (sw_pod_fit(&without_claims, node, NULL).obstacle != SW_OBSTACLE_NONE ||
            (pod->gpu->fractions.count > 0 && node->resources.count == 0))
            continue;

        const struct sw_node_info **only = SW_NEW(arena, const struct sw_node_info *, 1);
        *only = node;
        *SW_PUSH(arena, found) = (struct sw_candidate){only, 1};
    }
    return found;
}

/* A DaemonSet has one pod on each of its nodes. The cap takes every pod of a template to share if
 * any can, so where only some of these nodes are shared, only they are counted. */
static int32_t count_daemon_pods(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                                 int64_t now)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const sw_candidates candidates = daemon_nodes(cluster, pod, &scratch);
    size_t all = 0, sharing = 0;

    SW_EACH (candidate, candidates)
        all += candidate->nodes[0]->object ? candidate->count : 0;

    /* Several pods that name one claim share it, on whichever nodes they run. */
    SW_AUTO_UNREF const struct sw_pod *everywhere =
        sw_pod_planned(pod, (struct sw_pod_count){.wanted = (int32_t)all});
    const struct sw_policy_input input =
        sw_policy_input_uncapped(cluster, everywhere, SW_STAGE_ADMISSION, now);

    SW_EACH (candidate, candidates)
        if (candidate->nodes[0]->object &&
            sw_is_surely_shared(sw_share_on_node(&input, candidate->nodes[0]).sharing))
            sharing += candidate->count;
    return (int32_t)(sharing > 0 ? sharing : all);
}

/* A pod that has a uid has been through Kueue's webhook, and a Job's pod is not queued by itself.
 */
static bool will_be_gated(const struct sw_pod *pod)
{
    return sw_is_set(sw_labels_get(&pod->gpu->labels, SW_LABEL_QUEUE)) &&
           !sw_is_set(pod->meta.uid) && sw_streq(pod->gpu->workload.kind, "Pod");
}

const struct sw_pod *sw_pod_as_created(const struct sw_cluster_state *cluster,
                                       const struct sw_pod *pod, int64_t now)
{
    SW_AUTO_UNREF const struct sw_pod *tied = sw_pod_with_claims(pod, cluster->objects);
    struct copy *copy = copy_of(tied);
    const struct sw_runtime_class *class = sw_cluster_runtime_class(cluster, pod);

    if (class)
        add_runtime_class(copy, class);
    if (!sw_is_set(pod->meta.uid))
        add_resource_tolerations(copy, cluster);
    copy->gpu.gated |= will_be_gated(pod);
    if (pod->gpu->is_template && sw_streq(pod->gpu->workload.kind, "DaemonSet"))
        copy->gpu.pod_count.wanted = count_daemon_pods(cluster, &copy->pod, now);
    return &copy->pod;
}

/* A Deployment of one pod has its claim to itself, until a rolling update runs a second. */
static void warn_of_rolling_update(const struct sw_policy_input *input, struct sw_verdict *verdict)
{
    static const char fix[] = "Give each pod its own claim, with resourceClaimTemplateName, or set "
                              "strategy.type to Recreate";
    SW_AUTO_UNREF const struct sw_pod *two =
        sw_pod_planned(input->pod, (struct sw_pod_count){.wanted = 2});
    struct sw_policy_input rolling = *input;

    rolling.pod = two;
    rolling.claim_share = sw_claims_share(input->cluster, two, true);
    if (!rolling.claim_share.neighbour)
        return;

    SW_AUTO_VERDICT struct sw_verdict during = sw_verdict_admit(&rolling);
    SW_EACH (finding, during.findings) {
        if (!sw_streq(finding->rule, sw_rule_shared_in_production.id))
            continue;

        const char *message = sw_arena_printf(
            &verdict->arena,
            "%s: in a rolling update the old pod and the new pod share claim \"%s\"%s. %s",
            finding->rule, rolling.claim_share.claim->name,
            finding->outcome == SW_OUTCOME_DENIED
                ? ", so the new pod will be denied and the update will never finish"
                : "",
            fix);
        sw_verdict_add(verdict, (struct sw_finding){
                                    .rule = finding->rule,
                                    .mode = finding->mode,
                                    .outcome = SW_MIN(finding->outcome, SW_OUTCOME_WARNED),
                                    .message = message,
                                    .container = "",
                                    .fix = fix,
                                });
    }
}

static struct sw_finding *finding_of(const struct sw_verdict *verdict, const char *rule)
{
    SW_EACH (finding, verdict->findings)
        if (sw_streq(finding->rule, rule))
            return finding;
    return NULL;
}

/* Turns the rule's finding into a warning that has these texts, or adds such a warning. */
static void set_warning(struct sw_verdict *verdict, const struct sw_finding *denial,
                        const char *problem, const char *fix)
{
    struct sw_finding *old = finding_of(verdict, denial->rule);
    const struct sw_finding warning = {
        .rule = denial->rule,
        .mode = denial->mode,
        .outcome = SW_OUTCOME_WARNED,
        .message = sw_arena_printf(&verdict->arena, "%s: %s. %s", denial->rule, problem, fix),
        .container = sw_arena_text(&verdict->arena, denial->container),
        .fix = fix,
    };

    if (old)
        *old = warning;
    else
        sw_verdict_add(verdict, warning);
    verdict->outcome = SW_OUTCOME_CLEAN;
    SW_EACH (finding, verdict->findings)
        verdict->outcome = SW_MAX(verdict->outcome, finding->outcome);
}

static bool is_denied_by(const struct sw_verdict *verdict, const char *rule)
{
    const struct sw_finding *finding = finding_of(verdict, rule);

    return finding && finding->outcome == SW_OUTCOME_DENIED;
}

static void warn_of_missing_toleration(const struct sw_policy_input *input,
                                       struct sw_verdict *verdict)
{
    struct sw_gpu_spec spec = *input->pod->gpu;
    struct sw_pod pod = *input->pod;
    struct sw_policy_input as_written = *input;
    SW_AUTO_BUF struct sw_buf taints = {0};

    spec.tolerations.count -= spec.tolerations_in_doubt;
    pod.gpu = &spec;
    as_written.pod = &pod;
    SW_EACH (demand, spec.demand) {
        sw_buf_separate(&taints, " and ");
        sw_buf_printf(&taints, "%s:NoSchedule", demand->resource);
    }

    SW_AUTO_VERDICT struct sw_verdict without = sw_verdict_admit(&as_written);
    SW_EACH (finding, without.findings)
        if (finding->outcome == SW_OUTCOME_DENIED && !is_denied_by(verdict, finding->rule))
            set_warning(verdict, finding, "the pod is denied unless the cluster adds a toleration",
                        sw_arena_printf(&verdict->arena, "Tolerate %s", taints.data));
}

static void warn_of_overlapping_jobs(const struct sw_policy_input *input,
                                     struct sw_verdict *verdict)
{
    const char *rule = sw_rule_replica_cap.id;
    struct sw_policy_input apart = *input;

    apart.replicas_in_use -= input->replicas_in_doubt;

    SW_AUTO_VERDICT struct sw_verdict alone = sw_verdict_admit(&apart);
    if (is_denied_by(verdict, rule) && !is_denied_by(&alone, rule))
        set_warning(verdict, finding_of(verdict, rule),
                    "some pods will wait for the cap if they run at the same time as the "
                    "namespace's Jobs and CronJobs",
                    "Keep their schedules apart, or ask for a higher replicaCap");
}

struct sw_verdict sw_verdict_manifest(const struct sw_policy_input *input)
{
    const struct sw_pod_count count = input->pod->gpu->pod_count;
    struct sw_verdict verdict = sw_verdict_admit(input);

    if (input->pod->gpu->tolerations_in_doubt > 0)
        warn_of_missing_toleration(input, &verdict);
    if (input->replicas_in_doubt > 0)
        warn_of_overlapping_jobs(input, &verdict);
    if (count.surges && count.wanted == 1 && !sw_is_surely_shared(input->claim_share.sharing))
        warn_of_rolling_update(input, &verdict);
    return verdict;
}
