#include "shared/report/runbook/fleet_runbook.h"

#include <inttypes.h>

#include "shared/report/runbook/operator_values.h"
#include "shared/report/runbook/pool_files.h"
#include "shared/report/runbook/reslice_steps.h"
#include "shared/report/runbook/temporary_nodes.h"
#include "shared/report/runbook/workload_steps.h"

#define TAINT_KEEP_FREE SW_PREFIX "keep-free"

/* This embeds functions.sh as a C string. */
extern const char sw_runbook_functions[];
__asm__(".pushsection .rodata\n"
        ".globl sw_runbook_functions\n"
        ".hidden sw_runbook_functions\n"
        "sw_runbook_functions:\n"
        ".incbin \"shared/report/runbook/functions.sh\"\n"
        ".byte 0\n"
        ".popsection\n");

static void prepare_shell(struct sw_fleet_writer *w)
{
    SW_AUTO_BUF struct sw_buf file = {0};

    sw_buf_add(&file, sw_runbook_functions);
    sw_steps_add_file(&w->steps, "functions.sh", &file);
    sw_steps_begin(&w->steps, "Prepare the shell");
    NOTE(w, "Run the steps in order, in bash, from this folder, and stop at a command that fails. "
            "Repeat this step in each new shell. To go back, run each step's undo, from the last "
            "step that you began to the first.");
    RUN(w, "source ./functions.sh");
    sw_steps_set_operator_namespace(&w->steps);
}

/* The order counts on these nodes at a time when they are empty, or nearly so. A node that has such
 * an annotation already keeps its own. */
static void find_protected(struct sw_fleet_writer *w, const struct sw_waves *waves)
{
    const struct sw_planned_node *first = w->plan->nodes.items;

    w->is_protected = SW_NEW(w->arena, bool, w->plan->nodes.count);
    SW_EACH (node, waves->kept_free)
        w->is_protected[*node - first] = true;
    SW_EACH (wave, waves->all)
        SW_EACH (node, wave->borrowed)
            w->is_protected[*node - first] = true;
    SW_EACH (node, w->plan->nodes) {
        bool *is_protected = &w->is_protected[node - first];

        *is_protected = (*is_protected || node->action == SW_NODE_RESLICE) &&
                        !node->info->object->forbids_removal;
        if (*is_protected)
            *SW_PUSH(w->arena, w->protected_nodes) = node;
    }
}

/* This passes over the nodes that need no protection. */
static void set_protection(struct sw_fleet_writer *w, const sw_planned_nodes *nodes, bool is_on)
{
    sw_planned_nodes ours = {0};

    SW_EACH (node, *nodes)
        if (w->is_protected[*node - w->plan->nodes.items])
            *SW_PUSH(w->arena, ours) = *node;
    if (ours.count > 0 && is_on)
        sw_steps_protect(&w->steps, sw_writer_words_of(w, &ours));
    else if (ours.count > 0)
        sw_steps_unprotect(&w->steps, sw_writer_words_of(w, &ours));
}

static void reserve(struct sw_fleet_writer *w, const sw_planned_nodes *kept_free, bool is_on)
{
    set_protection(w, &w->protected_nodes, is_on);
    if (kept_free->count > 0 && is_on)
        sw_writer_taint(w, sw_writer_names_of(w, kept_free), TAINT_KEEP_FREE ":PreferNoSchedule");
    else if (kept_free->count > 0)
        sw_writer_untaint(w, sw_writer_names_of(w, kept_free), TAINT_KEEP_FREE ":PreferNoSchedule");
}

static void reserve_nodes(struct sw_fleet_writer *w, const struct sw_waves *waves)
{
    if (w->protected_nodes.count + waves->kept_free.count == 0)
        return;
    sw_steps_begin(&w->steps, "Reserve the nodes that later steps need");
    if (w->protected_nodes.count > 0)
        NOTE(w, "The annotations keep Karpenter and the cluster autoscaler from deleting a node "
                "while it is empty. The last step removes them.");
    if (waves->kept_free.count > 0)
        NOTE(w, "The taint asks the scheduler to keep moving pods off the empty nodes that the "
                "plan keeps for its peak. A pod that needs such a node still gets it.");
    reserve(w, &waves->kept_free, true);
    sw_steps_begin_undo(&w->steps);
    reserve(w, &waves->kept_free, false);
}

static const char *pod_words(const struct sw_fleet_writer *w, const struct sw_pod *pod)
{
    return TEXT(w, "%s %s %s", WORD(w, pod->node_name), WORD(w, pod->meta.namespace),
                WORD(w, pod->meta.name));
}

/* Returns the others. */
static sw_pod_list wait_for_named_pods(struct sw_fleet_writer *w, const sw_pod_list *pods)
{
    sw_pod_list others = {0};

    SW_EACH (pod, *pods) {
        if (!sw_pod_is_waited_for(*pod)) {
            *SW_PUSH(w->arena, others) = *pod;
            continue;
        }
        NOTE(w, "Pod %s on %s is batch work or a session, so this step waits until it ends.",
             (*pod)->meta.key, (*pod)->node_name);
        RUN(w, "wait_for_pod %s", pod_words(w, *pod));
    }
    return others;
}

static void evict(struct sw_fleet_writer *w, const struct sw_wave *wave)
{
    sw_writer_begin_counted(w, "Move", wave->pods.count, "pod", "");
    NOTE(w, "Pods with several GPUs move before smaller ones take their room. A pod on a node that "
            "stays moves to make room there.");
    sw_writer_ask_about_empty_dirs(w, wave->pods);
    sw_writer_open_wave(w, wave);
    sw_writer_set_cordon(w, "kubectl cordon", &wave->nodes);

    const sw_pod_list evicted = wait_for_named_pods(w, &wave->pods);
    sw_steps_name_budgets(&w->steps, &evicted);
    sw_writer_put_up_fences(w, wave);
    RUN(w, "remember_ready_pods");
    SW_EACH (pod, evicted)
        RUN(w, "evict %s", pod_words(w, *pod));
    RUN(w, "wait_for_ready_pods");
    sw_writer_take_down_fences(w, wave);
    sw_writer_set_cordon(w, "uncordon_remaining", &wave->nodes);
    sw_steps_begin_undo(&w->steps);
    sw_writer_take_down_fences(w, wave);
    sw_writer_set_cordon(w, "uncordon_remaining", &wave->nodes);
}

static void drain(struct sw_fleet_writer *w, const struct sw_wave *wave)
{
    sw_writer_begin_counted(w, "Drain", wave->nodes.count, "node", "");
    sw_writer_open_wave(w, wave);
    sw_writer_set_cordon(w, "kubectl cordon", &wave->nodes);

    const sw_pod_list evicted = wait_for_named_pods(w, &wave->pods);
    sw_writer_empty_nodes(w, wave, sw_writer_words_of(w, &wave->nodes), &evicted);
    sw_steps_begin_undo(&w->steps);
    sw_writer_take_down_fences(w, wave);
    sw_writer_set_cordon(w, "uncordon_remaining", &wave->nodes);
}

static void wait_for_nodes(struct sw_fleet_writer *w, const char *selector,
                           const struct sw_node_info *like, size_t count)
{
    if (like->resources.count > 0 && !sw_node_is_dra(like))
        RUN(w, "wait_for_nodes %s %s %" PRId64 " %zu", WORD(w, selector),
            WORD(w, like->resources.items[0].name), like->resources.items[0].count, count);
}

static size_t count_nodes(const struct sw_wave *wave)
{
    size_t count = 0;

    SW_EACH (added, wave->added)
        count += added->count;
    return count;
}

static void wait_for_temporary_nodes(struct sw_fleet_writer *w, size_t first)
{
    for (size_t i = first; i < w->added.count; i++)
        wait_for_nodes(w, sw_writer_temporary_label(w, i), w->added.items[i].like,
                       w->added.items[i].count);
    sw_steps_protect(&w->steps, "-l " SW_LABEL_TEMPORARY);
}

/* The label finds the nodes, because they have no names until somebody adds them. There are none if
 * workloads were stopped instead. */
static void drain_temporary_nodes(struct sw_fleet_writer *w, const struct sw_wave *wave,
                                  const char *selector)
{
    RUN(w, "TEMPORARY=$(kubectl get nodes -l %s -o 'jsonpath={.items[*].metadata.name}')",
        selector);
    RUN(w, "[ -z \"$TEMPORARY\" ] || kubectl cordon $TEMPORARY");
    RUN(w, "wait_for_jobs $TEMPORARY");
    sw_writer_put_up_fences(w, wave);
    RUN(w, "remember_ready_pods");
    sw_steps_drain_pods(&w->steps, "$TEMPORARY", &(sw_pod_list){0});

    const char **drain = &w->steps.commands->items[w->steps.commands->count - 1];
    *drain = TEXT(w, "[ -z \"$TEMPORARY\" ] || %s", *drain);
    RUN(w, "wait_for_ready_pods");
    if (wave->kind == SW_WAVE_REMOVE_ADDED)
        RUN(w, "start_workloads");
    sw_writer_take_down_fences(w, wave);
    sw_steps_unprotect(&w->steps, TEXT(w, "-l %s", selector));
    RUN(w, "wait_for_removal $TEMPORARY");
}

/* The temporary nodes of earlier steps count too. */
static void check_limits(struct sw_fleet_writer *w, const struct sw_added_nodes *added)
{
    size_t count = 0;

    for (size_t i = w->removed; i < w->added.count; i++)
        if (sw_streq(w->added.items[i].pool->name, added->pool->name))
            count += w->added.items[i].count;
    sw_steps_check_limits(&w->steps, w->plan, added->like, count);
}

static void add_nodes(struct sw_fleet_writer *w, const struct sw_wave *wave)
{
    size_t first = w->added.count;

    sw_writer_begin_counted(w, "Add", count_nodes(wave), "node", " temporarily");
    NOTE(w, "The fleet is too full for the next step. A later step removes these again.");
    SW_EACH (added, wave->added) {
        const char *zone = sw_labels_get(&added->like->labels, SW_LABEL_ZONE);

        NOTE(w, "Add %zu node%s to pool %s%s%s, and label each one: kubectl label node NAME %s",
             added->count, sw_plural(added->count), added->pool->name, zone ? " in zone " : "",
             zone ? zone : "", sw_writer_temporary_label(w, w->added.count));
        *SW_PUSH(w->arena, w->added) = *added;
        check_limits(w, added);
    }
    sw_steps_offer_stopping(&w->steps, wave);
    wait_for_temporary_nodes(w, first);
    sw_steps_begin_undo(&w->steps);
    for (size_t i = first; i < w->added.count; i++)
        drain_temporary_nodes(w, wave, sw_writer_temporary_label(w, i));
    if (first == w->removed)
        RUN(w, "start_workloads");
}

static void remove_added(struct sw_fleet_writer *w, const struct sw_wave *wave)
{
    sw_writer_begin_counted(w, "Remove the", count_nodes(wave), "temporary node", "");
    NOTE(w, "Remove them from their pools once they are drained. If you stopped workloads instead, "
            "this step starts them again. To undo it, add the nodes again with the same labels, or "
            "stop those workloads again.");
    sw_writer_open_wave(w, wave);
    drain_temporary_nodes(w, wave, SW_LABEL_TEMPORARY);
    sw_steps_begin_undo(&w->steps);
    sw_writer_take_down_fences(w, wave);
    wait_for_temporary_nodes(w, w->removed);
    w->removed = w->added.count;
}

/* `counts` has each pool's nodes before this step, and gets those after it. */
static void remove_nodes(struct sw_fleet_writer *w, const struct sw_wave *wave, size_t *counts)
{
    size_t *removed = SW_NEW(w->arena, size_t, w->plan->pools.count);
    sw_planned_nodes karpenters = {0};
    bool is_priced = false;

    SW_EACH (node, wave->nodes) {
        removed[(*node)->pool_today - w->plan->pools.items]++;
        is_priced |= !isnan((*node)->monthly_cost);
        if (sw_node_is_karpenters((*node)->info))
            *SW_PUSH(w->arena, karpenters) = *node;
    }
    sw_writer_begin_counted(w, "Remove", wave->nodes.count, "empty node", "");
    if (karpenters.count > 0)
        NOTE(w, "Karpenter ends the instance when one of its nodes is deleted.");
    if (karpenters.count < wave->nodes.count)
        NOTE(w,
             "Deleting a Node object does not stop its machine%s. Remove these very machines "
             "from their node groups, or lower the groups' minimum sizes and let the autoscaler "
             "do it. If you own them, you may uncordon them for new work and stop here.",
             is_priced ? " or its bill" : "");
    RUN(w, "wait_until_empty %s", sw_writer_words_of(w, &wave->nodes));
    set_protection(w, &wave->nodes, false);
    if (karpenters.count > 0)
        RUN(w, "kubectl delete node %s --ignore-not-found", sw_writer_words_of(w, &karpenters));
    RUN(w, "wait_for_removal %s", sw_writer_words_of(w, &wave->nodes));

    NOTE(w, "To undo this, give the pools their nodes back.");
    sw_steps_begin_undo(&w->steps);
    SW_EACH (pool, w->plan->pools) {
        size_t index = (size_t)(pool - w->plan->pools.items);

        if (removed[index] == 0)
            continue;
        NOTE(w, "Pool %s goes from %zu node%s to %zu.", pool->name, counts[index],
             sw_plural(counts[index]), counts[index] - removed[index]);
        if (sw_node_is_karpenters(pool->example))
            RUN(w, "echo %s",
                WORD(w, TEXT(w, "Karpenter adds nodes to pool %s as pods need them.", pool->name)));
        else if (pool->label.key)
            wait_for_nodes(w, TEXT(w, "%s=%s", pool->label.key, pool->label.value), pool->example,
                           counts[index]);
        else
            RUN(w, "confirm %s", WORD(w, TEXT(w, "Does pool %s have its nodes back?", pool->name)));
        counts[index] -= removed[index];
    }
}

static void finish(struct sw_fleet_writer *w, const struct sw_waves *waves)
{
    sw_steps_begin(&w->steps, "Check the result");
    NOTE(w,
         "\"sliceward audit\" should find no new violation, and \"sliceward plan\", with the same "
         "flags, nothing to change.");
    reserve(w, &waves->kept_free, false);
    RUN(w, "kubectl get pods -A --field-selector status.phase=Pending");
    sw_steps_begin_undo(&w->steps);
    set_protection(w, &w->protected_nodes, true);
}

static void add_kustomization(struct sw_fleet_writer *w)
{
    SW_AUTO_JSON struct json_object *file = sw_json_new_object();

    sw_json_set_text(file, "apiVersion", "kustomize.config.k8s.io/v1alpha1");
    sw_json_set_text(file, "kind", "Component");

    struct json_object *patches = sw_json_set_array(file, "patches");
    SW_EACH (path, w->patch_files)
        sw_json_set_text(sw_json_append(patches, sw_json_new_object()), "path", *path);
    if (w->patch_files.count > 0) {
        sw_steps_add_yaml(&w->steps, "kustomization.yaml", file);
        sw_steps_add_yaml(&w->steps, "undo/kustomization.yaml", file);
    }
}

static void write_wave(struct sw_fleet_writer *w, const struct sw_wave *wave, size_t *counts)
{
    switch (wave->kind) {
    case SW_WAVE_SCALE_TO_ZERO:
    case SW_WAVE_RESIZE:
        sw_writer_change_workloads(w, wave);
        break;
    case SW_WAVE_EVICT:
        evict(w, wave);
        break;
    case SW_WAVE_DRAIN:
        drain(w, wave);
        break;
    case SW_WAVE_RESLICE:
        sw_writer_reslice(w, wave);
        SW_EACH (node, wave->nodes) {
            counts[(*node)->pool_today - w->plan->pools.items]--;
            counts[(*node)->pool - w->plan->pools.items]++;
        }
        break;
    case SW_WAVE_REMOVE:
        remove_nodes(w, wave, counts);
        break;
    case SW_WAVE_ADD:
        add_nodes(w, wave);
        break;
    case SW_WAVE_REMOVE_ADDED:
        remove_added(w, wave);
        break;
    }
}

struct sw_runbook sw_fleet_runbook_of(const struct sw_fleet_plan *plan,
                                      const struct sw_waves *waves, struct sw_arena *arena)
{
    struct sw_fleet_writer w = {plan, arena, .steps = {.cluster = plan->cluster, .arena = arena}};
    size_t *counts = SW_NEW(arena, size_t, plan->pools.count);

    if (waves->all.count == 0)
        return w.steps.runbook;
    SW_EACH (pool, plan->pools)
        counts[pool - plan->pools.items] = pool->nodes;

    prepare_shell(&w);
    sw_steps_declare_pools(&w.steps, plan);
    sw_steps_configure_operator(&w.steps, plan);
    find_protected(&w, waves);
    reserve_nodes(&w, waves);
    SW_EACH (wave, waves->all)
        write_wave(&w, wave, counts);
    finish(&w, waves);
    add_kustomization(&w);
    return w.steps.runbook;
}
