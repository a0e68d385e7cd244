/* What `check` reports as not judged, and what it passes over. */
#include "shared/codec/applied.h"
#include "tests/support/fixtures.h"

/* clang-format off */
#define CUSTOM(spec) "{kind: App, spec: {" spec "}}"
#define KIND(kind, spec) "{kind: " kind ", spec: {" spec "}}"
#define FILE_OF(text) "{kind: ConfigMap, data: {a: '" text "'}}"
#define TEMPLATE(spec) "template: {spec: {" spec "}}"

static const struct row {
    const char *name, *object;
    const char *found; /* "pod" for each GPU pod, and then what each stray request names */
} rows[] = {
    /* Fields */
    {"a resource", CUSTOM("resources: {limits: {nvidia.com/gpu: 1}, requests: {nvidia.com/gpu: 1}}"), "nvidia.com/gpu"},
    {"a mechanism that we do not know", CUSTOM("extraLimits: {a.io/gpu-mem: 4}"), "a.io/gpu-mem"},
    {"a MIG device", CUSTOM("limits: {nvidia.com/mig-1g.10gb: '1'}"), "nvidia.com/mig-1g.10gb"},
    {"Spark's name and quantity", CUSTOM("executor: {gpu: {name: nvidia.com/gpu, quantity: 2}}"), "nvidia.com/gpu"},
    {"Spark's properties", CUSTOM("sparkConf: {spark.executor.resource.gpu.amount: '1'}"), "\"spark.executor.resource.gpu.amount: 1\""},
    {"counts", CUSTOM("gpus: 2, a: {numGPUsPerNode: 8}, b: {gpu_count: '1'}"), "\"gpus: 2\" \"numGPUsPerNode: 8\" \"gpu_count: 1\""},
    {"a switch", CUSTOM("useGpu: true"), "\"useGpu: true\""},
    {"a group", CUSTOM("gpu: {count: 2, type: a}"), "\"gpu: 2\""},
    {"a list of groups", CUSTOM("guestAccelerators: [{type: nvidia-l4}]"), "\"guestAccelerators: nvidia-l4\""},
    {"a model", CUSTOM("accelerators: 'A100:4'"), "\"accelerators: A100:4\""},
    {"a parameter", CUSTOM("parameters: [{name: gpus, value: '2'}]"), "\"gpus: 2\""},
    {"KAI's annotation", CUSTOM("driver: {annotations: {gpu-fraction: '0.5'}}"), "gpu-fraction"},
    {"a claim", CUSTOM("resourceClaims: [{resourceClaimTemplateName: a}]"), "\"resourceClaimTemplateName: a\""},
    {"a virtual machine", KIND("VirtualMachine", "devices: {gpus: [{deviceName: nvidia.com/GA102GL_A10}]}"), "\"gpus: nvidia.com/GA102GL_A10\""},
    {"beside a pod that was judged", CUSTOM("head: {" TEMPLATE(GPUS(1)) "}, workers: {gpus: 2}"), "pod \"gpus: 2\""},
    {"a monitor's own container", KIND("ModelMonitor", "gpus: all, resources: {limits: {nvidia.com/gpu: 2}}"), "nvidia.com/gpu"},
    {"beside nodeLabels", CUSTOM("values: {nodeLabels: {}, worker: {resources: {limits: {nvidia.com/gpu: 2}}}}"), "nvidia.com/gpu"},
    {"a pool of workers", CUSTOM("pools: [{nodeLabels: {gpu: 'true'}, resources: {limits: {nvidia.com/gpu: 2}}}]"), "nvidia.com/gpu"},

    /* Resources that a config may have renamed */
    {"in a template", CUSTOM(TEMPLATE(LIMITS("a.io/card: 1"))), "extended"},
    {"in a pod's init container", "{apiVersion: v1, kind: Pod, spec: {containers: [{}], initContainers: [{resources: {requests: {a.io/card: 1}}}]}}", "extended"},
    {"not the built-in ones", CUSTOM(TEMPLATE(LIMITS("cpu: 1, hugepages-2Mi: 2Mi"))), ""},

    /* Instance types */
    {"Azure's", "{kind: Workspace, resource: {instanceType: Standard_NC24ads_A100_v4}}", "\"instanceType: Standard_NC24ads_A100_v4\""},
    {"AWS's", CUSTOM("instanceTypes: [m5.large, g5.xlarge], instance_type: ml.p4d.24xlarge"), "\"instanceTypes: g5.xlarge\" \"instance_type: ml.p4d.24xlarge\""},
    {"Google's", CUSTOM("machineType: a2-highgpu-1g, b: {machineType: g2-standard-4}"), "\"machineType: a2-highgpu-1g\" \"machineType: g2-standard-4\""},
    {"a profile", CUSTOM("resourceProfile: 'nvidia-gpu-l4:1'"), "\"resourceProfile: nvidia-gpu-l4:1\""},
    {"types with no GPU", CUSTOM("instanceTypes: [m6g.large, Standard_D4s_v5, n2-standard-4, db.r6g.large, gp3, p1]"), ""},

    /* Strings */
    {"JSON", CUSTOM("patch: '{\"limits\":{\"nvidia.com/gpu\":\"2\"}}'"), "nvidia.com/gpu"},
    {"JSON in JSON", CUSTOM("patch: '{\"a\":\"{\\\"nvidia.com/gpu\\\": \\\"2\\\"}\"}'"), "nvidia.com/gpu"},
    {"YAML with a placeholder", CUSTOM("patch: \"limits:\\n  nvidia.com/gpu: {{inputs.gpus}}\""), "nvidia.com/gpu"},
    {"a JSON pointer", CUSTOM("path: /spec/containers/0/resources/limits/nvidia.com~1gpu"), "nvidia.com/gpu"},
    {"Helm's parameter", CUSTOM("name: 'resources.limits.nvidia\\.com/gpu'"), "nvidia.com/gpu"},
    {"a flag", CUSTOM("entrypoint: submit --num-gpus 2"), "\"num-gpus: 2\""},
    {"an instance type", CUSTOM("values: 'instanceType: p5.48xlarge'"), "\"instanceType: p5.48xlarge\""},
    {"a file in a ConfigMap", FILE_OF("limits = {\"nvidia.com/gpu\": \"1\"}"), "nvidia.com/gpu"},
    {"after a # in a string", FILE_OF("{\"d\": \"job #1\", \"limits\": {\"nvidia.com/gpu\": 2}}"), "nvidia.com/gpu"},
    {"after a # and an escaped quote", FILE_OF("{\"d\": \"5\\\" #1\", \"nvidia.com/gpu\": 2}"), "nvidia.com/gpu"},
    {"after a # in single quotes", FILE_OF("{d: ''job #1'', nvidia.com/gpu: 2}"), "nvidia.com/gpu"},
    {"a launcher's arguments", KIND("Job", TEMPLATE("containers: [{args: ['run --limits=nvidia.com/gpu=1']}]")), "nvidia.com/gpu"},

    /* What only looks like a pod */
    {"a placeholder for a count", CUSTOM(TEMPLATE(GPUS('${GPUS}'))), "nvidia.com/gpu"},
    {"a placeholder for memory", CUSTOM(TEMPLATE(LIMITS("memory: '{{a}}'"))), ""},
    {"a template after one that cannot be read", CUSTOM("a: {" LIMITS("memory: '?*'") "}, b: {" GPUS(1) "}"), "pod"},
    {"a list of other containers", CUSTOM("containers: [{name: a, resources: [b], env: {c: d}}]"), ""},
    {"a policy's pattern", "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, spec: {pattern: {spec: {" GPUS(2) "}}}}", ""},
    {"the GPU Operator's policy", "{apiVersion: nvidia.com/v1, kind: ClusterPolicy, spec: {gpus: all}}", ""},
    {"a policy that we do not know", "{apiVersion: a.io/v1, kind: TrainingPolicy, spec: {" TEMPLATE(GPUS(2)) "}}", "nvidia.com/gpu"},
    {"a group that only ends like a policy's", "{apiVersion: notkyverno.io/v1, kind: App, spec: {" TEMPLATE(GPUS(2)) "}}", "pod"},
    {"a Gatekeeper mutation", "{apiVersion: mutations.gatekeeper.sh/v1, kind: Assign, spec: {value: {" GPUS(2) "}}}", ""},

    /* No request */
    {"none", CUSTOM("gpus: 0, useGpu: false, gpuType: '', limits: {nvidia.com/gpu: 0}, patch: 'nvidia.com/gpu: \"0\"'"), ""},
    {"a group that is off", CUSTOM("gpu: {enabled: false, number: 1, type: nvidia}"), ""},
    {"other settings", CUSTOM("gpuMemoryUtilization: 0.9, gpuLayers: 30, disableGpu: true, image: 'a/gpu:1.2.3-b', accelerator: tpu-v5"), ""},
    {"a node", "{kind: Node, metadata: {labels: {nvidia.com/gpu.count: '8'}}, status: {capacity: {nvidia.com/gpu: 8}}}", ""},
    {"quotas", KIND("ElasticQuota", "max: {nvidia.com/gpu: 8}") "\n---\n" KIND("Profile", "resourceQuotaSpec: {hard: {requests.nvidia.com/gpu: 2}}"), ""},
    {"Kueue's queue", KIND("ClusterQueue", "resources: [{name: nvidia.com/gpu, nominalQuota: 8}]"), ""},
    {"what makes nodes", KIND("AWSMachineTemplate", "instanceType: g5.xlarge") "\n---\n" KIND("NodePool", "limits: {nvidia.com/gpu: 8}"), ""},
    {"a pool in sliceward's config", "pools: [{nodeLabels: {a: b}, resources: {nvidia.com/gpu: 4}}]", ""},
    {"a node's labels", "{nvidia.com/gpu.count: '8', nvidia.com/gpu.memory: '81920'}", ""},
    {"a schema", KIND("CustomResourceDefinition", "default: {nvidia.com/gpu: 1}"), ""},
    {"a dashboard", FILE_OF("{\"expr\": \"sum(requests{resource=\\\"nvidia.com/gpu\\\", gpu=\\\"1\\\"}) > 0\"}"), ""},
    {"the device plugin's config", FILE_OF("resources: [{name: nvidia.com/gpu, replicas: 4}]"), ""},
    {"a program's config", FILE_OF("num_gpus: 2"), ""},
    {"a comment", FILE_OF("limits: {} # nvidia.com/gpu: 1"), ""},
    {"a comment after a string", FILE_OF("it''s: \"a\\\\\" # nvidia.com/gpu: 1"), ""},
    {"tolerations and taints", CUSTOM("tolerations: [{key: nvidia.com/gpu, value: '1'}], a: {key: nvidia.com/gpu, value: '1'}, b: 'nvidia.com/gpu=1:NoSchedule'"), ""},
    {"a selector", KIND("DaemonSet", TEMPLATE("containers: [{args: [--gpus=2]}], nodeSelector: {gpu: 'true', instance-type: g5.xlarge}")), ""},
    {"a copy of the object", "{kind: App, metadata: {annotations: {last: '{\"nvidia.com/gpu\":1}'}}}", ""},
    {"Ray's own counts", CUSTOM("serve: 'num_gpus: 1', groups: [{rayStartParams: {num-gpus: '1'}, " TEMPLATE(GPUS(1)) "}]"), "pod"},
    {"a template's own annotation", CUSTOM("template: {metadata: {annotations: {gpu-fraction: '0.5'}}, spec: {containers: [{}]}}"), "pod"},
};
/* clang-format on */

static void on_pod(void *found, const struct sw_origin *origin, const struct sw_pod *pod,
                   const struct sw_json *spec)
{
    sw_buf_separate(found, " ");
    sw_buf_add(found, "pod");
}

static void on_extended_pod(void *found, const struct sw_origin *origin, const struct sw_json *spec)
{
    sw_buf_separate(found, " ");
    sw_buf_add(found, "extended");
}

static void on_request(void *found, const struct sw_origin *origin,
                       const struct sw_stray_request *request)
{
    sw_buf_separate(found, " ");
    sw_buf_add(found, request->what);
}

static void test_row(void **state)
{
    const struct row *row = *state;
    struct sw_error err = {0};
    SW_AUTO_BUF struct sw_buf found = {0};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, L4("l4"));
    SW_AUTO_OBJECT_FILE struct sw_object_file contents =
        file_of(row->object, strlen(row->object), SW_FILE_MANIFEST, &err);
    const struct sw_applied_visitor visitor = {.pod = on_pod,
                                               .extended_pod = on_extended_pod,
                                               .stray_request = on_request,
                                               .context = &found};

    sw_manifests_apply(&cluster, ONE_MANIFEST(contents), "dev", NOW, &visitor, &err);
    assert_string_equal(err.message, "");
    assert_string_equal(sw_buf_text(&found), row->found);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
