#include "shared/report/runbook/operator_config.h"

#include <inttypes.h>

#include "shared/json/reader.h"
#include "shared/report/runbook/steps.h"

struct json_object *sw_mig_file_new(void)
{
    struct json_object *file = sw_json_new_object();

    sw_json_set_text(file, "version", "v1");
    sw_json_set_object(file, "mig-configs");
    return file;
}

void sw_mig_entry_add(struct json_object *layout, int64_t first, int64_t end, sw_amounts slices)
{
    struct json_object *entry = sw_json_append(layout, sw_json_new_object());

    if (end == 0) {
        sw_json_set_text(entry, "devices", "all");
    } else {
        struct json_object *devices = sw_json_set_array(entry, "devices");

        for (int64_t gpu = first; gpu < end; gpu++)
            sw_json_append(devices, json_object_new_int64(gpu));
    }
    sw_json_set_bool(entry, "mig-enabled", slices.count > 0);
    SW_EACH (slice, slices)
        sw_json_set_int(sw_json_ensure_object(entry, "mig-devices"), slice->resource, slice->count);
}

struct json_object *sw_mig_configmap_new(struct json_object *file, struct sw_arena *arena)
{
    struct json_object *map = sw_json_new_resource("v1", "ConfigMap", SW_MIG_CONFIGMAP);

    sw_json_set_text(sw_json_set_object(map, "data"), SW_MIG_FILE_KEY, sw_yaml_text(file, arena));
    return map;
}

/* Returns the profile of a stock layout such as "all-1g.10gb", or NULL unless it means the same on
 * every node that uses it. */
static const struct sw_mig_profile *stock_profile(const struct sw_cluster_state *cluster,
                                                  const char *label)
{
    const struct sw_mig_profile *agreed = NULL;
    const struct sw_node_info *node;

    SW_COW_EACH (node, cluster->objects[SW_KIND_NODE]) {
        if (!sw_labels_has(&node->labels, SW_LABEL_MIG_CONFIG, label))
            continue;

        const char *name = sw_startswith(label, "all-");
        const struct sw_mig_profile *profile =
            name ? sw_mig_profile_find(node->hardware.model, name) : NULL;
        if (!profile || !sw_streq(profile->name, name) ||
            (agreed && agreed->per_gpu != profile->per_gpu))
            return NULL;
        agreed = profile;
    }
    return agreed;
}

const char *sw_mig_layout_name(const struct sw_mig_layout *layout, struct sw_arena *arena)
{
    if (!layout->profile)
        return SW_NO_MIG;
    return sw_arena_printf(arena, "sliceward-%" PRId64 "-of-%" PRId64 "-%dx%s", layout->sliced,
                           layout->gpus, layout->profile->per_gpu, layout->profile->name);
}

static void add_layout(struct json_object *file, const char *name,
                       const struct sw_mig_layout *layout)
{
    struct json_object *entries =
        sw_json_set_array(sw_json_ensure_object(file, "mig-configs"), name);
    struct sw_amount slice = {0};

    if (layout->profile)
        slice = (struct sw_amount){layout->profile->name, layout->profile->per_gpu};
    sw_mig_entry_add(entries, 0, layout->sliced < layout->gpus ? layout->sliced : 0,
                     (sw_amounts){&slice, layout->profile ? 1 : 0});
    if (layout->sliced < layout->gpus)
        sw_mig_entry_add(entries, layout->sliced, layout->gpus, (sw_amounts){0});
}

/* Finds the layout behind a name that an earlier runbook gave a node, by trying each one that the
 * node could have. */
static bool find_earlier_layout(const struct sw_cluster_state *cluster, const char *name,
                                struct sw_mig_layout *layout, struct sw_arena *arena)
{
    const struct sw_node_info *node;

    SW_COW_EACH (node, cluster->objects[SW_KIND_NODE]) {
        if (!node->hardware.model || !sw_labels_has(&node->labels, SW_LABEL_MIG_CONFIG, name))
            continue;
        layout->gpus = node->hardware.gpus;
        SW_EACH (profile, node->hardware.model->profiles) {
            layout->profile = profile;
            for (layout->sliced = 1; layout->sliced <= layout->gpus; layout->sliced++)
                if (sw_streq(sw_mig_layout_name(layout, arena), name))
                    return true;
        }
    }
    return false;
}

struct json_object *sw_mig_file_for(const sw_mig_layouts *layouts,
                                    const struct sw_cluster_state *cluster, sw_texts *unknown,
                                    struct sw_arena *arena)
{
    const struct sw_node_info *node;
    sw_texts in_use = {0}, planned = {0};

    SW_EACH (layout, *layouts)
        *SW_PUSH(arena, planned) = sw_mig_layout_name(layout, arena);
    SW_COW_EACH (node, cluster->objects[SW_KIND_NODE]) {
        const char *label = sw_labels_first(&node->labels, SW_TEXTS(SW_LABEL_MIG_CONFIG));

        if (!sw_is_one_of(label, SW_TEXTS("", SW_NO_MIG)) && !sw_texts_contain(&planned, label) &&
            !sw_texts_contain(&in_use, label))
            *SW_PUSH(arena, in_use) = label;
    }
    sw_texts_sort(&in_use);

    struct json_object *file = sw_mig_file_new();
    add_layout(file, SW_NO_MIG, &(struct sw_mig_layout){0});
    SW_EACH (label, in_use) {
        const struct sw_mig_profile *profile = stock_profile(cluster, *label);
        struct sw_mig_layout earlier = {.profile = profile};

        if (profile || find_earlier_layout(cluster, *label, &earlier, arena))
            add_layout(file, *label, &earlier);
        else
            *SW_PUSH(arena, *unknown) = *label;
    }
    /* Two GPU models can have a profile of the same name. */
    for (size_t i = 0; i < planned.count; i++)
        if (!sw_texts_contain(&(sw_texts){planned.items, i}, planned.items[i]))
            add_layout(file, planned.items[i], &layouts->items[i]);
    return file;
}

/* The plugin refuses `replicas: 1`, so the config for whole GPUs has no `sharing`. */
const char *sw_plugin_config_text(struct sw_plugin_sharing sharing, struct sw_arena *arena)
{
    SW_AUTO_JSON struct json_object *config = sw_json_new_object();

    sw_json_set_text(config, "version", "v1");
    if (sharing.replicas > 1) {
        struct json_object *method = sw_json_set_object(sw_json_set_object(config, "sharing"),
                                                        sharing.uses_mps ? "mps" : "timeSlicing");

        sw_json_set_bool(method, "renameByDefault", sharing.renamed);
        sw_json_set_bool(method, "failRequestsGreaterThanOne", true);

        struct json_object *resource =
            sw_json_append(sw_json_set_array(method, "resources"), sw_json_new_object());
        sw_json_set_text(resource, "name", SW_GPU);
        sw_json_set_int(resource, "replicas", sharing.replicas);
    }
    return sw_yaml_text(config, arena);
}

struct json_object *sw_plugin_patch_new(struct json_object *keys)
{
    struct json_object *patch = sw_json_new_object();

    sw_json_set(patch, "data", json_object_get(keys));
    return patch;
}

struct json_object *sw_plugin_configmap_new(struct json_object *keys, struct sw_arena *arena)
{
    struct json_object *map = sw_json_new_resource("v1", "ConfigMap", SW_PLUGIN_CONFIGMAP);
    struct json_object *data = sw_json_set_object(map, "data");

    SW_JSON_MEMBERS (key, SW_JSON_LENIENT(keys))
        sw_json_set(data, key.key, json_object_get(key.value));
    sw_json_set_text(data, "default", sw_plugin_config_text(SW_WHOLE_GPUS, arena));
    return map;
}
