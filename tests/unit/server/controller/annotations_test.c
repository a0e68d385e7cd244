#include "server/controller/annotations.h"
#include "tests/support/scene.h"

/* clang-format off */
#define MPS(name) NODE(name, GFD("NVIDIA-L4-SHARED", 1, 4, "mps"), "nvidia.com/gpu: 4")
#define ON(node, name, spec) POD_WITH("dev", name, "", "nodeName: " node ", " spec)
#define PERCENT(amount) LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem-percentage: " #amount)
#define FIFTY "a-name-that-goes-on-and-on-and-on-and-on-and-on-00"

static const struct note_row {
    const char *name;
    struct scene scene;
    const char *note; /* of dev/x */
} notes[] = {
    {"whole", .scene = {A100("node") ON("node", "x", GPUS(2))}, .note = "It has its GPUs to itself, so other pods on the node cannot slow them."},
    {"alone so far", .scene = {L4("node") ON("node", "x", GPUS(1))},
     .note = "It shares the node's GPU with no other pod yet.\nThere is no recent telemetry, so how busy it will be is not known."},
    {"other namespaces are only counted",
     .scene = {L4("node"), .uses = {{"x", 0, 60, 6144}, {"w", 0, 60, 6144}, {"team/secret", 0, 60, 6144}}},
     .note = "It shares the node's GPU with 2 other pods: w, and 1 from other namespaces.\n"
     "Expect a load of about 60% on its GPU, with 6.0 GiB of its 22.5 GiB in use."},
    {"MPS", .scene = {MPS("node") ON("node", "x", GPUS(1))},
     .note = "It shares the node's GPU with no other pod yet.\nMPS holds each replica to 1/4 of a GPU's compute and memory."},
    {"a fractional scheduler's", .scene = {HAMI("node") ON("node", "x", PERCENT(50))}, .note = NULL},
};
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

static void no_line_is_too_long_for_kubectl_describe(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene){
        A100("node"),
        .uses = {{"a", 0, 60, 100}, {"b", 1, 60, 100}, {FIFTY FIFTY FIFTY, 2, 99, 100}}});
    const char *text = sw_annotation_wrap(
        sw_node_annotations(sw_find_node_advice(&analysis->advice, "node"), NULL, &arena)
            .advice.text,
        &arena);

    assert_contains(text, "Keep whole GPUs for");
    for (; *text; text += strcspn(text, "\n"), text += *text == '\n')
        assert_true(strlen(SW_ANNOTATION_ADVICE ": ") + strcspn(text, "\n") < 130);
}

static void idle_production_is_not_told_to_stop(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis =
        scene_advice(&(struct scene){A100("node"), .uses = {{"prod/a", 0, 0, 100}}});

    assert_string_equal(
        sw_pod_annotations(analysis, &analysis->advice.workloads.items[0], &arena).advice.text,
        "Idle, but in production, where it may be a standby. Ask its owner whether it is still "
        "needed.");
}

static void a_pod_that_shares_is_told_its_own_use_if_that_is_known(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis =
        scene_advice(&(struct scene){L4("node"), .uses = {{"a", 0, 60, 5120}, {"b", 0, 60, 5120}}});
    struct sw_workload_advice workload = analysis->advice.workloads.items[0];
    struct sw_workload_profile fitted = *workload.profile;

    assert_true(
        sw_endswith(sw_pod_annotations(analysis, &workload, &arena).usage.text, "an upper bound."));

    fitted.own = (struct sw_own_use){
        SW_OWN_FIT, {.mean = 10, .p95 = 15}, {.samples = 1, .peak = 1024}, .gpu_share = 1};
    workload.profile = &fitted;
    assert_contains(sw_pod_annotations(analysis, &workload, &arena).usage.text,
                    "By itself, it uses about 10% on average and 15% at p95, and up to 1.0 GiB.");
}

static void a_production_pod_that_shares_is_told_to_move(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis =
        scene_advice(&(struct scene){L4("node"), .uses = {{"prod/a", 0, 20, 100}}});

    assert_contains(
        sw_pod_annotations(analysis, &analysis->advice.workloads.items[0], &arena).advice.text,
        "which a rule forbids");
}

static void but_not_that_a_rule_forbids_it_once_that_is_waived(void **state)
{
    for (const char *const *config =
             SW_TEXTS("rules: {shared-in-production: off}",
                      "exemptions: [{namespace: prod, rule: shared-in-production, reason: a}]");
         *config; config++) {
        SW_AUTO_ARENA struct sw_arena arena = {0};
        SW_AUTO_UNREF const struct sw_analysis *analysis =
            scene_advice(&(struct scene){L4("node"), *config, {{"prod/a", 0, 20, 100}}});

        assert_contains(
            sw_pod_annotations(analysis, &analysis->advice.workloads.items[0], &arena).advice.text,
            "It shares a GPU already");
    }
}

static void an_annotation_counts_no_slices_on_gpus_that_stay_whole(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene){
        A100("node"), .uses = {{"a", 0, 30, 100}, {"b", 1, 30, 100}, {"c", 2, 99, 100}}});

    assert_contains(
        sw_node_annotations(sw_find_node_advice(&analysis->advice, "node"), NULL, &arena)
            .advice.text,
        "2 x 3g.40gb on all but 1 of the GPUs, 14 slices in all");
}

static void a_layout_that_is_kept_is_described_as_the_node_has_it(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(
        &(struct scene){NODE("node", A100_LABELS, "nvidia.com/gpu: 3, nvidia.com/mig-3g.40gb: 10"),
                        .uses = {{"a", 0, 70, 20000, "3g.40gb"},
                                 {"b", 1, 70, 20000, "3g.40gb"},
                                 {"c", 2, 70, 20000, "3g.40gb"},
                                 {"d", 7, 99, 100}}});

    assert_contains(
        sw_node_annotations(sw_find_node_advice(&analysis->advice, "node"), NULL, &arena)
            .advice.text,
        "Keep MIG: 2 x 3g.40gb on all but 3 of the GPUs, 10 slices in all");
}

static void a_workload_that_has_left_gets_the_same_advice_under_any_name(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis =
        scene_advice(&(struct scene){A100("node") ON("node", "m", GPUS(1)), .lists_pods = true,
                                     .uses = {{"a", 0, 99, 100, .to = 9},
                                              {"m", 1, 99, 100},
                                              {"z", 2, 99, 100, .to = 9},
                                              {"b", 3, 9, 100},
                                              {"c", 4, 9, 100},
                                              {"d", 5, 9, 100},
                                              {"e", 6, 9, 100}}});
    const char *text =
        sw_node_annotations(sw_find_node_advice(&analysis->advice, "node"), NULL, &arena)
            .advice.text;

    assert_contains(text, "Keep whole GPUs for dev/a:");
    assert_contains(text, "Keep whole GPUs for dev/z:");
}

static void a_node_is_told_what_a_change_gains(void **state)
{
    const struct {
        struct scene scene;
        const char *text;
    } rows[] = {
        {{A100("node"), .uses = {{"a", 0, 10, 100}, {"b", 1, 10, 100}}},
         "56 slices in all.\nThis frees 1 GPU.\n"},
        {{A100("node"), .uses = {{"a", 0, 10, 100}}},
         "Leave the node as it is: a change would free no GPU and end no overload.\nIts own"},
        {{NODE("node", GFD("NVIDIA-L4-SHARED", 1, 4, "mps"), "nvidia.com/gpu: 4"),
          .uses = {{"a", 0, 10, 100}}},
         "Keep MPS: 4 replicas of each GPU"},
    };

    for (size_t i = 0; i < SW_COUNT(rows); i++) {
        SW_AUTO_ARENA struct sw_arena arena = {0};
        SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&rows[i].scene);

        assert_contains(
            sw_node_annotations(sw_find_node_advice(&analysis->advice, "node"), NULL, &arena)
                .advice.text,
            rows[i].text);
    }
}

int main(void)
{
    ADD_TEST(a_layout_that_is_kept_is_described_as_the_node_has_it);
    ADD_TEST(a_workload_that_has_left_gets_the_same_advice_under_any_name);
    ADD_ROWS(notes, test_note);
    ADD_TEST(a_pod_that_shares_is_told_its_own_use_if_that_is_known);
    ADD_TEST(no_line_is_too_long_for_kubectl_describe);
    ADD_TEST(idle_production_is_not_told_to_stop);
    ADD_TEST(a_production_pod_that_shares_is_told_to_move);
    ADD_TEST(but_not_that_a_rule_forbids_it_once_that_is_waived);
    ADD_TEST(an_annotation_counts_no_slices_on_gpus_that_stay_whole);
    ADD_TEST(a_node_is_told_what_a_change_gains);
    return run_added();
}
