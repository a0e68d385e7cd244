/* What chargeback makes of fractions and claims, and that it always adds up to the bill. */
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
    SW_CLEANUP(sw_accounts_done) struct sw_accounts accounts = accounts_of(analysis, NULL);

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
        SW_CLEANUP(sw_accounts_done)
        struct sw_accounts accounts = sw_accounts_of(join, number % 2 ? "team" : NULL);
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

int main(void)
{
    ADD_ROWS(costs, test_cost);
    ADD_TEST(chargeback_adds_up_to_the_nodes_prices);
    return run_added();
}
