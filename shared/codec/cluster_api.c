/* cluster_api.c: the annotations with which the cluster autoscaler scales a MachineDeployment or a
 * MachineSet from zero. */
#include "shared/codec/pool_source.h"

#define CAPACITY "capacity.cluster-autoscaler.kubernetes.io/"
#define MAX_SIZE "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"

const struct sw_field_mask sw_machine_group_mask[] = {
    {.key = "metadata",
     .members = SW_MASK({.key = "annotations"}, {.key = "ownerReferences"},
                        {.key = "deletionTimestamp"}, {.members = sw_meta_mask})},
    {.key = "spec",
     .members = SW_MASK({.key = "clusterName"},
                        {.key = "template", .members = SW_MASK({.key = "metadata"})})},
    {0},
};

/* Cuts `text` at the first `separator`, and returns what follows it, or NULL if there is none. */
static char *cut(char *text, char separator)
{
    char *at = strchr(text, separator);

    if (at)
        *at++ = '\0';
    return at;
}

/* Reads "KEY=VALUE,KEY=VALUE". */
static void decode_labels(const struct sw_json *at, struct sw_node_template *template,
                          struct sw_arena *arena)
{
    char *rest = (char *)sw_arena_text(arena, sw_json_as_text(at));

    while (sw_is_set(rest)) {
        char *key = rest + strspn(rest, " ");

        rest = cut(key, ',');

        const char *value = cut(key, '=');
        if (value)
            sw_labels_set(&template->labels, arena, key, value);
        else
            sw_json_fail(at, "expected KEY=VALUE, found \"%.80s\"", key);
    }
}

/* Reads "KEY=VALUE:EFFECT,KEY:EFFECT". */
static void decode_taints(const struct sw_json *at, struct sw_node_template *template,
                          struct sw_arena *arena)
{
    char *rest = (char *)sw_arena_text(arena, sw_json_as_text(at));

    while (sw_is_set(rest)) {
        char *key = rest + strspn(rest, " ");

        rest = cut(key, ',');

        const char *effect = cut(key, ':');
        const char *value = cut(key, '=');
        const struct sw_taint taint = {key, value ? value : "", effect ? effect : ""};
        if (!sw_is_one_of(taint.effect, SW_TEXTS("NoSchedule", "NoExecute", "PreferNoSchedule")))
            sw_json_fail(at, "the taint \"%.80s\" has no valid effect", key);
        else if (sw_taint_is_lasting(&taint))
            *SW_PUSH(arena, template->taints) = taint;
    }
}

/* Cluster API copies only these of a machine's labels to its node. */
static void decode_machine_labels(const struct sw_json *map, struct sw_node_template *template,
                                  struct sw_arena *arena)
{
    const sw_labels labels = sw_decode_labels(map, "", arena);

    SW_EACH (label, labels)
        if (sw_startswith(label->key, "node-role.kubernetes.io/") ||
            strstr(label->key, "node-restriction.kubernetes.io/") ||
            strstr(label->key, "node.cluster.x-k8s.io/"))
            sw_labels_set(&template->labels, arena, label->key, label->value);
}

/* Such a MachineSet has a copy of its owner's annotations. */
static bool belongs_to_deployment(const struct sw_json *metadata)
{
    SW_JSON_ITEMS (owner, SW_JSON_AT(metadata, "ownerReferences"))
        if (sw_streq(sw_json_text(&owner, "kind"), "MachineDeployment"))
            return true;
    return false;
}

static void read_machine_group(const struct sw_json *object, struct sw_pool_source *source)
{
    struct sw_arena *arena = sw_refcount_arena(source);
    const struct sw_json metadata = sw_json_get(object, "metadata"),
                         spec = sw_json_get(object, "spec");
    const struct sw_json annotations = sw_json_get(&metadata, "annotations");
    const struct sw_json *machine_labels =
        SW_JSON_AT(SW_JSON_AT(SW_JSON_AT(&spec, "template"), "metadata"), "labels");
    const char *resource = sw_json_text(&annotations, CAPACITY "gpu-type");
    const char *driver = sw_json_text(&annotations, CAPACITY "dra-driver");
    struct sw_node_template template = {
        .resource = sw_arena_text(arena, sw_is_set(resource) ? resource : SW_GPU),
        .gpus = {"",
                 .count = sw_decode_quantity(SW_JSON_AT(&annotations, CAPACITY "gpu-count"), 1)},
    };

    if (belongs_to_deployment(&metadata) || template.gpus.count == 0 ||
        sw_decode_quantity(SW_JSON_AT(&annotations, MAX_SIZE), 1) == 0 ||
        (sw_is_set(driver) ? !sw_streq(driver, "gpu.nvidia.com")
                           : !sw_resource_is_nvidia(template.resource)))
        return;
    SW_JSON_MEMBERS (annotation, &annotations) {
        if (sw_startswith(annotation.key, CAPACITY)) {
            source->digest += sw_hash(annotation.key);
            sw_pool_source_note(source, &annotation);
        }
    }
    sw_pool_source_note(source, machine_labels);
    sw_pool_source_note(source, SW_JSON_AT(&spec, "clusterName"));

    if (template.gpus.count > INT16_MAX)
        sw_json_fail(SW_JSON_AT(&annotations, CAPACITY "gpu-count"), "no node has so many GPUs");
    template.cpu_milli = sw_decode_quantity(SW_JSON_AT(&annotations, CAPACITY "cpu"), 1000);
    template.memory_bytes = sw_decode_quantity(SW_JSON_AT(&annotations, CAPACITY "memory"), 1);
    decode_machine_labels(machine_labels, &template, arena);
    decode_labels(SW_JSON_AT(&annotations, CAPACITY "labels"), &template, arena);
    decode_taints(SW_JSON_AT(&annotations, CAPACITY "taints"), &template, arena);

    source->selector = template.labels;
    source->cluster_api.cluster =
        sw_arena_printf(arena, "%s/%s", source->meta.namespace, sw_json_text(&spec, "clusterName"));
    source->cluster_api.uses_dra = sw_is_set(driver);
    if (!source->cluster_api.uses_dra)
        *SW_PUSH(arena, source->templates) = template;
}

void *sw_machine_group_decode(const struct sw_json *object, const char *namespace)
{
    return sw_pool_source_decode(object, namespace, read_machine_group);
}
