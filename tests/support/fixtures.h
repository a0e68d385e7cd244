/* fixtures.h: clusters and pods for tests, written as YAML in flow style. */
#pragma once

#include "shared/cache/cache.h"
#include "shared/codec/applied.h"
#include "shared/http/route.h"
#include "tests/support/testing.h"

#define NOW INT64_C(1800000000) /* 2027-01-15T08:00:00Z, the end of a step */

/* clang-format off */
#define NODE_WITH(name, metadata, spec, allocatable) \
    "---\n{kind: Node, metadata: {name: " name ", " metadata "}, spec: {" spec "}, status: {allocatable: {" allocatable "}}}\n"
#define LABELS(name, labels) "labels: {kubernetes.io/hostname: " name ", " labels "}"
#define NODE(name, labels, allocatable) NODE_WITH(name, LABELS(name, labels), "", allocatable)

#define GFD(product, count, replicas, strategy) \
    "nvidia.com/gpu.product: " product ", nvidia.com/gpu.count: \"" #count "\", nvidia.com/gpu.replicas: \"" #replicas \
    "\", nvidia.com/gpu.sharing-strategy: " strategy
#define A100_LABELS GFD("NVIDIA-A100-SXM4-80GB", 8, 1, "none")
#define L4_LABELS GFD("NVIDIA-L4-SHARED", 1, 4, "time-slicing")
#define A100(name) NODE(name, A100_LABELS, "nvidia.com/gpu: 8")
#define L4(name) NODE(name, L4_LABELS, "nvidia.com/gpu: 4")
#define WHOLE_L4(name) NODE(name, GFD("NVIDIA-L4", 8, 1, "none"), "nvidia.com/gpu: 8")
#define DEGRADED(name, labels, allocatable, capacity) \
    "---\n{kind: Node, metadata: {name: " name ", " LABELS(name, labels) "}, status: {allocatable: {nvidia.com/gpu: " #allocatable \
    "}, capacity: {nvidia.com/gpu: " #capacity "}}}\n"
#define GKE(name, strategy, allocatable) \
    NODE(name, "cloud.google.com/gke-accelerator: nvidia-l4, cloud.google.com/gke-gpu-sharing-strategy: " strategy \
         ", cloud.google.com/gke-max-shared-clients-per-gpu: 4", "nvidia.com/gpu: " #allocatable)
#define HAMI(name) \
    NODE_WITH(name, "annotations: {hami.io/node-nvidia-register: 'a,10,23034,100,NVIDIA-L4,0,true:b,10,23034,100,NVIDIA-L4,0,true:'}, " \
              LABELS(name, GFD("NVIDIA-L4", 2, 1, "none")), "", "nvidia.com/gpu: 20")

#define CLUSTER_POLICY(spec) \
    "---\n{apiVersion: nvidia.com/v1, kind: ClusterPolicy, metadata: {name: policy}, spec: {" spec "}, status: {namespace: operator}}\n"
#define OPERATOR_MAP(name, data) "---\n{kind: ConfigMap, metadata: {namespace: operator, name: " name "}, data: {" data "}}\n"
#define SHARING_KEY(strategy, resource, replicas) "'{sharing: {" strategy ": {resources: [{name: " resource ", replicas: " #replicas "}]}}}'"
#define PLUGIN_KEYS "whole: '', four-way: " SHARING_KEY("timeSlicing", "gpu", 4) ", mps: " SHARING_KEY("mps", "nvidia.com/gpu", 5) ", broken: '{sharing: ['"
#define OPERATOR(default_key) \
    CLUSTER_POLICY("devicePlugin: {config: {name: plugin, default: '" default_key "'}}") OPERATOR_MAP("plugin", PLUGIN_KEYS)
#define PLUGIN_KEY(name) "nvidia.com/device-plugin.config: " name

#define NAMESPACE(name, labels) "---\n{kind: Namespace, metadata: {name: " name ", labels: {" labels "}}}\n"

#define LIMITS(limits) "containers: [{name: server, resources: {limits: {" limits "}}}]"
#define GPUS(count) LIMITS("nvidia.com/gpu: " #count)
#define POD_WITH(namespace, name, metadata, spec) \
    "---\n{kind: Pod, metadata: {namespace: " namespace ", name: " name ", " metadata "}, spec: {" spec "}}\n"
#define POD(namespace, spec) POD_WITH(namespace, "new", "", spec)
#define TWO_CONTAINERS \
    "containers: [{name: a, resources: {limits: {nvidia.com/gpu: 1}}}, {name: b, resources: {limits: {nvidia.com/gpu: 1}}}]"
#define OWNER(kind, name) "ownerReferences: [{kind: " kind ", name: " name ", controller: true}]"
#define REVISION(deployment, hash) "labels: {pod-template-hash: " hash "}, " OWNER("ReplicaSet", deployment "-" hash)
#define TERMS(terms) \
    ", affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" terms "]}}}"
#define TERM(key, op, values) "{matchExpressions: [{key: " key ", operator: " op ", values: [" values "]}]}"
#define ON_L4 ", nodeSelector: {nvidia.com/gpu.product: NVIDIA-L4-SHARED}"

#define CLAIM_WITH(kind, namespace, name, spec) "---\n{kind: " kind ", metadata: {namespace: " namespace ", name: " name "}, spec: " spec "}\n"
#define DEVICES(class, config) "{devices: {requests: [{name: gpu, exactly: {deviceClassName: " class "}}], config: [" config "]}}"
#define STRATEGY(name) "{opaque: {driver: gpu.nvidia.com, parameters: {sharing: {strategy: " name "}}}}"
#define CLAIM(namespace, name, config) CLAIM_WITH("ResourceClaim", namespace, name, DEVICES("gpu.nvidia.com", config))
#define USES_CLAIM(name) "containers: [{name: server}], resourceClaims: [{name: gpu, resourceClaimName: " name "}]"
/* clang-format on */

/* Each returns something new, and fails the test on bad input. `config` may be NULL. */
const struct sw_settings *settings_of(const char *config);
struct sw_cache *cache_of(const char *config, const char *objects);
const struct sw_cluster_state *cluster_of(const char *config, const char *objects);
const void *object_of(enum sw_kind kind, const char *yaml);
struct json_object *json_of(const char *yaml);

/* Opens a copy of the text. The file is empty if that fails. */
struct sw_object_file file_of(const char *text, size_t length, enum sw_file_role role,
                              struct sw_error *err);

/* The input of `check`, as one file that is named "file". It borrows `contents`. */
#define ONE_MANIFEST(contents_) \
    (&(const sw_manifest_files){&(struct sw_manifest_file){"file", .contents = (contents_)}, 1})

/* The value at a JSON pointer: a string without its quotes, anything else as JSON, "" if absent. */
const char *text_at(struct json_object *root, const char *pointer);

/* Calls a handler as a worker would. Returns the reply. One that is not JSON comes back as
 * `{"text": ...}`. */
struct json_object *call_raw(sw_handler *handle, void *context, const char *body, size_t length,
                             enum sw_http_status *status);

/* The same, with a body written as YAML. It must get a 200. */
struct json_object *call(sw_handler *handle, void *context, const char *yaml);

/* Returns the path of a file in a folder that is removed at exit. */
const char *write_file(const char *name, const char *text);
