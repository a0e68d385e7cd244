#include "shared/engine/cost/accounts.h"
#include "shared/engine/planner/queue.h"
#include "shared/json/yaml.h"
#include "shared/report/check.h"
#include "shared/report/doctor/doctor.h"
#include "shared/report/nodes.h"
#include "shared/report/runbook/runbook.h"
#include "tests/support/scene.h"

#define LIGHT .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}, {"c", 2, 10, 3000}}
#define A100_WITH(labels) NODE("node", A100_LABELS ", " labels, "nvidia.com/gpu: 8")
#define RUNS(name) POD_WITH("dev", name, "", GPUS(1) ", nodeName: node")
#define OTHER(layout) \
    NODE("other", A100_LABELS ", nvidia.com/mig.config: " layout, "nvidia.com/gpu: 8")

/* clang-format off */
static const struct row {
    const char *name;
    struct scene scene;
    const char *says;
} plans[] = {
    {"the single strategy hands out slices as cards", {A100("node"), LIGHT}, "a pod that expects a whole card may get a slice"},
    {"the mixed strategy renames the resource", {A100_WITH("nvidia.com/mig.strategy: mixed"), LIGHT}, "from nvidia.com/gpu to nvidia.com/mig-1g.10gb"},
    {"the command by hand", {A100("node"), LIGHT}, "nvidia-smi mig -cgi 19,19,19,19,19,19,19 -C"},
    {"other nodes keep their stock layout", {A100("node") OTHER("all-2g.20gb"), LIGHT},
     "all-2g.20gb:\n        - devices: all\n          mig-enabled: true\n          mig-devices:\n            \"2g.20gb\": 3"},
    {"or an earlier plan's", {A100("node") OTHER("sliceward-7-of-8-2x3g.40gb"), LIGHT}, "2x3g.40gb:\n        - devices: [0, 1, 2, 3, 4, 5, 6]"},
    {"a cordon stays", {NODE_WITH("node", LABELS("node", A100_LABELS), "unschedulable: true", "nvidia.com/gpu: 8"), LIGHT}, "left that way"},
    {"running pods come before one that may return", {NODE("node", GFD("NVIDIA-A100-SXM4-80GB", 3, 1, "none"), "nvidia.com/gpu: 3") RUNS("a") RUNS("b") RUNS("c"), .lists_pods = true,
      .uses = {{"a", 0, 30, 900, .from = 9}, {"b", 1, 30, 900, .from = 9}, {"c", 2, 30, 900}, {"job", 0, 90, 900, .to = 8}, {"job", 1, 90, 900, .to = 8}}}, "on 3 of its 3 GPUs"},
    {"or are named", {A100("node") OTHER("all-balanced"), LIGHT}, "nodes use the layout \"all-balanced\""},
    {"the way back is today's label, quoted", {A100_WITH("nvidia.com/mig.config: \"$(a) 'b'\""), LIGHT}, "--overwrite 'nvidia.com/mig.config=$(a) '\\''b'\\'''"},
    {"a bare pod would be lost", {A100("node"), LIGHT}, "it has no controller"},
    {"/dev/shm does not stop the drain", {A100("node"), LIGHT}, "kubectl drain node --ignore-daemonsets --delete-emptydir-data"},
    {"a node that nothing has described for long takes the displaced", {WHOLE_L4("node") NODE("plain", "", "nvidia.com/gpu: 1"), .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}, {"c", 2, 90, 3000}}},
     "plain has that many free"},
    {"a free card goes to one workload, which it must hold", {WHOLE_L4("node") NODE("l4", GFD("NVIDIA-L4", 1, 1, "none"), "nvidia.com/gpu: 1") NODE("t4", GFD("Tesla-T4", 1, 1, "none"), "nvidia.com/gpu: 1"),
      .uses = {{"a", 0, 10, 900}, {"b", 1, 10, 900}, {"c", 2, 10, 900}, {"d", 3, 90, 20000}, {"e", 4, 90, 20000}}}, "dev/e: it has high intensity, so give it 1 GPU on another node first (no node has"},
    {"so does a card that stays whole", {NODE("node", GFD("NVIDIA-A100-SXM4-80GB-SHARED", 2, 4, "time-slicing"), "nvidia.com/gpu: 8"), .virtual_gpus = true,
      .uses = {{"a", 0, 5, 900}, {"b", 0, 5, 900}, {"c", 1, 5, 900}, {"d", 0, 5, 33000}, {"e", 1, 5, 33000}, {"", 0, 15, 34800}, {"", 1, 10, 33900}}}, "dev/e: it needs more memory than a slice has, so give it 1 GPU on another node"},
    {"a card with some of its slices is not done", {NODE("node", GFD("NVIDIA-A100-SXM4-80GB", 1, 0, "none") ", nvidia.com/mig-1g.10gb.count: 2", "nvidia.com/mig-1g.10gb: 2"), .uses = {{"a", 0, 10, 900, "1g.10gb"}}}, "Use MIG on node"},
    {"Karpenter", {A100_WITH("karpenter.sh/nodepool: gpus"), LIGHT}, "in NodePool gpus"},
    {"GKE", {A100_WITH("cloud.google.com/gke-accelerator: nvidia-a100-80gb"), LIGHT}, "belongs in the node pool's definition"},
    {"time-slicing", {WHOLE_L4("node"), LIGHT}, "failRequestsGreaterThanOne: true"},
    {"never a lone key", {WHOLE_L4("node"), LIGHT}, "replicas: 4\n  default: |\n"},
    {"time-slicing moves the displaced", {WHOLE_L4("node"), .uses = {{"a", 0, 10, 3000}, {"b", 1, 10, 3000}, {"c", 2, 90, 3000}}},
     "Pod dev/c: it has high intensity, so give it 1 GPU on another node first (no node has that many whole GPUs free"},
    {"whole cards are a config with no sharing", {L4("node"), .uses = {{"a", 0, 85, 3000}}}, "data:\n  sliceward-whole: |\n    version: v1\n\n"},
}, diagnoses[] = {
    {"no GPUs", {""}, "No node offers a GPU"},
    {"no series", {A100("node")}, "DCGM_FI_DEV_GPU_UTIL"},
    {"no free memory", {A100("node"), LIGHT}, "DCGM_FI_DEV_FB_FREE"},
    {"no activity for slices", {NODE("node", A100_LABELS, "nvidia.com/mig-1g.10gb: 7"), .uses = {{"a", 0, NAN, 900, "1g.10gb"}}}, "PROF_GR_ENGINE_ACTIVE"},
    {"one node lacks a series", {A100("node"), .uses = {{"a", 0, 10, NAN}}}, "node (DCGM_FI_DEV_FB_USED)"},
    {"no pod labels", {A100("node") POD("dev", GPUS(1) ", nodeName: node"), .uses = {{"", 0, 10, 900}}}, "DCGM_EXPORTER_KUBERNETES=true"},
    {"a renamed resource", {NODE("node", L4_LABELS, "nvidia.com/gpu.shared: 4") POD("dev", LIMITS("nvidia.com/gpu.shared: 1") ", nodeName: node"), .uses = {{"", 0, 10, 900}}},
     "NVIDIA_RESOURCE_NAMES"},
    {"one pod named on a shared card", {L4("node") RUNS("a") RUNS("b"), .lists_pods = true, .uses = {{"a", 0, 10, 900}}}, "KUBERNETES_VIRTUAL_GPUS=true"},
    {"not production, in any letter case", {NAMESPACE("prod-eu", "sliceward.io/production: 'False'")}, "ok: policy"},
    {"a node that nothing describes", {NODE("node", "", "nvidia.com/gpu: 4")}, "Nothing describes"},
    {"one replica", {"---\n{kind: ConfigMap, metadata: {name: a}, data: {a: '{version: v1, sharing: {mps: {resources: [{replicas: 1}]}}}'}}"}, "fewer than 2 replicas"},
    {"a shared pool with no limit", {L4("node")}, "no namespace has a cap or a quota"},
    {"a quota will do", {L4("node") "---\n{kind: ResourceQuota, metadata: {name: a}, spec: {hard: {requests.nvidia.com/gpu: 2}}}"}, "ok: policy"},
};
/* clang-format on */

static void assert_shows(struct json_object *result, const struct sw_layouts *layouts,
                         const char *part)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    sw_output_format(result, SW_FORMAT_TABLE, layouts, &text);
    json_object_put(result);
    assert_contains(text.data, part);
}

static void test_plan(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);

    assert_shows(sw_plan(analysis, "node", &(struct sw_error){0}), &sw_plan_layouts, row->says);
}

static void test_diagnosis(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    bool failed;

    assert_shows(sw_doctor(analysis, SW_CHECK_ALL, &failed), &sw_doctor_layouts, row->says);
}

/* Each reserves 12 of the card's 48 hours. One does a quarter of the work, so it pays for
 * half of 12 and half of a quarter of 24. */
static void replicas_are_charged_by_reservation_and_use(void **state)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene){
        NODE("node", L4_LABELS ", node.kubernetes.io/instance-type: g6", "nvidia.com/gpu: 4"),
        "prices: {instanceTypes: {g6: {onDemand: 2}}}",
        {{"a/p", 0, 10, 1000}, {"b/p", 0, 30, 1000}, {"", 0, 40, 2000}},
        .virtual_gpus = true});
    SW_CLEANUP(sw_accounts_done) struct sw_accounts accounts = accounts_of(analysis, NULL);

    assert_near(accounts.owners.items[0]->replica_hours, 9);
    assert_near(accounts.owners.items[1]->cost, 30);
    assert_near(accounts.unallocated.cost, 48);
    assert_near(accounts.bill, 96);
    assert_near(accounts.active_hours, 19.2);
    assert_near(accounts.cost_per_active_hour, 5);
}

#define STARTED_AN_HOUR_AGO(namespace, resource) \
    POD_WITH(namespace, "p", "creationTimestamp: '2027-01-15T07:05:00Z'", \
             LIMITS(resource ": 1") ", nodeName: node")

static void a_name_that_comes_back_pays_for_what_it_held_each_time(void **state)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene){
        NODE("node", GFD("NVIDIA-A100-SXM4-80GB", 8, 1, "none"), "nvidia.com/mig-1g.10gb: 56")
            STARTED_AN_HOUR_AGO("a", "nvidia.com/mig-1g.10gb"),
        .lists_pods = true,
        .uses = {{"a/p", 0, 10, 900, .to = 24},
                 {"a/p", 1, 10, 900, "1g.10gb", .from = 565},
                 {"b/p", 2, 10, 900, .to = 12},
                 {"c/p", 2, 10, 900, .from = 14, .to = 553},
                 {"", 2, 0, 0, .from = 13, .to = 564},
                 {"b/p", 2, 10, 900, .from = 565}}});
    SW_CLEANUP(sw_accounts_done) struct sw_accounts accounts = accounts_of(analysis, NULL);

    assert_near(accounts.owners.items[0]->whole_hours, 2);
    assert_near(accounts.owners.items[0]->mig_hours, 1.0 / 7);
    assert_near(accounts.owners.items[1]->whole_hours, 2);
    assert_near(accounts.owners.items[2]->whole_hours, 45);
}

static void fractions_pay_for_the_gpu_that_kai_reserves(void **state)
{
#define HALF(namespace) \
    POD_WITH(namespace, "p", "annotations: {gpu-fraction: '0.5'}", GPUS(0) ", nodeName: node")
    SW_AUTO_UNREF const struct sw_analysis *analysis =
        scene_advice(&(struct scene){WHOLE_L4("node") HALF("a") HALF("b"),
                                     .uses = {{"kai-resource-reservation/holder", 0, 40, 900}}});
    SW_CLEANUP(sw_accounts_done) struct sw_accounts accounts = accounts_of(analysis, NULL);

    assert_int_equal(accounts.owners.count, 2);
    assert_near(accounts.owners.items[0]->replica_hours, 24);
}

static void cost_per_active_hour_counts_only_time_with_data(void **state)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene){
        NODE("node", L4_LABELS ", node.kubernetes.io/instance-type: g6", "nvidia.com/gpu: 4"),
        "prices: {instanceTypes: {g6: {onDemand: 2}}}",
        {{"a", 0, 50, 1000, .from = 433}}});
    SW_CLEANUP(sw_accounts_done) struct sw_accounts accounts = accounts_of(analysis, NULL);

    assert_near(accounts.coverage_percent, 25);
    assert_near(accounts.cost_per_active_hour, 4);
}

static void a_node_with_no_price_blanks_no_savings_unless_it_frees_gpus(void **state)
{
#define IN_POOL(name, labels) \
    NODE(name, A100_LABELS ", karpenter.sh/nodepool: p" labels, "nvidia.com/gpu: 8")
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&(struct scene){
        IN_POOL("node", ", node.kubernetes.io/instance-type: p4") IN_POOL("other", ""),
        "prices: {instanceTypes: {p4: {onDemand: 8}}}", LIGHT});
    SW_AUTO_JSON struct json_object *result = sw_report_nodes(analysis);

    assert_string_equal(text_at(result, "/pools/0/monthlySavingsUSD"), "1460");
}

#define NODE_THAT(spec) \
    NODE_WITH("node", LABELS("node", A100_LABELS), spec, "nvidia.com/gpu: 8") POD("dev", GPUS(1))

static const struct queue_row {
    const char *name, *objects;
    double stranded;
} queues[] = {
    {"a pending pod can use a free node", NODE_THAT(""), 0},
    {"but not a cordoned one", NODE_THAT("unschedulable: true"), 8},
    {"the rest of a card that HAMi divides",
     HAMI("node") POD_WITH("dev", "a", "",
                           LIMITS("nvidia.com/gpu: 2, nvidia.com/gpucores: 10") ", nodeName: node")
         POD("dev", GPUS(1)),
     1.8},
    {"nor one that is not ready",
     NODE_THAT("taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]"), 8},
};

static void test_queue(void **state)
{
    const struct queue_row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, row->objects);

    assert_near(sw_queue_of(cluster, NOW).stranded_gpus, row->stranded);
}

#define GENERATED_POD "---\n{kind: Pod, metadata: {generateName: a-}, spec: {" GPUS(1) "}}\n"
#define GENERATED_JOB \
    "---\n{kind: Job, metadata: {generateName: a-}, spec: {template: {spec: {" GPUS(1) "}}}}\n"

static void objects_with_generated_names_each_count_against_a_cap(void **state)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of("replicaCap: 1", L4("node"));

    for (const char *const *text =
             SW_TEXTS(GENERATED_POD GENERATED_POD, GENERATED_JOB GENERATED_JOB);
         *text; text++) {
        struct sw_error err = {0};
        SW_AUTO_JSON struct json_object *documents = sw_yaml_parse(*text, strlen(*text), &err);
        const sw_manifest_files files = {&(struct sw_manifest_file){"file", documents}, 1};
        bool denied;
        SW_AUTO_JSON struct json_object *result =
            sw_check(cluster, &files, "dev", NOW, &denied, &err);

        assert_string_equal(text_at(result, "/items/0/verdict"), "allow");
        assert_string_equal(text_at(result, "/items/1/verdict"), "deny");
        assert_string_equal(text_at(result, "/items/1/name"), "a-");
        assert_string_equal(text_at(result, "/missingNamespaces"), "[\"dev\"]");
    }
}

int main(void)
{
    ADD_ROWS(plans, test_plan);
    ADD_ROWS(diagnoses, test_diagnosis);
    ADD_TEST(replicas_are_charged_by_reservation_and_use);
    ADD_TEST(cost_per_active_hour_counts_only_time_with_data);
    ADD_ROWS(queues, test_queue);
    ADD_TEST(a_node_with_no_price_blanks_no_savings_unless_it_frees_gpus);
    ADD_TEST(objects_with_generated_names_each_count_against_a_cap);
    ADD_TEST(a_name_that_comes_back_pays_for_what_it_held_each_time);
    ADD_TEST(fractions_pay_for_the_gpu_that_kai_reserves);
    return run_added();
}
