#include "shared/policy/alternative.h"

enum {
    MAX_NAMED_REMOVALS = 5
};

/* Returns the first of these labels that separates the alternative from shared nodes, preferring
 * one that leads to no dearer GPU. Its key is NULL if there is none. */
static struct sw_label choose_label(const struct sw_policy_input *input,
                                    const struct sw_alternative *alternative,
                                    const char *const *keys)
{
    struct sw_label fallback = {0};

    for (; *keys; keys++) {
        struct sw_label label = {*keys, sw_labels_get(&alternative->node->labels, *keys)};

        if (!label.value || !sw_selector_separates(input, alternative, &(sw_labels){&label, 1}))
            continue;
        if (!sw_label_admits_dearer_gpus(input, alternative, &label))
            return label;
        if (!fallback.key)
            fallback = label;
    }
    return fallback;
}

/* A NodePool may let the pod choose the device plugin's config, and then the fix has to. */
static sw_labels pool_selector(const struct sw_policy_input *input,
                               const struct sw_alternative *alternative, struct sw_arena *arena)
{
    const struct sw_node_info *node = alternative->node;
    const char *key = sw_labels_get(&node->labels, SW_LABEL_PLUGIN_CONFIG);
    sw_labels selector = {0};

    SW_EACH (label, node->declared->node_labels)
        *SW_PUSH(arena, selector) = *label;
    if (key && !sw_selector_separates(input, alternative, &selector))
        sw_labels_set(&selector, arena, SW_LABEL_PLUGIN_CONFIG, key);
    return selector;
}

/* Returns no labels if only the node's name can select it. */
static sw_labels choose_selector(const struct sw_policy_input *input,
                                 const struct sw_alternative *alternative, struct sw_arena *arena)
{
    const struct sw_node_info *node = alternative->node;
    struct sw_label label = {0};
    sw_labels selector = {0};

    if (!node->object)
        return pool_selector(input, alternative, arena);
    if (node->declared && sw_selector_separates(input, alternative, &node->declared->node_labels))
        return node->declared->node_labels;

    /* GKE makes and deletes the node pools of a compute class as it sees fit. */
    const char *class = sw_labels_get(&node->labels, SW_LABEL_COMPUTE_CLASS);
    if (class) {
        sw_labels_set(&selector, arena, SW_LABEL_COMPUTE_CLASS, class);
        return selector;
    }

    /* A node gets NVIDIA's labels after it has joined. Karpenter launches no node for a pod that
     * requires one of them, so the pod would wait for ever once the pool is full or empty. */
    if (sw_node_is_autoscaled(node))
        label =
            choose_label(input, alternative,
                         SW_TEXTS(SW_POOL_LABELS, SW_LABEL_GKE_ACCELERATOR,
                                  "karpenter.k8s.aws/instance-gpu-name", SW_LABEL_INSTANCE_TYPE));
    if (!label.key)
        label = choose_label(input, alternative,
                             SW_TEXTS(SW_LABEL_PRODUCT, SW_LABEL_GKE_ACCELERATOR, SW_POOL_LABELS,
                                      SW_LABEL_INSTANCE_TYPE, SW_LABEL_STRATEGY));
    if (!label.key)
        label = choose_label(input, alternative, SW_TEXTS(SW_LABEL_HOSTNAME));
    if (label.key)
        *SW_PUSH(arena, selector) = label;
    return selector;
}

/* The parts of a pod's spec that keep it from the alternative. */
struct removals {
    const struct sw_alternative *alternative;
    struct sw_arena *arena;
    sw_texts names;
};

static void add_removal(struct removals *removals, const char *field, const char *key)
{
    if (removals->names.count > MAX_NAMED_REMOVALS)
        return;

    const char *name = sw_arena_printf(removals->arena, "%s%.100s", field, key);
    if (!sw_texts_contain(&removals->names, name))
        *SW_PUSH(removals->arena, removals->names) = name;
}

/* A key that the new selector has too needs no mention, since setting it replaces the old value. */
static void find_selector_removals(struct removals *removals, const struct sw_policy_input *input,
                                   const sw_labels *new_selector)
{
    const struct sw_runtime_class *class = sw_cluster_runtime_class(input->cluster, input->pod);

    SW_EACH (label, input->pod->gpu->node_selector) {
        const struct sw_requirement equal = {
            .key = label->key, .op = SW_OP_IN, .values = {&label->value, 1}};

        if (!sw_requirement_rules_out(&equal, removals->alternative))
            continue;
        if (class && sw_labels_get(&class->node_selector, label->key))
            add_removal(removals, "runtimeClassName ", class->meta.name);
        else if (!sw_labels_get(new_selector, label->key))
            add_removal(removals, "nodeSelector ", label->key);
    }
}

/* One term that holds is enough, so only the term that needs the fewest changes is named. */
static void find_affinity_removals(struct removals *removals, const struct sw_pod *pod)
{
    const sw_selector_term *nearest = NULL;
    size_t fewest = SIZE_MAX;

    SW_EACH (term, pod->gpu->affinity) {
        size_t changes = 0;

        SW_EACH (requirement, *term)
            changes += sw_requirement_rules_out(requirement, removals->alternative);
        if (term->count > 0 && changes < fewest) {
            nearest = term;
            fewest = changes;
        }
    }
    if (!nearest)
        return;
    SW_EACH (requirement, *nearest) {
        /* A DaemonSet's controller, not the pod's author, ties each of its pods to a node. */
        bool is_from_controller =
            requirement->on_name && sw_streq(pod->gpu->workload.kind, "DaemonSet");

        if (!is_from_controller && sw_requirement_rules_out(requirement, removals->alternative))
            add_removal(removals, "the node affinity on ", requirement->key);
    }
}

static void add_removals(const struct sw_policy_input *input,
                         const struct sw_alternative *alternative, const sw_labels *new_selector,
                         struct sw_buf *out)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct removals removals = {.alternative = alternative, .arena = &scratch};

    /* A pod that already exists has the nodeName that its scheduler gave it. */
    if (input->stage == SW_STAGE_ADMISSION && sw_is_set(input->pod->node_name) &&
        new_selector->count > 0)
        add_removal(&removals, "nodeName", "");
    find_selector_removals(&removals, input, new_selector);
    find_affinity_removals(&removals, input->pod);

    for (size_t i = 0; i < removals.names.count; i++) {
        if (i == 0)
            sw_buf_add(out, " (remove ");
        else
            sw_buf_add(out, i + 1 < removals.names.count ? ", " : " and ");
        sw_buf_add(out, i < MAX_NAMED_REMOVALS ? removals.names.items[i] : "more");
    }
    if (removals.names.count > 0)
        sw_buf_add(out, ")");
}

void sw_alternative_describe(const struct sw_policy_input *input, const struct sw_amount *request,
                             const struct sw_alternative *alternative, struct sw_buf *out)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const sw_labels selector = choose_selector(input, alternative, &scratch);

    sw_buf_printf(out, "%s %s, e.g. ", out->length > 0 ? ", or select" : "Select",
                  sw_is_set(alternative->resource->mig_profile) ? "isolated MIG slices"
                                                                : "whole GPUs");
    if (!sw_streq(alternative->resource->name, request->resource))
        sw_buf_printf(out, "ask for %s with ", alternative->resource->name);
    SW_EACH (label, selector)
        sw_buf_printf(out, "%s %s: %s", label == selector.items ? "nodeSelector" : ",", label->key,
                      label->value);
    if (selector.count == 0)
        sw_buf_printf(out, "nodeName: %s", alternative->node->meta.name);

    SW_EACH (taint, alternative->node->taints)
        if (!sw_pod_tolerates(input->pod, taint) && !sw_streq(taint->key, SW_LABEL_COMPUTE_CLASS))
            sw_buf_printf(out, " and a toleration for %s%s%s:%s", taint->key,
                          sw_is_set(taint->value) ? "=" : "", taint->value, taint->effect);
    add_removals(input, alternative, &selector, out);
}
