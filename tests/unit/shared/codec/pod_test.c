#include "shared/codec/pod.h"

#include "shared/codec/applied.h"
#include "shared/policy/manifest_pod.h"
#include "tests/support/fixtures.h"

/* clang-format off */
#define TEMPLATE(spec) "template: {spec: {" spec "}}"
#define WITH(fields) "{spec: {" TEMPLATE(GPUS(1)) ", " fields "}}"
#define CRON_JOB(fields, job_fields) "{spec: {jobTemplate: " WITH(job_fields) ", " fields "}}"
#define CLAIMING(fields) "{spec: {" TEMPLATE(USES_CLAIM("c")) ", " fields "}}"

static const struct count_row {
    const char *name, *kind, *object;
    int32_t wanted;
    bool suspended;
    const char *error;
} counts[] = {
    {.name = "replicas", .kind = "Deployment", .object = WITH("replicas: 3"), .wanted = 3},
    {.name = "no replicas", .kind = "Deployment", .object = WITH("replicas: 0"), .wanted = 0},
    {.name = "replicas left out", .kind = "StatefulSet", .object = WITH(""), .wanted = 1},
    {.name = "null replicas", .kind = "Deployment", .object = WITH("replicas: null"), .wanted = 1},
    {.name = "a DaemonSet", .kind = "DaemonSet", .object = WITH(""), .wanted = 1},

    {.name = "a work queue", .kind = "Job", .object = WITH("parallelism: 4"), .wanted = 4},
    {.name = "fewer completions", .kind = "Job", .object = WITH("parallelism: 4, completions: 2"), .wanted = 2},
    {.name = "more completions", .kind = "Job", .object = WITH("parallelism: 4, completions: 9"), .wanted = 4},
    {.name = "completions alone", .kind = "Job", .object = WITH("completions: 9"), .wanted = 1},
    {.name = "no completions", .kind = "Job", .object = WITH("completions: 0"), .wanted = 0},
    {.name = "no parallelism", .kind = "Job", .object = WITH("parallelism: 0"), .wanted = 0},
    {.name = "a suspended Job", .kind = "Job", .object = WITH("parallelism: 4, suspend: true"), .wanted = 4, .suspended = true},
    {.name = "a CronJob", .kind = "CronJob", .object = CRON_JOB("suspend: false", "parallelism: 4, completions: 3"), .wanted = 3},
    {.name = "a suspended CronJob", .kind = "CronJob", .object = CRON_JOB("suspend: true", ""), .wanted = 1, .suspended = true},
    {.name = "a CronJob of suspended Jobs", .kind = "CronJob", .object = CRON_JOB("", "suspend: true"), .wanted = 1, .suspended = true},

    {.name = "the largest count", .kind = "Deployment", .object = WITH("replicas: 2147483647"), .wanted = INT32_MAX},
    {.name = "too large a count", .kind = "Deployment", .object = WITH("replicas: 2147483648"), .error = "spec.replicas: 2.14748e+09 is not between"},
    {.name = "a negative count", .kind = "Job", .object = WITH("parallelism: -1"), .error = "spec.parallelism: -1 is not between"},
    {.name = "half a pod", .kind = "Deployment", .object = WITH("replicas: 2.5"), .error = "spec.replicas: expected a whole number"},
    {.name = "text for a count", .kind = "CronJob", .object = CRON_JOB("", "completions: all"), .error = "jobTemplate.spec.completions: expected a number"},
    {.name = "text for suspend", .kind = "CronJob", .object = CRON_JOB("suspend: later", ""), .error = "spec.suspend: expected true or false"},

    {.name = "a custom kind", .kind = "RayCluster", .object = "{spec: {suspend: true, groups: [{replicas: 5, " TEMPLATE(GPUS(1)) "}]}}", .wanted = 5},
    {.name = "a Deployment cannot be suspended", .kind = "Deployment", .object = WITH("replicas: 3, suspend: true"), .wanted = 3},
    {.name = "Volcano's Job is a custom kind", .kind = "Job", .object = "{spec: {tasks: [{replicas: many, " TEMPLATE(GPUS(1)) "}]}}", .wanted = 1},
    {.name = "a custom kind's own types", .kind = "Model", .object = WITH("replicas: {min: 2}, suspend: {}"), .wanted = 1},
    {.name = "a custom kind's own suspend", .kind = "Model", .object = WITH("replicas: 2, suspend: {}"), .wanted = 2},
    {.name = "a template in a list", .kind = "Model", .object = "{spec: {pods: [{spec: {" GPUS(1) "}}]}}", .wanted = 1},
    {.name = "an object that is its own template", .kind = "Model", .object = "{spec: {" GPUS(1) "}}", .wanted = 1},
};

/* The first workload is added to the cluster, as `check` does, and then the second is judged. */
static const struct sequence_row {
    const char *name, *first, *second;
    const char *denied_by;
} sequences[] = {
    {.name = "a full cap", .first = WITH("replicas: 2"), .second = WITH("replicas: 1"), .denied_by = "replica-cap"},
    {.name = "no replicas pass a full cap", .first = WITH("replicas: 2"), .second = WITH("replicas: 0")},
    {.name = "no replicas pass an exceeded cap", .first = WITH("replicas: 3"), .second = WITH("replicas: 0")},
    {.name = "no replicas take nothing from the cap", .first = WITH("replicas: 0"), .second = WITH("replicas: 2")},
    {.name = "suspended pods take nothing from the cap", .first = WITH("parallelism: 2, suspend: true"), .second = WITH("replicas: 2")},
    {.name = "no replicas share no claim", .first = CLAIMING("replicas: 0"), .second = CLAIMING("replicas: 1")},
    {.name = "suspended pods will share a claim with others", .first = CLAIMING("suspend: true"), .second = CLAIMING("replicas: 1"),
     .denied_by = "shared-in-production"},
    {.name = "suspended pods will share a claim with each other", .first = WITH("replicas: 0"),
     .second = CLAIMING("parallelism: 2, suspend: true"), .denied_by = "shared-in-production"},
};
/* clang-format on */

struct search {
    struct sw_workload workload;
    const char *namespace;
    const struct sw_pod *pod;
};

static void keep_pod(void *context, const struct sw_origin *origin, const struct sw_pod *pod,
                     const struct sw_json *spec)
{
    ((struct search *)context)->pod = sw_ref(pod);
}

/* Returns the object's one template, or NULL with `err` set. */
static const struct sw_pod *template_in(const char *yaml, struct search search,
                                        struct sw_error *err)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, L4("l4"));
    SW_AUTO_JSON struct json_object *object = json_of(yaml);
    const struct sw_applied_visitor visitor = {.pod = keep_pod, .context = &search};

    sw_json_set_text(object, "kind", search.workload.kind);
    sw_json_set_text(sw_json_ensure_object(object, "metadata"), "name", search.workload.name);

    const char *text = sw_json_dump(object);
    SW_AUTO_OBJECT_FILE struct sw_object_file contents =
        file_of(text, strlen(text), SW_FILE_MANIFEST, err);
    bool applied =
        sw_manifests_apply(&cluster, ONE_MANIFEST(contents), search.namespace, NOW, &visitor, err);
    assert_int_equal(applied, !sw_failed(err));
    return search.pod;
}

static void test_count(void **state)
{
    const struct count_row *row = *state;
    struct sw_error err = {0};
    SW_AUTO_UNREF const struct sw_pod *pod =
        template_in(row->object, (struct search){{row->kind, "a"}, "dev"}, &err);

    if (row->error) {
        assert_null(pod);
        assert_contains(err.message, row->error);
        return;
    }
    assert_string_equal(err.message, "");
    assert_int_equal(pod->gpu->pod_count.wanted, row->wanted);
    assert_int_equal(pod->gpu->pod_count.suspended, row->suspended);
}

static void test_sequence(void **state)
{
    const struct sequence_row *row = *state;
    const char *namespace = strstr(row->second, "resourceClaims") ? "prod" : "dev";
    struct sw_error err = {0};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of("replicaCap: 2", L4("l4") CLAIM("prod", "c", ""));
    SW_AUTO_UNREF const struct sw_pod *first =
        template_in(row->first, (struct search){{"Job", "a"}, namespace}, &err);
    SW_AUTO_UNREF const struct sw_pod *second =
        template_in(row->second, (struct search){{"Job", "b"}, namespace}, &err);

    assert_string_equal(err.message, "");
    SW_AUTO_UNREF const struct sw_pod *planned = sw_pod_planned(first, first->gpu->pod_count);
    sw_cluster_put(&cluster, SW_KIND_POD, planned, NOW);

    sw_cluster_tie_claims(cluster, &second);

    const struct sw_policy_input input =
        sw_policy_input_of(cluster, second, SW_STAGE_ADMISSION, NOW);
    SW_AUTO_VERDICT struct sw_verdict verdict = sw_verdict_admit(&input);
    assert_int_equal(verdict.findings.count, row->denied_by ? 1 : 0);
    SW_EACH (finding, verdict.findings) {
        assert_string_equal(finding->rule, row->denied_by);
        assert_int_equal(finding->outcome, SW_OUTCOME_DENIED);
    }
}

static void a_pod_holds_what_the_scheduler_reserves(void **state)
{
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(
        SW_KIND_POD,
        POD("a",
            GPUS(1) ", initContainers: [{name: a, restartPolicy: Always, resources: {limits: "
                    "{nvidia.com/gpu: 1}}},"
                    "{name: b, resources: {limits: {nvidia.com/gpu: 3}}},"
                    "{name: c, restartPolicy: Always, resources: {limits: {nvidia.com/gpu: 1}}}]"));

    assert_int_equal(sw_amounts_get(&pod->gpu->demand, SW_GPU), 4);
}

#define COMMON(container) \
    "nodeSelector: {pool: a}, tolerations: [{key: k, value: v, tolerationSeconds: 5}], " container

static void cached_pods_share_what_is_alike_and_keep_the_rest(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(
        NULL, POD_WITH("dev", "a", "", COMMON(GPUS(1))) POD_WITH("dev", "b", "", COMMON(GPUS(1)))
                  POD_WITH("dev", "c", "", COMMON(GPUS(2)))
                      POD_WITH("dev", "d", "annotations: {gpu-fraction: '0.5'}", COMMON(GPUS(0))));
    const struct sw_gpu_spec *specs[4];

    for (size_t i = 0; i < SW_COUNT(specs); i++) {
        const struct sw_pod *pod =
            sw_cluster_get(cluster, SW_KIND_POD, SW_TEXTS("dev/a", "dev/b", "dev/c", "dev/d")[i]);

        specs[i] = pod->gpu;
        assert_string_equal(sw_labels_get(&specs[i]->node_selector, "pool"), "a");
        assert_string_equal(specs[i]->tolerations.items[0].value, "v");
    }
    assert_ptr_equal(specs[0]->containers.items, specs[1]->containers.items);
    assert_ptr_equal(specs[0]->tolerations.items, specs[2]->tolerations.items);
    assert_int_equal(sw_amounts_get(&specs[1]->containers.items[0].gpus, SW_GPU), 1);
    assert_int_equal(sw_amounts_get(&specs[2]->containers.items[0].gpus, SW_GPU), 2);
    assert_string_equal(specs[3]->fractions.items[0].amount, "0.5");
}

int main(void)
{
    ADD_ROWS(counts, test_count);
    ADD_ROWS(sequences, test_sequence);
    ADD_TEST(a_pod_holds_what_the_scheduler_reserves);
    ADD_TEST(cached_pods_share_what_is_alike_and_keep_the_rest);
    return run_added();
}
