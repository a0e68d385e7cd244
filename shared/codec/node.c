#include "shared/codec/decoders.h"

#include <ctype.h>
#include <stdlib.h>

#include "shared/codec/eviction.h"
#include "shared/codec/fields.h"
#include "shared/codec/mechanisms.h"
#include "shared/model/inventory.h"
#include "shared/model/steering_labels.h"

enum {
    MAX_ANNOTATION_VALUES = 10000
};

const struct sw_field_mask sw_node_mask[] = {
    {.key = "metadata",
     .members = SW_MASK({.key = "labels"}, {.key = "annotations"}, {.members = sw_meta_mask})},
    {.key = "spec", .members = SW_MASK({.key = "taints"}, {.key = "unschedulable"})},
    {.key = "status", .members = SW_MASK({.key = "allocatable"}, {.key = "capacity"})},
    {0},
};

static void add_hami_gpu(struct sw_node *node, int64_t memory_mib, const char *type)
{
    node->hami.gpus++;
    node->hami.gpu_mib = SW_MAX(node->hami.gpu_mib, memory_mib);
    node->hami.product = sw_arena_text(sw_refcount_arena(node), type);
}

/* Older versions of HAMi write "uuid,count,MiB,cores,type,numa,healthy:" for each GPU. Volcano
 * writes the same without the cores. */
static void decode_hami_csv(struct sw_node *node, const char *text)
{
    SW_AUTO_BUF struct sw_buf copy = {0};

    sw_buf_add(&copy, text);
    for (char *rest = copy.data; rest;) {
        char *gpu = strsep(&rest, ":");
        const char *fields[5];

        for (size_t i = 0; i < SW_COUNT(fields); i++)
            fields[i] = gpu ? strsep(&gpu, ",") : "";

        long memory_mib = strtol(fields[2], NULL, 10);
        bool has_cores = isdigit((unsigned char)fields[3][0]);
        if (memory_mib > 0 && memory_mib <= INT32_MAX)
            add_hami_gpu(node, memory_mib, has_cores ? fields[4] : fields[3]);
    }
}

/* Newer versions write a JSON list. One that we cannot read still tells us that HAMi is there. */
static void decode_hami(struct sw_node *node, const char *text)
{
    if (!sw_is_set(text))
        return;

    SW_AUTO_JSON struct json_object *parsed =
        sw_json_parse(text, strlen(text), MAX_ANNOTATION_VALUES, &(struct sw_error){0});

    node->hami.present = true;
    if (!parsed)
        decode_hami_csv(node, text);
    SW_JSON_ITEMS (gpu, SW_JSON_LENIENT(parsed))
        add_hami_gpu(node, sw_json_count_or(&gpu, "devmem", 0), sw_json_text(&gpu, "type"));
}

static bool has_autoscaler_key(const struct sw_json *map)
{
    SW_JSON_MEMBERS (member, map)
        if (sw_startswith_one_of(member.key,
                                 SW_TEXTS("karpenter.sh/", "cluster-autoscaler.kubernetes.io/")))
            return true;
    return false;
}

static bool forbids_removal(const struct sw_node *node, const struct sw_json *annotations)
{
    for (const char *const *key =
             SW_TEXTS("cluster-autoscaler.kubernetes.io/scale-down-disabled",
                      "karpenter.sh/do-not-disrupt", "karpenter.sh/do-not-consolidate");
         *key; key++)
        if (sw_streq(sw_json_text(annotations, *key), "true"))
            return true;
    return sw_labels_get(&node->labels, "node-role.kubernetes.io/control-plane") ||
           sw_labels_get(&node->labels, "node-role.kubernetes.io/master");
}

/* Steering labels are our own output, so nothing that judges a node may read them. */
static void separate_steering_labels(struct sw_node *node)
{
    size_t kept = 0;

    SW_EACH (label, node->labels) {
        if (sw_is_steering_label(label->key))
            *SW_PUSH(sw_refcount_arena(node), node->steering_labels) = *label;
        else
            node->labels.items[kept++] = *label;
    }
    node->labels.count = kept;
}

/* A record that cannot be read is ignored. The leader then replaces or removes it. */
static const struct sw_node *decode_record(const char *text)
{
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *parsed =
        sw_json_parse(text, strlen(text), MAX_ANNOTATION_VALUES, &err);
    const struct sw_json root = sw_json_root(parsed, &err);
    SW_AUTO_UNREF struct sw_node *recorded = sw_refcount_new(sizeof *recorded, NULL);
    struct sw_arena *arena = sw_refcount_arena(recorded);

    recorded->labels = sw_decode_labels(SW_JSON_AT(&root, "labels"), "", arena);
    sw_decode_gpu_amounts(SW_JSON_AT(&root, "resources"), sw_renamed_keys_get(),
                          &recorded->capacity, arena);
    recorded->allocatable = recorded->capacity;
    recorded->hami.product = "";
    return sw_failed(&err) || !sw_node_describes_gpus(recorded) ? NULL : SW_TAKE(recorded);
}

static void decode_cluster_api(struct sw_node *node, const struct sw_json *annotations)
{
    struct sw_arena *arena = sw_refcount_arena(node);
    const char *cluster = sw_json_text(annotations, "cluster.x-k8s.io/cluster-name");

    if (!sw_is_set(cluster))
        return;
    node->cluster_api.cluster = sw_arena_printf(
        arena, "%s/%s", sw_json_text(annotations, "cluster.x-k8s.io/cluster-namespace"), cluster);
    node->cluster_api.machine_set =
        sw_decode_text(annotations, "cluster.x-k8s.io/owner-name", arena);
}

static void node_done(void *object)
{
    sw_unref(((const struct sw_node *)object)->recorded);
}

void *sw_node_decode(const struct sw_json *object, const char *namespace)
{
    struct sw_node *node = sw_decode_new(sizeof *node, object, namespace);
    struct sw_arena *arena = sw_refcount_arena(node);
    const struct sw_json metadata = sw_json_get(object, "metadata");
    const struct sw_json labels = sw_json_get(&metadata, "labels"),
                         annotations = sw_json_get(&metadata, "annotations");
    const struct sw_json spec = sw_json_get(object, "spec");
    const struct sw_json status = sw_json_get(object, "status");
    const struct sw_json allocatable = sw_json_get(&status, "allocatable");

    node->labels = sw_decode_labels(&labels, "", arena);
    separate_steering_labels(node);
    node->annotations = sw_decode_labels(&annotations, SW_PREFIX, arena);
    node->cordoned = sw_json_bool(&spec, "unschedulable");
    node->forbids_removal = forbids_removal(node, &annotations);
    node->autoscaled = has_autoscaler_key(&labels) || has_autoscaler_key(&annotations);
    SW_JSON_ITEMS (item, SW_JSON_AT(&spec, "taints")) {
        const struct sw_taint taint = sw_decode_taint(&item, arena);

        node->autoscaled |= sw_endswith(taint.key, "ClusterAutoscaler");
        sw_taints *list = sw_taint_is_lasting(&taint) ? &node->taints : &node->temporary_taints;
        *SW_PUSH(arena, *list) = taint;
    }

    sw_decode_gpu_amounts(&allocatable, sw_renamed_keys_get(), &node->allocatable, arena);
    sw_decode_gpu_amounts(SW_JSON_AT(&status, "capacity"), sw_renamed_keys_get(), &node->capacity,
                          arena);
    node->cpu_milli = sw_decode_quantity(SW_JSON_AT(&allocatable, "cpu"), 1000);
    node->memory_bytes = sw_decode_quantity(SW_JSON_AT(&allocatable, "memory"), 1);
    node->max_pods = sw_decode_quantity(SW_JSON_AT(&allocatable, "pods"), 1);

    sw_add_other_resources(&allocatable, &node->other_resources, arena);

    decode_cluster_api(node, &annotations);
    node->hami.product = "";
    decode_hami(node, sw_json_text(&annotations, "hami.io/node-nvidia-register"));
    if (!node->hami.present && sw_amounts_get(&node->allocatable, SW_GPU) == 0)
        decode_hami(node, sw_json_text(&annotations, "volcano.sh/node-vgpu-register"));

    const char *record = sw_labels_get(&node->annotations, SW_ANNOTATION_GPU_LABELS);
    if (record && !sw_node_describes_gpus(node)) {
        node->recorded = decode_record(record);
        sw_refcount_set_done(node, node_done);
    }
    return node;
}
