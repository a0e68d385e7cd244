#include "shared/report/check.h"
#include "tests/support/fixtures.h"

#define GENERATED_POD "---\n{kind: Pod, metadata: {generateName: a-}, spec: {" GPUS(1) "}}\n"
#define GENERATED_JOB \
    "---\n{kind: Job, metadata: {generateName: a-}, spec: {template: {spec: {" GPUS(1) "}}}}\n"

static void check(const char *config, const char *manifests, struct sw_output *out)
{
    struct sw_error err = {0};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(config, L4("node"));
    SW_AUTO_OBJECT_FILE struct sw_object_file contents =
        file_of(manifests, strlen(manifests), SW_FILE_MANIFEST, &err);

    assert_string_equal(err.message, "");
    sw_check(cluster, ONE_MANIFEST(contents), "dev", NOW, out);
}

static void objects_with_generated_names_each_count_against_a_cap(void **state)
{
    static const char *const inputs[] = {GENERATED_POD GENERATED_POD, GENERATED_JOB GENERATED_JOB};

    for (size_t i = 0; i < SW_COUNT(inputs); i++) {
        SW_AUTO_OUTPUT struct sw_output out = {0};

        check("replicaCap: 1", inputs[i], &out);
        assert_string_equal(text_at(out.json, "/items/0/verdict"), "allow");
        assert_string_equal(text_at(out.json, "/items/1/verdict"), "deny");
        assert_string_equal(text_at(out.json, "/items/1/name"), "a-");
        assert_string_equal(text_at(out.json, "/missingNamespaces"), "[\"dev\"]");
    }
}

/* clang-format off */
static const struct row {
    const char *name, *config, *manifests, *summary;
    bool found_fault;
} summaries[] = {
    {.name = "no GPU", .manifests = POD("dev", "containers: [{name: a}]"), .summary = "Nothing in the input requests a GPU.\n"},
    {.name = "a denial", .manifests = POD("dev", GPUS(2)) GENERATED_POD, .found_fault = true,
     .summary = "Checked 2 GPU workloads: 1 denied, 0 with warnings, 0 not judged.\n"},
    {.name = "a warning", .config = "rules: {multi-replica: warn}", .manifests = POD("dev", GPUS(2)),
     .summary = "Checked 1 GPU workload: 0 denied, 1 with warnings, 0 not judged.\n"},
    {.name = "a rule in audit mode", .config = "rules: {multi-replica: audit}", .manifests = POD("dev", GPUS(2)),
     .summary = "0 not judged.\n1 of them would break a rule that is in audit mode.\n"},
    {.name = "a request outside a template", .manifests = "kind: Model\nspec: {resources: {limits: {nvidia.com/gpu: 1}}}",
     .summary = "0 denied, 0 with warnings, 1 not judged.\n"},
};
/* clang-format on */

static void test_summary(void **state)
{
    const struct row *row = *state;
    SW_AUTO_OUTPUT struct sw_output out = {0};

    check(row->config, row->manifests, &out);
    assert_contains(out.text.data, row->summary);
    assert_int_equal(out.found_fault, row->found_fault);
}

static void a_broken_object_leaves_the_others_their_verdicts(void **state)
{
    SW_AUTO_OUTPUT struct sw_output out = {0};

    check(NULL,
          "kind: namespace\n---\nwords\n---\nkind: List\nitems:\n- {kind: Pod, spec: {" GPUS(
              two) "}}\n"
                   "- {kind: Pod, spec: {" GPUS(2) "}}\n- {kind: Namespace}\n" GENERATED_POD,
          &out);
    assert_string_equal(text_at(out.json, "/items/0/verdict"), "deny");
    assert_string_equal(text_at(out.json, "/items/1/verdict"), "allow");
    assert_int_equal(out.problems.count, 4);
    assert_contains(out.problems.items[0], "file:1: kind: unknown value");
    assert_contains(out.problems.items[1], "file:3: expected a Kubernetes object");
    assert_contains(out.problems.items[2], "file:7: spec.containers[0]");
    assert_contains(out.problems.items[3], "file:9: Namespace");
    assert_string_equal(text_at(out.json, "/errors/2/line"), "7");
}

static void a_broken_input_is_not_said_to_request_nothing(void **state)
{
    SW_AUTO_OUTPUT struct sw_output out = {0};

    check(NULL, "words", &out);
    assert_string_equal(sw_buf_text(&out.text), "");
}

static void a_file_of_other_data_gives_few_errors(void **state)
{
    SW_AUTO_OUTPUT struct sw_output out = {0};

    check(NULL, "[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22]",
          &out);
    assert_int_equal(out.problems.count, 20);
}

int main(void)
{
    ADD_TEST(objects_with_generated_names_each_count_against_a_cap);
    ADD_TEST(a_broken_object_leaves_the_others_their_verdicts);
    ADD_TEST(a_broken_input_is_not_said_to_request_nothing);
    ADD_TEST(a_file_of_other_data_gives_few_errors);
    ADD_ROWS(summaries, test_summary);
    return run_added();
}
