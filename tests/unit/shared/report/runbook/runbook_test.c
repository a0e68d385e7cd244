#include "shared/report/runbook/runbook.h"

#include "shared/report/runbook/formats.h"
#include "tests/support/dra.h"
#include "tests/support/scene.h"

#define LIGHT .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}, {"c", 2, 10, 3000}}
#define A100_WITH(labels) NODE("node", A100_LABELS ", " labels, "nvidia.com/gpu: 8")
#define RUNS(name) POD_WITH("dev", name, "", GPUS(1) ", nodeName: node")
#define OTHER(layout) \
    NODE("other", A100_LABELS ", nvidia.com/mig.config: " layout, "nvidia.com/gpu: 8")

/* clang-format off */
#define TWO_CLAIMS(gpu) DRA_NODE("node", gpu("", 0) gpu("", 1)) HOLDER("a", "node", A_GPU(""), "gpu-0") HOLDER("b", "node", A_GPU(""), "gpu-1"), \
    .uses = {{"", 0, 10, 3000}, {"", 1, 10, 3000}}
#define IN_POOL(name) NODE(name, GFD("NVIDIA-L4", 4, 1, "none") ", karpenter.sh/nodepool: gpus", "nvidia.com/gpu: 4")
#define ON_OTHER(name, gpu, load) {name, gpu, load, 3000, .node = "other"}
#define POOL IN_POOL("node") IN_POOL("other"), .uses = {{"a", 0, 10, 3000}, ON_OTHER("b", 0, 10), ON_OTHER("c", 1, 10)}
#define OF_API(suffix, node) POD_WITH("dev", "api-7d9c6b5f44-" suffix, "ownerReferences: [{kind: ReplicaSet, name: api-7d9c6b5f44}]", GPUS(1) ", nodeName: " node)

static const struct row {
    const char *name;
    struct scene scene;
    const char *says, *never_says;
} rows[] = {
    {.name = "the single strategy offers slices as GPUs",
     .scene = {A100("node"), LIGHT},
     .says = "a pod that expects a whole GPU may get a slice"},
    {.name = "the mixed strategy renames the resource",
     .scene = {A100_WITH("nvidia.com/mig.strategy: mixed"), LIGHT},
     .says = "from nvidia.com/gpu to nvidia.com/mig-1g.10gb"},
    {.name = "time-slicing under DRA is a claim for part of the memory",
     .scene = {TWO_CLAIMS(WHOLE_GPU)},
     .says = "it should request a claim with capacity.requests.memory: 5758Mi; it should keep 76% of its speed at its p95 load, and may keep less at rarer peaks; it is an unmanaged pod, so save its manifest and its work first.\n\n3. Let each claim choose"},
    {.name = "and is in place once the claims ask for that",
     .scene = {DRA_NODE("node", BY_MEMORY("", 0)) HOLDER("a", "node", A_GPU(PART("5758Mi")), "gpu-0"), .uses = {{"", 0, 10, 3000}}},
     .says = "already set up this way"},
    {.name = "static MIG under DRA is made by hand",
     .scene = {TWO_CLAIMS(WHOLE_A100)},
     .says = "-C -i N\n   Then delete the DRA driver's pod"},
    {.name = "dynamic MIG needs only new claims",
     .scene = {DYNAMIC_MIG_NODE("node") HOLDER("a", "node", A_SLICE("1g.10gb"), "small"), .uses = {{"", 0, 99, 3000, "1g.10gb", .node = "node"}}},
     .says = "with the profile 2g.20gb; it should keep 100% of its speed at its p95 load, and may keep less at rarer peaks; it is an unmanaged pod, so save its manifest and its work first.\n\n3. Change the claims"},
    {.name = "and is in place once they ask for the slice",
     .scene = {DYNAMIC_MIG_NODE("node") HOLDER("a", "node", A_SLICE("1g.10gb"), "small"), .uses = {{"", 0, 40, 3000, "1g.10gb", .node = "node"}}},
     .says = "already set up this way"},
    {.name = "production claims keep whole GPUs",
     .scene = {DRA_NODE("node", WHOLE_GPU("", 0)) HOLDER("a", "node", A_GPU(""), "gpu-0"), "production: {namespaces: [dev]}", {{"", 0, 10, 3000}}},
     .says = "Keep whole GPUs"},
    {.name = "a server's memory fraction",
     .scene = {WHOLE_L4("node") POD_WITH("dev", "a", "annotations: {sliceward.io/expected-gpu-memory: 4Gi}",
               "nodeName: node, containers: [{name: c, image: vllm/vllm-openai, resources: {limits: {nvidia.com/gpu: 1}}}]") RUNS("b"),
               .lists_pods = true, .uses = {{"a", 0, 10, 20500}, {"b", 1, 10, 900}}},
     .says = "; set --gpu-memory-utilization to 0.22"},
    {.name = "the command by hand",
     .scene = {A100("node"), LIGHT},
     .says = "nvidia-smi mig -cgi 19,19,19,19,19,19,19 -C"},
    {.name = "other nodes keep their stock layout",
     .scene = {A100("node") OTHER("all-2g.20gb"), LIGHT},
     .says = "all-2g.20gb:\n      - devices: \"all\"\n        mig-enabled: true\n        mig-devices:\n          \"2g.20gb\": 3"},
    {.name = "other nodes keep an earlier plan's layout",
     .scene = {A100("node") OTHER("sliceward-7-of-8-2x3g.40gb"), LIGHT},
     .says = "2x3g.40gb:\n      - devices:\n        - 0\n        - 1\n        - 2\n        - 3\n        - 4\n        - 5\n        - 6\n        mig-enabled: true"},
    {.name = "no autoscaler may delete the node while it is empty",
     .scene = {A100("node"), LIGHT},
     .says = "scale-down-disabled=true\n   $ kubectl cordon node\n"},
    {.name = "a cordon stays",
     .scene = {NODE_WITH("node", LABELS("node", A100_LABELS), "unschedulable: true", "nvidia.com/gpu: 8"), LIGHT},
     .says = "leave it cordoned"},
    {.name = "running pods come before one that may return",
     .scene = {NODE("node", GFD("NVIDIA-A100-SXM4-80GB", 3, 1, "none"), "nvidia.com/gpu: 3") RUNS("a") RUNS("b") RUNS("c"), .lists_pods = true,
               .uses = {{"a", 0, 30, 900, .from = 9}, {"b", 1, 30, 900, .from = 9}, {"c", 2, 30, 900}, {"job", 0, 90, 900, .to = 8}, {"job", 1, 90, 900, .to = 8}}},
     .says = "on 3 of its 3 GPUs"},
    {.name = "an unknown layout of another node is named",
     .scene = {A100("node") OTHER("all-balanced"), LIGHT},
     .says = "nodes use the layout \"all-balanced\""},
    {.name = "the undo step restores the current label, quoted",
     .scene = {A100_WITH("nvidia.com/mig.config: \"$(a) 'b'\""), LIGHT},
     .says = "--overwrite 'nvidia.com/mig.config=$(a) '\\''b'\\'''"},
    {.name = "an unmanaged pod would be lost",
     .scene = {A100("node"), LIGHT},
     .says = "it is an unmanaged pod"},
    {.name = "/dev/shm does not stop the drain",
     .scene = {A100("node"), LIGHT},
     .says = "kubectl drain node --ignore-daemonsets --delete-emptydir-data"},
    {.name = "a node that has long been unlabelled takes a displaced workload",
     .scene = {WHOLE_L4("node") NODE("plain", "", "nvidia.com/gpu: 1"), .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}, {"c", 2, 90, 3000}}},
     .says = "plain has enough free GPUs"},
    {.name = "a free GPU goes to only one workload, and must be large enough",
     .scene = {WHOLE_L4("node") NODE("l4", GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: 1") NODE("t4", GFD("Tesla-T4", 1, 1, "none"), "nvidia.com/gpu: 1"),
               .uses = {{"a", 0, 10, 900}, {"b", 1, 10, 900}, {"c", 2, 10, 900}, {"d", 3, 90, 20000}, {"e", 4, 90, 20000}}},
     .says = "dev/e: it has high intensity, so give it 1 GPU on another node first (no node that"},
    {.name = "a GPU that stays whole goes to only one workload",
     .scene = {NODE("node", GFD("NVIDIA-A100-SXM4-80GB-SHARED", 2, 4, "time-slicing"), "nvidia.com/gpu: 8"), .virtual_gpus = true,
               .uses = {{"prod/a", 0, 5, 900}, {"b", 0, 5, 900}, {"c", 1, 5, 900}, {"d", 0, 5, 33000}, {"e", 1, 5, 33000}, {"", 0, 15, 34800}, {"", 1, 10, 33900}}},
     .says = "dev/e: it needs more memory than a slice has, so give it 1 GPU on another node"},
    {.name = "a GPU with only some of its slices is not done",
     .scene = {NODE("node", GFD("NVIDIA-A100-SXM4-80GB", 1, 0, "none") ", nvidia.com/mig-1g.10gb.count: 2", "nvidia.com/mig-1g.10gb: 2"), .uses = {{"a", 0, 10, 900, "1g.10gb"}}},
     .says = "Its own workloads would suit MIG with 7 x 1g.10gb", .never_says = "already set up"},
    {.name = "Karpenter",
     .scene = {A100_WITH("karpenter.sh/nodepool: gpus"), LIGHT},
     .says = "in NodePool gpus"},
    {.name = "a change that frees nothing has no commands",
     .scene = {A100("node"), .uses = {{"a", 0, 10, 3000}}},
     .says = "a change would free no GPU", .never_says = "kubectl"},
    {.name = "every node of a pool changes, one after another",
     .scene = {POOL},
     .says = "scale-down-disabled-\n\n6. other: Drain the node\n"},
    {.name = "with the workloads of all of them",
     .scene = {POOL},
     .says = "Pod dev/c: it keeps requesting"},
    {.name = "and the pool's definition follows",
     .scene = {POOL},
     .says = "Set nvidia.com/device-plugin.config=sliceward-time-slicing-4 in NodePool gpus"},
    {.name = "production on another node of the pool",
     .scene = {IN_POOL("node") IN_POOL("other"), .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}, ON_OTHER("prod/api", 0, 10)}},
     .says = "prod/api must not share a GPU", .never_says = "kubectl"},
    {.name = "MPS stays MPS",
     .scene = {NODE("node", GFD("NVIDIA-L4-SHARED", 1, 4, "mps"), "nvidia.com/gpu: 4"), .uses = {{"a", 0, 99, 3000}, {"b", 0, 99, 3000}, {"c", 0, 99, 3000}}},
     .says = "sliceward-mps-2: |\n    version: \"v1\"\n    sharing:\n      mps:", .never_says = "timeSlicing"},
    {.name = "the ConfigMap has the layouts of other nodes' plans",
     .scene = {A100("node") A100("other"), .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}, ON_OTHER("c", 0, 40), ON_OTHER("d", 1, 40)}},
     .says = "sliceward-8-of-8-2x3g.40gb:"},
    {.name = "and the strategy is the one that they need",
     .scene = {A100("node") A100("other"), .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}, ON_OTHER("c", 0, 40), ON_OTHER("d", 1, 40), ON_OTHER("e", 2, 90)}},
     .says = "from nvidia.com/gpu to nvidia.com/mig-1g.10gb"},
    {.name = "a new request reaches pods on other nodes",
     .scene = {A100_WITH("nvidia.com/mig.strategy: mixed") A100("other") OF_API("bbbbb", "node") OF_API("ccccc", "other") RUNS("b"), .lists_pods = true,
               .uses = {{"api-7d9c6b5f44-bbbbb", 0, 10, 3000}, {"b", 1, 10, 3000}, ON_OTHER("api-7d9c6b5f44-ccccc", 0, 10)}},
     .says = "also applies to its 1 pod on other nodes"},
    {.name = "a pod that would lose emptyDir data is named",
     .scene = {A100("node") POD_WITH("dev", "cache", "", "nodeName: node, containers: [{name: c}], volumes: [{name: v, emptyDir: {}}]"), LIGHT},
     .says = "Pod dev/cache on node would lose the data in its emptyDir volumes.\n   Stop and decide"},
    {.name = "the node stays cordoned until it offers its replicas",
     .scene = {WHOLE_L4("node"), LIGHT},
     .says = "nvidia\\.com/gpu}=32'\n   $ kubectl uncordon node"},
    {.name = "and after the undo, until it offers its GPUs",
     .scene = {WHOLE_L4("node"), LIGHT},
     .says = "nvidia\\.com/gpu}=8'\n   $ kubectl uncordon node"},
    {.name = "NVIDIA's ClusterPolicy is named in full",
     .scene = {A100("node"), LIGHT},
     .says = "clusterpolicies.nvidia.com cluster-policy", .never_says = "clusterpolicy "},
    {.name = "a node of a fixed group changes by itself",
     .scene = {A100_WITH("eks.amazonaws.com/nodegroup: gpus"), LIGHT},
     .says = "only this node of pool gpus", .never_says = "new nodes"},
    {.name = "the fleet's plan leaves a lone node as it is",
     .scene = {A100("node"), LIGHT},
     .says = "The fleet's plan differs: it leaves this node's layout as it is."},
    {.name = "and removes an empty one",
     .scene = {A100("node") A100("other"), .uses = {ON_OTHER("a", 0, 90)}},
     .says = "The fleet's plan differs: it removes this node.", .never_says = "kubectl"},
    {.name = "it is compared for all of a pool's nodes",
     .scene = {POOL},
     .says = "The fleet's plan differs: it keeps 2 of these nodes as they are"},
    {.name = "and not mentioned where both change nothing",
     .scene = {A100("node"), .uses = {{"a", 0, 90, 3000}}},
     .says = "nothing to do", .never_says = "fleet"},
    {.name = "GKE",
     .scene = {A100_WITH("cloud.google.com/gke-accelerator: nvidia-a100-80gb"), LIGHT},
     .says = "belongs in the node pool's definition"},
    {.name = "time-slicing",
     .scene = {WHOLE_L4("node"), LIGHT},
     .says = "failRequestsGreaterThanOne: true"},
    {.name = "a new ConfigMap has a default key too",
     .scene = {WHOLE_L4("node"), LIGHT},
     .says = "replicas: 4\n  default: |\n"},
    {.name = "time-slicing moves the displaced",
     .scene = {WHOLE_L4("node"), .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}, {"c", 2, 90, 3000}}},
     .says = "Pod dev/c: it has high intensity, so give it 1 GPU on another node first (no node that it can run on has enough free whole GPUs"},
    {.name = "whole GPUs are a config with no sharing",
     .scene = {L4("node"), .uses = {{"prod/a", 0, 85, 3000}}},
     .says = "data:\n  sliceward-whole: |\n    version: \"v1\"\n\n"},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    SW_AUTO_OUTPUT struct sw_output out = {0};
    SW_AUTO_UNREF const struct sw_fleet_plan *fleet =
        sw_plan_fleet(&analysis->advice, &(struct sw_plan_options){.stage = SW_PLAN_RIGHTSIZE});
    const struct sw_node_plan plan = sw_plan_node(
        &analysis->advice, sw_find_node_advice(&analysis->advice, "node"), fleet, &out.arena);
    const struct sw_runbook runbook = sw_runbook_of(&plan, analysis->cluster, &out.arena);

    sw_runbook_write(&runbook, &out);
    assert_contains(out.text.data, row->says);
    if (row->never_says)
        assert_null(strstr(out.text.data, row->never_says));
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
