#include <inttypes.h>

#include "shared/model/workload.h"
#include "tests/support/fixtures.h"

/* "2 x MODEL: RESOURCE COUNT SHARING PROFILE; ..." */
static const char *describe(const struct sw_node_info *node, int64_t now, struct sw_arena *arena)
{
    const char *text = sw_arena_printf(arena, "%" PRId64 " x %s:", node->hardware.gpus,
                                       node->hardware.model ? node->hardware.model->name : "?");

    SW_EACH (resource, node->resources)
        text = sw_arena_printf(arena, "%s %s %" PRId64 " %s%s%s;", text,
                               strchr(resource->name, '/') + 1, resource->count,
                               sw_sharing_name(sw_resource_sharing(node, resource, now)),
                               *resource->mig_profile ? " " : "", resource->mig_profile);
    return text;
}

#define MIXED GFD("NVIDIA-H100-80GB-HBM3", 2, 1, "none") ", nvidia.com/mig-1g.10gb.count: 7"
#define POOL "pools: [{name: p, nodeLabels: {pool: p}, sharing: mps}]"

static const struct mask_row {
    const char *name, *node, *mask, *config;
} masks[] = {
    {"whole", A100("a"), "8 x A100 80GB: gpu 8 none;"},
    {"time-sliced", L4("a"), "1 x L4: gpu 4 time-slicing;"},
    {"renamed",
     NODE("a", GFD("NVIDIA-L4", 2, 4, "time-slicing"),
          "nvidia.com/gpu: 0, nvidia.com/gpu.shared: 8"),
     "2 x L4: gpu.shared 8 time-slicing;"},
    {"MPS", NODE("a", GFD("NVIDIA-L4-SHARED", 1, 4, "mps"), "nvidia.com/gpu: 4"),
     "1 x L4: gpu 4 mps;"},
    {"MPS renamed", NODE("a", GFD("NVIDIA-L4", 1, 4, "mps"), "nvidia.com/gpu.shared: 4"),
     "1 x L4: gpu.shared 4 mps;"},
    {"the single strategy is no sign of MIG",
     NODE("a", GFD("Tesla-T4", 1, 1, "none") ", nvidia.com/mig.strategy: single",
          "nvidia.com/gpu: 1"),
     "1 x T4: gpu 1 none;"},
    {"MIG single",
     NODE("a",
          GFD("NVIDIA-A100-SXM4-80GB-MIG-1g.10gb", 14, 1, "none") ", nvidia.com/gpu.memory: 9728",
          "nvidia.com/gpu: 14"),
     "2 x A100 80GB: gpu 14 none 1g.10gb;"},
    {"MIG single, time-sliced",
     NODE("a", GFD("NVIDIA-A30-MIG-2g.12gb-SHARED", 2, 3, "time-slicing"), "nvidia.com/gpu: 6"),
     "1 x A30: gpu 6 time-slicing 2g.12gb;"},
    {"MIG mixed", NODE("a", MIXED, "nvidia.com/gpu: 1, nvidia.com/mig-1g.10gb: 7"),
     "2 x H100 80GB: gpu 1 none; mig-1g.10gb 7 none 1g.10gb;"},
    {"MIG mixed, one profile time-sliced",
     NODE("a", MIXED ", nvidia.com/mig-1g.10gb.replicas: 2",
          "nvidia.com/gpu: 1, nvidia.com/mig-1g.10gb: 14"),
     "2 x H100 80GB: gpu 1 none; mig-1g.10gb 14 time-slicing 1g.10gb;"},
    {"MIG mixed, renamed", NODE("a", MIXED, "nvidia.com/mig-1g.10gb.shared: 14"),
     "2 x H100 80GB: mig-1g.10gb.shared 14 time-slicing 1g.10gb;"},
    {"time-sliced cards beside plain slices",
     NODE("a", GFD("NVIDIA-A30-SHARED", 2, 2, "time-slicing") ", nvidia.com/mig-1g.6gb.count: 4",
          "nvidia.com/gpu: 2, nvidia.com/mig-1g.6gb: 4"),
     "2 x A30: gpu 2 time-slicing; mig-1g.6gb 4 none 1g.6gb;"},
    {"a broken single strategy", NODE("a", GFD("NVIDIA-A30-MIG-INVALID", 0, 0, "''"), ""),
     "0 x A30:"},
    {"only the product tells",
     NODE("a", "nvidia.com/gpu.product: Tesla-T4-SHARED, nvidia.com/gpu.memory: '16106127360'",
          "nvidia.com/gpu: 8"),
     "0 x T4: gpu 8 time-slicing;"},
    {"only the replicas tell", NODE("a", "nvidia.com/gpu.replicas: 8", "nvidia.com/gpu: 8"),
     "1 x ?: gpu 8 time-slicing;"},
    {"only the count tells", NODE("a", GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: 4"),
     "1 x L4: gpu 4 time-slicing;"},
    {"only Karpenter's count tells",
     NODE("a", "karpenter.k8s.aws/instance-gpu-name: a10g, karpenter.k8s.aws/instance-gpu-count: 1",
          "nvidia.com/gpu: 4"),
     "1 x A10G: gpu 4 time-slicing;"},
    {"an unhealthy card is no sign", NODE("a", A100_LABELS, "nvidia.com/gpu: 7"),
     "8 x A100 80GB: gpu 7 none;"},
    {"GKE time-sharing", GKE("a", "time-sharing", 8), "2 x L4: gpu 8 time-slicing;"},
    {"GKE MPS", GKE("a", "mps", 4), "1 x L4: gpu 4 mps;"},
    {"GKE partitions",
     NODE("a",
          "cloud.google.com/gke-accelerator: nvidia-tesla-a100, "
          "cloud.google.com/gke-gpu-partition-size: 1g.5gb",
          "nvidia.com/gpu: 7"),
     "1 x A100 40GB: gpu 7 none 1g.5gb;"},
    {"HAMi's tenfold count", HAMI("a"), "2 x L4: gpu 2 none;"},
    {"HAMi's JSON",
     NODE_WITH("a",
               "annotations: {hami.io/node-nvidia-register: "
               "'[{\"count\":10,\"devmem\":15360,\"type\":\"NVIDIA-Tesla T4\"}]'}",
               "", "nvidia.com/gpu: 10"),
     "1 x T4: gpu 1 none;"},
    {"a declared pool beats the labels", NODE("a", A100_LABELS ", pool: p", "nvidia.com/gpu: 8"),
     "8 x A100 80GB: gpu 8 mps;", POOL},
    {"the labels beat a pool declared whole", NODE("a", L4_LABELS ", pool: p", "nvidia.com/gpu: 4"),
     "1 x L4: gpu 4 time-slicing;", "pools: [{nodeLabels: {pool: p}, sharing: none}]"},
    {"met while its plugin restarts", NODE("a", L4_LABELS, "nvidia.com/gpu: 0"),
     "1 x L4: gpu 4 time-slicing;"},
    {"new and undescribed",
     NODE_WITH("a", "creationTimestamp: '2027-01-15T07:58:01Z'", "", "nvidia.com/gpu: 4"),
     "4 x ?: gpu 4 unknown;"},
    {"undescribed for two minutes",
     NODE_WITH("a", "creationTimestamp: '2027-01-15T07:58:00Z'", "", "nvidia.com/gpu: 4"),
     "4 x ?: gpu 4 none;"},
    {"absurd numbers",
     NODE("a",
          GFD("NVIDIA-L4", 9223372036854775807, 1,
              "none") ", nvidia.com/gpu.memory: '9223372036854775807'",
          "nvidia.com/gpu: 1e30"),
     "0 x L4: gpu 1152921504606846976 none;"},
    {"no GPU", NODE("a", "", "cpu: 4, amd.com/gpu: 1"), "0 x ?:"},
};

static void test_mask(void **state)
{
    const struct mask_row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(row->config, row->node);
    SW_AUTO_ARENA struct sw_arena arena = {0};

    assert_string_equal(describe(sw_cluster_node(cluster, "a"), NOW, &arena), row->mask);
}

static const struct change_row {
    const char *name, *before, *after, *mask;
} changes[] = {
    {"the plugin restarts", NODE("a", GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: 4"),
     NODE("a", GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: 0"), "1 x L4: gpu 4 time-slicing;"},
    {"the labels vanish", L4("a"), NODE("a", "", "nvidia.com/gpu: 4"),
     "1 x L4: gpu 4 time-slicing;"},
    {"both vanish", L4("a"), NODE("a", "", ""), "1 x L4: gpu 4 time-slicing;"},
    {"it offers something else, unlabelled", A100("a"), NODE("a", "", "nvidia.com/gpu: 32"),
     "32 x ?: gpu 32 unknown;"},
    {"an old node first offers GPUs", NODE("a", "", ""), NODE("a", "", "nvidia.com/gpu: 4"),
     "4 x ?: gpu 4 unknown;"},
    {"it is made whole", L4("a"), WHOLE_L4("a"), "8 x L4: gpu 8 none;"},
    {"another node takes its name", L4("a"), NODE_WITH("a", "uid: other", "", ""), "0 x ?:"},
};

static void test_change(void **state)
{
    const struct change_row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, row->before);
    SW_AUTO_UNREF const void *node = object_of(SW_KIND_NODE, row->after);
    SW_AUTO_UNREF const struct sw_settings *settings = settings_of(NULL);
    SW_AUTO_ARENA struct sw_arena arena = {0};

    sw_cluster_put(&cluster, SW_KIND_NODE, node, NOW);
    assert_string_equal(describe(sw_cluster_node(cluster, "a"), NOW, &arena), row->mask);

    /* What is remembered outlives a relist and a new config. */
    sw_cluster_replace_all(&cluster, SW_KIND_NODE, &(sw_objects){&node, 1}, NOW);
    sw_cluster_configure(&cluster, settings, NOW);
    assert_string_equal(describe(sw_cluster_node(cluster, "a"), NOW, &arena), row->mask);
}

static void like_nodes_share_a_pool(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of(POOL, L4("l4-1") L4("l4-2") L4("l4-3") A100("big") NODE("cpu", "", "cpu: 4"));

    assert_int_equal(cluster->equivalence->all.count, 3);
    assert_int_equal(cluster->equivalence->all.items[1].nodes.count, 3);
    assert_null(cluster->equivalence->all.items[2].nodes.items[0]->object);
}

static const struct model_row {
    const char *product, *model;
    int64_t mib;
} models[] = {
    {"NVIDIA A100 80GB PCIe", "A100 80GB"},
    {"A100-SXM4-40GB", "A100 40GB", 40537},
    {"a100", "A100 80GB", 81920},
    {"NVIDIA-RTX-A1000", "?"},
    {"NVIDIA-A10G", "A10G"},
    {"NVIDIA-L40S", "L40S"},
    {"NVIDIA-L40", "?"},
    {"Tesla-V100-SXM2-32GB-LS", "V100 32GB"},
    {"NVIDIA-H100-NVL", "H100 NVL"},
    {"NVIDIA-GH200-480GB", "GH200"},
    {"NVIDIA-GH200-144G-HBM3e", "?", 146831},
    {"NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition", "RTX PRO 6000"},
};

static void test_model(void **state)
{
    const struct model_row *row = *state;
    const struct sw_gpu_model *model =
        sw_gpu_model_find(&(sw_gpu_models){0}, row->product, row->mib);

    assert_string_equal(model ? model->name : "?", row->model);
}

#define OWNED(kind, name, labels) \
    POD_WITH("a", "p", \
             "labels: {" labels "}, ownerReferences: [{kind: " kind ", name: " name \
             ", controller: true}]", \
             GPUS(1))

static const struct owner_row {
    const char *name, *pod, *kind, *workload;
} owners[] = {
    {"a Deployment", OWNED("ReplicaSet", "api-v2-7d9c6b5f44", "pod-template-hash: 7d9c6b5f44"),
     "Deployment", "api-v2"},
    {"a bare ReplicaSet", OWNED("ReplicaSet", "api-server", ""), "ReplicaSet", "api-server"},
    {"a CronJob", OWNED("Job", "nightly-29985120", ""), "CronJob", "nightly"},
    {"a Job named with a date", OWNED("Job", "backfill-20261225", ""), "Job", "backfill-20261225"},
    {"any other owner", OWNED("RayCluster", "ray", ""), "RayCluster", "ray"},
    {"a static pod", OWNED("Node", "node-1", ""), "Pod", "p"},
};

static void test_owner(void **state)
{
    const struct owner_row *row = *state;
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, row->pod);

    assert_string_equal(pod->gpu->workload.kind, row->kind);
    assert_string_equal(pod->gpu->workload.name, row->workload);
}

static const struct naming_row {
    const char *pod;
    struct sw_workload workload;
    bool matches;
} namings[] = {
    {"api-7d9c6b5f44-x2k4p", {"Deployment", "api"}, true},
    {"api-v2-7d9c6b5f44-x2k4p", {"Deployment", "api"}, false},
    {"db-12", {"StatefulSet", "db"}, true},
    {"db-old-1", {"StatefulSet", "db"}, false},
    {"train-x2k4p", {"Job", "train"}, true},
    {"train-3-x2k4p", {"Job", "train"}, true},
    {"nightly-29985120-x2k4p", {"CronJob", "nightly"}, true},
};

static void test_naming(void **state)
{
    const struct naming_row *row = *state;

    assert_int_equal(sw_workload_names_pod(row->workload, row->pod), row->matches);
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

int main(void)
{
    ADD_ROWS(masks, test_mask);
    ADD_ROWS(changes, test_change);
    ADD_ROWS(models, test_model);
    ADD_ROWS(owners, test_owner);
    ADD_ROWS(namings, test_naming);
    ADD_TEST(like_nodes_share_a_pool);
    ADD_TEST(a_pod_holds_what_the_scheduler_reserves);
    return run_added();
}
