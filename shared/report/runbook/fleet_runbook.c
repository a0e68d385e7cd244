#include "shared/report/runbook/fleet_runbook.h"

#include <inttypes.h>

#include "shared/engine/advice/sizing.h"
#include "shared/model/selection.h"
#include "shared/report/runbook/kubectl_steps.h"
#include "shared/report/runbook/operator_values.h"
#include "shared/report/runbook/pool_files.h"
#include "shared/report/runbook/temporary_nodes.h"
#include "shared/report/runbook/workload_patch.h"

#define LABEL_TEMPORARY SW_PREFIX "temporary"
#define TAINT_KEEP_FREE SW_PREFIX "keep-free"

#define NOTE(w, ...) sw_steps_note(&(w)->steps, __VA_ARGS__)
#define RUN(w, ...) sw_steps_run(&(w)->steps, __VA_ARGS__)
#define WORD(w, text) sw_shell_word(text, (w)->arena)
#define TEXT(w, ...) sw_arena_printf((w)->arena, __VA_ARGS__)

/* This embeds functions.sh as a C string. */
extern const char sw_runbook_functions[];
__asm__(".pushsection .rodata\n"
        ".globl sw_runbook_functions\n"
        ".hidden sw_runbook_functions\n"
        "sw_runbook_functions:\n"
        ".incbin \"shared/report/runbook/functions.sh\"\n"
        ".byte 0\n"
        ".popsection\n");

struct writer {
    const struct sw_fleet_plan *plan;
    struct sw_arena *arena;
    struct sw_step_writer steps;
    sw_texts patch_files;
    sw_planned_nodes protected_nodes;     /* from the autoscalers */
    bool *is_protected;                   /* for each of the plan's nodes */
    SW_LIST(struct sw_added_nodes) added; /* the number in a label counts these from 1 */
    size_t removed;                       /* how many of them are gone again */
};

static sw_texts names_of(const struct writer *w, const sw_planned_nodes *nodes)
{
    sw_texts names = {0};

    SW_EACH (node, *nodes)
        *SW_PUSH(w->arena, names) = (*node)->info->meta.name;
    return names;
}

static const char *words_of(const struct writer *w, const sw_planned_nodes *nodes)
{
    return sw_shell_words(names_of(w, nodes), w->arena);
}

/* A node that somebody had cordoned stays cordoned. */
static void set_cordon(struct writer *w, const char *command, const sw_planned_nodes *nodes)
{
    sw_planned_nodes ours = {0};

    SW_EACH (node, *nodes)
        if (!(*node)->info->object->cordoned)
            *SW_PUSH(w->arena, ours) = *node;
    if (ours.count > 0)
        RUN(w, "%s %s", command, words_of(w, &ours));
}

static void begin_counted(struct writer *w, const char *verb, size_t count, const char *noun,
                          const char *rest)
{
    sw_steps_begin(&w->steps, TEXT(w, "%s %zu %s%s%s", verb, count, noun, sw_plural(count), rest));
}

static void prepare_shell(struct writer *w)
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

static void taint(struct writer *w, sw_texts nodes, const char *taint)
{
    RUN(w, "kubectl taint node %s --overwrite %s", sw_shell_words(nodes, w->arena), WORD(w, taint));
}

/* Removing a taint that is not there is an error, so a step that is repeated adds it first. */
static void untaint(struct writer *w, sw_texts nodes, const char *text)
{
    taint(w, nodes, text);
    RUN(w, "kubectl taint node %s %s", sw_shell_words(nodes, w->arena),
        WORD(w, TEXT(w, "%s-", text)));
}

/* The order counts on these nodes at a time when they are empty, or nearly so. A node that has such
 * an annotation already keeps its own. */
static void find_protected(struct writer *w, const struct sw_waves *waves)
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
static void set_protection(struct writer *w, const sw_planned_nodes *nodes, bool is_on)
{
    sw_planned_nodes ours = {0};

    SW_EACH (node, *nodes)
        if (w->is_protected[*node - w->plan->nodes.items])
            *SW_PUSH(w->arena, ours) = *node;
    if (ours.count > 0 && is_on)
        sw_steps_protect(&w->steps, words_of(w, &ours));
    else if (ours.count > 0)
        sw_steps_unprotect(&w->steps, words_of(w, &ours));
}

static void reserve(struct writer *w, const sw_planned_nodes *kept_free, bool is_on)
{
    set_protection(w, &w->protected_nodes, is_on);
    if (kept_free->count > 0 && is_on)
        taint(w, names_of(w, kept_free), TAINT_KEEP_FREE ":PreferNoSchedule");
    else if (kept_free->count > 0)
        untaint(w, names_of(w, kept_free), TAINT_KEEP_FREE ":PreferNoSchedule");
}

static void reserve_nodes(struct writer *w, const struct sw_waves *waves)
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

static void open_wave(struct writer *w, const struct sw_wave *wave)
{
    if (wave->lacks_room)
        NOTE(w, "Warning: sliceward found no order that gives every pod of this step a place. Add "
                "a node to their pool first, or some of them may stay Pending until a later step.");
    if (wave->borrowed.count > 0)
        NOTE(w,
             "The nodes that stay are too full for now, so %zu other node%s will take pods "
             "temporarily.",
             wave->borrowed.count, sw_plural(wave->borrowed.count));
    set_cordon(w, "kubectl uncordon", &wave->borrowed);
}

static const char *temporary_label(const struct writer *w, size_t index)
{
    return TEXT(w, LABEL_TEMPORARY "=%zu", index + 1);
}

static void set_temporary_cordon(struct writer *w, const char *verb, const struct sw_wave *wave)
{
    for (size_t i = w->removed; i < w->added.count; i++) {
        bool is_fenced = false;

        SW_EACH (like, wave->fenced_added)
            is_fenced |= sw_nodes_are_equivalent(*like, w->added.items[i].like);
        if (is_fenced)
            RUN(w, "kubectl %s -l %s", verb, temporary_label(w, i));
    }
}

static void name_stray(struct writer *w, const struct sw_stray *stray)
{
    static const struct sw_taint cordon = {"node.kubernetes.io/unschedulable", "", "NoSchedule"};
    const struct sw_planned_workload *workload = stray->workload;
    const struct sw_label *label = &stray->home->label;

    NOTE(w,
         "%s %s/%s could land in pool %s, %s. This step cordons such nodes, but that can happen "
         "whenever a pod restarts, so the workload should select its pool%s.",
         workload->workload.kind, workload->namespace, workload->workload.name, stray->unfit->name,
         stray->cause == SW_UNFIT_SPOT  ? "which has spot nodes"
         : workload->profiles.count > 0 ? "whose devices are too small for it"
                                        : "whose devices may be too small for it",
         label->key ? TEXT(w, " with the nodeSelector %s: %s", label->key, label->value) : "");
    if (sw_pod_tolerates(stray->pod, &cordon))
        RUN(w, "confirm %s",
            WORD(w, TEXT(w, "%s/%s tolerates a cordon. Does it select its pool now?",
                         workload->namespace, workload->workload.name)));
}

/* The fences go up after a step's long waits, and come down as soon as its pods have moved. */
static void put_up_fences(struct writer *w, const struct sw_wave *wave)
{
    if (wave->fenced.count > 0)
        NOTE(w, "While its pods move, this step cordons %zu node%s that they should not land on.",
             wave->fenced.count, sw_plural(wave->fenced.count));
    SW_EACH (stray, wave->strays)
        name_stray(w, stray);
    set_cordon(w, "kubectl cordon", &wave->fenced);
    set_temporary_cordon(w, "cordon", wave);
}

static void take_down_fences(struct writer *w, const struct sw_wave *wave)
{
    set_cordon(w, "uncordon_remaining", &wave->fenced);
    set_temporary_cordon(w, "uncordon", wave);
}

static const char *joined(const struct writer *w, const sw_texts *texts)
{
    SW_AUTO_BUF struct sw_buf line = {0};

    SW_EACH (text, *texts) {
        sw_buf_separate(&line, "; ");
        sw_buf_add(&line, *text);
    }
    return sw_arena_text(w->arena, sw_buf_text(&line));
}

static void describe_change(struct writer *w, const struct sw_planned_workload *workload,
                            const struct sw_workload_patch *patch)
{
    const char *speed = "";

    if (workload->change == SW_WORKLOAD_RESIZED && !isnan(workload->speed))
        speed = TEXT(w, " It should keep %.0f%%" SW_OF_ITS_SPEED ".",
                     sw_speed_percent(workload->speed));
    NOTE(w, "%s%s %s/%s: %s.%s%s%s", patch->why_by_hand ? "Change by hand: " : "",
         patch->owner.kind, workload->namespace, patch->owner.name, joined(w, &patch->changes),
         speed, patch->why_by_hand ? " " : "", patch->why_by_hand ? patch->why_by_hand : "");
    if (!patch->why_by_hand && !patch->rolls_out)
        NOTE(w,
             "That patch is for a predictor that has a \"model\" with its own resources. If it has "
             "\"containers\", or its ServingRuntime asks for the GPU, make the change there.");
}

static const char *owner_words(const struct writer *w, const struct sw_planned_workload *workload,
                               const struct sw_workload_patch *patch)
{
    return TEXT(w, "-n %s %s", WORD(w, workload->namespace),
                WORD(w, TEXT(w, "%s/%s", patch->resource, patch->owner.name)));
}

/* Returns a selector for the pods of the workload's present revision, or NULL. */
static const char *revision_selector(const struct writer *w, const struct sw_pod *pod)
{
    const char *const *key =
        SW_TEXTS("pod-template-hash", "rollouts-pod-template-hash", "controller-revision-hash");

    for (; pod && *key; key++)
        if (sw_labels_get(&pod->gpu->labels, *key))
            return TEXT(w, "%s=%s", *key, sw_labels_get(&pod->gpu->labels, *key));
    return NULL;
}

static void wait_for_change(struct writer *w, const struct sw_planned_workload *workload,
                            const struct sw_workload_patch *patch, bool is_undo)
{
    const char *selector = workload->is_sessions ? NULL : revision_selector(w, workload->pod);

    if (patch->rolls_out)
        RUN(w, "wait_for_rollout %s %s %s", WORD(w, workload->namespace), patch->resource,
            WORD(w, patch->owner.name));
    else if (patch->resource && is_undo)
        RUN(w, "kubectl wait %s --for=condition=Ready --timeout=30m",
            owner_words(w, workload, patch));
    /* A rollout is done before its old pods have ended, and they hold their GPUs until then. */
    if (selector && !is_undo)
        RUN(w, "wait_for_replacement %s %s", WORD(w, workload->namespace), WORD(w, selector));
}

/* Every patch is applied before the first wait, so that the rollouts run side by side. */
static void apply_patches(struct writer *w, const struct sw_wave *wave,
                          const struct sw_workload_patch *patches, bool is_undo)
{
    size_t by_hand = 0;

    for (size_t i = 0; i < wave->workloads.count; i++) {
        by_hand += patches[i].why_by_hand != NULL;
        if (!patches[i].why_by_hand)
            RUN(w, "kubectl patch %s --type %s --patch-file %sworkloads/%s",
                owner_words(w, wave->workloads.items[i], &patches[i]), patches[i].type,
                is_undo ? "undo/" : "", patches[i].file_name);
    }
    if (by_hand > 0)
        RUN(w, "confirm 'Have you %s the %zu change%s by hand?'", is_undo ? "reversed" : "made",
            by_hand, sw_plural(by_hand));
    for (size_t i = 0; i < wave->workloads.count; i++)
        wait_for_change(w, wave->workloads.items[i], &patches[i], is_undo);
}

/* Names the pods that would lose data, and stops until someone agrees. */
static void ask_about_empty_dirs(struct writer *w, sw_pod_list pods)
{
    size_t count = 0;

    SW_EACH (pod, pods) {
        if (!(*pod)->eviction.has_empty_dir || sw_pod_is_waited_for(*pod))
            continue;
        count++;
        NOTE(w, "Pod %s would lose the data in its emptyDir volumes.", (*pod)->meta.key);
    }
    if (count > 0)
        RUN(w, "confirm 'May the %zu pod%s named above lose emptyDir data?'", count,
            sw_plural(count));
}

static void change_workloads(struct writer *w, const struct sw_wave *wave)
{
    struct sw_workload_patch *patches =
        SW_NEW(w->arena, struct sw_workload_patch, wave->workloads.count);
    sw_pod_list pods = {0};

    if (wave->kind == SW_WAVE_RESIZE)
        begin_counted(w, "Resize", wave->workloads.count, "workload", "");
    else
        begin_counted(w, "Scale", wave->workloads.count, "idle workload", " to zero");
    NOTE(w, "With GitOps, commit these patches now in place of running \"kubectl patch\".");
    SW_EACH (workload, wave->workloads) {
        struct sw_workload_patch *patch = &patches[workload - wave->workloads.items];

        *patch = sw_workload_patch_of(*workload, w->arena);
        describe_change(w, *workload, patch);
        SW_EACH (pod, (*workload)->pods)
            *SW_PUSH(w->arena, pods) = *pod;
        if (patch->why_by_hand)
            continue;

        const char *path = TEXT(w, "workloads/%s", patch->file_name);
        *SW_PUSH(w->arena, w->patch_files) = path;
        *SW_PUSH(w->arena, w->steps.runbook.files) = (struct sw_runbook_file){path, patch->content};
        *SW_PUSH(w->arena, w->steps.runbook.files) =
            (struct sw_runbook_file){TEXT(w, "undo/%s", path), patch->undo};
    }
    ask_about_empty_dirs(w, pods);
    open_wave(w, wave);
    put_up_fences(w, wave);
    apply_patches(w, wave, patches, false);
    take_down_fences(w, wave);
    sw_steps_begin_undo(&w->steps);
    take_down_fences(w, wave);
    apply_patches(w, wave, patches, true);
}

static const char *pod_words(const struct writer *w, const struct sw_pod *pod)
{
    return TEXT(w, "%s %s %s", WORD(w, pod->node_name), WORD(w, pod->meta.namespace),
                WORD(w, pod->meta.name));
}

/* Returns the others. */
static sw_pod_list wait_for_named_pods(struct writer *w, const sw_pod_list *pods)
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

static void evict(struct writer *w, const struct sw_wave *wave)
{
    begin_counted(w, "Move", wave->pods.count, "pod", "");
    NOTE(w, "Pods with several GPUs move before smaller ones take their room. A pod on a node that "
            "stays moves to make room there.");
    ask_about_empty_dirs(w, wave->pods);
    open_wave(w, wave);
    set_cordon(w, "kubectl cordon", &wave->nodes);

    const sw_pod_list evicted = wait_for_named_pods(w, &wave->pods);
    sw_steps_name_budgets(&w->steps, &evicted);
    put_up_fences(w, wave);
    RUN(w, "remember_ready_pods");
    SW_EACH (pod, evicted)
        RUN(w, "evict %s", pod_words(w, *pod));
    RUN(w, "wait_for_ready_pods");
    take_down_fences(w, wave);
    set_cordon(w, "uncordon_remaining", &wave->nodes);
    sw_steps_begin_undo(&w->steps);
    take_down_fences(w, wave);
    set_cordon(w, "uncordon_remaining", &wave->nodes);
}

/* `nodes` are words for the shell, and they are cordoned. */
static void empty_nodes(struct writer *w, const struct sw_wave *wave, const char *nodes,
                        const sw_pod_list *pods)
{
    RUN(w, "wait_for_jobs %s", nodes);
    put_up_fences(w, wave);
    RUN(w, "remember_ready_pods");
    sw_steps_drain_pods(&w->steps, nodes, pods);
    RUN(w, "wait_for_ready_pods");
    take_down_fences(w, wave);
}

static void drain(struct writer *w, const struct sw_wave *wave)
{
    begin_counted(w, "Drain", wave->nodes.count, "node", "");
    open_wave(w, wave);
    set_cordon(w, "kubectl cordon", &wave->nodes);

    const sw_pod_list evicted = wait_for_named_pods(w, &wave->pods);
    empty_nodes(w, wave, words_of(w, &wave->nodes), &evicted);
    sw_steps_begin_undo(&w->steps);
    take_down_fences(w, wave);
    set_cordon(w, "uncordon_remaining", &wave->nodes);
}

static const char *taint_text(const struct writer *w, const struct sw_taint *taint)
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

static void change_taints(struct writer *w, sw_texts nodes, const struct sw_node_info *from,
                          const struct sw_node_info *to)
{
    SW_EACH (new, to->taints) {
        const struct sw_taint *old = find_taint(from, new);

        if (!old || !sw_streq(old->value, new->value))
            taint(w, nodes, taint_text(w, new));
    }
    SW_EACH (old, from->taints)
        if (!find_taint(to, old))
            untaint(w, nodes, taint_text(w, old));
}

static bool is_pool_label(const char *key)
{
    return sw_label_is_given(key) &&
           !sw_is_one_of(key, SW_TEXTS(SW_LABEL_MIG_CONFIG, SW_LABEL_PLUGIN_CONFIG));
}

static void change_labels(struct writer *w, sw_texts nodes, const struct sw_node_info *from,
                          const struct sw_node_info *to)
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
static void reconfigure(struct writer *w, sw_texts nodes, const struct sw_planned_node *node,
                        bool is_undo)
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
static const char *commands_for(const struct writer *w, const struct sw_planned_node *node,
                                struct sw_arena *arena)
{
    struct writer trial = {w->plan, arena, .steps = {.cluster = w->plan->cluster, .arena = arena}};
    const char *name = "NODE";

    sw_steps_begin(&trial.steps, "");
    RUN(&trial, "%s %s", node->pool_today->name, node->pool->name);
    reconfigure(&trial, (sw_texts){&name, 1}, node, false);
    reconfigure(&trial, (sw_texts){&name, 1}, node, true);
    return joined(&trial, &trial.steps.step->commands);
}

static void reslice_alike(struct writer *w, const sw_planned_nodes *nodes)
{
    const struct sw_planned_node *first = nodes->items[0];
    const sw_texts names = names_of(w, nodes);

    begin_counted(w, "Reslice", nodes->count, "node", TEXT(w, " for pool %s", first->pool->name));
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
    RUN(w, "wait_until_empty %s", words_of(w, nodes));
    reconfigure(w, names, first, false);
    set_cordon(w, "kubectl uncordon", nodes);

    sw_steps_begin_undo(&w->steps);
    set_cordon(w, "kubectl cordon", nodes);
    empty_nodes(w, &(struct sw_wave){0}, words_of(w, nodes), &(sw_pod_list){0});
    reconfigure(w, names, first, true);
    set_cordon(w, "kubectl uncordon", nodes);
}

static void reslice(struct writer *w, const struct sw_wave *wave)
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

static void wait_for_nodes(struct writer *w, const char *selector, const struct sw_node_info *like,
                           size_t count)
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

static void wait_for_temporary_nodes(struct writer *w, size_t first)
{
    for (size_t i = first; i < w->added.count; i++)
        wait_for_nodes(w, temporary_label(w, i), w->added.items[i].like, w->added.items[i].count);
    sw_steps_protect(&w->steps, "-l " LABEL_TEMPORARY);
}

/* The label finds the nodes, because they have no names until somebody adds them. There are none if
 * workloads were stopped instead. */
static void drain_temporary_nodes(struct writer *w, const struct sw_wave *wave,
                                  const char *selector)
{
    RUN(w, "TEMPORARY=$(kubectl get nodes -l %s -o 'jsonpath={.items[*].metadata.name}')",
        selector);
    RUN(w, "[ -z \"$TEMPORARY\" ] || kubectl cordon $TEMPORARY");
    RUN(w, "wait_for_jobs $TEMPORARY");
    put_up_fences(w, wave);
    RUN(w, "remember_ready_pods");
    sw_steps_drain_pods(&w->steps, "$TEMPORARY", &(sw_pod_list){0});

    const char **drain = &w->steps.commands->items[w->steps.commands->count - 1];
    *drain = TEXT(w, "[ -z \"$TEMPORARY\" ] || %s", *drain);
    RUN(w, "wait_for_ready_pods");
    if (wave->kind == SW_WAVE_REMOVE_ADDED)
        RUN(w, "start_workloads");
    take_down_fences(w, wave);
    sw_steps_unprotect(&w->steps, TEXT(w, "-l %s", selector));
    RUN(w, "wait_for_removal $TEMPORARY");
}

/* The temporary nodes of earlier steps count too. */
static void check_limits(struct writer *w, const struct sw_added_nodes *added)
{
    size_t count = 0;

    for (size_t i = w->removed; i < w->added.count; i++)
        if (sw_streq(w->added.items[i].pool->name, added->pool->name))
            count += w->added.items[i].count;
    sw_steps_check_limits(&w->steps, w->plan, added->like, count);
}

static void add_nodes(struct writer *w, const struct sw_wave *wave)
{
    size_t first = w->added.count;

    begin_counted(w, "Add", count_nodes(wave), "node", " temporarily");
    NOTE(w, "The fleet is too full for the next step. A later step removes these again.");
    SW_EACH (added, wave->added) {
        const char *zone = sw_labels_get(&added->like->labels, SW_LABEL_ZONE);

        NOTE(w, "Add %zu node%s to pool %s%s%s, and label each one: kubectl label node NAME %s",
             added->count, sw_plural(added->count), added->pool->name, zone ? " in zone " : "",
             zone ? zone : "", temporary_label(w, w->added.count));
        *SW_PUSH(w->arena, w->added) = *added;
        check_limits(w, added);
    }
    sw_steps_offer_stopping(&w->steps, wave);
    wait_for_temporary_nodes(w, first);
    sw_steps_begin_undo(&w->steps);
    for (size_t i = first; i < w->added.count; i++)
        drain_temporary_nodes(w, wave, temporary_label(w, i));
    if (first == w->removed)
        RUN(w, "start_workloads");
}

static void remove_added(struct writer *w, const struct sw_wave *wave)
{
    begin_counted(w, "Remove the", count_nodes(wave), "temporary node", "");
    NOTE(w, "Remove them from their pools once they are drained. If you stopped workloads instead, "
            "this step starts them again. To undo it, add the nodes again with the same labels, or "
            "stop those workloads again.");
    open_wave(w, wave);
    drain_temporary_nodes(w, wave, LABEL_TEMPORARY);
    sw_steps_begin_undo(&w->steps);
    take_down_fences(w, wave);
    wait_for_temporary_nodes(w, w->removed);
    w->removed = w->added.count;
}

/* `counts` has each pool's nodes before this step, and gets those after it. */
static void remove_nodes(struct writer *w, const struct sw_wave *wave, size_t *counts)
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
    begin_counted(w, "Remove", wave->nodes.count, "empty node", "");
    if (karpenters.count > 0)
        NOTE(w, "Karpenter ends the instance when one of its nodes is deleted.");
    if (karpenters.count < wave->nodes.count)
        NOTE(w,
             "Deleting a Node object does not stop its machine%s. Remove these very machines "
             "from their node groups, or lower the groups' minimum sizes and let the autoscaler "
             "do it. If you own them, you may uncordon them for new work and stop here.",
             is_priced ? " or its bill" : "");
    RUN(w, "wait_until_empty %s", words_of(w, &wave->nodes));
    set_protection(w, &wave->nodes, false);
    if (karpenters.count > 0)
        RUN(w, "kubectl delete node %s --ignore-not-found", words_of(w, &karpenters));
    RUN(w, "wait_for_removal %s", words_of(w, &wave->nodes));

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

static void finish(struct writer *w, const struct sw_waves *waves)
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

static void add_kustomization(struct writer *w)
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

static void write_wave(struct writer *w, const struct sw_wave *wave, size_t *counts)
{
    switch (wave->kind) {
    case SW_WAVE_SCALE_TO_ZERO:
    case SW_WAVE_RESIZE:
        change_workloads(w, wave);
        break;
    case SW_WAVE_EVICT:
        evict(w, wave);
        break;
    case SW_WAVE_DRAIN:
        drain(w, wave);
        break;
    case SW_WAVE_RESLICE:
        reslice(w, wave);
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
    struct writer w = {plan, arena, .steps = {.cluster = plan->cluster, .arena = arena}};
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
