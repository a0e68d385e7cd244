#include "extender/filter.h"
#include "extender/prioritize.h"
#include "server/controller/annotations.h"
#include "shared/engine/placement/score.h"
#include "shared/report/explain.h"
#include "tests/support/scene.h"

/* clang-format off */
#define CPU(name, labels, gpus, cpu) NODE(name, labels, "nvidia.com/gpu: " #gpus ", cpu: " #cpu)
#define EIGHT(name, cpu) CPU(name, A100_LABELS, 8, cpu)
#define TWO_L4(name) NODE(name, GFD("NVIDIA-L4-SHARED", 2, 4, "time-slicing"), "nvidia.com/gpu: 8")
#define MPS(name) NODE(name, GFD("NVIDIA-L4-SHARED", 1, 4, "mps"), "nvidia.com/gpu: 4")
#define MIG(name) NODE(name, GFD("NVIDIA-A100-SXM4-80GB", 1, 0, "none") ", nvidia.com/mig-1g.10gb.count: 7", "nvidia.com/mig-1g.10gb: 7")
#define PLAIN(name) NODE(name, "", "cpu: 8")
#define ON(node, name, spec) POD_WITH("dev", name, "", "nodeName: " node ", " spec)
#define WAITING(name, spec) POD_WITH("dev", name, "", spec)
#define HINTED(hints) POD_WITH("dev", "new", "annotations: {" hints "}", GPUS(1))
#define LOAD(value) "sliceward.io/expected-gpu-utilization: '" #value "'"
#define MEMORY(value) "sliceward.io/expected-gpu-memory: '" #value "'"
#define PERCENT(amount) LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem-percentage: " #amount)
#define OF_API(name, spec) POD_WITH("dev", name, "ownerReferences: [{kind: ReplicaSet, name: api-7d9c6b5f44}]", spec)
#define PREFERS(node) \
    ", affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: " TERM("kubernetes.io/hostname", "In", node) "}]}}"
#define AT(name) .node = name
#define ONE POD("dev", GPUS(1))

static const struct row {
    const char *name;
    struct scene scene;
    const char *pod, *scores; /* of the nodes a, b and c, as far as they exist */
} rows[] = {
    {"the quiet card wins, and an overloaded one is far behind",
     {L4("a") L4("b") L4("c"), .uses = {{"x", 0, 80, 100, AT("a")}, {"yy", 0, 36, 100, AT("b")}, {"z", 0, 10, 100, AT("c")}}}, ONE, "4 7 10"},
    {"running out of memory is worse than the worst overload",
     {L4("a") L4("b"), .uses = {{"x", 0, 1, 20000, AT("a")}, {"yy", 0, 100, 100, AT("b")}}}, HINTED(LOAD(100) ", " MEMORY(4Gi)), "1 10"},
    {"a hint that fits is no overflow",
     {L4("a") L4("b"), .uses = {{"x", 0, 1, 20000, AT("a")}, {"yy", 0, 100, 100, AT("b")}}}, HINTED(LOAD(5%) ", " MEMORY(1Gi)), "10 4"},
    {"history beats a hint",
     {L4("a") L4("b") WHOLE_L4("c") OF_API("api-7d9c6b5f44-bbbbb", GPUS(1) ", nodeName: c"),
      .uses = {{"", 0, 30, 0, AT("a")}, {"", 0, 0, 0, AT("b")}, {"api-7d9c6b5f44-bbbbb", 0, 90, 100, AT("c")}}, .lists_pods = true},
     POD_WITH("dev", "new", "annotations: {" LOAD(1) "}, ownerReferences: [{kind: ReplicaSet, name: api-7d9c6b5f44}]", GPUS(1)), "4 7 10"},
    {"a resident that is quiet now counts for its history",
     {L4("a") L4("b"), .uses = {{"x", 0, 0, 0, AT("a")}, {"x", 0, 90, 0, .to = 500, AT("a")}, {"yy", 0, 20, 0, AT("b")}}}, ONE, "3 10"},
    {"a pod that has just finished does not count",
     {L4("a") L4("b") ON("b", "yy", GPUS(1)) WAITING("x", GPUS(1)), .uses = {{"x", 0, 90, 0, AT("a")}, {"yy", 0, 20, 0, AT("b")}}, .lists_pods = true}, ONE, "10 7"},
    {"but one that we know nothing of does, while it reports",
     {L4("a") L4("b") ON("b", "yy", GPUS(1)), .uses = {{"x", 0, 90, 0, AT("a")}, {"yy", 0, 20, 0, AT("b")}}, .lists_pods = true}, ONE, "3 10"},
    {"a pod that has only just started may be still loading",
     {L4("a") L4("b") POD_WITH("dev", "x", "creationTimestamp: '2027-01-15T07:58:00Z'", "nodeName: a, " GPUS(1)),
      .uses = {{"x", 0, 0, 0, .from = SCENE_STEPS, AT("a")}, {"", 0, 20, 0, AT("b")}}, .lists_pods = true}, ONE, "7 10"},
    {"among overloaded cards the least loaded wins",
     {L4("a") L4("b") ON("a", "v", GPUS(1)) ON("a", "w", GPUS(1)) ON("a", "x", GPUS(1)) ON("b", "yy", GPUS(1)) ON("b", "z", GPUS(1))}, ONE, "7 10"},
    {"and the least overflow",
     {L4("a") L4("b"), .uses = {{"x", 0, 1, 22000, AT("a")}, {"yy", 0, 1, 16000, AT("b")}}}, HINTED(MEMORY(8Gi)), "4 10"},
    {"an unknown pod is not thought too much for the slice that it asks for",
     {MPS("a") L4("b") ON("b", "x", GPUS(1)) ON("b", "z", GPUS(1))}, ONE, "10 3"},
    {"a soft taint keeps a node from being our favourite",
     {NODE_WITH("a", LABELS("a", A100_LABELS), "taints: [{key: k, effect: PreferNoSchedule}]", "nvidia.com/gpu: 8") A100("b")}, ONE, "7 10"},
    {"only the cards with the fewest replicas in use count",
     {TWO_L4("a") TWO_L4("b"), .uses = {{"x", 0, 99, 0, AT("a")}, {"", 1, 0, 0, AT("a")}, {"yy", 0, 9, 0, AT("b")}, {"z", 1, 9, 0, AT("b")}}}, ONE, "10 7"},
    {"even if that card is the hot one",
     {TWO_L4("a") L4("b"), .uses = {{"x", 0, 99, 0, AT("a")}, {"v", 1, 2, 0, AT("a")}, {"w", 1, 2, 0, AT("a")}, {"yy", 0, 40, 0, AT("b")}}}, ONE, "3 10"},
    {"a pod that the exporter does not name is taken to be on the busy card",
     {TWO_L4("a") L4("b") ON("a", "x", GPUS(1)), .uses = {{"", 0, 0, 0, AT("a")}, {"", 1, 99, 0, AT("a")}, {"", 0, 9, 0, AT("b")}}}, ONE, "10 7"},
    {"no data is not idle", {L4("a") L4("b"), .uses = {{"x", 0, 10, 0, AT("b")}}}, ONE, "7 10"},
    {"nor is old data", {L4("a") L4("b"), .uses = {{"", 0, 0, 0, .to = 500, AT("a")}, {"x", 0, 10, 0, AT("b")}}}, ONE, "7 10"},
    {"without data, counts decide", {L4("a") L4("b") L4("c") ON("a", "x", GPUS(1)) ON("a", "yy", GPUS(1)) ON("b", "z", GPUS(1))}, ONE, "3 7 10"},
    {"MPS protects from neighbours",
     {MPS("a") L4("b"), .uses = {{"x", 0, 95, 20000, AT("a")}, {"yy", 0, 95, 0, AT("b")}}}, HINTED(LOAD(20)), "10 4"},
    {"but holds a pod to its share", {MPS("a") L4("b")}, HINTED(LOAD(20) ", " MEMORY(8Gi)), "0 10"},
    {"a card of its own can be too small", {WHOLE_L4("a") A100("b")}, HINTED(MEMORY(40Gi)), "0 10"},
    {"a light pod takes a replica before a card", {A100("a") L4("b")}, HINTED(LOAD(10)), "7 10"},
    {"a heavy pod takes a card before a replica", {A100("a") L4("b")}, HINTED(LOAD(90)), "10 7"},
    {"a rule that only warns still counts", {A100("a") L4("b"), "rules: {shared-in-production: warn}"}, POD("prod", GPUS(1)), "10 2"},
    {"a rule that is off does not", {A100("a") L4("b"), "rules: {shared-in-production: off}"}, POD("prod", GPUS(1)), "7 10"},

    {"a recent Xid is avoided", {A100("a") A100("b"), .uses = {{"x", 0, 10, 0, AT("a"), .xid_step = 570}}}, ONE, "2 10"},
    {"an old one is not", {A100("a") A100("b"), .uses = {{"x", 0, 10, 0, AT("a"), .xid_step = 200}}}, ONE, "10 7"},
    {"a light pod joins light ones",
     {A100("a") A100("b"), .uses = {{"x", 0, 90, 999, AT("a")}, {"yy", 0, 10, 999, AT("b")}}}, HINTED(LOAD(10)), "7 10"},
    {"a heavy pod joins heavy ones",
     {A100("a") A100("b"), .uses = {{"x", 0, 10, 999, AT("a")}, {"yy", 0, 90, 999, AT("b")}}}, HINTED(LOAD(90)), "7 10"},

    {"whole cards are packed", {A100("a") A100("b") A100("c") ON("b", "x", GPUS(3)) ON("c", "yy", GPUS(1))}, ONE, "7 10 7"},
    {"and so are slices", {MIG("a") MIG("b") ON("b", "x", LIMITS("nvidia.com/mig-1g.10gb: 1"))}, POD("dev", LIMITS("nvidia.com/mig-1g.10gb: 1")), "7 10"},
    {"but not where that leaves too few for the cluster's pods",
     {A100("a") A100("b") ON("a", "x", GPUS(4)) ON("b", "yy", GPUS(3)) WAITING("z", GPUS(4))}, ONE, "7 10"},
    {"a fraction goes where it leaves no sliver",
     {HAMI("a") HAMI("b") ON("a", "w", GPUS(1)) ON("a", "x", PERCENT(50)) ON("b", "yy", GPUS(1)) ON("b", "z", PERCENT(10))}, POD("dev", PERCENT(40)), "7 10"},
    {"a model that others insist on is left to them",
     {A100("a") WHOLE_L4("b") ON("a", "x", GPUS(1) ", nodeSelector: {nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB}")}, ONE, "7 10"},
    {"a node that seems full comes last", {A100("a") A100("b") ON("a", "x", GPUS(8))}, ONE, "7 10"},
    {"a node without the resource scores nothing", {MIG("a") PLAIN("b") A100("c")}, ONE, "0 0 10"},
    {"preferred affinity beats packing", {A100("a") A100("b") ON("a", "x", GPUS(3))}, POD("dev", GPUS(1) PREFERS("b")), "9 10"},
    {"but not a risk", {L4("a") L4("b"), .uses = {{"x", 0, 90, 0, AT("b")}}}, POD("dev", GPUS(1) PREFERS("b")), "10 3"},

    {"a pod without GPUs goes where its CPU strands none",
     {EIGHT("a", 40) EIGHT("b", 96) ON("a", "x", LIMITS("nvidia.com/gpu: 1, cpu: 8"))}, POD("dev", LIMITS("cpu: 30")), "7 10"},
    {"to any plain node, if there is one", {PLAIN("a") PLAIN("b") EIGHT("c", 96)}, POD("dev", LIMITS("cpu: 1")), "10 10 6"},
    {"a pod that asks for nothing is left alone", {PLAIN("a") EIGHT("b", 96)}, POD("dev", GPUS(0)), "0 0"},
    {"and so is one with a claim", {PLAIN("a") EIGHT("b", 96)}, POD("dev", USES_CLAIM("c")), "0 0"},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, row->pod);
    const struct sw_score_context contest =
        sw_score_context_of(analysis->cluster, &analysis->placement, NULL, pod, NOW);
    SW_AUTO_BUF struct sw_buf scores = {0};
    struct sw_scored_node entrants[3];
    size_t count = 0;

    for (const char *const *name = SW_TEXTS("a", "b", "c"); *name; name++)
        if (sw_cluster_node(analysis->cluster, *name))
            entrants[count++].info = sw_cluster_node(analysis->cluster, *name);
    sw_score_all(&contest, entrants, count);
    for (size_t i = 0; i < count; i++)
        sw_buf_printf(&scores, "%s%d", i > 0 ? " " : "", entrants[i].score);
    assert_string_equal(scores.data, row->scores);
}

/* An extender with no advice yet. */
struct extender {
    struct sw_shared_ref analysis;
    struct sw_prioritizer prioritizer;
};

static void extender_open(struct extender *extender, const char *objects)
{
    sw_shared_ref_init(&extender->analysis);
    extender->prioritizer =
        (struct sw_prioritizer){.cache = cache_of(NULL, objects), .analysis = &extender->analysis};
}

static void extender_done(struct extender *extender)
{
    sw_cache_free(extender->prioritizer.cache);
    sw_shared_ref_done(&extender->analysis);
}

#define ARGS(name, nodes) \
    "{Pod: {metadata: {namespace: dev, name: " name "}, spec: {" GPUS(1) "}}, NodeNames: [" nodes \
                                                                         "]}"

static char winner(struct extender *extender, const char *args)
{
    SW_AUTO_JSON struct json_object *reply =
        call(sw_prioritize_handle, &extender->prioritizer, args);

    return *text_at(reply, sw_streq(text_at(reply, "/0/Score"), "10") ? "/0/Host" : "/1/Host");
}

static void a_pod_just_scored_counts_until_the_watch_knows_better(void **state)
{
    SW_CLEANUP(extender_done) struct extender extender;
    SW_AUTO_UNREF const void *elsewhere = object_of(SW_KIND_POD, ON("b", "x", GPUS(1)));

    extender_open(&extender, L4("a") L4("b"));
    assert_int_equal(winner(&extender, ARGS("x", "a, b")), 'a');
    assert_int_equal(winner(&extender, ARGS("x", "a, b")), 'a');
    assert_int_equal(winner(&extender, ARGS("z", "a, b")), 'b');
    sw_cache_put(extender.prioritizer.cache, SW_KIND_POD, elsewhere);
    assert_int_equal(winner(&extender, ARGS("z", "a, b")), 'a');
}

static void a_pod_with_one_node_left_counts_until_it_is_deleted(void **state)
{
    SW_CLEANUP(extender_done) struct extender extender;

    extender_open(&extender, L4("a") L4("b") WAITING("x", GPUS(1)));
    json_object_put(call(sw_filter_handle, extender.prioritizer.cache, ARGS("x", "a")));
    assert_int_equal(winner(&extender, ARGS("z", "a, b")), 'b');
    sw_cache_remove(extender.prioritizer.cache, SW_KIND_POD, "dev/x");
    assert_int_equal(winner(&extender, ARGS("z", "a, b")), 'a');
}

static void a_long_reply_lists_only_the_best(void **state)
{
    SW_CLEANUP(extender_done) struct extender extender;
    SW_AUTO_BUF struct sw_buf nodes = {0};
    SW_AUTO_BUF struct sw_buf args = {0};
    SW_AUTO_BUF struct sw_buf names = {0};

    for (int i = 100; i < 200; i++) {
        sw_buf_printf(&nodes, A100("n%d"), i, i);
        sw_buf_printf(&names, "n%d,", i);
    }
    sw_buf_printf(&args, ARGS("x", "%s"), names.data);
    extender_open(&extender, nodes.data);

    SW_AUTO_JSON struct json_object *reply =
        call(sw_prioritize_handle, &extender.prioritizer, args.data);
    assert_int_equal(json_object_array_length(reply), SW_SCORED_NODES);
    assert_string_equal(text_at(reply, "/0"), "{\"Host\":\"n100\",\"Score\":10}");
}

static void assumptions_expire_and_are_bounded(void **state)
{
    SW_CLEANUP(sw_assumptions_freep) struct sw_assumptions *all = sw_assumptions_new();
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, L4("a"));
    SW_AUTO_ARENA struct sw_arena arena = {0};

    for (int i = 0; i < 600; i++) {
        SW_AUTO_UNREF const struct sw_pod *pod =
            object_of(SW_KIND_POD, sw_arena_printf(&arena, WAITING("p%d", GPUS(1)), i));

        sw_assume(all, pod, "a", NOW);
    }
    SW_AUTO_ASSUMED struct sw_assumed soon =
        sw_assumptions_read(all, cluster, NOW + SW_ASSUMPTION_SECONDS - 1);
    SW_AUTO_ASSUMED struct sw_assumed late =
        sw_assumptions_read(all, cluster, NOW + SW_ASSUMPTION_SECONDS);
    assert_int_equal(soon.held.count, 512);
    assert_int_equal(late.held.count, 0);
}

static void a_view_that_is_newer_than_the_advice_counts(void **state)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis =
        scene_advice(&(struct scene){A100("a") A100("b")});
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_ref(analysis->cluster);
    SW_AUTO_UNREF const void *placed = object_of(SW_KIND_POD, ON("b", "x", GPUS(1)));
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, ONE);

    sw_cluster_put(&cluster, SW_KIND_POD, placed, NOW);
    const struct sw_score_context contest =
        sw_score_context_of(cluster, &analysis->placement, NULL, pod, NOW);
    struct sw_scored_node entrants[] = {{sw_cluster_node(cluster, "a")},
                                        {sw_cluster_node(cluster, "b")}};
    assert_ptr_equal(sw_score_all(&contest, entrants, 2), &entrants[1]);
}

/* clang-format off */
static const struct note_row {
    const char *name;
    struct scene scene;
    const char *note; /* of dev/x */
} notes[] = {
    {"whole", {A100("node") ON("node", "x", GPUS(2))}, "It has its GPUs to itself, so other pods on the node cannot slow them."},
    {"alone so far", {L4("node") ON("node", "x", GPUS(1))},
     "It shares the node's GPU with no other pod yet.\nThere is no recent telemetry, so how busy it will be is not known."},
    {"other namespaces are only counted",
     {L4("node"), .uses = {{"x", 0, 60, 6144}, {"w", 0, 60, 6144}, {"team/secret", 0, 60, 6144}}},
     "It shares the node's GPU with 2 other pods: w, and 1 from other namespaces.\n"
     "Expect a load of about 60% on its GPU, with 6.0 GiB of its 22.5 GiB in use."},
    {"MPS", {MPS("node") ON("node", "x", GPUS(1))},
     "It shares the node's GPU with no other pod yet.\nMPS holds each replica to 1/4 of a GPU's compute and memory."},
    {"a fractional scheduler's", {HAMI("node") ON("node", "x", PERCENT(50))}, NULL},
};

static const struct explain_row {
    const char *name, *pointer, *expected;
} explanations[] = {
    {"the best is first", "/items/0/name", "quiet"},
    {"its forecast", "/items/0/forecast", "{\"utilization\":70,\"memoryPercent\":25,\"from\":\"telemetry\"}"},
    {"a risk is a term", "/items/1/terms/overload", "50000"},
    {"a node that the pod cannot use has no score", "/items/2", "{\"name\":\"full\",\"verdict\":\"unfit\",\"reason\":\"it has too few GPUs, or too little CPU or memory, left\"}"},
    {"a taint", "/items/3/reason", "the pod does not tolerate its taint team"},
    {"a hint", "/pod/utilizationFrom", "hint"},
    {"a hint without a unit", "/pod/ignoredHint", "sliceward.io/expected-gpu-memory"},
};

static const struct scene explained = {
    L4("quiet") L4("hot") A100("full") ON("full", "z", GPUS(8))
    NODE_WITH("tainted", LABELS("tainted", A100_LABELS), "taints: [{key: team, effect: NoSchedule}]", "nvidia.com/gpu: 8"),
    .uses = {{"x", 0, 10, 0, AT("quiet")}, {"w", 0, 90, 0, AT("hot")}}};
/* clang-format on */

static void test_note(void **state)
{
    const struct note_row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *note =
        sw_placement_annotation(analysis, sw_cluster_get(analysis->cluster, SW_KIND_POD, "dev/x"),
                                &arena)
            .text;

    assert_string_equal(note ? note : "none", row->note ? row->note : "none");
}

static void test_explanation(void **state)
{
    const struct explain_row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&explained);
    SW_AUTO_UNREF const struct sw_pod *pod =
        object_of(SW_KIND_POD, HINTED(LOAD(60) ", " MEMORY(8000)));
    SW_AUTO_JSON struct json_object *result = sw_explain(analysis, pod, "");

    assert_string_equal(text_at(result, row->pointer), row->expected);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_ROWS(notes, test_note);
    ADD_ROWS(explanations, test_explanation);
    ADD_TEST(a_pod_just_scored_counts_until_the_watch_knows_better);
    ADD_TEST(a_pod_with_one_node_left_counts_until_it_is_deleted);
    ADD_TEST(a_long_reply_lists_only_the_best);
    ADD_TEST(assumptions_expire_and_are_bounded);
    ADD_TEST(a_view_that_is_newer_than_the_advice_counts);
    return run_added();
}
