/* The past stays fixed: each hour is priced by what the node was then, and each pod is charged by
 * what it held then. */
#include "shared/base/time_text.h"
#include "tests/support/scene.h"
#include "tests/support/world.h"

#define FIRST (NOW / SW_STEP_SECONDS - SCENE_STEPS + 1)
#define BEGINS ((FIRST - 1) * SW_STEP_SECONDS)
#define HOUR(count) (BEGINS + INT64_C(3600) * (count))

/* A record whose steps count from 1, as a scene's do. */
struct fact {
    enum sw_node_fact fact;
    double value;
    int from, to;
    struct sw_label labels[4];
    const char *node; /* "node" if NULL */
};

struct gone_pod {
    const char *namespace, *resource;
    int64_t started, completed, last_seen;
    const char *name, *node; /* "p" and "node" if NULL */
    const char *replica_set; /* its owner; may be NULL */
};

struct past {
    struct scene scene;
    struct fact facts[12];   /* by node, and up to the first with no value */
    struct gone_pod pods[8]; /* up to the first with no namespace */
    struct sw_label teams[3];
};

static const struct sw_records *records_of(const struct past *past)
{
    struct sw_records *records = sw_refcount_new(sizeof *records, NULL);
    struct sw_arena *arena = sw_refcount_arena(records);

    for (const struct fact *fact = past->facts; fact->value > 0; fact++) {
        struct sw_node_record *record = SW_PUSH(arena, records->nodes);

        *record = (struct sw_node_record){
            fact->node ? fact->node : "node", fact->fact, .value = fact->value,
            .first_step = FIRST + SW_MAX(fact->from, 1) - 1,
            .last_step = FIRST + (fact->to > 0 ? fact->to : SCENE_STEPS) - 1};
        for (const struct sw_label *label = fact->labels; label->key; label++)
            sw_labels_set(&record->labels, arena, label->key, label->value);
    }
    for (const struct gone_pod *pod = past->pods; pod->namespace; pod++) {
        struct sw_pod_record *record = SW_PUSH(arena, records->pods);

        *record = (struct sw_pod_record){pod->namespace,
                                         pod->name ? pod->name : "p",
                                         "",
                                         pod->node ? pod->node : "node",
                                         pod->replica_set ? "ReplicaSet" : "",
                                         pod->replica_set ? pod->replica_set : "",
                                         .started = pod->started,
                                         .completed = pod->completed,
                                         .last_seen = pod->last_seen};
        *SW_PUSH(arena, record->requests) =
            (struct sw_amount){sw_metric_spelling(pod->resource, arena), 1};
    }
    for (const struct sw_label *team = past->teams; team->key; team++)
        sw_map_set(&records->label_values, arena, team->key, team->value);
    return records;
}

static const struct sw_analysis *analyze(const struct past *past)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of(past->scene.config, past->scene.objects);
    SW_AUTO_UNREF struct sw_history *history = (struct sw_history *)scene_history(&past->scene);

    history->records = records_of(past);
    return sw_analyze(cluster, history, NOW);
}

/* clang-format off */
#define PRICES "prices: {instanceTypes: {g6: {onDemand: 2, spot: 1}}}"
#define G6 ", node.kubernetes.io/instance-type: g6"
#define WHOLE(name) NODE(name, GFD("NVIDIA-L4", 1, 1, "none") G6, "nvidia.com/gpu: 1")
#define SHARED NODE("node", L4_LABELS G6, "nvidia.com/gpu: 4")
#define NO_NODE NAMESPACE("dev", "")
#define RUNNING POD_WITH("dev", "p", "", GPUS(1) ", nodeName: node")
#define FINISHED(start, end) \
    "---\n{kind: Pod, metadata: {namespace: dev, name: p}, spec: {" GPUS(1) ", nodeName: node}, status: {phase: Succeeded, " \
    "startTime: '2027-01-15T" start "Z', containerStatuses: [{state: {terminated: {finishedAt: '2027-01-15T" end "Z'}}}]}}\n"
#define ONE_L4(from, to) {SW_FACT_GPUS, 1, from, to, .labels = {{"model", "NVIDIA-L4"}}}
#define PRICE(usd, first, last) {SW_FACT_PRICE, usd, first, .to = last}
#define OPENCOST(usd, first, last) {SW_FACT_OPENCOST_PRICE, usd, first, .to = last}
#define LISTED NODE("node", GFD("NVIDIA-L4", 1, 1, "none") ", node.kubernetes.io/instance-type: g6.xlarge", "nvidia.com/gpu: 1")
#define REPLICAS(count, from, to) {SW_FACT_REPLICAS, count, from, to, .labels = {{"resource", SW_GPU}}}
#define CAPACITY(name, count, from, to) {SW_FACT_CAPACITY, count, from, to, .labels = {{"resource", "nvidia_com_" name}}}
#define NODE_LABELS(...) {SW_FACT_LABELS, 1, .labels = {{SW_LABEL_INSTANCE_TYPE, "g6"}, __VA_ARGS__}}
#define FREE_L4(...) {"", 0, 0, 0, .model = "NVIDIA L4", __VA_ARGS__}

/* The window has 48 hours. `hours` and `cost` are those of the first owner. */
static const struct row {
    const char *name;
    struct past past;
    const char *label, *owner;
    double bill, estimated_bill, hours, cost, estimated_hours;
    const char *sources; /* not checked if NULL */
    double hourly_now;   /* not checked if 0 */
} rows[] = {
    {.name = "OpenCost's price of each hour wins over a list price",
     .past = {{LISTED, .config = ""}, .facts = {OPENCOST(5, 1, 288), OPENCOST(2, 289, 0)}}, .bill = 168, .hourly_now = 2, .sources = "OpenCost"},
    {.name = "the config wins over OpenCost",
     .past = {{WHOLE("node"), .config = PRICES}, .facts = {OPENCOST(5, 0, 0)}}, .bill = 96, .hourly_now = 2, .sources = "the config"},
    {.name = "the time before OpenCost has its first price, as an estimate",
     .past = {{LISTED, .config = ""}, .facts = {OPENCOST(5, 289, 0)}}, .bill = 240, .estimated_bill = 120},
    {.name = "a recorded price wins over OpenCost's, but only in its own time",
     .past = {{LISTED, .config = ""}, .facts = {ONE_L4(289, 0), PRICE(2, 289, 0), OPENCOST(5, 0, 0)}}, .bill = 168, .hourly_now = 5,
     .sources = "OpenCost and sliceward's records of past hours"},
    {.name = "a recorded list price is still called one",
     .past = {{LISTED, .config = ""}, .facts = {ONE_L4(0, 0), PRICE(0.8048, 0, 0)}}, .bill = 48 * 0.8048,
     .sources = "AWS list prices (us-east-1, on demand, 2026-07-20)"},
    {.name = "OpenCost prices a spot node that is gone",
     .past = {{NO_NODE, .config = ""}, .facts = {ONE_L4(1, 120), OPENCOST(0.3, 1, 120)}}, .bill = 3},
    {.name = "OpenCost's price does not make a node a GPU node",
     .past = {{WHOLE("other"), .config = PRICES}, .facts = {OPENCOST(5, 0, 0)}}, .bill = 96, .sources = "the config"},
    {.name = "a recorded price wins over today's",
     .past = {{WHOLE("node") RUNNING, .config = PRICES}, .facts = {ONE_L4(0, 0), PRICE(5, 1, 288), PRICE(2, 289, 0)}},
     .bill = 168, .hours = 48, .cost = 168},
    {.name = "the steps since the last record have today's price",
     .past = {{WHOLE("node"), .config = PRICES}, .facts = {ONE_L4(1, 564), PRICE(5, 1, 564)}}, .bill = 47 * 5 + 2},
    {.name = "the time before the first record has the first price, as an estimate",
     .past = {{WHOLE("node"), .config = PRICES}, .facts = {ONE_L4(289, 0), PRICE(5, 289, 0)}}, .bill = 240, .estimated_bill = 120},
    {.name = "a node that was recorded with no price gets today's",
     .past = {{WHOLE("node"), .config = PRICES}, .facts = {ONE_L4(0, 0)}}, .bill = 96},
    {.name = "a node that is gone needs no series",
     .past = {{NO_NODE, .config = PRICES}, .facts = {ONE_L4(1, 120), PRICE(3, 1, 120)}}, .bill = 30},
    {.name = "a short gap in the records is billed, and a long one is not",
     .past = {{NO_NODE, .config = PRICES}, .facts = {ONE_L4(1, 12), PRICE(1, 1, 12), ONE_L4(19, 24), PRICE(1, 19, 24), ONE_L4(97, 108), PRICE(1, 97, 108)}},
     .bill = 3, .estimated_bill = 0.5},
    {.name = "a pod that ran through a reslice",
     .past = {{SHARED RUNNING, .config = PRICES}, .facts = {ONE_L4(0, 0), REPLICAS(1, 1, 288), REPLICAS(4, 289, 0)}},
     .bill = 96, .hours = 30, .cost = 60},
    {.name = "a pod that is gone held a whole GPU before the node was shared",
     .past = {{SHARED, PRICES, .uses = {{"p", 0, 50, 900, .to = 120}}}, .facts = {ONE_L4(0, 0), REPLICAS(1, 1, 288), REPLICAS(4, 289, 0)}},
     .bill = 96, .hours = 10, .cost = 20, .estimated_hours = 10},
    {.name = "kube-state-metrics shows the same",
     .past = {{SHARED, PRICES, .uses = {{"p", 0, 50, 900, .to = 120}}}, .facts = {CAPACITY("gpu", 1, 1, 288), CAPACITY("gpu", 4, 289, 0)}},
     .bill = 96, .hours = 10, .cost = 20, .estimated_hours = 10},
    {.name = "kube-state-metrics shows that a node was shared",
     .past = {{WHOLE("node"), .config = PRICES}, .facts = {CAPACITY("gpu", 4, 1, 288), CAPACITY("gpu", 1, 289, 0)},
              .pods = {{"dev", SW_GPU, HOUR(2), .completed = HOUR(10)}}},
     .bill = 96, .hours = 2, .cost = 4},
    {.name = "kube-state-metrics has the labels of a spot node that is gone",
     .past = {{NO_NODE, .config = PRICES},
              .facts = {CAPACITY("mig_1g_10gb", 14, 1, 120), NODE_LABELS({"karpenter.sh/capacity-type", "spot"}, {"nvidia.com/gpu.count", "2"})},
              .pods = {{"dev", "nvidia.com/mig-1g.10gb", HOUR(1), .completed = HOUR(8)}}},
     .bill = 10, .hours = 1, .cost = 0.5},
    {.name = "a node that only its series tell of has the price of its kind",
     .past = {{WHOLE("other"), PRICES, .uses = {FREE_L4(.to = 120)}}}, .bill = 116, .estimated_bill = 20},
    {.name = "or that of its model",
     .past = {{NO_NODE, "prices: {gpuModels: {L4: {perGPU: 3}}}", .uses = {FREE_L4(.to = 120)}}}, .bill = 30, .estimated_bill = 30},
    {.name = "but not that of another model",
     .past = {{WHOLE("other"), PRICES, .uses = {{"", 0, 0, 0, .model = "Tesla T4"}}}}, .bill = 96},
    {.name = "a finished pod pays by the second, however long it is named",
     .past = {{WHOLE("node") FINISHED("06:00:10", "06:00:46"), PRICES, .uses = {{"p", 0, 0, 0, .from = 553}}}},
     .bill = 96, .hours = 0.01, .cost = 0.02},
    {.name = "a deleted pod that no series names",
     .past = {{WHOLE("node"), .config = PRICES}, .pods = {{"dev", SW_GPU, HOUR(1), .completed = HOUR(1) + 18}}},
     .bill = 96, .hours = 0.005, .cost = 0.01},
    {.name = "a pod that was deleted while it ran",
     .past = {{WHOLE("node"), PRICES, .uses = {{"p", 0, 50, 900, .from = 13, .to = 14}}}, .pods = {{"dev", SW_GPU, HOUR(1), .last_seen = HOUR(1) + 345}}},
     .bill = 96, .hours = 0.1, .cost = 0.2},
    {.name = "a pod that exists is not charged again for its record",
     .past = {{WHOLE_L4("node") RUNNING, .config = "prices: {gpuModels: {L4: {perGPU: 1}}}"}, .pods = {{"dev", SW_GPU, HOUR(-5), .last_seen = NOW}}},
     .bill = 384, .hours = 48, .cost = 48},
    {.name = "a step in which a GPU changes hands is split",
     .past = {{WHOLE("node"), PRICES, .uses = {{"a/p", 0, 50, 900, .to = 12}, {"b/p", 0, 50, 900, .from = 12, .to = 24}}}},
     .bill = 96, .hours = 11.5 / 12, .cost = 11.5 / 6, .estimated_hours = 11.5 / 12},
    {.name = "a pod that is gone keeps its team", .label = "team", .owner = "vision",
     .past = {{WHOLE("node") NAMESPACE("dev", "team: other"), .config = PRICES}, .pods = {{"dev", SW_GPU, HOUR(1), .completed = HOUR(2)}}, .teams = {{"dev/p", "vision"}}},
     .bill = 96, .hours = 1, .cost = 2},
    {.name = "and so does a namespace that is gone", .label = "team", .owner = "vision",
     .past = {{WHOLE("node"), .config = PRICES}, .pods = {{"old", SW_GPU, HOUR(1), .completed = HOUR(2)}}, .teams = {{"old", "vision"}}},
     .bill = 96, .hours = 1, .cost = 2},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis = analyze(&row->past);
    const struct sw_accounts accounts = accounts_of(analysis, row->label, &arena);
    const struct sw_account *first =
        accounts.owners.count > 0 ? accounts.owners.items[0] : &(struct sw_account){0};

    assert_near(accounts.bill, row->bill);
    assert_near(accounts.estimated_bill, row->estimated_bill);
    assert_near(first->whole_hours + first->mig_hours + first->replica_hours, row->hours);
    assert_near(first->cost, row->cost);
    assert_near(first->estimated_hours, row->estimated_hours);
    if (row->owner)
        assert_string_equal(first->name, row->owner);
    if (row->sources)
        assert_string_equal(sw_price_sources_sentence(&analysis->costs.price_sources, &arena),
                            sw_arena_printf(&arena, "Prices are from %s.", row->sources));
    if (row->hourly_now > 0)
        assert_near(sw_node_hourly_price(analysis->cluster->settings,
                                         sw_cluster_node(analysis->cluster, "node")),
                    row->hourly_now);
}

static void a_rollouts_pod_that_no_series_names_stays_with_the_rollout(void **state)
{
    /* clang-format off */
    const struct past past = {
        {WHOLE("node") POD_WITH("dev", "web-7d9f8b6c5d-x2k4p",
                                "labels: {rollouts-pod-template-hash: 7d9f8b6c5d}, " OWNER("ReplicaSet", "web-7d9f8b6c5d"), GPUS(1)),
         .config = PRICES},
        .pods = {{"dev", SW_GPU, HOUR(1), .completed = HOUR(2), .name = "web-5c6b8f9d7d-b4n8q", .replica_set = "web-5c6b8f9d7d"}}};
    /* clang-format on */
    SW_AUTO_UNREF const struct sw_analysis *analysis = analyze(&past);

    assert_int_equal(analysis->advice.workloads.count, 1);
    assert_string_equal(analysis->advice.workloads.items[0].profile->key, "dev/Rollout/web");
    assert_near(analysis->advice.workloads.items[0].cost->window, 2);
}

/* clang-format off */
static const struct node_kind {
    const char *labels, *allocatable, *resource, *mig_profile, *model;
    int gpus, devices, replicas;
} kinds[] = {
    {GFD("NVIDIA-L4", 4, 1, "none"), "nvidia.com/gpu: 4", SW_GPU, "", "NVIDIA L4", 4, 4, 1},
    {L4_LABELS, "nvidia.com/gpu: 4", SW_GPU, "", "NVIDIA L4", 1, 1, 4},
    {GFD("NVIDIA-L4-SHARED", 2, 2, "mps"), "nvidia.com/gpu: 4", SW_GPU, "", "NVIDIA L4", 2, 2, 2},
    {GFD("NVIDIA-A100-SXM4-80GB", 1, 1, "none"), "nvidia.com/mig-1g.10gb: 7", "nvidia.com/mig-1g.10gb", "1g.10gb", "NVIDIA A100-SXM4-80GB", 1, 7, 1},
};
/* clang-format on */

static int below(int limit)
{
    return (int)(random() % limit);
}

/* A random past of two nodes with up to four pods each, and what the cluster is at its end. */
struct generated {
    struct past past;
    const char *nodes[2], *pods[2];
};

/* As by default, the exporter names only a device's first pod, and gives the sum of their loads.
 * Those of one device start together, so that each series is steady. */
static void generate_node(struct generated *g, size_t index, size_t *uses, size_t *pods,
                          struct sw_arena *arena)
{
    const struct node_kind *kind = &kinds[below(SW_COUNT(kinds))];
    const char *node = index == 0 ? "n0" : "n1";
    int repriced = 2 + below(SCENE_STEPS - 2), count = 1 + below(3 + (int)index), starts[7];
    struct fact *facts = &g->past.facts[4 * index];
    struct use *named[7] = {0};

    g->nodes[index] = sw_arena_printf(arena, NODE("%s", "%s" G6, "%s"), node, node, kind->labels,
                                      kind->allocatable);
    g->pods[index] = "";
    facts[0] = (struct fact){SW_FACT_GPUS, kind->gpus, .labels = {{"model", kind->model}}, node};
    facts[1] = (struct fact){
        SW_FACT_REPLICAS, kind->replicas,
        .labels = {{"resource", kind->resource}, {"mig_profile", kind->mig_profile}}, node};
    facts[2] = (struct fact){SW_FACT_PRICE, 1 + below(9), .to = repriced - 1, .node = node};
    facts[3] = (struct fact){SW_FACT_PRICE, 2, repriced, .node = node};
    for (int i = 0; i < count; i++) {
        int device = i % kind->devices;
        const char *namespace = below(2) ? "a" : "b",
                   *name = sw_arena_printf(arena, "%s-p%c", node, 'a' + i);

        if (!named[device]) {
            starts[device] = 1 + below(SCENE_STEPS - 24);
            named[device] = &g->past.scene.uses[(*uses)++];
            *named[device] = (struct use){sw_arena_printf(arena, "%s/%s", namespace, name),
                                          device,
                                          .profile = kind->mig_profile,
                                          .from = starts[device],
                                          .node = node,
                                          .model = kind->model};
        }
        named[device]->utilization += (float)below(25);
        named[device]->memory_mib += 1000;

        int64_t started =
            BEGINS + (starts[device] - 1) * SW_STEP_SECONDS + 1 + below(SW_STEP_SECONDS - 1);
        g->past.pods[(*pods)++] =
            (struct gone_pod){namespace, kind->resource, started, .last_seen = NOW, name, node};
        g->pods[index] = sw_arena_printf(
            arena,
            "%s" POD_WITH("%s", "%s", "creationTimestamp: '%s'", LIMITS("%s: 1") ", nodeName: %s"),
            g->pods[index], namespace, name, sw_time_format(started).text, kind->resource, node);
    }
}

static const char *figures_of(struct past *past, const char *objects, const char *config,
                              struct sw_arena *arena)
{
    past->scene.objects = objects;
    past->scene.config = config;

    SW_AUTO_UNREF const struct sw_analysis *analysis = analyze(past);
    const struct sw_accounts accounts = accounts_of(analysis, NULL, arena);
    SW_AUTO_BUF struct sw_buf text = {0};
    double rows_sum = accounts.unallocated.cost, workloads_sum = rows_sum;

    /* The small offset keeps a figure that is exactly between two roundings off that edge. */
    sw_buf_printf(&text, "bill %.2f, %.2f active hours\n", accounts.bill + 1e-5,
                  accounts.active_hours + 1e-5);
    SW_EACH (owner, accounts.owners) {
        sw_buf_printf(&text, "%s: $%.2f, %.2f idle hours\n", (*owner)->name, (*owner)->cost + 1e-5,
                      (*owner)->idle_hours + 1e-5);
        rows_sum += (*owner)->cost;
    }
    SW_EACH (workload, analysis->advice.workloads) {
        sw_buf_printf(&text, "%s: $%.2f\n", workload->profile->key, workload->cost->window + 1e-5);
        workloads_sum += workload->cost->window;
    }
    assert_near(rows_sum, accounts.bill);
    assert_near(workloads_sum, accounts.bill);
    return sw_arena_text(arena, text.data);
}

static void removing_reslicing_or_repricing_a_node_later_changes_no_figure(void **state)
{
    unsigned seed = (unsigned)strtoul(getenv("SEED") ? getenv("SEED") : "1", NULL, 10);

    for (unsigned number = 0; number < 40; number++) {
        SW_AUTO_ARENA struct sw_arena arena = {0};
        struct generated g = {0};
        size_t uses = 0, pods = 0;

        srandom(seed * 100000 + number);
        generate_node(&g, 0, &uses, &pods, &arena);
        generate_node(&g, 1, &uses, &pods, &arena);

        const char *kept = sw_arena_printf(&arena, "%s%s", g.nodes[0], g.pods[0]);
        const char *all = sw_arena_printf(&arena, "%s%s%s", kept, g.nodes[1], g.pods[1]);
        const char *before = figures_of(&g.past, all, PRICES, &arena);
        const struct node_kind *other = &kinds[below(SW_COUNT(kinds))];
        const char *resliced = sw_arena_printf(&arena, "%s" NODE("n1", "%s" G6, "%s"), kept,
                                               other->labels, other->allocatable);
        const char *afters[] = {
            figures_of(&g.past, kept, PRICES, &arena),
            figures_of(&g.past, resliced, PRICES, &arena),
            figures_of(&g.past, all, "prices: {instanceTypes: {g6: {onDemand: 77}}}", &arena),
        };

        for (size_t i = 0; i < SW_COUNT(afters); i++)
            if (!sw_streq(afters[i], before))
                fail_msg("SEED=%u, past %u, change %zu:\n%s\nbecame\n%s\nin %s", seed, number, i,
                         before, afters[i], all);
    }
}

static void no_saving_exceeds_its_cost(void **state)
{
    const double months = (double)WORLD_STEPS / SW_STEPS_PER_HOUR / SW_HOURS_A_MONTH;
    double promised = 0;

    for (unsigned number = 0; number < 120; number++) {
        AUTO_WORLD struct world world = world_new(number);
        SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(world.cache);
        SW_AUTO_UNREF const struct sw_history *history = world_history(&world);
        SW_AUTO_UNREF const struct sw_analysis *analysis =
            sw_analyze(cluster, history, history->read_at);

        SW_EACH (workload, analysis->advice.workloads) {
            SW_EACH (suggestion, workload->suggestions) {
                double saving = fmax(suggestion->monthly_savings, 0);

                assert_in_world(&world,
                                saving == 0 || saving <= fmin(workload->cost->monthly,
                                                              workload->cost->window / months) +
                                                             1e-6,
                                "%s, which saves %g", workload->profile->key, saving);
                promised += saving;
            }
        }
        SW_EACH (node, analysis->advice.nodes) {
            double cost = sw_gpu_monthly_cost(cluster->settings, node->info) *
                          (double)node->info->hardware.gpus;

            assert_in_world(&world, !(node->recommendation.monthly_savings > cost + 1e-6), "%s",
                            node->info->meta.name);
        }
    }
    assert_true(promised > 1000);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(a_rollouts_pod_that_no_series_names_stays_with_the_rollout);
    ADD_TEST(removing_reslicing_or_repricing_a_node_later_changes_no_figure);
    ADD_TEST(no_saving_exceeds_its_cost);
    return run_added();
}
