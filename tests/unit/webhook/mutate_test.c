#include "webhook/webhook.h"

#include "shared/codec/kinds.h"
#include "shared/model/steering_labels.h"
#include "shared/policy/pool_labels.h"
#include "tests/support/admission.h"

#define CLUSTER L4("l4") A100("big")
#define NOT_SHARED "shared.sliceward.io/gpu"
#define NOT_KNOWN_SHARED NOT_SHARED "=unknown,time-slicing,mps"
#define STRATEGIES \
    " nvidia.com/gpu.sharing-strategy=time-slicing,mps" \
    " cloud.google.com/gke-gpu-sharing-strategy=time-sharing,mps"
#define IN_POOL(name, labels, count) \
    NODE(name, labels ", karpenter.sh/nodepool: " name, "nvidia.com/gpu: " #count)
#define OWNED(namespace, owner, spec) \
    REVIEW("Pod", namespace, "operation: CREATE, object: {metadata: {" owner "}, spec: {" spec "}}")

/* clang-format off */
static const struct steering_row {
    const char *name, *cluster, *review, *config;

    /* The steered pod's terms, with "|" between them. KEY stands for DoesNotExist, KEY=A,B for NotIn,
     * "own" for any other requirement, and "*" for a hash. NULL if there must be no patch. */
    const char *terms;
    const char *rule; /* that the pod's annotation names */
} steerings[] = {
    {.name = "a production pod", .cluster = CLUSTER, .review = CREATE("prod", GPUS(1)),
     .terms = NOT_SHARED STRATEGIES, .rule = "shared-in-production"},
    {.name = "two replicas, before any shared node exists", .cluster = A100("big"), .review = CREATE("dev", GPUS(2)),
     .terms = NOT_KNOWN_SHARED STRATEGIES, .rule = "multi-replica"},
    {.name = "a pod that may share", .cluster = CLUSTER, .review = CREATE("dev", GPUS(1))},
    {.name = "a pod that would be denied", .cluster = CLUSTER, .review = CREATE("prod", GPUS(1) ON_L4)},
    {.name = "a DaemonSet's pod that would be denied", .cluster = CLUSTER,
     .review = OWNED("prod", OWNER("DaemonSet", "agent"), GPUS(1) TERMS("{matchFields: [{key: metadata.name, operator: In, values: [l4]}]}")),
     .terms = NOT_SHARED STRATEGIES " own", .rule = "shared-in-production"},
    {.name = "a pod with nodeName", .cluster = CLUSTER, .review = CREATE("prod", GPUS(1) ", nodeName: big")},
    {.name = "a rule that only warns", .cluster = CLUSTER, .review = CREATE("prod", GPUS(1)),
     .config = "rules: {shared-in-production: warn}"},
    {.name = "preferred affinity", .cluster = CLUSTER,
     .review = CREATE("prod", GPUS(1) ", affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: []}}"),
     .terms = NOT_SHARED STRATEGIES, .rule = "shared-in-production"},
    {.name = "every term but an empty one", .cluster = CLUSTER,
     .review = CREATE("prod", GPUS(1) TERMS("{}, " TERM("a", "In", "b") ", " TERM("nvidia.com/gpu.sharing-strategy", "NotIn", "mps, time-slicing"))),
     .terms = "|own " NOT_SHARED STRATEGIES "|nvidia.com/gpu.sharing-strategy=mps,time-slicing " NOT_SHARED
         " cloud.google.com/gke-gpu-sharing-strategy=time-sharing,mps", .rule = "shared-in-production"},
    {.name = "a MIG profile has its own labels", .cluster = "", .review = CREATE("prod", LIMITS("nvidia.com/mig-1g.10gb: 1")),
     .terms = "shared.sliceward.io/mig-1g.10gb nvidia.com/mig-1g.10gb.sharing-strategy=time-slicing,mps"
         " cloud.google.com/gke-gpu-sharing-strategy=time-sharing,mps", .rule = "shared-in-production"},
    {.name = "older labels", .cluster = A100("big") NODE("old", "nvidia.com/gpu.replicas: 8", "nvidia.com/gpu: 8"),
     .review = CREATE("prod", GPUS(1)), .terms = NOT_SHARED STRATEGIES " nvidia.com/gpu.replicas=8", .rule = "shared-in-production"},
    {.name = "a node whose labels do not show the sharing is not named",
     .cluster = A100("big") NODE("mislabelled", GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: 4"),
     .review = CREATE("prod", GPUS(1)), .terms = NOT_SHARED STRATEGIES, .rule = "shared-in-production"},
    {.name = "a node that is not labelled yet is not named",
     .cluster = A100("big") NODE_WITH("new", "creationTimestamp: '2999-01-01'", "", "nvidia.com/gpu: 8"),
     .review = CREATE("prod", GPUS(1)), .terms = NOT_SHARED STRATEGIES, .rule = "shared-in-production"},
    {.name = "an autoscaler's shared pool", .cluster = IN_POOL("cheap", L4_LABELS, 4) IN_POOL("big", A100_LABELS, 8),
     .review = CREATE("prod", GPUS(1)), .terms = NOT_SHARED STRATEGIES " karpenter.sh/nodepool=cheap", .rule = "shared-in-production"},
    {.name = "an autoscaler's pool that has whole GPUs too",
     .cluster = IN_POOL("mixed", L4_LABELS, 4) NODE("big", A100_LABELS ", karpenter.sh/nodepool: mixed", "nvidia.com/gpu: 8"),
     .review = CREATE("prod", GPUS(1)), .terms = NOT_SHARED STRATEGIES, .rule = "shared-in-production"},
    {.name = "a declared pool, by a label that whole nodes lack",
     .cluster = NODE("big", A100_LABELS ", a-team: ml", "nvidia.com/gpu: 8"), .review = CREATE("prod", GPUS(1)),
     .config = "pools: [{nodeLabels: {a-team: ml, kubernetes.io/os: linux, tier: cheap}, sharing: time-slicing}]",
     .terms = NOT_SHARED STRATEGIES " tier=cheap", .rule = "shared-in-production"},
    {.name = "a declared pool, by its most specific label", .cluster = A100("big"), .review = CREATE("prod", GPUS(1)),
     .config = "pools: [{nodeLabels: {a.kubernetes.io/size: s, b: c, nodegroup: g}, sharing: mps}]",
     .terms = NOT_SHARED STRATEGIES " nodegroup=g", .rule = "shared-in-production"},
    {.name = "GKE's one-GPU MPS nodes stay open to several replicas", .cluster = GKE("one", "mps", 4) GKE("two", "mps", 8),
     .review = CREATE("dev", GPUS(2)), .rule = "multi-replica",
     .terms = NOT_KNOWN_SHARED " nvidia.com/gpu.sharing-strategy=time-slicing,mps cloud.google.com/gke-gpu-sharing-strategy=time-sharing"},

    /* A cap is temporary, so a pod gets the same requirement whether or not it is full. */
    {.name = "a cap with room", .cluster = CLUSTER, .review = CREATE("dev", GPUS(1)), .config = "replicaCap: 5",
     .terms = "full.sliceward.io/dev", .rule = "replica-cap"},
    {.name = "a full cap", .cluster = CLUSTER, .review = CREATE("dev", GPUS(1)), .config = "replicaCap: 0",
     .terms = "full.sliceward.io/dev", .rule = "replica-cap"},
    {.name = "a cap that only warns", .cluster = CLUSTER, .review = CREATE("dev", GPUS(1)),
     .config = "{replicaCap: 0, rules: {replica-cap: warn}}"},
    {.name = "a pod that must not share needs no cap", .cluster = CLUSTER, .review = CREATE("dev", GPUS(2)), .config = "replicaCap: 5",
     .terms = NOT_KNOWN_SHARED STRATEGIES, .rule = "multi-replica"},
    {.name = "a larger request has a label of its own", .cluster = CLUSTER, .review = CREATE("dev", TWO_CONTAINERS), .config = "replicaCap: 5",
     .terms = "full.sliceward.io/dev dev.full.sliceward.io/*", .rule = "replica-cap"},
    {.name = "a Deployment's pod", .cluster = CLUSTER POD_WITH("dev", "old", REVISION("web", "a"), GPUS(1)),
     .review = OWNED("dev", REVISION("web", "a"), GPUS(1)), .config = "replicaCap: 5",
     .terms = "full.sliceward.io/dev", .rule = "replica-cap"},
    {.name = "a rollout's pod ignores the namespace's label", .cluster = CLUSTER POD_WITH("dev", "old", REVISION("web", "a"), GPUS(1)),
     .review = OWNED("dev", REVISION("web", "b"), GPUS(1)), .config = "replicaCap: 5",
     .terms = "dev.full.sliceward.io/*", .rule = "replica-cap"},
    {.name = "a copy keeps its own terms, and loses the one for its original's label", .cluster = CLUSTER, .config = "replicaCap: 5",
     .review = CREATE("dev", GPUS(1) TERMS(TERM("a", "NotIn", "b") ", " TERM("test.full.sliceward.io/placed-1", "Exists", ""))),
     .terms = "a=b full.sliceward.io/dev", .rule = "replica-cap"},
    {.name = "a pod that was copied from another namespace", .cluster = CLUSTER, .config = "replicaCap: 5",
     .review = CREATE("dev", GPUS(1) TERMS(TERM("full.sliceward.io/test", "DoesNotExist", ""))),
     .terms = "full.sliceward.io/dev", .rule = "replica-cap"},
    {.name = "a copy keeps its own terms", .cluster = CLUSTER, .config = "replicaCap: 5",
     .review = CREATE("dev", GPUS(1) TERMS("{}, {matchExpressions: [{key: a, operator: Exists}, {key: dev-2.full.sliceward.io/a, operator: DoesNotExist}]}")),
     .terms = "|own full.sliceward.io/dev", .rule = "replica-cap"},
    {.name = "a copy in a namespace with no cap", .cluster = CLUSTER, .terms = "",
     .review = OWNED("dev", "annotations: {sliceward.io/steering: a}",
                     GPUS(1) TERMS(TERM("shared.sliceward.io/gpu", "DoesNotExist", "") ", " TERM("test.full.sliceward.io/room-a", "Exists", "")))},
    {.name = "a full cap, where a pool of whole GPUs can grow", .cluster = IN_POOL("cheap", L4_LABELS, 4) IN_POOL("big", A100_LABELS, 8),
     .review = CREATE("dev", GPUS(1)), .config = "replicaCap: 0",
     .terms = NOT_SHARED STRATEGIES " karpenter.sh/nodepool=cheap full.sliceward.io/dev|full.sliceward.io/dev room", .rule = "replica-cap"},
    {.name = "each of the pod's own terms can fall back to a shared node", .cluster = L4("l4") IN_POOL("big", A100_LABELS, 8),
     .review = CREATE("dev", GPUS(1) TERMS(TERM("a", "NotIn", "b") ", {}")), .config = "replicaCap: 0",
     .terms = "a=b " NOT_SHARED STRATEGIES " full.sliceward.io/dev||a=b full.sliceward.io/dev room", .rule = "replica-cap"},
    {.name = "a gated pod may yet be sent to the shared pool", .cluster = IN_POOL("cheap", L4_LABELS, 4) IN_POOL("big", A100_LABELS, 8),
     .review = CREATE("dev", GPUS(1) ", schedulingGates: [{name: a}]"), .config = "replicaCap: 0",
     .terms = "full.sliceward.io/dev", .rule = "replica-cap"},
    {.name = "a full cap, where only the shared pool can grow", .cluster = IN_POOL("cheap", L4_LABELS, 4) A100("big"),
     .review = CREATE("dev", GPUS(1)), .config = "replicaCap: 0", .terms = "full.sliceward.io/dev", .rule = "replica-cap"},
};
/* clang-format on */

/* Sends the review to /mutate, and applies the patch to its object. Returns whether there was one.
 */
static bool mutate(struct sw_cache *cache, struct json_object *review)
{
    SW_AUTO_JSON struct json_object *reply = call(sw_mutate_handle, cache, sw_json_dump(review));
    struct json_object *object = NULL;

    assert_string_equal(text_at(reply, "/response/allowed"), "true");
    assert_int_equal(json_pointer_get(review, "/request/object", &object), 0);
    assert_true(apply_patch(reply, object));
    return sw_streq(text_at(reply, "/response/patchType"), "JSONPatch");
}

static void describe(const struct sw_requirement *requirement, struct sw_buf *out)
{
    if (requirement->op == SW_OP_EXISTS && strstr(requirement->key, "dev.full.sliceward.io/room-"))
        sw_buf_add(out, "room");
    else if (requirement->op != SW_OP_NOT_IN && requirement->op != SW_OP_DOES_NOT_EXIST)
        sw_buf_add(out, "own");
    else if (strstr(requirement->key, ".full."))
        sw_buf_printf(out, "%.*s/*", (int)strcspn(requirement->key, "/"), requirement->key);
    else
        sw_buf_add(out, requirement->key);
    if (requirement->op == SW_OP_NOT_IN)
        SW_EACH (value, requirement->values)
            sw_buf_printf(out, "%c%s", value == requirement->values.items ? '=' : ',', *value);
}

static void test_steering(void **state)
{
    const struct steering_row *row = *state;
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(row->config, row->cluster);
    SW_AUTO_JSON struct json_object *review = json_of(row->review);
    SW_AUTO_BUF struct sw_buf terms = {0};

    assert_int_equal(mutate(cache, review), row->terms != NULL);
    if (!row->terms)
        return;

    SW_AUTO_JSON struct json_object *object = json_of(text_at(review, "/request/object"));
    SW_AUTO_UNREF const struct sw_pod *pod =
        sw_decode(SW_KIND_POD, SW_JSON_LENIENT(object), text_at(review, "/request/namespace"));
    SW_EACH (term, pod->gpu->affinity) {
        sw_buf_add(&terms, term == pod->gpu->affinity.items ? "" : "|");
        SW_EACH (requirement, *term) {
            sw_buf_add(&terms, requirement == term->items ? "" : " ");
            describe(requirement, &terms);
        }
    }
    assert_string_equal(sw_buf_text(&terms), row->terms);

    assert_int_equal(pod->gpu->placed_label != NULL, strstr(row->terms, "full.") != NULL);

    const char *reason = sw_labels_get(&pod->gpu->annotations, SW_ANNOTATION_STEERING);
    assert_true(row->rule ? reason && sw_startswith(reason, row->rule) : !reason);
    assert_false(mutate(cache, review));
    assert_allowed(cache, sw_json_dump(review));
}

static void a_namespace_that_cannot_be_read_is_no_lasting_fact(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, CLUSTER);
    SW_AUTO_JSON struct json_object *review = json_of(CREATE("dev", GPUS(1)));

    cache->fetcher = (struct sw_fetcher){fetch_from, NULL};
    assert_false(mutate(cache, review));
}

static void a_second_call_changes_nothing_after_the_cap_has_filled(void **state)
{
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache = cache_of("replicaCap: 1", L4("l4") IN_POOL("big", A100_LABELS, 8));
    SW_AUTO_UNREF const void *holder =
        object_of(SW_KIND_POD, POD_WITH("dev", "holder", "", GPUS(1) ", nodeName: l4"));
    SW_AUTO_JSON struct json_object *review = json_of(CREATE("dev", GPUS(1)));

    assert_true(mutate(cache, review));
    sw_cache_put(cache, SW_KIND_POD, holder);
    assert_false(mutate(cache, review));
}

/* clang-format off */
static const struct update_row {
    const char *name, *created, *applied; /* the pod's spec, each time */
    const char *namespace;                /* "prod" if NULL */
    bool is_as_stored;
} updates[] = {
    {.name = "the same terms", .created = GPUS(1) TERMS(TERM("a", "NotIn", "b") ", " TERM("c", "In", "d")),
     .applied = GPUS(1) TERMS(TERM("a", "NotIn", "b") ", " TERM("c", "In", "d")), .is_as_stored = true},
    {.name = "no affinity", .created = GPUS(1), .applied = GPUS(1), .is_as_stored = true},
    {.name = "the default scheduler by name", .created = GPUS(1) ", schedulerName: default-scheduler",
     .applied = GPUS(1) ", schedulerName: default-scheduler", .is_as_stored = true},
    {.name = "a copy from another namespace", .created = GPUS(1) TERMS(TERM("full.sliceward.io/test", "DoesNotExist", "")),
     .applied = GPUS(1) TERMS(TERM("full.sliceward.io/test", "DoesNotExist", "")), .is_as_stored = true},
    {.name = "a fallback term", .namespace = "dev", .created = GPUS(1), .applied = GPUS(1), .is_as_stored = true},
    {.name = "several fallback terms", .namespace = "dev", .created = GPUS(1) TERMS(TERM("a", "NotIn", "b") ", " TERM("c", "In", "d")),
     .applied = GPUS(1) TERMS(TERM("a", "NotIn", "b") ", " TERM("c", "In", "d")), .is_as_stored = true},
    {.name = "a changed term", .created = GPUS(1) TERMS(TERM("a", "NotIn", "b")), .applied = GPUS(1) TERMS(TERM("a", "NotIn", "c"))},
    {.name = "a removed exclusion of the user's", .created = GPUS(1) TERMS(TERM("a", "NotIn", "b")), .applied = GPUS(1)},
};
/* clang-format on */

/* The API server accepts the update only if the spec comes out as it is stored. */
static void test_update(void **state)
{
    const struct update_row *row = *state;
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache =
        cache_of("{schedulerName: second, replicaCap: 0}", L4("l4") IN_POOL("big", A100_LABELS, 8));
    const char *namespace = row->namespace ? row->namespace : "prod";
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_JSON struct json_object *creation =
        json_of(sw_arena_printf(&arena, CREATE("%s", "%s"), namespace, row->created));

    assert_true(mutate(cache, creation));

    SW_AUTO_JSON struct json_object *update = json_of(sw_arena_printf(
        &arena,
        REVIEW("Pod", "%s", "operation: UPDATE, object: " NAMED_POD("new", "%s") ", oldObject: %s"),
        namespace, row->applied, text_at(creation, "/request/object")));
    assert_true(mutate(cache, update));
    assert_int_equal(sw_streq(text_at(update, "/request/object/spec"),
                              text_at(creation, "/request/object/spec")),
                     row->is_as_stored);
}

static void a_waiting_rollout_pod_names_the_pod_that_holds_the_extra_replica(void **state)
{
#define PLACED(name, deployment, hash, year) \
    POD_WITH("dev", name, "creationTimestamp: '" #year "-01-01', " REVISION(deployment, hash), \
             GPUS(1) ", nodeName: l4")
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache = cache_of("replicaCap: 2", L4("l4") PLACED("one-a", "one", "a", 2020)
                                                           PLACED("two-a", "two", "a", 2020)
                                                               PLACED("one-b", "one", "b", 2021));
    SW_AUTO_JSON struct json_object *review = json_of(OWNED("dev", REVISION("two", "b"), GPUS(1)));

    assert_true(mutate(cache, review));
    assert_contains(text_at(review, "/request/object/metadata/annotations"), "pod one-b held");
}

static void a_production_daemon_sets_pod_asks_for_a_selector(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, CLUSTER);
    SW_AUTO_JSON struct json_object *review =
        json_of(OWNED("prod", OWNER("DaemonSet", "a"), GPUS(1)));

    assert_true(mutate(cache, review));
    assert_contains(text_at(review, "/request/object/metadata/annotations"),
                    "Give the DaemonSet a selector");
}

static void a_pool_with_only_labels_that_whole_nodes_have_is_missed(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of("pools: [{nodeLabels: {team: a, kubernetes.io/os: linux}, sharing: mps}, "
                   "{nodeLabels: {team: b}, sharing: mps}]",
                   NODE("big", A100_LABELS ", team: a", "nvidia.com/gpu: 8"));
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const sw_texts pools = sw_unmarked_of(cluster, &arena).pools;

    assert_int_equal(pools.count, 1);
    assert_string_equal(pools.items[0], cluster->settings->pools.items[0].name);
}

int main(void)
{
    ADD_ROWS(steerings, test_steering);
    ADD_ROWS(updates, test_update);
    ADD_TEST(a_namespace_that_cannot_be_read_is_no_lasting_fact);
    ADD_TEST(a_second_call_changes_nothing_after_the_cap_has_filled);
    ADD_TEST(a_waiting_rollout_pod_names_the_pod_that_holds_the_extra_replica);
    ADD_TEST(a_production_daemon_sets_pod_asks_for_a_selector);
    ADD_TEST(a_pool_with_only_labels_that_whole_nodes_have_is_missed);
    return run_added();
}
