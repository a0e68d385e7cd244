/* Verdicts, fixes and steering where the pools are discovered. */
#include "tests/support/pools.h"

#include "shared/policy/pool_labels.h"
#include "tests/support/admission.h"
#include "webhook/webhook.h"

/* clang-format off */
#define SHARED_POOL OPERATOR("") NODE_POOL("shared", PLUGIN_KEY("four-way"), AWS("gpu-name", "l4"))
#define WHOLE_POOL NODE_POOL("whole", "team: a", AWS("family", "g5, g6e") REQUIRE("topology.kubernetes.io/zone", "In", "a, b") REQUIRE("tier", "Exists", ""))
#define SELECTS(labels) GPUS(1) ", nodeSelector: {" labels "}"
#define IN_POOL(name) SELECTS("karpenter.sh/nodepool: " name)
#define IN_CLASS(name) SELECTS("cloud.google.com/compute-class: " name)
#define CLASSES COMPUTE_CLASS("shared", GKE_GPU("nvidia-l4", 1, TIME_SHARING)) COMPUTE_CLASS("whole", GKE_GPU("nvidia-l4", 1, ""))
#define PRODUCTION "shared-in-production"

static const struct row {
    const char *name, *cluster, *spec;
    const char *denied, *warned, *says; /* the rules, and a part of the reply */
    const char *excludes;               /* a label that steering must rule out, as "KEY=VALUE" */
} rows[] = {
    {"a shared pool", SHARED_POOL WHOLE_POOL, IN_POOL("shared"), .denied = PRODUCTION,
     .says = "(pool shared) is time-sliced"},
    {"the fix names a NodePool", SHARED_POOL WHOLE_POOL, IN_POOL("shared"), .denied = PRODUCTION,
     .says = "e.g. nodeSelector karpenter.sh/nodepool: whole"},
    {"a whole pool", SHARED_POOL WHOLE_POOL, IN_POOL("whole"), .denied = NULL},
    {"either pool", SHARED_POOL WHOLE_POOL, GPUS(1), .warned = PRODUCTION, .excludes = "karpenter.sh/nodepool=shared"},
    {"a model that only the shared pool has", SHARED_POOL WHOLE_POOL, SELECTS("karpenter.k8s.aws/instance-gpu-name: l4"), .denied = PRODUCTION},
    {"a model that only the whole pool has", SHARED_POOL WHOLE_POOL, SELECTS("karpenter.k8s.aws/instance-gpu-name: l40s"), .denied = NULL},
    {"a zone that the whole pool lacks", SHARED_POOL WHOLE_POOL, SELECTS("topology.kubernetes.io/zone: c"), .denied = PRODUCTION},
    {"a label that the whole pool may add", SHARED_POOL WHOLE_POOL, SELECTS("tier: gold"), .denied = NULL},
    {"NotIn every value of the whole pool", SHARED_POOL WHOLE_POOL, GPUS(1) TERMS(TERM("topology.kubernetes.io/zone", "NotIn", "a, b")), .denied = PRODUCTION},
    {"a label that no autoscaler knows", WHOLE_POOL L4("n"), GPUS(1) ON_L4, .denied = PRODUCTION,
     .says = "karpenter.sh/nodepool: whole (remove nodeSelector nvidia.com/gpu.product)"},
    {"more GPUs than the whole pool's types have", SHARED_POOL NODE_POOL("small", "", TYPES("g6.xlarge")), GPUS(2), .denied = "multi-replica " PRODUCTION},
    {"a pool that is not understood allows nothing", L4("n") NODE_POOL("p", PLUGIN_KEY("k"), ""), GPUS(1), .denied = PRODUCTION},
    {"a pod that selects it is warned", NODE_POOL("p", PLUGIN_KEY("k"), ""), IN_POOL("p"), .warned = "no-candidates"},
    {"a live node is judged by what it shows", WHOLE_POOL NODE("n", L4_LABELS ", karpenter.sh/nodepool: whole", "nvidia.com/gpu: 4"), IN_POOL("whole"),
     .denied = PRODUCTION},
    {"also in a pool that now shares", OPERATOR("") NODE_POOL("p", PLUGIN_KEY("mps"), "") NODE("n", A100_LABELS ", karpenter.sh/nodepool: p", "nvidia.com/gpu: 8"),
     SELECTS("kubernetes.io/hostname: n"), .denied = NULL},
    {"the pod chooses the config", OPERATOR("") NODE_POOL("p", "", REQUIRE("nvidia.com/device-plugin.config", "In", "whole, mps")), SELECTS(PLUGIN_KEY("mps")),
     .denied = PRODUCTION, .says = "nodeSelector karpenter.sh/nodepool: p, nvidia.com/device-plugin.config: whole"},
    {"the pod leaves that choice open", OPERATOR("") NODE_POOL("p", "", REQUIRE("nvidia.com/device-plugin.config", "In", "whole, mps")), IN_POOL("p"),
     .warned = PRODUCTION, .excludes = "nvidia.com/device-plugin.config=mps"},

    {"a shared compute class", CLASSES, IN_CLASS("shared"), .denied = PRODUCTION, .says = "nodeSelector cloud.google.com/compute-class: whole\""},
    {"a class that also shares is the second choice", CLASSES COMPUTE_CLASS("both", GKE_GPU("nvidia-l4", 1, "") GKE_GPU("nvidia-l4", 1, TIME_SHARING)),
     IN_CLASS("shared"), .denied = PRODUCTION, .says = "nodeSelector cloud.google.com/compute-class: whole\""},
    {"a whole compute class", CLASSES, IN_CLASS("whole"), .denied = NULL},
    {"a class that is not selected adds no node", CLASSES L4("n"), GPUS(1), .denied = PRODUCTION},

    {"a MachineDeployment", MACHINES("m", CAPACITY("labels", "pool=big") CAPACITY("taints", "nvidia.com/gpu:NoSchedule")) L4("n"), GPUS(1), .denied = PRODUCTION,
     .says = "nodeSelector pool: big and a toleration for nvidia.com/gpu:NoSchedule"},
    {"one without labels is no fix", MACHINES("m", "") L4("n"), GPUS(1) ON_L4, .denied = PRODUCTION, .says = "No pool of whole GPUs"},
    {"a DRA pool may have whole GPUs", MACHINES("m", CAPACITY("dra-driver", "gpu.nvidia.com")) L4("n"), GPUS(1), .warned = PRODUCTION},
    {"but is not taken to have them", MACHINES("m", CAPACITY("dra-driver", "gpu.nvidia.com") CAPACITY("labels", "pool=dra")), SELECTS("pool: dra"),
     .warned = "no-candidates"},
};
/* clang-format on */

static void assert_excludes(struct json_object *reply, const char *label)
{
    SW_AUTO_JSON struct json_object *pod = json_of("{metadata: {}, spec: {}}");
    SW_AUTO_BUF struct sw_buf excluded = {0};
    struct json_object *requirements = NULL;

    assert_true(apply_patch(reply, pod));
    json_pointer_get(pod,
                     "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/"
                     "nodeSelectorTerms/0/matchExpressions",
                     &requirements);
    SW_JSON_ITEMS (requirement, SW_JSON_LENIENT(requirements))
        SW_JSON_ITEMS (value, SW_JSON_AT(&requirement, "values"))
            sw_buf_printf(&excluded, "%s=%s ", sw_json_text(&requirement, "key"),
                          sw_json_as_text(&value));
    assert_contains(sw_buf_text(&excluded), label);
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, row->cluster);
    const char *review = sw_arena_printf(&arena, CREATE("prod", "%s"), row->spec);
    SW_AUTO_JSON struct json_object *validated = call(sw_validate_handle, cache, review);
    SW_AUTO_JSON struct json_object *mutated = call(sw_mutate_handle, cache, review);

    assert_findings(validated, "deny", row->denied);
    assert_findings(validated, "warn", row->warned);
    if (row->says)
        assert_contains(sw_json_dump(validated), row->says);
    if (row->excludes)
        assert_excludes(mutated, row->excludes);
}

static void a_discovered_pool_marks_its_shared_nodes(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(
        NULL, SHARED_POOL NODE("in", PLUGIN_KEY("four-way") ", karpenter.sh/nodepool: shared",
                               "nvidia.com/gpu: 4")
                  NODE("out", PLUGIN_KEY("four-way"), "nvidia.com/gpu: 4"));
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const sw_texts nodes = sw_unmarked_of(cluster, &arena).nodes;

    assert_int_equal(nodes.count, 1);
    assert_string_equal(nodes.items[0], "out");
}

/* A long list of values is searched through an index. */
static void a_pod_that_avoids_many_pools_can_reach_only_the_rest(void **state)
{
    SW_AUTO_BUF struct sw_buf objects = {0}, whole = {0}, review = {0};

    sw_buf_add(&objects, SHARED_POOL);
    for (int i = 0; i < 50; i++) {
        sw_buf_printf(&objects, NODE_POOL("whole-%d", "", ""), i);
        sw_buf_printf(&whole, "whole-%d, ", i);
    }

    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, objects.data);
#define AVOIDS CREATE("prod", GPUS(1) TERMS(TERM("karpenter.sh/nodepool", "NotIn", "%s")))
    sw_buf_printf(&review, AVOIDS, whole.data);
    assert_denied(cache, review.data, PRODUCTION);
    sw_buf_truncate(&review, 0);
    sw_buf_printf(&review, AVOIDS, strchr(whole.data, ' '));
    assert_allowed(cache, review.data);
}

int main(void)
{
    ADD_TEST(a_pod_that_avoids_many_pools_can_reach_only_the_rest);
    ADD_ROWS(rows, test_row);
    ADD_TEST(a_discovered_pool_marks_its_shared_nodes);
    return run_added();
}
