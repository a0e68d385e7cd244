/* What the page says and draws, above all when something is not known. tests/e2e/reports.bats
 * opens it in a browser. */
#include "shared/report/page/page.h"

#include "tests/support/scene.h"

/* clang-format off */
#define P4(name) NODE(name, A100_LABELS ", karpenter.sh/nodepool: p, node.kubernetes.io/instance-type: p4", "nvidia.com/gpu: 8")
#define UNPRICED(name) NODE(name, A100_LABELS ", karpenter.sh/nodepool: q", "nvidia.com/gpu: 8")
#define ON(node, name, metadata) POD_WITH("dev", name, metadata, GPUS(1) ", nodeName: " node)

/* A node costs $5,840 a month, and so a GPU costs $730. */
#define PRICES "prices: {instanceTypes: {p4: {onDemand: 8}}}"

static const struct scene measured = {
    P4("node") P4("empty") ON("node", "a", "labels: {team: shop}") ON("node", "b", ""), PRICES,
    {{"a", 0, 90, 3000}, {"b", 1, 10, 3000}}, .lists_pods = true};
static const struct scene no_prices = {P4("node") P4("empty"), .uses = {{"a", 0, 25, 3000}}};
static const struct scene no_history = {P4("node") ON("node", "a", ""), PRICES, .lists_pods = true};
static const struct scene two_hours = {P4("node"), PRICES, {{"a", 0, 50, 3000, .from = SCENE_STEPS - 23}}};
static const struct scene with_a_gap = {
    P4("node"), PRICES, {{"a", 0, 50, 3000, .to = 18}, {"a", 1, 0, 3000, .from = SCENE_STEPS - 8}}};
static const struct scene partly_priced = {
    P4("node") UNPRICED("other") ON("node", "a", "") ON("other", "b", "labels: {team: lab}"), PRICES,
    {{"a", 0, 90, 3000}}, .lists_pods = true};
static const struct scene no_gpus = {""};

static const struct row {
    const char *name;
    const struct scene *scene;
    const char *has, *lacks;
    const char *selection;
} rows[] = {
    {"the bill", &measured, .has = "Monthly GPU bill</h2><strong>$11,680<"},
    {"the saving", &measured, .has = "The bill falls by 50%, to $5,840."},
    {"a pool today", &measured, .has = "Today</span> <b>2 nodes</b> · 16 GPUs · $11,680<"},
    {"a pool after", &measured, .has = "After</span> <b>1 node</b> · 8 GPUs · $5,840<"},
    {"the node that goes", &measured, .has = "class=\"node remove\" title=\"empty\"", .lacks = "class=\"node remove\" title=\"node\""},
    {"a GPU with no series is not drawn as idle", &measured, .has = "title=\"node\"><i class=\"use4\"></i><i class=\"use0\"></i><i class=\"unknown\">"},
    {"a team by its label", &measured, .has = "<th scope=\"row\">shop</th>"},
    {"a team by its namespace", &measured, .has = "<th scope=\"row\">dev</th>"},
    {"the rest of the bill is unallocated", &measured, .has = ">$10,220</td></tr>\n</tfoot>"},

    {"no prices: the bill", &no_prices, .has = "Monthly GPU bill</h2><strong>Not known<", .lacks = "$"},
    {"no prices: why", &no_prices, .has = "There is no price for 2 nodes."},
    {"no prices: the saving is in GPUs", &no_prices, .has = "The plan frees</h2><strong>8 GPUs<"},
    {"no prices: so are the teams", &no_prices, .has = "GPUs by team", .lacks = "Cost by team"},
    {"no prices: the workloads have GPU-hours", &no_prices, .has = "data-label=\"GPU-hours\">48<", .lacks = "No price"},
    {"where the prices are from", &measured, .has = "from the config"},
    {"some prices: a workload", &partly_priced, .has = "data-value=\"\" data-label=\"Cost a month\">No price<"},
    {"some prices: the bill", &partly_priced, .has = "This leaves out 1 node with no price."},
    {"some prices: a team", &partly_priced, .has = "lab<small>1 workload with no price</small></th><td><div class=\"bar\"></div></td><td class=\"number\">–<"},
    {"a node with no series makes idle a lower bound", &partly_priced, .has = "<p>At least "},
    {"and is counted", &partly_priced, .has = "GPU use was not measured on 1 node,"},

    {"no history: idle", &no_history, .has = "Idle</h2><strong>Not known<", .lacks = "was measured from"},
    {"no history: why", &no_history, .has = "There is no history of GPU use"},
    {"no history: no GPU is shaded", &no_history, .has = "Use not measured", .lacks = "class=\"use0\""},
    {"no history: no chart", &no_history, .has = ">No data<", .lacks = "<svg"},
    {"no history: a team's idle part", &no_history, .has = ">$730</td><td class=\"number\">–<"},
    {"too little history", &two_hours, .has = "less than a day of history"},
    {"enough history", &measured, .lacks = "less than a day of history"},
    {"a chart starts with the data", &two_hours, .has = "viewBox=\"61 -4 3 108\""},
    {"a gap is blank, and zero is a line", &with_a_gap, .has = "d=\"M0 100V50h1V50h1V100M63 100V100h1V100\""},

    {"no GPU nodes", &no_gpus, .has = "No GPU nodes were found.", .lacks = "$"},
    {"a selection has its own cost, and not the bill", &measured, .selection = "in namespace dev", .has = "Their cost a month</h2><strong>$1,460<", .lacks = "$11,680"},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_BUF struct sw_buf out = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(row->scene);
    SW_AUTO_OVERVIEW struct sw_overview overview =
        sw_overview_of(&(struct sw_overview_inputs){.analysis = analysis});
    const sw_workload_list workloads =
        sw_choose_workloads(analysis, &(struct sw_workload_filter){0}, &overview.arena);

    sw_page_write(&(struct sw_page){analysis, &overview, workloads, row->selection}, &out);
    sw_buf_truncate(&out, (size_t)(strstr(out.data, "<script>") - out.data));

    const char *body = strstr(out.data, "<body>");
    if (row->has)
        assert_contains(body, row->has);
    if (row->lacks)
        assert_lacks(body, row->lacks);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
