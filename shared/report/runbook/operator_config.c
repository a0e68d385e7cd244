#include "shared/report/runbook/operator_config.h"

#include <inttypes.h>

static void add_header(struct sw_buf *out, const char *name)
{
    sw_buf_printf(out, "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n", name);
}

/* Cards `first` up to `end`, or all of them if `end` is 0. Without a profile they stay whole. */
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

/* The profile of a stock layout such as "all-1g.10gb", if every node that uses it agrees on what
 * it means; else NULL. */
static const struct sw_mig_profile *stock_profile(const struct sw_cluster_state *cluster,
                                                  const char *layout)
{
    const struct sw_mig_profile *agreed = NULL;
    const struct sw_node_info *node;

    SW_COW_EACH (node, cluster->objects[SW_KIND_NODE]) {
        if (!sw_labels_has(&node->labels, SW_LABEL_MIG_CONFIG, layout))
            continue;

        const char *name = sw_startswith(layout, "all-");
        const struct sw_mig_profile *profile =
            name ? sw_mig_profile_find(node->hardware.model, name) : NULL;
        if (!profile || !sw_streq(profile->name, name) ||
            (agreed && agreed->per_gpu != profile->per_gpu))
            return NULL;
        agreed = profile;
    }
    return agreed;
}

const char *sw_plan_mig_name(const struct sw_mig_layout *plan, struct sw_arena *arena)
{
    if (!plan->profile)
        return "all-disabled";
    return sw_arena_printf(arena, "sliceward-%" PRId64 "-of-%" PRId64 "-%dx%s", plan->sliced,
                           plan->gpus, plan->profile->per_gpu, plan->profile->name);
}

static void add_layout(struct sw_buf *out, const char *name, const struct sw_mig_layout *plan)
{
    sw_buf_printf(out, "      %s:\n", name);
    add_entry(out, 0, plan->sliced < plan->gpus ? plan->sliced : 0, plan->profile);
    if (plan->sliced < plan->gpus)
        add_entry(out, plan->sliced, plan->gpus, NULL);
}

/* Finds the plan that gave a node its layout, by trying each that it could have had. */
static bool find_earlier_plan(const struct sw_cluster_state *cluster, const char *name,
                              struct sw_mig_layout *plan, struct sw_arena *arena)
{
    const struct sw_node_info *node;

    SW_COW_EACH (node, cluster->objects[SW_KIND_NODE]) {
        if (!node->hardware.model || !sw_labels_has(&node->labels, SW_LABEL_MIG_CONFIG, name))
            continue;
        plan->gpus = node->hardware.gpus;
        SW_EACH (profile, node->hardware.model->profiles)
            for (plan->profile = profile, plan->sliced = 1; plan->sliced <= plan->gpus;
                 plan->sliced++)
                if (sw_streq(sw_plan_mig_name(plan, arena), name))
                    return true;
    }
    return false;
}

void sw_plan_mig_configmap(struct sw_buf *out, const struct sw_mig_layout *plan,
                           const struct sw_cluster_state *cluster, sw_texts *unknown,
                           struct sw_arena *arena)
{
    const struct sw_node_info *node;
    const char *name = sw_plan_mig_name(plan, arena);
    sw_texts in_use = {0};

    SW_COW_EACH (node, cluster->objects[SW_KIND_NODE]) {
        const char *layout = sw_labels_first(&node->labels, SW_TEXTS(SW_LABEL_MIG_CONFIG));

        if (!sw_is_one_of(layout, SW_TEXTS("", "all-disabled", name)) &&
            !sw_texts_contain(&in_use, layout))
            *SW_PUSH(arena, in_use) = layout;
    }
    sw_texts_sort(&in_use);

    add_header(out, SW_MIG_CONFIGMAP);
    sw_buf_add(out,
               "data:\n  config.yaml: |\n    version: v1\n    mig-configs:\n      all-disabled:\n");
    add_entry(out, 0, 0, NULL);
    SW_EACH (layout, in_use) {
        const struct sw_mig_profile *profile = stock_profile(cluster, *layout);
        struct sw_mig_layout earlier = {.profile = profile};

        if (profile || find_earlier_plan(cluster, *layout, &earlier, arena))
            add_layout(out, *layout, &earlier);
        else
            *SW_PUSH(arena, *unknown) = *layout;
    }
    add_layout(out, name, plan);
}

const char *sw_plan_plugin_key(int64_t replicas, bool renamed, struct sw_arena *arena)
{
    return replicas > 1 ? sw_arena_printf(arena, "sliceward-time-slicing-%" PRId64 "%s", replicas,
                                          renamed ? "-renamed" : "")
                        : "sliceward-whole";
}

/* The plugin refuses `replicas: 1`; whole cards are a config with no sharing at all. */
static void add_plugin_key(struct sw_buf *out, const char *key, int64_t replicas, bool renamed)
{
    sw_buf_printf(out, "  %s: |\n    version: v1\n", key);
    if (replicas > 1)
        sw_buf_printf(out,
                      "    sharing:\n"
                      "      timeSlicing:\n"
                      "        renameByDefault: %s\n"
                      "        failRequestsGreaterThanOne: true\n"
                      "        resources:\n"
                      "          - name: " SW_GPU "\n"
                      "            replicas: %" PRId64 "\n",
                      renamed ? "true" : "false", replicas);
}

void sw_plan_plugin_patch(struct sw_buf *out, int64_t replicas, bool renamed,
                          struct sw_arena *arena)
{
    sw_buf_add(out, "data:\n");
    add_plugin_key(out, sw_plan_plugin_key(replicas, renamed, arena), replicas, renamed);
}

void sw_plan_plugin_configmap(struct sw_buf *out, int64_t replicas, bool renamed,
                              struct sw_arena *arena)
{
    add_header(out, SW_PLUGIN_CONFIGMAP);
    sw_plan_plugin_patch(out, replicas, renamed, arena);
    add_plugin_key(out, "default", 1, false);
}
