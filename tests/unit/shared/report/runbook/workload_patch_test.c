#include "shared/report/runbook/steps.h"
#include "shared/report/runbook/workload_patch.h"
#include "tests/support/fixtures.h"

#define API REVISION("api", "7d9c6b5f44")
#define SLICE LIMITS("nvidia.com/mig-1g.10gb: 1")
#define SERVER(rest) \
    "containers: [{name: server, resources: {limits: {nvidia.com/gpu: 1}}, " rest "}]"
#define VLLM(rest) SERVER("image: vllm/vllm-openai, " rest)
#define KSERVE(component) \
    "labels: {serving.kserve.io/inferenceservice: bert, component: " component \
    "}, " OWNER("Deployment", "bert-predictor")
#define NOT_READY(seconds) \
    "{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, " \
    "tolerationSeconds: " #seconds "}"
#define IN(key, value) "{key: " key ", operator: In, values: [" value "]}"
#define STEERING \
    "{key: shared.sliceward.io/gpu, operator: DoesNotExist}, {key: pool, operator: NotIn, " \
    "values: [shared]}"
#define REQUIRED "/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution"

/* clang-format off */
static const struct row {
    const char *name;
    const char *metadata, *from, *to; /* of the pod; `to` is NULL if the spec stays */
    double fraction;                  /* for its server, or 0 */
    bool is_sessions, scales;
    const char *pointer;              /* into the patch; NULL if the change is by hand */
    const char *value, *undo;         /* there, in the patch and in its undo */
    const char *says;                 /* among the changes, or why they are by hand */
} rows[] = {
    {.name = "the old resource goes from limits and requests",
     .metadata = API, .from = GPUS(1), .to = SLICE,
     .pointer = "/spec/template/spec/containers",
     .value = "[{name: server, resources: {limits: {nvidia.com/gpu: null, nvidia.com/mig-1g.10gb: 1}, requests: {nvidia.com/gpu: null}}}]",
     .undo = "[{name: server, resources: {limits: {nvidia.com/mig-1g.10gb: null, nvidia.com/gpu: 1}, requests: {nvidia.com/mig-1g.10gb: null}}}]"},
    {.name = "another pool of whole GPUs changes only the selector",
     .metadata = API, .from = GPUS(1) ", nodeSelector: {group: a100, os: linux}", .to = GPUS(1) ", nodeSelector: {os: linux, pool: 'no'}",
     .pointer = "/spec/template/spec", .value = "{nodeSelector: {group: null, pool: 'no'}}", .undo = "{nodeSelector: {pool: null, group: a100}}"},
    {.name = "the API server's tolerations are left out, and a timed one stays timed",
     .metadata = API, .from = GPUS(1) ", tolerations: [" NOT_READY(300) ", " NOT_READY(30) "]",
     .to = GPUS(1) ", tolerations: [" NOT_READY(300) ", " NOT_READY(30) ", {key: mig, operator: Exists}]",
     .pointer = "/spec/template/spec/tolerations", .value = "[" NOT_READY(30) ", {key: mig, operator: Exists}]", .undo = "[" NOT_READY(30) "]"},
    {.name = "steering stays out of the affinity",
     .metadata = API, .from = GPUS(1) TERMS("{matchExpressions: [" IN("pool", "a100") ", " IN("zone", "a") ", " STEERING "]}"),
     .to = GPUS(1) TERMS("{matchExpressions: [" IN("zone", "a") ", " STEERING "]}"),
     .pointer = "/spec/template/spec" REQUIRED "/nodeSelectorTerms", .value = "[{matchExpressions: [" IN("zone", "a") "]}]",
     .undo = "[{matchExpressions: [" IN("pool", "a100") ", " IN("zone", "a") "]}]"},
    {.name = "affinity with only steering left is removed",
     .metadata = API, .from = GPUS(1) TERMS("{matchExpressions: [" IN("pool", "a100") ", " STEERING "]}"), .to = GPUS(1) TERMS("{matchExpressions: [" STEERING "]}"),
     .pointer = "/spec/template/spec/affinity/nodeAffinity", .value = "{requiredDuringSchedulingIgnoredDuringExecution: null}",
     .undo = "{requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [" IN("pool", "a100") "]}]}}"},
    {.name = "a server's flag and its value in two words",
     .metadata = API, .from = VLLM("args: [m, --gpu_memory_utilization, '0.9', --port, '80']"), .fraction = 0.22,
     .pointer = "/spec/template/spec/containers/0/args", .value = "[m, --gpu_memory_utilization, '0.22', --port, '80']",
     .undo = "[m, --gpu_memory_utilization, '0.9', --port, '80']"},
    {.name = "a server's flag in a script",
     .metadata = API, .from = SERVER("command: [sh, -c, 'vllm serve m --gpu-memory-utilization=0.8 --port 80']"), .fraction = 0.22,
     .pointer = "/spec/template/spec/containers/0/command", .value = "[sh, -c, 'vllm serve m --gpu-memory-utilization=0.22 --port 80']",
     .undo = "[sh, -c, 'vllm serve m --gpu-memory-utilization=0.8 --port 80']"},
    {.name = "a server's default gets the flag",
     .metadata = API, .from = VLLM("args: [m]"), .fraction = 0.22,
     .pointer = "/spec/template/spec/containers/0/args", .value = "[m, --gpu-memory-utilization=0.22]", .undo = "[m]"},
    {.name = "a library's default gets the variable",
     .metadata = API, .from = SERVER("image: jax"), .fraction = 0.22,
     .pointer = "/spec/template/spec/containers/0/env", .value = "[{name: XLA_PYTHON_CLIENT_MEM_FRACTION, value: '0.22'}]",
     .undo = "[{name: XLA_PYTHON_CLIENT_MEM_FRACTION, $patch: delete}]"},
    {.name = "a script with no flag is changed by hand",
     .metadata = API, .from = SERVER("command: [sh, -c, 'vllm serve m']"), .fraction = 0.22,
     .says = "set --gpu-memory-utilization to 0.22"},
    {.name = "so is a flag that reads a variable",
     .metadata = API, .from = VLLM("env: [{name: PART, value: '0.9'}], args: ['--gpu-memory-utilization=$(PART)']"), .fraction = 0.22,
     .says = "does not show where"},
    {.name = "an InferenceService is patched, not its Deployment",
     .metadata = KSERVE("predictor"), .from = GPUS(1), .to = SLICE,
     .pointer = "/spec/predictor/model/resources/limits", .value = "{nvidia.com/gpu: null, nvidia.com/mig-1g.10gb: 1}",
     .undo = "{nvidia.com/mig-1g.10gb: null, nvidia.com/gpu: 1}"},
    {.name = "its transformer is changed by hand",
     .metadata = KSERVE("transformer"), .from = GPUS(1), .to = SLICE, .says = "does not know where"},
    {.name = "an unknown owner gets every change in words",
     .metadata = OWNER("Thing", "api"), .from = GPUS(1) ", nodeSelector: {group: a100}", .to = SLICE ", nodeSelector: {pool: mig}, tolerations: [{key: mig}]",
     .says = "ask for nvidia.com/mig-1g.10gb in place of nvidia.com/gpu\nstop selecting group\nselect pool=mig\nset tolerations to [{\"key\":\"mig\"}]"},
    {.name = "sessions change in their spawner",
     .metadata = "", .from = GPUS(1), .to = SLICE, .is_sessions = true, .says = "spawner"},
    {.name = "an idle workload gets its pods back",
     .metadata = API, .from = GPUS(1), .scales = true, .pointer = "/spec", .value = "{replicas: 0}", .undo = "{replicas: 1}"},
};
/* clang-format on */

static const struct sw_pod *pod_of(const char *metadata, const char *spec)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};

    return object_of(SW_KIND_POD,
                     sw_arena_printf(&arena, POD_WITH("dev", "pod", "%s", "%s"), metadata, spec));
}

static void assert_holds(const char *file, const char *pointer, const char *yaml)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_JSON struct json_object *patch = json_of(file);
    SW_AUTO_JSON struct json_object *expected = json_of(sw_arena_printf(&arena, "{it: %s}", yaml));

    assert_string_equal(text_at(patch, pointer), text_at(expected, "/it"));
    assert_string_equal(text_at(patch, "/metadata/namespace"), "dev");
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_BUF struct sw_buf said = {0};
    SW_AUTO_UNREF const struct sw_pod *from = pod_of(row->metadata, row->from);
    SW_AUTO_UNREF const struct sw_pod *to = pod_of(row->metadata, row->to ? row->to : row->from);
    const struct sw_planned_workload workload = {
        .namespace = "dev",
        .workload = from->gpu->workload,
        .is_sessions = row->is_sessions,
        .pods = {&from, 1},
        .pod = from,
        .resource = to->gpu->demand.items[0].resource,
        .change = row->scales ? SW_WORKLOAD_SCALED_TO_ZERO : SW_WORKLOAD_RESIZED,
        .pool = &(const struct sw_planned_pool){.name = "pool"},
        .planned_pod = to,
        .changes_affinity = from->gpu->has_affinity,
        .server = row->fraction > 0 ? from->gpu->containers.items[0].reserved_memory : NULL,
        .server_fraction = row->fraction};
    const struct sw_workload_patch patch = sw_workload_patch_of(&workload, &arena);

    if (row->pointer) {
        assert_null(patch.why_by_hand);
        assert_holds(patch.content, row->pointer, row->value);
        assert_holds(patch.undo, row->pointer, row->undo);
        assert_contains(patch.content, from->gpu->top_owner.kind);
        return;
    }
    assert_null(patch.content);
    SW_EACH (change, patch.changes)
        sw_buf_printf(&said, "%s\n", *change);
    sw_buf_add(&said, patch.why_by_hand);
    assert_contains(said.data, row->says);
}

static void file_names_are_safe_and_distinct(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *long_name = sw_arena_printf(&arena, "%0253d", 0);
    sw_texts seen = {0};

    assert_string_equal(sw_yaml_file_name(SW_TEXTS("dev", "api.v2"), &arena), "dev_api.v2.yaml");
    for (const char *const *name = SW_TEXTS("../a", "__/a", "-a", "a b", "a_b", "A_b", long_name,
                                            sw_arena_printf(&arena, "%s1", long_name));
         *name; name++) {
        const char *file = sw_yaml_file_name(SW_TEXTS(*name), &arena);

        assert_true(sw_has_only(file, SW_LETTERS_AND_DIGITS "._-"));
        assert_null(strchr(".-", file[0]));
        assert_true(strlen(file) <= 255);
        assert_false(sw_texts_contain(&seen, file));
        *SW_PUSH(&arena, seen) = file;
    }
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(file_names_are_safe_and_distinct);
    return run_added();
}
