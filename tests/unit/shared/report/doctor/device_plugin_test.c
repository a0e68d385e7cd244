#include "shared/report/doctor/doctor.h"
#include "tests/support/scene.h"

/* clang-format off */
#define POLICY(spec) "---\n{kind: ClusterPolicy, apiVersion: nvidia.com/v1, metadata: {name: p}, spec: {" spec "}, status: {namespace: op}}\n"
#define DEFAULT_KEY(key) POLICY("devicePlugin: {config: {name: plugin, default: '" key "'}}")
#define MAP(name, data) "---\n{kind: ConfigMap, metadata: {namespace: op, name: " name "}, data: {" data "}}\n"
#define SHARES(how, options, replicas) \
    "'{sharing: {" how ": {failRequestsGreaterThanOne: true, " options "resources: [{name: gpu, replicas: " #replicas "}]}}}'"
#define KEYS MAP("plugin", "whole: '', two: " SHARES("timeSlicing", "", 2) ", four: " SHARES("timeSlicing", "", 4) \
                           ", mps: " SHARES("mps", "", 4) ", renamed: " SHARES("timeSlicing", "renameByDefault: true, ", 4))
#define USES(key) ", nvidia.com/device-plugin.config: " key
#define MIG(strategy, layout, state) ", nvidia.com/mig.strategy: " strategy ", nvidia.com/mig.config: " layout ", nvidia.com/mig.config.state: " state
#define INVALID GFD("NVIDIA-A30-MIG-INVALID", 0, 0, "''")
#define SLICED(gpus, replicas) GFD("NVIDIA-A30", gpus, replicas, "none") MIG("mixed", "mine", "success") \
    ", nvidia.com/mig-1g.6gb.count: '4', nvidia.com/mig-1g.6gb.replicas: '1', nvidia.com/mig-1g.6gb.product: NVIDIA-A30-MIG-1g.6gb"
#define LAYOUT(entries) POLICY("") MAP("default-mig-parted-config", "config.yaml: '{mig-configs: {mine: [" entries "]}}'")
#define SEEN(index, ...) {"", index, 10, 900, .model = "NVIDIA L4", __VA_ARGS__}

static const struct row {
    const char *name;
    struct scene scene;
    const char *says; /* a part of the only finding; NULL if there must be none */
} rows[] = {
    {.name = "a GPU has dropped out of allocatable",
     .scene = {DEGRADED("node", A100_LABELS, 7, 8), .uses = {{"", 0, 0, 0, .xid_step = SCENE_STEPS}}},
     .says = "dropped out of allocatable. node (7 of 8 nvidia.com/gpu allocatable, Xid 79)"},
    {.name = "and out of the label", .scene = {DEGRADED("node", GFD("NVIDIA-L4", 7, 1, "none"), 7, 8)}, .says = "unhealthy"},
    {.name = "an unhealthy shared GPU is no contradiction",
     .scene = {DEGRADED("node", GFD("NVIDIA-L4-SHARED", 2, 2, "time-slicing"), 2, 4) DEFAULT_KEY("two") KEYS}, .says = "unhealthy"},
    {.name = "nothing is allocatable", .scene = {DEGRADED("node", A100_LABELS, 0, 8)}, .says = "not running"},
    {.name = "the plugin was turned off", .scene = {NODE("node", A100_LABELS ", nvidia.com/gpu.deploy.device-plugin: 'false'", "")}},
    {.name = "the GPUs go to virtual machines", .scene = {NODE("node", A100_LABELS ", nvidia.com/gpu.workload.config: vm-passthrough", "")}},
    {.name = "a GPU has left capacity too", .scene = {DEGRADED("node", A100_LABELS, 7, 7)}, .says = "a GPU is missing"},
    {.name = "a GPU has stopped reporting",
     .scene = {NODE("node", GFD("NVIDIA-L4", 2, 1, "none"), "nvidia.com/gpu: 2"), .uses = {SEEN(0, ), SEEN(1, .to = SCENE_STEPS - 4)}},
     .says = "still offered. node (1 of 2 GPUs report)"},
    {.name = "a GPU that never reported", .scene = {WHOLE_L4("node"), .uses = {SEEN(0, )}}},
    {.name = "a GPU that was replaced",
     .scene = {L4("node"), .uses = {SEEN(0, .to = SCENE_STEPS - 4), SEEN(1, .from = SCENE_STEPS - 2)}}},
    {.name = "an unlabelled node offers more than DCGM shows",
     .scene = {NODE("node", "", "nvidia.com/gpu: 4"), .uses = {SEEN(0, )}}, .says = "probably shared"},
    {.name = "two models that the series show",
     .scene = {NODE("node", GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: 2"), .uses = {SEEN(0, ), {"", 1, 0, 0, .model = "Tesla T4"}}}},
    {.name = "HAMi", .scene = {HAMI("node") DEFAULT_KEY("whole") KEYS}},

    {.name = "HAMi under a default that shares", .scene = {HAMI("node") DEFAULT_KEY("four") KEYS}},
    {.name = "the operands were turned off",
     .scene = {NODE("node", A100_LABELS ", nvidia.com/gpu.deploy.operands: 'false'", "") DEFAULT_KEY("four") KEYS}},

    {.name = "the default config is loaded", .scene = {L4("node") NODE("cpu", "", "") DEFAULT_KEY("four") KEYS}},
    {.name = "it has other replicas", .scene = {L4("node") DEFAULT_KEY("two") KEYS}, .says = "not loaded the default config"},
    {.name = "it does not share", .scene = {L4("node") DEFAULT_KEY("whole") KEYS}, .says = "node (whole)"},
    {.name = "it shares, and the node does not", .scene = {WHOLE_L4("node") DEFAULT_KEY("four") KEYS}, .says = "node (four)"},
    {.name = "it has another strategy", .scene = {L4("node") DEFAULT_KEY("mps") KEYS}, .says = "node (mps)"},
    {.name = "it renames", .scene = {L4("node") DEFAULT_KEY("renamed") KEYS}, .says = "node (renamed)"},
    {.name = "only the capacity shows it", .scene = {NODE("node", "", "nvidia.com/gpu: 2") DEFAULT_KEY("four") KEYS}, .says = "node (four)"},
    {.name = "a label overrides it", .scene = {NODE("node", L4_LABELS USES("four"), "nvidia.com/gpu: 4") DEFAULT_KEY("two") KEYS}},
    {.name = "it does not apply to slices", .scene = {NODE("node", SLICED(1, 0), "nvidia.com/mig-1g.6gb: 4") DEFAULT_KEY("four") KEYS}},
    {.name = "it names no key", .scene = {L4("node") NODE("cpu", "", "") DEFAULT_KEY("typo") KEYS}, .says = "node (typo) Correct devicePlugin.config.default"},
    {.name = "a label with no ConfigMap to name",
     .scene = {NODE("node", A100_LABELS USES("four"), "nvidia.com/gpu: 8") POLICY("") KEYS}, .says = "has no effect"},
    {.name = "the operator does not fall back on an only key",
     .scene = {A100("node") DEFAULT_KEY("") MAP("plugin", "four: " SHARES("timeSlicing", "", 4))}},
    {.name = "without the operator, either of two ConfigMaps may be in use",
     .scene = {NODE("a", L4_LABELS USES("four"), "nvidia.com/gpu: 4") NODE("b", GFD("NVIDIA-L4-SHARED", 1, 2, "time-slicing") USES("four"), "nvidia.com/gpu: 2")
               KEYS MAP("other", "whole: '', four: " SHARES("timeSlicing", "", 2))}},
    {.name = "a config that cannot be read",
     .scene = {L4("node") DEFAULT_KEY("a") MAP("plugin", "a: 'version: v2'")}, .says = "cannot read the device plugin config of these nodes. node (a: "},
    {.name = "sharing with no resource",
     .scene = {DEFAULT_KEY("") MAP("plugin", "a: '{sharing: {mps: {}}}'")}, .says = "share no resource"},

    {.name = "a stock mixed layout under single", .scene = {NODE("node", INVALID MIG("single", "all-balanced", "success"), "")},
     .says = "mixed MIG layout under the single strategy"},
    {.name = "slices beside whole GPUs under single",
     .scene = {NODE("node", INVALID MIG("single", "mine", "success"), "") LAYOUT("{devices: [0], mig-devices: {1g.6gb: 4}}, {devices: [1]}")},
     .says = "mixed MIG layout under the single strategy"},
    {.name = "the same with no GPU labels",
     .scene = {NODE("node", "a: b" MIG("single", "mine", "success"), "") LAYOUT("{devices: all, mig-devices: {1g.6gb: 2, 2g.12gb: 1}}")},
     .says = "mixed MIG layout under the single strategy"},
    {.name = "a layout that does not explain the label",
     .scene = {NODE("node", INVALID MIG("single", "mine", "success"), "") LAYOUT("{devices: all, mig-devices: {1g.6gb: 4, 2g.12gb: 0}}")},
     .says = "not all cut into slices of one profile"},
    {.name = "the mixed strategy is not loaded",
     .scene = {NODE("node", INVALID MIG("single", "all-balanced", "success"), "") POLICY("mig: {strategy: mixed}")}, .says = "still run with the single one"},
    {.name = "MIG with no slices", .scene = {NODE("node", INVALID MIG("single", "all-enabled", "success"), "")}, .says = "no slices"},
    {.name = "the manager failed", .scene = {NODE("node", INVALID MIG("single", "all-balanced", "failed"), "")}, .says = "manager failed"},
    {.name = "the manager is at work", .scene = {NODE("node", A100_LABELS MIG("single", "all-balanced", "pending"), "")}, .says = "still changing"},
    {.name = "a uniform layout under single",
     .scene = {NODE("node", GFD("NVIDIA-A30-MIG-1g.6gb", 4, 1, "none") MIG("single", "all-1g.6gb", "success"), "nvidia.com/gpu: 4")}},
    {.name = "slices under none",
     .scene = {NODE("node", A100_LABELS MIG("none", "all-1g.10gb", "success"), "nvidia.com/gpu: 8")}, .says = "under the strategy none"},

    {.name = "slices beside a whole GPU", .scene = {NODE("node", SLICED(2, 1), "nvidia.com/gpu: 1, nvidia.com/mig-1g.6gb: 4")}},
    {.name = "a whole GPU is left after all were sliced",
     .scene = {NODE("node", SLICED(1, 0), "nvidia.com/gpu: 1, nvidia.com/mig-1g.6gb: 4") DEFAULT_KEY("four") KEYS},
     .says = "fails to start. node (nvidia.com/gpu)"},
    {.name = "or after one was", .scene = {NODE("node", SLICED(2, 1), "nvidia.com/gpu: 2, nvidia.com/mig-1g.6gb: 4")},
     .says = "fails to start. node (nvidia.com/gpu)"},
    {.name = "a profile of an earlier layout", .scene = {NODE("node", SLICED(1, 0), "nvidia.com/mig-2g.12gb: 2, nvidia.com/mig-1g.6gb: 4")},
     .says = "fails to start. node (nvidia.com/mig-2g.12gb)"},
    {.name = "the name from before renaming",
     .scene = {NODE("node", GFD("NVIDIA-L4", 1, 4, "time-slicing"), "nvidia.com/gpu: 1, nvidia.com/gpu.shared: 4")},
     .says = "fails to start. node (nvidia.com/gpu)"},
    {.name = "that name in capacity alone",
     .scene = {"---\n{kind: Node, metadata: {name: node, " LABELS("node", GFD("NVIDIA-L4", 1, 4, "time-slicing")) "}, status: "
               "{allocatable: {nvidia.com/gpu.shared: 4}, capacity: {nvidia.com/gpu: 1, nvidia.com/gpu.shared: 4}}}\n"}},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    struct sw_doctor_check check = {analysis, analysis->cluster, .arena = &arena};
    const char *found = "";
    size_t count = 0;

    sw_check_device_plugin(&check);
    SW_EACH (problem, check.problems) {
        SW_EACH (subject, problem->subjects) {
            found = sw_arena_printf(&arena, "%s%s %s %s\n", found, problem->message, *subject,
                                    problem->fix);
            count++;
        }
    }
    if (count != (row->says ? 1 : 0))
        fail_msg("%zu findings: %s", count, found);
    if (row->says)
        assert_contains(found, row->says);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
