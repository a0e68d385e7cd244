/* What chargeback makes of replicas, fractions and claims, and that it always adds up to the bill.
 */
#include "shared/engine/cost/accounts.h"
#include "tests/support/scene.h"
#include "tests/support/world.h"

/* Each pod runs on a node with two GPUs, at $1 a GPU-hour, for 48 hours. */
/* clang-format off */
static const struct cost_row {
    const char *name, *objects;
    double cost;
} costs[] = {
    {.name = "a quarter of a GPU by annotation",
     .objects = POD_WITH("dev", "a", "annotations: {gpu-fraction: '0.25'}", "containers: [{}], nodeName: node"), .cost = 12},
    {.name = "a whole GPU by claim",
     .objects = CLAIM("dev", "c", "") POD_WITH("dev", "a", "", USES_CLAIM("c") ", nodeName: node"), .cost = 48},
    {.name = "a claim for no GPU",
     .objects = CLAIM_WITH("ResourceClaim", "dev", "c", DEVICES("nic", "")) POD_WITH("dev", "a", "", USES_CLAIM("c") ", nodeName: node"),
     .cost = 0},
};
/* clang-format on */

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
    const struct sw_accounts accounts = accounts_of(analysis, NULL, &arena);

    assert_near(accounts.owners.count > 0 ? accounts.owners.items[0]->cost : 0, row->cost);
    assert_near(accounts.unallocated.cost, 96 - row->cost);
}

static void chargeback_adds_up_to_the_nodes_prices(void **state)
{
    double charged_anywhere = 0;

    for (unsigned number = 0; number < 120; number++) {
        AUTO_WORLD struct world world = world_new(number);
        SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(world.cache);
        SW_AUTO_UNREF const struct sw_history *history = world_history(&world);
        SW_AUTO_UNREF const struct sw_join *join = sw_join_new(cluster, history, history->read_at);
        SW_AUTO_ARENA struct sw_arena arena = {0};
        const struct sw_accounts accounts =
            sw_accounts_of(join, number % 2 ? "team" : NULL, &arena);
        double bill = world.hourly_bill * WORLD_STEPS / SW_STEPS_PER_HOUR, charged = 0;

        SW_EACH (owner, accounts.owners) {
            assert_in_world(&world, (*owner)->cost >= 0 && (*owner)->replica_hours >= 0, "%s",
                            (*owner)->name);
            charged += (*owner)->cost;
        }
        assert_in_world(&world, accounts.unallocated.cost > -1e-6, "%g unallocated",
                        accounts.unallocated.cost);
        assert_in_world(&world, fabs(charged + accounts.unallocated.cost - bill) < 1e-6,
                        "%g charged", charged);
        assert_in_world(&world, fabs(accounts.bill - bill) < 1e-6, "a bill of %g", accounts.bill);
        charged_anywhere += charged;
    }
    assert_true(charged_anywhere > 1000);
}

/* Each pod reserves 12 of the GPU's 48 hours. One does a quarter of the work, so it pays for
 * half of 12 and half of a quarter of 24. */
static void replicas_are_charged_by_reservation_and_use(void **state)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene){
        NODE("node", L4_LABELS ", node.kubernetes.io/instance-type: g6", "nvidia.com/gpu: 4"),
        "prices: {instanceTypes: {g6: {onDemand: 2}}}",
        {{"a/p", 0, 10, 1000}, {"b/p", 0, 30, 1000}, {"", 0, 40, 2000}},
        .virtual_gpus = true});
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_accounts accounts = accounts_of(analysis, NULL, &arena);

    assert_near(accounts.owners.items[0]->replica_hours, 9);
    assert_near(accounts.owners.items[1]->cost, 30);
    assert_near(accounts.unallocated.cost, 48);
    assert_near(accounts.bill, 96);
    assert_near(accounts.active_hours, 19.2);
    assert_near(accounts.cost_per_active_hour, 5);
}

#define STARTED_AN_HOUR_AGO(namespace, resource) \
    POD_WITH(namespace, "p", "creationTimestamp: '2027-01-15T07:00:00Z'", \
             LIMITS(resource ": 1") ", nodeName: node")

static void a_reused_pod_name_pays_for_what_it_held_each_time(void **state)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene){
        NODE("node", GFD("NVIDIA-A100-SXM4-80GB", 8, 1, "none"), "nvidia.com/mig-1g.10gb: 56")
            STARTED_AN_HOUR_AGO("a", "nvidia.com/mig-1g.10gb"),
        .lists_pods = true,
        .uses = {{"a/p", 0, 10, 900, .to = 24},
                 {"a/p", 1, 10, 900, "1g.10gb", .from = 565},
                 {"b/p", 2, 10, 900, .to = 12},
                 {"c/p", 2, 10, 900, .from = 14, .to = 553},
                 {"", 2, 0, 0, .from = 13, .to = 564},
                 {"b/p", 2, 10, 900, .from = 565}}});
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_accounts accounts = accounts_of(analysis, NULL, &arena);

    assert_near(accounts.owners.items[0]->whole_hours, 2);
    assert_near(accounts.owners.items[0]->mig_hours, 1.0 / 7);
    assert_near(accounts.owners.items[1]->whole_hours, 2);
    assert_near(accounts.owners.items[2]->whole_hours, 45);
}

static void fractions_pay_for_the_gpu_that_kai_reserves(void **state)
{
#define HALF(namespace) \
    POD_WITH(namespace, "p", "annotations: {gpu-fraction: '0.5'}", GPUS(0) ", nodeName: node")
    SW_AUTO_UNREF const struct sw_analysis *analysis =
        scene_advice(&(struct scene){WHOLE_L4("node") HALF("a") HALF("b"),
                                     .uses = {{"kai-resource-reservation/holder", 0, 40, 900}}});
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_accounts accounts = accounts_of(analysis, NULL, &arena);

    assert_int_equal(accounts.owners.count, 2);
    assert_near(accounts.owners.items[0]->replica_hours, 24);
}

static void cost_per_active_hour_counts_only_time_with_data(void **state)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene){
        NODE("node", L4_LABELS ", node.kubernetes.io/instance-type: g6", "nvidia.com/gpu: 4"),
        "prices: {instanceTypes: {g6: {onDemand: 2}}}",
        {{"a", 0, 50, 1000, .from = 433}}});
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_accounts accounts = accounts_of(analysis, NULL, &arena);

    assert_near(accounts.coverage_percent, 25);
    assert_near(accounts.cost_per_active_hour, 4);
}

int main(void)
{
    ADD_ROWS(costs, test_cost);
    ADD_TEST(chargeback_adds_up_to_the_nodes_prices);
    ADD_TEST(replicas_are_charged_by_reservation_and_use);
    ADD_TEST(a_reused_pod_name_pays_for_what_it_held_each_time);
    ADD_TEST(fractions_pay_for_the_gpu_that_kai_reserves);
    ADD_TEST(cost_per_active_hour_counts_only_time_with_data);
    return run_added();
}
