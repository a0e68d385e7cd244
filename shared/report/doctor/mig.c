/* mig.c: does each node's MIG layout suit the device plugin's strategy? */
#include "shared/report/doctor/doctor.h"

#define SET_MIXED \
    "set mig.strategy to mixed in the ClusterPolicy, or migStrategy in the plugin's config"

/* What a layout does with a node's GPUs. */
enum layout_kind {
    LAYOUT_UNKNOWN,
    LAYOUT_DISABLED,
    LAYOUT_EMPTY, /* MIG is on, with no slices */
    LAYOUT_UNIFORM,
    LAYOUT_MIXED, /* several profiles, or slices beside whole GPUs */
};

/* Returns the entry's one profile, "" if it has no slices, or NULL if it has several profiles. */
static const char *only_profile(const struct sw_mig_entry *entry)
{
    const char *profile = "";

    SW_EACH (slice, entry->slices) {
        if (slice->count > 0 && sw_is_set(profile))
            return NULL;
        if (slice->count > 0)
            profile = slice->resource;
    }
    return profile;
}

/* We cannot tell which filtered entries apply to a node, so they count only if they all agree. */
static enum layout_kind kind_of_entries(const struct sw_mig_config *layout)
{
    const char *first = NULL;
    size_t filtered = 0, mixed = 0;

    SW_EACH (entry, layout->entries) {
        const char *profile = only_profile(entry);

        filtered += entry->is_filtered;
        mixed += profile == NULL;
        if (entry->is_filtered)
            continue;
        if (!profile || (first && !sw_streq(first, profile)))
            return LAYOUT_MIXED;
        first = profile;
    }
    if (mixed > 0 && mixed == layout->entries.count)
        return LAYOUT_MIXED;
    return filtered == 0 && sw_is_set(first) ? LAYOUT_UNIFORM : LAYOUT_UNKNOWN;
}

/* Newer operators generate the stock layouts for each node, so those are also known by name. */
static enum layout_kind kind_of(const struct sw_node_config *config)
{
    enum layout_kind kind = config->layout ? kind_of_entries(config->layout) : LAYOUT_UNKNOWN;
    const char *stock = sw_startswith(config->layout_name, "all-");

    if (kind != LAYOUT_UNKNOWN || !stock)
        return kind;
    if (sw_streq(stock, "disabled"))
        return LAYOUT_DISABLED;
    if (sw_streq(stock, "enabled"))
        return LAYOUT_EMPTY;
    if (sw_streq(stock, "balanced"))
        return LAYOUT_MIXED;
    return stock[0] >= '1' && stock[0] <= '7' && stock[1] == 'g' ? LAYOUT_UNIFORM : LAYOUT_UNKNOWN;
}

/* GPU feature discovery calls the node invalid, and the layout does not tell why. */
static void report_invalid(struct sw_doctor_check *check, const char *subject)
{
    sw_doctor_error(check, subject,
                    "These nodes' GPUs are not all cut into slices of one profile, which the "
                    "single MIG strategy needs.",
                    "Run `nvidia-smi -L` there. Give slices to any GPU that has MIG on and none. "
                    "For several profiles, or for slices beside whole GPUs, " SET_MIXED ".");
}

bool sw_check_mig(struct sw_doctor_check *check, const struct sw_node_info *node,
                  const struct sw_node_config *config)
{
    const char *state = sw_labels_first(&node->labels, SW_TEXTS(SW_LABEL_MIG_CONFIG ".state"));
    const char *product = sw_labels_first(&node->labels, SW_TEXTS(SW_LABEL_PRODUCT));
    const char *subject =
        sw_is_set(config->layout_name)
            ? sw_arena_printf(check->arena, "%s (%s)", node->meta.name, config->layout_name)
            : node->meta.name;
    enum layout_kind kind = sw_streq(state, "success") ? kind_of(config) : LAYOUT_UNKNOWN;
    bool is_invalid = sw_endswith(product, "-MIG-INVALID");
    bool is_single = sw_streq(config->mig_strategy, "single");

    if (sw_streq(state, "failed"))
        sw_doctor_error(check, node->meta.name,
                        "The MIG manager failed to apply a layout on these nodes.",
                        "Read its log, drain the node, and set " SW_LABEL_MIG_CONFIG
                        " to a layout that is valid for its GPUs.");
    else if (sw_is_one_of(state, SW_TEXTS("pending", "rebooting")))
        sw_doctor_warning(
            check, subject,
            "The MIG manager is still changing these nodes, so their GPUs are not offered.",
            "Wait a few minutes. If it does not finish, read its log, and drain the pods that hold "
            "the GPUs.");
    else if (kind == LAYOUT_EMPTY && node->object->allocatable.count == 0)
        sw_doctor_warning(
            check, subject, "These nodes have MIG on but no slices, so they offer nothing.",
            "Set " SW_LABEL_MIG_CONFIG " to a layout with slices, or to all-disabled.");
    else if (is_invalid && sw_streq(config->mig_strategy, "mixed"))
        sw_doctor_error(check, subject,
                        "These nodes are configured with the mixed MIG strategy, but still run "
                        "with the single one.",
                        "Restart the device plugin and GPU feature discovery on them.");
    else if (kind == LAYOUT_MIXED &&
             (is_invalid || (is_single && node->object->allocatable.count == 0)))
        sw_doctor_error(check, subject,
                        "These nodes have a mixed MIG layout under the single strategy, so the "
                        "device plugin offers none of their slices.",
                        "Choose a layout with one profile on every GPU, or " SET_MIXED
                        ". Pods then request nvidia.com/mig-PROFILE.");
    else if (is_invalid)
        report_invalid(check, subject);
    else if ((kind == LAYOUT_UNIFORM || kind == LAYOUT_MIXED) &&
             sw_streq(config->mig_strategy, "none") && !sw_node_has_mig(node))
        sw_doctor_warning(
            check, subject,
            "These nodes have MIG slices under the strategy none, so they offer whole "
            "GPUs that no pod can use.",
            "Set " SW_LABEL_MIG_CONFIG " to all-disabled, or " SET_MIXED ".");
    else
        return true;
    return false;
}
