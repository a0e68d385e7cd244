#include "shared/codec/kinds.h"

#include "shared/codec/decoders.h"
#include "shared/codec/fields.h"
#include "shared/codec/pod.h"
#include "shared/codec/pool_source.h"

#define DRA_VERSIONS \
    SW_TEXTS("resource.k8s.io/v1", "resource.k8s.io/v1beta2", "resource.k8s.io/v1beta1")

#define CLUSTER_API_VERSIONS SW_TEXTS("cluster.x-k8s.io/v1beta2", "cluster.x-k8s.io/v1beta1")

static const struct sw_field_mask namespace_mask[] = {
    {.key = "metadata", .members = SW_MASK({.key = "labels"}, {.members = sw_meta_mask})},
    {0},
};

/* For kinds with few or small objects, only unused metadata, such as managedFields, is dropped. */
static const struct sw_field_mask body_mask[] = {
    {.key = "metadata", .members = sw_meta_mask},
    {.key = "spec"},
    {.key = "status"},
    {.key = "data"},
    {0},
};

static const struct sw_field_mask runtime_class_mask[] = {
    {.key = "metadata", .members = sw_meta_mask},
    {.key = "scheduling"},
    {0},
};

static void *decode_namespace(const struct sw_json *object, const char *none)
{
    struct sw_namespace *namespace = sw_decode_new(sizeof *namespace, object, none);
    const struct sw_json labels = sw_json_get(SW_JSON_AT(object, "metadata"), "labels");
    namespace->labels = sw_decode_labels(&labels, "", sw_refcount_arena(namespace));
    return namespace;
}

static void *decode_published(const struct sw_json *object, const char *namespace)
{
    struct sw_published *published = sw_decode_new(sizeof *published, object, namespace);
    const struct sw_json status = sw_json_get(object, "status");

    published->status = sw_arena_text(sw_refcount_arena(published),
                                      status.value ? sw_json_dump(status.value) : "{}");
    return published;
}

static void *decode_quota(const struct sw_json *object, const char *namespace)
{
    struct sw_quota *quota = sw_decode_new(sizeof *quota, object, namespace);
    SW_JSON_MEMBERS (limit, SW_JSON_AT(SW_JSON_AT(object, "spec"), "hard"))
        quota->limits_gpus |= strstr(limit.key, "nvidia.com/") != NULL;
    return quota;
}

static void *decode_runtime_class(const struct sw_json *object, const char *none)
{
    struct sw_runtime_class *class = sw_decode_new(sizeof *class, object, none);
    struct sw_arena *arena = sw_refcount_arena(class);
    const struct sw_json scheduling = sw_json_get(object, "scheduling");

    class->node_selector = sw_decode_labels(SW_JSON_AT(&scheduling, "nodeSelector"), "", arena);
    class->tolerations = sw_decode_tolerations(SW_JSON_AT(&scheduling, "tolerations"), arena);
    return class;
}

const struct sw_kind_info sw_kinds[SW_KIND_COUNT] = {
    [SW_KIND_NODE] = {"Node", "nodes", SW_TEXTS("v1"), false, SW_USE_ALWAYS, sw_node_decode,
                      sw_node_mask},
    [SW_KIND_NAMESPACE] = {"Namespace", "namespaces", SW_TEXTS("v1"), false, SW_USE_ALWAYS,
                           decode_namespace, namespace_mask},
    [SW_KIND_POD] = {"Pod", "pods", SW_TEXTS("v1"), true, SW_USE_ALWAYS, sw_stored_pod_decode,
                     sw_stored_pod_mask},
    [SW_KIND_CLAIM] = {"ResourceClaim", "resourceclaims", DRA_VERSIONS, true, SW_USE_IF_SERVED,
                       sw_claim_decode, body_mask},
    [SW_KIND_CLAIM_TEMPLATE] = {"ResourceClaimTemplate", "resourceclaimtemplates", DRA_VERSIONS,
                                true, SW_USE_IF_SERVED, sw_claim_template_decode, body_mask},
    [SW_KIND_DEVICE_CLASS] = {"DeviceClass", "deviceclasses", DRA_VERSIONS, false, SW_USE_IF_SERVED,
                              sw_device_class_decode, body_mask},
    [SW_KIND_RESOURCE_SLICE] = {"ResourceSlice", "resourceslices", DRA_VERSIONS, false,
                                SW_USE_IF_SERVED, sw_resource_slice_decode, body_mask},
    [SW_KIND_NODE_TWIN] = {"NodeTwin", "nodetwins", SW_TEXTS(SW_API_VERSION), false,
                           SW_USE_TO_PUBLISH, decode_published, body_mask},
    [SW_KIND_WORKLOAD_PROFILE] = {"WorkloadProfile", "workloadprofiles", SW_TEXTS(SW_API_VERSION),
                                  true, SW_USE_TO_PUBLISH, decode_published, body_mask},
    [SW_KIND_CLUSTER_POLICY] = {"ClusterPolicy", "clusterpolicies", SW_TEXTS("nvidia.com/v1"),
                                false, SW_USE_FOR_POOLS, sw_cluster_policy_decode,
                                sw_cluster_policy_mask},
    [SW_KIND_CONFIG_MAP] = {"ConfigMap", "configmaps", SW_TEXTS("v1"), true, SW_USE_FOR_POOLS,
                            sw_plugin_config_decode, body_mask},
    [SW_KIND_QUOTA] = {"ResourceQuota", "resourcequotas", SW_TEXTS("v1"), true, SW_USE_TO_DIAGNOSE,
                       decode_quota, body_mask},
    [SW_KIND_RUNTIME_CLASS] = {"RuntimeClass", "runtimeclasses", SW_TEXTS("node.k8s.io/v1"), false,
                               SW_USE_FOR_MANIFESTS, decode_runtime_class, runtime_class_mask},
    [SW_KIND_WEBHOOK_CONFIG] = {"ValidatingWebhookConfiguration", "validatingwebhookconfigurations",
                                SW_TEXTS("admissionregistration.k8s.io/v1"), false, SW_USE_TO_CHECK,
                                sw_webhook_config_decode, sw_webhook_config_mask},
    [SW_KIND_NODE_POOL] = {"NodePool", "nodepools", SW_TEXTS("karpenter.sh/v1"), false,
                           SW_USE_FOR_POOLS, sw_node_pool_decode, sw_pool_source_mask},
    [SW_KIND_NODE_CLASS] = {"EC2NodeClass", "ec2nodeclasses", SW_TEXTS("karpenter.k8s.aws/v1"),
                            false, SW_USE_FOR_POOLS, sw_node_class_decode, sw_pool_source_mask},
    [SW_KIND_COMPUTE_CLASS] = {"ComputeClass", "computeclasses", SW_TEXTS("cloud.google.com/v1"),
                               false, SW_USE_FOR_POOLS, sw_compute_class_decode,
                               sw_pool_source_mask},
    [SW_KIND_MACHINE_DEPLOYMENT] = {"MachineDeployment", "machinedeployments", CLUSTER_API_VERSIONS,
                                    true, SW_USE_FOR_POOLS, sw_machine_group_decode,
                                    sw_machine_group_mask},
    [SW_KIND_MACHINE_SET] = {"MachineSet", "machinesets", CLUSTER_API_VERSIONS, true,
                             SW_USE_FOR_POOLS, sw_machine_group_decode, sw_machine_group_mask},
    [SW_KIND_VOLUME_CLAIM] = {"PersistentVolumeClaim", "persistentvolumeclaims", SW_TEXTS("v1"),
                              true, SW_USE_TO_PLAN, sw_volume_claim_decode, sw_volume_claim_mask},
    [SW_KIND_VOLUME] = {"PersistentVolume", "persistentvolumes", SW_TEXTS("v1"), false,
                        SW_USE_TO_PLAN, sw_volume_decode, sw_volume_mask},
    [SW_KIND_DISRUPTION_BUDGET] = {"PodDisruptionBudget", "poddisruptionbudgets",
                                   SW_TEXTS("policy/v1"), true, SW_USE_TO_DRAIN,
                                   sw_disruption_budget_decode, body_mask},
};

static bool same_group(const char *a, const char *b)
{
    size_t length = strchr(a, '/') ? strcspn(a, "/") + 1 : 0;

    return length > 0 ? strncmp(a, b, length) == 0 : !strchr(b, '/');
}

enum sw_kind sw_kind_find(const char *api_version, const char *name)
{
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        if (sw_streq(sw_kinds[kind].name, name) &&
            (!sw_is_set(api_version) || same_group(api_version, sw_kinds[kind].api_versions[0])))
            return kind;
    return SW_KIND_COUNT;
}

static const void *decode_as(const struct sw_kind_info *kind, const struct sw_json *object,
                             const char *namespace)
{
    if (!object->value)
        sw_json_fail(object, "expected a %s, found nothing", kind->name);

    SW_AUTO_UNREF const void *decoded = kind->decode(object, kind->namespaced ? namespace : NULL);
    return sw_failed(object->err) ? NULL : SW_TAKE(decoded);
}

static const void *decode_stored_as(const struct sw_kind_info *kind, const struct sw_json *object,
                                    const char *namespace)
{
    bool had_failed = sw_failed(object->err);
    const void *decoded = decode_as(kind, object, namespace);
    if (decoded || had_failed)
        return decoded;

    const struct sw_json *again = SW_JSON_LENIENT(object->value);
    const struct sw_json metadata = sw_json_get(again, "metadata");
    sw_json_replace_nuls(sw_json_get(&metadata, "annotations").value);
    sw_json_replace_nuls(sw_json_get(&metadata, "ownerReferences").value);
    sw_json_replace_nuls(sw_json_get(again, "spec").value);
    sw_json_replace_nuls(sw_json_get(again, "status").value);
    decoded = decode_as(kind, again, namespace);
    if (decoded)
        *object->err = (struct sw_error){0};
    return decoded;
}

const void *sw_decode(enum sw_kind kind, const struct sw_json *object, const char *namespace)
{
    return decode_as(&sw_kinds[kind], object, namespace);
}

const void *sw_decode_stored(enum sw_kind kind, const struct sw_json *object, const char *namespace)
{
    return decode_stored_as(&sw_kinds[kind], object, namespace);
}

const struct sw_pod *sw_decode_pod_in_request(const struct sw_json *object, const char *namespace,
                                              bool is_stored)
{
    static const struct sw_kind_info kind = {"Pod", .namespaced = true, .decode = sw_pod_decode};

    return is_stored ? decode_stored_as(&kind, object, namespace)
                     : decode_as(&kind, object, namespace);
}
