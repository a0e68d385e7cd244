/* The less common ways in which a pod reaches a GPU, and what audits and accounts make of them. */
#include "shared/engine/cost/accounts.h"
#include "shared/policy/steering.h"
#include "shared/policy/verdict.h"
#include "tests/support/scene.h"

/* clang-format off */
#define GKE_STRATEGY "cloud.google.com/gke-gpu-sharing-strategy"
#define AUTOSCALED NODE("l4", L4_LABELS ", karpenter.sh/nodepool: a, topology.kubernetes.io/zone: z", "nvidia.com/gpu: 4")
#define SPARE_POOL "pools: [{nodeLabels: {pool: spare}, sharing: time-slicing}]"
#define CLAIMANT(name, year) POD_WITH("prod", name, "creationTimestamp: '" #year "-01-01'", USES_CLAIM("c"))

static const struct row {
    const char *name, *cache, *pod;
    enum sw_outcome outcome;
    const char *says, *config;
} admissions[] = {
    {"any GKE strategy asks for sharing", "", POD("prod", GPUS(1) TERMS(TERM(GKE_STRATEGY, "Exists", ""))), SW_OUTCOME_DENIED},
    {"ruling one out does not", "", POD("prod", GPUS(1) TERMS(TERM(GKE_STRATEGY, "NotIn", "mps"))), SW_OUTCOME_WARNED, "no-candidates"},
    {"affinity for a zone chooses no pool", AUTOSCALED, POD("prod", GPUS(1) TERMS(TERM("topology.kubernetes.io/zone", "In", "z"))), SW_OUTCOME_WARNED},
    {"nor does ruling nodes out", AUTOSCALED, POD("prod", GPUS(1) TERMS(TERM("a", "DoesNotExist", ""))), SW_OUTCOME_WARNED},
    {"affinity for a pool does", AUTOSCALED, POD("prod", GPUS(1) TERMS(TERM("karpenter.sh/nodepool", "In", "a"))), SW_OUTCOME_DENIED},
    {"an empty pool will not grow a given host name", "", POD("prod", GPUS(1) ", nodeSelector: {kubernetes.io/hostname: a}"), SW_OUTCOME_WARNED,
     "no-candidates", SPARE_POOL},
    {"a named node without GPUs", NODE("cpu", "", ""), POD("prod", GPUS(1) ", nodeName: cpu"), SW_OUTCOME_WARNED, "node \"cpu\" is not known to offer"},
    {"memory that is part of some cards only", HAMI("l4") NODE("a100", A100_LABELS, "nvidia.com/gpu: 8")
     NODE_WITH("big", "annotations: {hami.io/node-nvidia-register: 'a,10,81920,100,NVIDIA-A100,0,true:'}", "", "nvidia.com/gpu: 10"),
     POD("prod", LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem: 23034")), SW_OUTCOME_WARNED, "of its 3 possible nodes"},
};
/* clang-format on */

static void test_admission(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(row->config, row->cache);
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, row->pod);
    const struct sw_policy_input input = sw_policy_input_of(cluster, pod, SW_STAGE_ADMISSION, NOW);
    SW_AUTO_VERDICT struct sw_verdict verdict = sw_verdict_admit(&input);

    assert_string_equal(sw_outcome_name(verdict.outcome), sw_outcome_name(row->outcome));
    assert_contains(verdict.findings.items[0].message,
                    row->says ? row->says : "shared-in-production");
}

static bool is_barred(const struct sw_cluster_state *cluster, const char *key, const char *node)
{
    const struct sw_policy_input input = sw_policy_input_of(
        cluster, sw_cluster_get(cluster, SW_KIND_POD, key), SW_STAGE_PLACEMENT, NOW);

    return sw_verdict_filter(&input, sw_cluster_node(cluster, node)).rule != NULL;
}

static void of_two_waiting_pods_with_one_claim_the_older_is_placed(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(
        NULL, A100("big") CLAIM("prod", "c", "") CLAIMANT("young", 2026) CLAIMANT("old", 2025));

    assert_false(is_barred(cluster, "prod/old", "big"));
    assert_true(is_barred(cluster, "prod/young", "big"));
}

static void a_device_class_may_offer_gpus_that_no_node_advertises(void **state)
{
    /* clang-format off */
#define WAITING NODE("node", "", "") POD("prod", GPUS(1))
    SW_AUTO_UNREF const struct sw_cluster_state *without = cluster_of(NULL, WAITING);
    SW_AUTO_UNREF const struct sw_cluster_state *with =
        cluster_of(NULL, WAITING "---\n{kind: DeviceClass, metadata: {name: a}, spec: {extendedResourceName: nvidia.com/gpu}}");
    /* clang-format on */

    assert_true(is_barred(without, "prod/new", "node"));
    assert_false(is_barred(with, "prod/new", "node"));
}

static void a_pool_is_steered_by_the_label_least_likely_to_spread(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(
        "pools: [{nodeLabels: {a.kubernetes.io/size: s, b: c, nodegroup: g}, sharing: mps}]",
        A100("big"));
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, POD("prod", GPUS(1)));
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_policy_input input = sw_policy_input_of(cluster, pod, SW_STAGE_ADMISSION, NOW);
    const sw_selector_term exclusions = sw_steering_exclusions(&input, &arena);

    assert_string_equal(exclusions.items[exclusions.count - 1].key, "nodegroup");
}

static void a_pool_with_only_labels_that_whole_nodes_have_is_missed(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of("pools: [{nodeLabels: {team: a, kubernetes.io/os: linux}, sharing: mps}, "
                   "{nodeLabels: {team: b}, sharing: mps}]",
                   NODE("big", A100_LABELS ", team: a", "nvidia.com/gpu: 8"));

    assert_true(sw_steering_misses_pool(cluster, &cluster->settings->pools.items[0]));
    assert_false(sw_steering_misses_pool(cluster, &cluster->settings->pools.items[1]));
}

/* Each holds part of one card of two, at $1 a card-hour, for 48 hours. */
static const struct cost_row {
    const char *name, *objects;
    double cost;
} costs[] = {
    {"a quarter of a card by annotation",
     POD_WITH("dev", "a", "annotations: {gpu-fraction: '0.25'}",
              "containers: [{}], nodeName: node"),
     12},
    {"a whole card by claim",
     CLAIM("dev", "c", "") POD_WITH("dev", "a", "", USES_CLAIM("c") ", nodeName: node"), 48},
    {"a claim for no GPU",
     CLAIM_WITH("ResourceClaim", "dev", "c", DEVICES("nic", ""))
         POD_WITH("dev", "a", "", USES_CLAIM("c") ", nodeName: node"),
     0},
};

static void test_cost(void **state)
{
    const struct cost_row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene){
        sw_arena_printf(
            &arena,
            NODE("node", GFD("NVIDIA-L4", 2, 1, "none") ", node.kubernetes.io/instance-type: g6",
                 "nvidia.com/gpu: 2") "%s",
            row->objects),
        "prices: {instanceTypes: {g6: {onDemand: 2}}}",
        {{"a", 0, 10, 1000}},
        .lists_pods = true});
    SW_CLEANUP(sw_accounts_done) struct sw_accounts accounts = accounts_of(analysis, NULL);

    assert_near(accounts.owners.count > 0 ? accounts.owners.items[0]->cost : 0, row->cost);
    assert_near(accounts.unallocated.cost, 96 - row->cost);
}

int main(void)
{
    ADD_ROWS(admissions, test_admission);
    ADD_ROWS(costs, test_cost);
    ADD_TEST(of_two_waiting_pods_with_one_claim_the_older_is_placed);
    ADD_TEST(a_device_class_may_offer_gpus_that_no_node_advertises);
    ADD_TEST(a_pool_is_steered_by_the_label_least_likely_to_spread);
    ADD_TEST(a_pool_with_only_labels_that_whole_nodes_have_is_missed);
    return run_added();
}
