#include "shared/report/runbook/reslice_steps.h"

#include <inttypes.h>

#include "shared/report/runbook/operator_values.h"
#include "shared/report/runbook/pool_files.h"

static const char *taint_text(const struct sw_fleet_writer *w, const struct sw_taint *taint)
{
    return TEXT(w, "%s%s%s:%s", taint->key, sw_is_set(taint->value) ? "=" : "", taint->value,
                taint->effect);
}

static const struct sw_taint *find_taint(const struct sw_node_info *node,
                                         const struct sw_taint *like)
{
    SW_EACH (taint, node->taints)
        if (sw_streq(taint->key, like->key) && sw_streq(taint->effect, like->effect))
            return taint;
    return NULL;
}

static void change_taints(struct sw_fleet_writer *w, sw_texts nodes,
                          const struct sw_node_info *from, const struct sw_node_info *to)
{
    SW_EACH (new, to->taints) {
        const struct sw_taint *old = find_taint(from, new);

        if (!old || !sw_streq(old->value, new->value))
            sw_writer_taint(w, nodes, taint_text(w, new));
    }
    SW_EACH (old, from->taints)
        if (!find_taint(to, old))
            sw_writer_untaint(w, nodes, taint_text(w, old));
}

static bool is_pool_label(const char *key)
{
    return sw_label_is_given(key) &&
           !sw_is_one_of(key, SW_TEXTS(SW_LABEL_MIG_CONFIG, SW_LABEL_PLUGIN_CONFIG));
}

static void change_labels(struct sw_fleet_writer *w, sw_texts nodes,
                          const struct sw_node_info *from, const struct sw_node_info *to)
{
    SW_EACH (label, to->labels)
        if (is_pool_label(label->key) && !sw_labels_has(&from->labels, label->key, label->value))
            sw_steps_label(&w->steps, nodes, label->key, label->value);
    SW_EACH (label, from->labels)
        if (is_pool_label(label->key) && !sw_labels_get(&to->labels, label->key))
            sw_steps_label(&w->steps, nodes, label->key, NULL);
}

static bool differ(const char *a, const char *b)
{
    return a && b ? !sw_streq(a, b) : a != b;
}

/* The device plugin's config changes first, because MPS cannot run beside MIG. */
static void reconfigure(struct sw_fleet_writer *w, sw_texts nodes,
                        const struct sw_planned_node *node, bool is_undo)
{
    const struct sw_node_info *from = is_undo ? node->planned : node->info,
                              *to = is_undo ? node->info : node->planned;
    const struct sw_config_labels planned = sw_config_labels_for(node),
                                  today = {sw_labels_get(&node->info->labels, SW_LABEL_MIG_CONFIG),
                                           sw_labels_get(&node->info->labels,
                                                         SW_LABEL_PLUGIN_CONFIG)},
                                  wanted = is_undo ? today : planned;

    change_labels(w, nodes, from, to);
    change_taints(w, nodes, from, to);
    if (differ(planned.plugin, today.plugin)) {
        sw_steps_restart_operator_pods(&w->steps, nodes, SW_APPS_PLUGIN);
        sw_steps_label(&w->steps, nodes, SW_LABEL_PLUGIN_CONFIG, wanted.plugin);
    }
    if (sw_node_has_mig(to) && !wanted.mig) {
        RUN(w, "confirm 'No label describes these slices. Have you made them on the nodes?'");
    } else if (differ(planned.mig, today.mig) && (sw_node_has_mig(from) || sw_node_has_mig(to))) {
        sw_steps_restart_operator_pods(&w->steps, nodes, SW_APPS_MIG);
        sw_steps_set_mig_layout(&w->steps, nodes, wanted.mig ? wanted.mig : "all-disabled");
    }
    SW_EACH (resource, to->resources)
        sw_steps_wait_for_resource(&w->steps, nodes, resource->name, resource->count);
}

/* Nodes that get the same commands are changed together. */
static const char *commands_for(const struct sw_fleet_writer *w, const struct sw_planned_node *node,
                                struct sw_arena *arena)
{
    struct sw_fleet_writer trial = {w->plan, arena,
                                    .steps = {.cluster = w->plan->cluster, .arena = arena}};
    const char *name = "NODE";

    sw_steps_begin(&trial.steps, "");
    RUN(&trial, "%s %s", node->pool_today->name, node->pool->name);
    reconfigure(&trial, (sw_texts){&name, 1}, node, false);
    reconfigure(&trial, (sw_texts){&name, 1}, node, true);
    return sw_writer_joined(&trial, &trial.steps.step->commands);
}

static void reslice_alike(struct sw_fleet_writer *w, const sw_planned_nodes *nodes)
{
    const struct sw_planned_node *first = nodes->items[0];
    const sw_texts names = sw_writer_names_of(w, nodes);

    sw_writer_begin_counted(w, "Reslice", nodes->count, "node",
                            TEXT(w, " for pool %s", first->pool->name));
    SW_EACH (resource, first->planned->resources)
        NOTE(w, "Each will offer %" PRId64 " %s.", resource->count, resource->name);
    if (sw_node_has_mig(first->planned))
        NOTE(w, "If " SW_LABEL_MIG_CONFIG ".state becomes \"failed\", the GPUs have no slices, and "
                "you should undo this step.");
    if (sw_is_set(sw_labels_first(&first->info->labels, SW_TEXTS(SW_POOL_LABELS))))
        NOTE(w,
             "To the cloud or the autoscaler these still belong to pool %s, so a replacement "
             "would have the old layout. For a lasting change, replace them later with nodes of "
             "pool %s, and give both pools the sizes in pools.yaml.",
             first->pool_today->name, first->pool->name);
    if (sw_labels_get(&first->info->labels, SW_LABEL_GKE_ACCELERATOR))
        NOTE(w,
             "Warning: these commands are for the GPU Operator. With GKE's own device plugin, "
             "add as many nodes to pool %s, and remove these.",
             first->pool->name);
    RUN(w, "wait_until_empty %s", sw_writer_words_of(w, nodes));
    reconfigure(w, names, first, false);
    sw_writer_set_cordon(w, "kubectl uncordon", nodes);

    sw_steps_begin_undo(&w->steps);
    sw_writer_set_cordon(w, "kubectl cordon", nodes);
    sw_writer_empty_nodes(w, &(struct sw_wave){0}, sw_writer_words_of(w, nodes), &(sw_pod_list){0});
    reconfigure(w, names, first, true);
    sw_writer_set_cordon(w, "kubectl uncordon", nodes);
}

void sw_writer_reslice(struct sw_fleet_writer *w, const struct sw_wave *wave)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(sw_planned_nodes *) groups = {0};
    struct sw_map by_commands = {0};

    SW_EACH (node, wave->nodes) {
        const char *commands = commands_for(w, *node, &scratch);
        sw_planned_nodes *group = sw_map_get(&by_commands, commands);

        if (!group) {
            group = *SW_PUSH(&scratch, groups) = SW_NEW(&scratch, sw_planned_nodes, 1);
            sw_map_set(&by_commands, &scratch, commands, group);
        }
        *SW_PUSH(&scratch, *group) = *node;
    }
    SW_EACH (group, groups)
        reslice_alike(w, *group);
}
