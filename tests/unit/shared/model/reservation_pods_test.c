/* Which pods count as KAI's or Run:ai's reservation pods, as reports and chargeback show it. */
#include "tests/support/scene.h"

/* clang-format off */
#define IN_GROUP(group) "labels: {runai-gpu-group: " group "}"
#define HOLDER(namespace, name, group) POD_WITH(namespace, name, IN_GROUP(group), GPUS(1) ", nodeName: node")
#define PART(namespace, name, amount, labels) \
    POD_WITH(namespace, name, labels ", annotations: {gpu-fraction: '" #amount "'}", GPUS(0) ", nodeName: node")
#define HALF(name) PART("dev", name, 0.5, IN_GROUP("g"))

/* Every pod runs for 48 hours. */
static const struct row {
    const char *name, *objects, *config;
    size_t workloads;
    const char *bill; /* each namespace's GPU-hours */
} rows[] = {
    {"Run:ai's namespace", HOLDER("runai-reservation", "r", "g") HALF("a"), .workloads = 1, .bill = "dev 24"},
    {"a namespace that the config names", HOLDER("holders", "r", "g") HALF("a"),
     "sharingMechanisms: {reservationNamespaces: [holders]}", .workloads = 1, .bill = "dev 24"},
    {"any other namespace", HOLDER("holders", "r", "g") HALF("a") HALF("b"), .workloads = 2, .bill = "dev 48"},
    {"there, the holder pays for the rest", HOLDER("holders", "r", "g") HALF("a"), .workloads = 1, .bill = "dev 24, holders 24"},
    {"a label alone", HOLDER("team", "r", "g"), .workloads = 1, .bill = "team 48"},
    {"a label that is copied from a neighbour", HOLDER("runai-reservation", "r", "g") HOLDER("team", "r", "g") HALF("a") HALF("b"),
     .workloads = 3, .bill = "dev 48, team 48"},
    {"a fraction of one's own", HOLDER("dev", "r", "g") HALF("a"), .workloads = 2, .bill = "dev 72"},
    {"a fraction in another group", HOLDER("team", "r", "h") HALF("a"), .workloads = 2, .bill = "dev 24, team 48"},
    {"one fraction for two holders",
     HOLDER("team", "r", "g") HOLDER("team", "s", "h") PART("dev", "a", 0.5, "labels: {runai-gpu-group/g: g, runai-gpu-group/h: h}"),
     .workloads = 1, .bill = "dev 24, team 72"},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis =
        scene_advice(&(struct scene){sw_arena_printf(&arena, WHOLE_L4("node") "%s", row->objects),
                                     row->config, .uses = {{"", 0, 40, 900}}, .lists_pods = true});
    const struct sw_accounts accounts = accounts_of(analysis, NULL, &arena);
    SW_AUTO_BUF struct sw_buf bill = {0};

    SW_EACH (owner, accounts.owners) {
        sw_buf_separate(&bill, ", ");
        sw_buf_printf(&bill, "%s %g", (*owner)->name,
                      (*owner)->whole_hours + (*owner)->replica_hours);
    }
    assert_string_equal(sw_buf_text(&bill), row->bill);
    assert_int_equal(analysis->usage.workloads.count, row->workloads);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
