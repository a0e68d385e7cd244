#include "shared/model/pool_discovery.h"

#include <inttypes.h>

#include "tests/support/pools.h"

/* Returns "POOL on MODEL: RESOURCE COUNT SHARING PROFILE; ..." and then "SUBJECT: CAUSE; ...". */
static const char *describe(const struct sw_cluster_state *cluster, struct sw_buf *out)
{
    SW_EACH (pool, cluster->equivalence->pools) {
        if (!(*pool)->future)
            continue;

        const struct sw_inventory *inventory = &(*pool)->future->inventory;
        sw_buf_separate(out, "; ");
        sw_buf_printf(out, "%s on %s:", (*pool)->name,
                      inventory->hardware.model ? inventory->hardware.model->name : "?");
        SW_EACH (resource, inventory->resources) {
            sw_buf_printf(out, " %s ", strchr(resource->name, '/') + 1);
            if (resource->count == SW_ANY_NUMBER)
                sw_buf_add(out, "any");
            else
                sw_buf_printf(out, "%" PRId64, resource->count);
            sw_buf_printf(out, " %s%s%s", sw_sharing_names[resource->sharing],
                          sw_is_set(resource->mig_profile) ? " " : "", resource->mig_profile);
        }
    }
    SW_EACH (problem, cluster->discovery->problems) {
        if (sw_endswith(problem->subject, "key broken"))
            continue; /* every OPERATOR() has it */
        sw_buf_separate(out, "; ");
        sw_buf_printf(out, "%s: %s", problem->subject, problem->cause);
    }
    return sw_buf_text(out);
}

/* clang-format off */
#define ONE_L4 TYPES("g6.xlarge")
#define P4D TYPES("p4d.24xlarge")
#define LAYOUT(name) "nvidia.com/mig.config: " name
#define MIXED CLUSTER_POLICY("mig: {strategy: mixed}, migManager: {config: {name: mig}}")
#define LAYOUTS(layouts) OPERATOR_MAP("mig", "config.yaml: '{version: v1, mig-configs: {" layouts "}}'")
#define IN_POOL(name) ", karpenter.sh/nodepool: " name

static const struct row {
    const char *name, *objects, *expected, *config;
} rows[] = {
    {"a GPU name", NODE_POOL("p", "", AWS("gpu-name", "l4")), .expected = "p on L4: gpu 8 none"},
    {"instance types", NODE_POOL("p", "", TYPES("m5.large, g5.xlarge, g5.12xlarge")), .expected = "p on A10G: gpu 4 none"},
    {"families with two models", NODE_POOL("p", "", AWS("family", "g4dn, g6e") AWS("size", "xlarge")), .expected = "p on ?: gpu 1 none"},
    {"a family tells two sizes of a model apart", NODE_POOL("p", "", AWS("family", "p4de")), .expected = "p on A100 80GB: gpu 8 none"},
    {"Lte", NODE_POOL("p", "", AWS("family", "g6") REQUIRE("karpenter.k8s.aws/instance-gpu-count", "Lte", "'4'")), .expected = "p on L4: gpu 4 none"},
    {"Gte", NODE_POOL("p", "", AWS("category", "p") REQUIRE("karpenter.k8s.aws/instance-generation", "Gte", "'4'")
                               REQUIRE("karpenter.k8s.aws/instance-gpu-memory", "Lt", "'50000'")), .expected = "p on A100 40GB: gpu 8 none"},
    {"a type as a label", NODE_POOL("p", "node.kubernetes.io/instance-type: g4dn.xlarge", ""), .expected = "p on T4: gpu 1 none"},
    {"no constraint", NODE_POOL("p", "", ""), .expected = "p on ?: gpu 8 none"},
    {"CPU categories", NODE_POOL("p", "", AWS("category", "c, m, r")), .expected = ""},
    {"GPUs ruled out", NODE_POOL("p", "", REQUIRE("karpenter.k8s.aws/instance-gpu-count", "DoesNotExist", "")), .expected = ""},
    {"AMD", NODE_POOL("p", "", AWS("family", "g4ad")) NODE_POOL("q", "", AWS("gpu-manufacturer", "amd") AWS("gpu-name", "mi355")), .expected = ""},
    {"Trainium", NODE_POOL("p", "", AWS("accelerator-name", "trainium")), .expected = ""},
    {"fractional GPUs", NODE_POOL("p", "", TYPES("g6f.large")), .expected = ""},
    {"a family newer than the table", NODE_POOL("p", "", AWS("family", "g9, g6")), .expected = "p on ?: gpu any none"},
    {"a limit of no GPUs", NODE_POOL_WITH("p", "limits: {nvidia.com/gpu: 0},", "", ""), .expected = ""},
    {"a limit below the largest type", NODE_POOL_WITH("p", "limits: {nvidia.com/gpu: 5},", "", "requirements: [" AWS("family", "g6") "]"),
     .expected = "p on L4: gpu 4 none"},
    {"a static pool", NODE_POOL_WITH("p", "replicas: 0,", "", ""), .expected = ""},
    {"Azure", NODE_POOL("p", "", REQUIRE("karpenter.azure.com/sku-name", "In", "Standard_NC48ads_A100_v4")), .expected = "p on A100 80GB: gpu 2 none"},
    {"Azure's CPU family", NODE_POOL("p", "", REQUIRE("karpenter.azure.com/sku-family", "In", "D")), .expected = ""},
    {"EKS Auto Mode", NODE_POOL_WITH("p", "", "", CLASS_REF("eks.amazonaws.com", "NodeClass") "requirements: [" REQUIRE("eks.amazonaws.com/instance-family", "In", "g6e") "]"),
     .expected = "p on L40S: gpu 8 none"},
    {"another cloud", NODE_POOL_WITH("p", "", "", CLASS_REF("example.com", "Class") "taints: [{key: nvidia.com/gpu, effect: NoSchedule}]")
                      NODE_POOL_WITH("q", "", "", CLASS_REF("example.com", "Class")), .expected = "p on ?: gpu any none"},
    {"a bad operator", NODE_POOL("p", "", REQUIRE("a", "Near", "b")),
     .expected = "NodePool p: spec.template.spec.requirements[0].operator: unknown value \"Near\"; expected one of: In, NotIn, Exists, DoesNotExist, Gt, Lt, Gte, Lte"},

    {"a sharing key", OPERATOR("") NODE_POOL("p", PLUGIN_KEY("four-way"), ONE_L4), .expected = "p on L4: gpu 4 time-slicing"},
    {"the default key", OPERATOR("mps") NODE_POOL("p", "", ONE_L4) NODE_POOL("q", PLUGIN_KEY("whole"), ONE_L4), .expected = "p on L4: gpu 5 mps; q on L4: gpu 1 none"},
    {"a choice of keys", OPERATOR("") NODE_POOL("p", "", ONE_L4 REQUIRE("nvidia.com/device-plugin.config", "In", "whole, mps")),
     .expected = "p on L4: gpu 1 none; p on L4: gpu 5 mps"},
    {"any key", OPERATOR("") NODE_POOL("p", "", REQUIRE("nvidia.com/device-plugin.config", "Exists", "")),
     .expected = "NodePool p: spec: the requirement on nvidia.com/device-plugin.config does not list its values"},
    {"a missing key", OPERATOR("") NODE_POOL("p", PLUGIN_KEY("typo"), ONE_L4),
     .expected = "NodePool p: its device plugin config \"typo\" is not in the GPU Operator's ConfigMap"},
    {"an unreadable key", OPERATOR("broken") NODE_POOL("p", "", ONE_L4), .expected = "NodePool p: its device plugin config \"broken\" cannot be understood"},
    {"a key and no operator", NODE_POOL("p", PLUGIN_KEY("k"), ONE_L4),
     .expected = "NodePool p: its device plugin config \"k\" is for a device plugin that the GPU Operator does not run"},
    {"a key and no ConfigMap", CLUSTER_POLICY("devicePlugin: {config: {name: plugin}}") NODE_POOL("p", PLUGIN_KEY("k"), ONE_L4),
     .expected = "NodePool p: its device plugin config \"k\" is in no ConfigMap of the GPU Operator that was read"},
    {"a label settles that", NODE_POOL("p", PLUGIN_KEY("k") ", nvidia.com/gpu.replicas: '3'", ONE_L4), .expected = "p on L4: gpu 3 time-slicing"},
    {"an unreadable ClusterPolicy", CLUSTER_POLICY("devicePlugin: {config: []}") NODE_POOL("p", "", ONE_L4),
     .expected = "ClusterPolicy policy: spec.devicePlugin.config: expected a mapping, found a list; "
                 "NodePool p: the GPU Operator's ClusterPolicy, which may turn on sharing, could not be read"},

    {"a stock layout", CLUSTER_POLICY("") NODE_POOL("p", LAYOUT("all-1g.5gb"), P4D), .expected = "p on A100 40GB: gpu 56 none 1g.5gb"},
    {"it leaves a GPU without MIG whole", MIXED NODE_POOL("p", LAYOUT("all-3g.20gb"), TYPES("p4d.24xlarge, g6.xlarge")),
     .expected = "p on L4: gpu 1 none; p on A100 40GB: mig-3g.20gb 16 none 3g.20gb"},
    {"balanced", MIXED NODE_POOL("p", LAYOUT("all-balanced"), P4D),
     .expected = "p on A100 40GB: mig-1g.5gb 16 none 1g.5gb mig-2g.10gb 8 none 2g.10gb mig-3g.20gb 8 none 3g.20gb"},
    {"balanced under the single strategy", CLUSTER_POLICY("") NODE_POOL("p", LAYOUT("all-balanced"), P4D),
     .expected = "NodePool p: its MIG layout is not valid for its GPUs, or for the MIG strategy"},
    {"a custom layout", MIXED LAYOUTS("half: [{devices: [0, 1], mig-enabled: false}, {devices: [2, 3, 4, 5, 6, 7], mig-enabled: true, mig-devices: {3g.20gb: 2}}]")
                        NODE_POOL("p", LAYOUT("half"), P4D), .expected = "p on A100 40GB: gpu 2 none mig-3g.20gb 12 none 3g.20gb"},
    {"entries for several models", MIXED LAYOUTS("l: [{device-filter: a, devices: all, mig-devices: {1g.18gb: 7}}, {device-filter: b, devices: all, mig-devices: {1g.5gb: 7}}]")
                                   NODE_POOL("p", LAYOUT("l"), P4D), .expected = "p on A100 40GB: mig-1g.5gb 56 none 1g.5gb"},
    {"a missing layout", MIXED NODE_POOL("p", LAYOUT("typo"), P4D), .expected = "NodePool p: its MIG layout \"typo\" was not found"},
    {"shared slices", OPERATOR("four-way") NODE_POOL("p", LAYOUT("all-3g.20gb"), P4D), .expected = "p on A100 40GB: gpu 64 time-slicing 3g.20gb"},

    {"a node class with a script", NODE_CLASS("#!/bin/sh\\necho [") EC2_POOL("p", "", ONE_L4), .expected = "p on L4: gpu 1 none"},
    {"Bottlerocket's defaults", BOTTLEROCKET("device-sharing-strategy = 'time-slicing'") EC2_POOL("p", "", ONE_L4), .expected = "p on L4: gpu.shared 2 time-slicing"},
    {"Bottlerocket's MPS", BOTTLEROCKET("device-sharing-strategy = 'mps'\\nmps = {replicas = 3, rename-by-default = false}") EC2_POOL("p", "", ONE_L4),
     .expected = "p on L4: gpu 3 mps"},
    {"replicas without a strategy", BOTTLEROCKET("time-slicing.replicas = 4") EC2_POOL("p", "", ONE_L4), .expected = "p on L4: gpu 1 none"},
    {"Bottlerocket's MIG", BOTTLEROCKET("device-partitioning-strategy = 'mig'\\nmig.profile = {'a100.40gb' = '2g.10gb', 'h100.80gb' = '7'}")
                           EC2_POOL("p", "", TYPES("p4d.24xlarge, p4de.24xlarge, p5.4xlarge")),
     .expected = "p on A100 40GB: gpu 24 none 2g.10gb; p on A100 80GB: gpu 8 none; p on H100 80GB: gpu 7 none 1g.10gb"},
    {"bad TOML", BOTTLEROCKET("device-sharing-strategy") EC2_POOL("p", "", ONE_L4),
     .expected = "EC2NodeClass c: spec.userData: line 2: expected \"=\"; NodePool p: its EC2NodeClass \"c\" cannot be understood"},
    {"a key in Bottlerocket's node labels", OPERATOR("") NODE_CLASS("[settings.kubernetes.node-labels]\\n'nvidia.com/device-plugin.config' = 'four-way'")
                                            EC2_POOL("p", "", ONE_L4) EC2_POOL("q", PLUGIN_KEY("whole"), ONE_L4),
     .expected = "p on L4: gpu 4 time-slicing; q on L4: gpu 1 none"},
    {"a key and a layout in the kubelet's flags",
     OPERATOR("") NODE_CLASS("flags: [--node-labels=nvidia.com/mig.config=all-3g.20gb,nvidia.com/device-plugin.config=four-way,nvidia.com/mig.config.state=x]")
     EC2_POOL("p", "", P4D), .expected = "p on A100 40GB: gpu 64 time-slicing 3g.20gb"},
    {"a key in a comment", OPERATOR("") NODE_CLASS("#!/bin/sh\\ntrue # nvidia.com/device-plugin.config=mps") EC2_POOL("p", "", ONE_L4), .expected = "p on L4: gpu 1 none"},
    {"a key that a script works out", OPERATOR("") NODE_CLASS("--node-labels=nvidia.com/device-plugin.config=whole$N") EC2_POOL("p", "", ONE_L4),
     .expected = "EC2NodeClass c: spec.userData: nvidia.com/device-plugin.config is not set to one literal value; NodePool p: its EC2NodeClass \"c\" cannot be understood"},
    {"a key that a script chooses", OPERATOR("") NODE_CLASS("a && L=nvidia.com/device-plugin.config=whole || L=nvidia.com/device-plugin.config=mps") EC2_POOL("p", "", ONE_L4),
     .expected = "EC2NodeClass c: spec.userData: nvidia.com/device-plugin.config is not set to one literal value; NodePool p: its EC2NodeClass \"c\" cannot be understood"},
    {"a bootstrap command turns on sharing",
     NODE_CLASS("[settings.bootstrap-commands.a]\\ncommands = [['apiclient', 'set', 'kubelet-device-plugins.nvidia.device-sharing-strategy=mps']]") EC2_POOL("p", "", ONE_L4),
     .expected = "EC2NodeClass c: spec.userData: device-sharing-strategy is set outside [settings.kubelet-device-plugins.nvidia]; "
                 "NodePool p: its EC2NodeClass \"c\" cannot be understood"},
    {"a missing node class", EC2_POOL("p", "", ONE_L4), .expected = "NodePool p: its EC2NodeClass \"c\" was not found"},
    {"which a CPU pool does not need", EC2_POOL("p", "", AWS("category", "m")), .expected = ""},

    {"a compute class", OPERATOR("mps") COMPUTE_CLASS("c", GKE_GPU("nvidia-l4", 2, TIME_SHARING) GKE_GPU("nvidia-tesla-a100", 1, "gpuPartitionSize: 1g.5gb")
                                                           "{machineType: g2-standard-4}, {machineFamily: n4}, {nodepools: [a]}"),
     .expected = "c on L4: gpu 8 time-slicing; c on A100 40GB: gpu 7 none 1g.5gb; c on ?: gpu any none"},
    {"a new strategy", COMPUTE_CLASS("c", GKE_GPU("nvidia-l4", 1, "") GKE_GPU("nvidia-l4", 1, "sharingStrategy: FRACTIONS")),
     .expected = "ComputeClass c: spec.priorities[1].gpu.gpuSharing.sharingStrategy: unknown value \"FRACTIONS\"; expected one of: TIME_SHARING, MPS"},

    {"a MachineDeployment", OPERATOR("") MACHINES("m", CAPACITY("labels", "a=b,nvidia.com/device-plugin.config=four-way")), .expected = "m on ?: gpu 8 time-slicing"},
    {"its GPU type", MACHINES("m", CAPACITY("gpu-type", "nvidia.com/mig-1g.10gb")) MACHINES("n", CAPACITY("gpu-type", "amd.com/gpu")),
     .expected = "m on ?: mig-1g.10gb any none 1g.10gb"},
    {"it is not autoscaled", MACHINES_WITH("MachineDeployment", "m", "here", "", CAPACITY("gpu-count", "2")), .expected = ""},
    {"MachineSets", MACHINES_WITH("MachineSet", "own", "here", "", SCALES CAPACITY("gpu-count", "1"))
                    MACHINES_WITH("MachineSet", "m-x", "here", OWNER("MachineDeployment", "m") ",", SCALES CAPACITY("gpu-count", "1")),
     .expected = "own on ?: gpu 1 none"},
    {"a bad taint", MACHINES("m", CAPACITY("taints", "a=b")),
     .expected = "MachineDeployment capi/m: metadata.annotations.capacity.cluster-autoscaler.kubernetes.io/taints: the taint \"a\" has no valid effect"},
    {"two clusters, and a node tells ours", MACHINES("m", "") MACHINES_WITH("MachineDeployment", "o", "other", "", SCALES CAPACITY("gpu-count", "1"))
                                            MACHINE_NODE("cpu", "c-x", "", ""), .expected = "m on ?: gpu 2 none"},
    {"two clusters, and none does", MACHINES("m", "") MACHINES_WITH("MachineDeployment", "o", "other", "", SCALES CAPACITY("gpu-count", "1")), .expected = ""},

    {"a declared pool wins, even over a problem", NODE_POOL("p", "", ONE_L4) NODE_POOL("q", PLUGIN_KEY("k") ", team: a", ONE_L4) NODE_POOL("r", "", ONE_L4),
     .config = "pools: [{nodeLabels: {karpenter.sh/nodepool: p, size: big}}, {nodeLabels: {team: a}}]", .expected = "r on L4: gpu 1 none"},
    {"a shared node contradicts its pool", NODE_POOL("p", "", ONE_L4) NODE_POOL("q", "", ONE_L4) NODE("n", L4_LABELS IN_POOL("p"), "nvidia.com/gpu: 4"),
     .expected = "q on L4: gpu 1 none"},
    {"so does a machine", MACHINES("m", "") MACHINES("m-big", "") MACHINE_NODE("n", "m-big-x7", L4_LABELS, "nvidia.com/gpu: 4"), .expected = "m on ?: gpu 2 none"},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(row->config, row->objects);
    SW_AUTO_BUF struct sw_buf text = {0};

    assert_string_equal(describe(cluster, &text), row->expected);
}

static void put(const struct sw_cluster_state **cluster, enum sw_kind kind, const char *yaml)
{
    SW_AUTO_UNREF const void *object = object_of(kind, yaml);

    sw_cluster_put(cluster, kind, object, NOW);
}

static void assert_pools(const struct sw_cluster_state *cluster, const char *expected)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    assert_string_equal(describe(cluster, &text), expected);
}

static void pools_follow_their_objects_and_the_config(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of(NULL, OPERATOR("") NODE_POOL("p", PLUGIN_KEY("whole"), ONE_L4) A100("n"));
    SW_AUTO_UNREF const struct sw_cluster_state *first = sw_ref(cluster);
    SW_AUTO_UNREF const struct sw_settings *declared =
        settings_of("pools: [{nodeLabels: {karpenter.sh/nodepool: p}}]");

    put(&cluster, SW_KIND_NODE_POOL, NODE_POOL("p", PLUGIN_KEY("whole"), ONE_L4));
    assert_ptr_equal(cluster->equivalence, first->equivalence);

    put(&cluster, SW_KIND_NODE_POOL, NODE_POOL("p", PLUGIN_KEY("mps"), ONE_L4));
    assert_pools(cluster, "p on L4: gpu 5 mps");
    assert_ptr_equal(sw_cluster_node(cluster, "n"), sw_cluster_node(first, "n"));

    put(&cluster, SW_KIND_CONFIG_MAP, OPERATOR_MAP("plugin", "mps: ''"));
    assert_pools(cluster, "p on L4: gpu 1 none");
    sw_cluster_configure(&cluster, declared);
    assert_pools(cluster, "");
    sw_cluster_configure(&cluster, first->settings);
    assert_pools(cluster, "p on L4: gpu 1 none");
    sw_cluster_remove(&cluster, SW_KIND_NODE_POOL, "p");
    assert_pools(cluster, "");
    assert_pools(first, "p on L4: gpu 1 none");
}

static void a_forbidden_cluster_policy_leaves_sharing_unknown(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        cluster_of(NULL, NODE_POOL("p", "", ONE_L4));

    sw_cluster_set_access(&cluster, SW_KIND_CLUSTER_POLICY, SW_ACCESS_FORBIDDEN);
    assert_pools(cluster,
                 "NodePool p: the GPU Operator's ClusterPolicy, which may turn on sharing, "
                 "could not be read");
    sw_cluster_set_access(&cluster, SW_KIND_CLUSTER_POLICY, SW_ACCESS_ABSENT);
    assert_pools(cluster, "p on L4: gpu 1 none");
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(pools_follow_their_objects_and_the_config);
    ADD_TEST(a_forbidden_cluster_policy_leaves_sharing_unknown);
    return run_added();
}
