#include "shared/report/runbook/operator_config.h"

#include <inttypes.h>

static void add_header(struct sw_buf *out, const char *name)
{
    sw_buf_printf(out, "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n", name);
}

/* Adds GPUs `first` up to `end`, or all of them if `end` is 0. With no profile they stay whole. */
static void add_entry(struct sw_buf *out, int64_t first, int64_t end,
                      const struct sw_mig_profile *profile)
{
    sw_buf_add(out, end == 0 ? "        - devices: all" : "        - devices: [");
    for (int64_t gpu = first; gpu < end; gpu++)
        sw_buf_printf(out, "%" PRId64 "%s", gpu, gpu + 1 < end ? ", " : "]");
    sw_buf_printf(out, "\n          mig-enabled: %s\n", profile ? "true" : "false");
    if (profile)
        sw_buf_printf(out, "          mig-devices:\n            \"%s\": %d\n", profile->name,
                      profile->per_gpu);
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
        return "all-disabled";
    return sw_arena_printf(arena, "sliceward-%" PRId64 "-of-%" PRId64 "-%dx%s", layout->sliced,
                           layout->gpus, layout->profile->per_gpu, layout->profile->name);
}

static void add_layout(struct sw_buf *out, const char *name, const struct sw_mig_layout *layout)
{
    sw_buf_printf(out, "      %s:\n", name);
    add_entry(out, 0, layout->sliced < layout->gpus ? layout->sliced : 0, layout->profile);
    if (layout->sliced < layout->gpus)
        add_entry(out, layout->sliced, layout->gpus, NULL);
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

void sw_mig_configmap_write(struct sw_buf *out, const sw_mig_layouts *layouts,
                            const struct sw_cluster_state *cluster, sw_texts *unknown,
                            struct sw_arena *arena)
{
    const struct sw_node_info *node;
    sw_texts in_use = {0}, planned = {0};

    SW_EACH (layout, *layouts)
        *SW_PUSH(arena, planned) = sw_mig_layout_name(layout, arena);
    SW_COW_EACH (node, cluster->objects[SW_KIND_NODE]) {
        const char *label = sw_labels_first(&node->labels, SW_TEXTS(SW_LABEL_MIG_CONFIG));

        if (!sw_is_one_of(label, SW_TEXTS("", "all-disabled")) &&
            !sw_texts_contain(&planned, label) && !sw_texts_contain(&in_use, label))
            *SW_PUSH(arena, in_use) = label;
    }
    sw_texts_sort(&in_use);

    add_header(out, SW_MIG_CONFIGMAP);
    sw_buf_add(out,
               "data:\n  config.yaml: |\n    version: v1\n    mig-configs:\n      all-disabled:\n");
    add_entry(out, 0, 0, NULL);
    SW_EACH (label, in_use) {
        const struct sw_mig_profile *profile = stock_profile(cluster, *label);
        struct sw_mig_layout earlier = {.profile = profile};

        if (profile || find_earlier_layout(cluster, *label, &earlier, arena))
            add_layout(out, *label, &earlier);
        else
            *SW_PUSH(arena, *unknown) = *label;
    }
    /* Two GPU models can have a profile of the same name. */
    for (size_t i = 0; i < planned.count; i++)
        if (!sw_texts_contain(&(sw_texts){planned.items, i}, planned.items[i]))
            add_layout(out, planned.items[i], &layouts->items[i]);
}

const char *sw_plugin_key_name(struct sw_plugin_sharing sharing, struct sw_arena *arena)
{
    if (sharing.replicas <= 1)
        return "sliceward-whole";
    return sw_arena_printf(arena, "sliceward-%s-%" PRId64 "%s",
                           sharing.uses_mps ? "mps" : "time-slicing", sharing.replicas,
                           sharing.renamed ? "-renamed" : "");
}

/* The plugin refuses `replicas: 1`, so the config for whole GPUs has no `sharing`. */
static void add_plugin_key(struct sw_buf *out, const char *key, struct sw_plugin_sharing sharing)
{
    sw_buf_printf(out, "  %s: |\n    version: v1\n", key);
    if (sharing.replicas > 1)
        sw_buf_printf(out,
                      "    sharing:\n"
                      "      %s:\n"
                      "        renameByDefault: %s\n"
                      "        failRequestsGreaterThanOne: true\n"
                      "        resources:\n"
                      "          - name: " SW_GPU "\n"
                      "            replicas: %" PRId64 "\n",
                      sharing.uses_mps ? "mps" : "timeSlicing", sharing.renamed ? "true" : "false",
                      sharing.replicas);
}

void sw_plugin_patch_write(struct sw_buf *out, struct sw_plugin_sharing sharing,
                           struct sw_arena *arena)
{
    sw_buf_add(out, "data:\n");
    add_plugin_key(out, sw_plugin_key_name(sharing, arena), sharing);
}

void sw_plugin_configmap_write(struct sw_buf *out, struct sw_plugin_sharing sharing,
                               struct sw_arena *arena)
{
    add_header(out, SW_PLUGIN_CONFIGMAP);
    sw_plugin_patch_write(out, sharing, arena);
    add_plugin_key(out, "default", (struct sw_plugin_sharing){.replicas = 1});
}
