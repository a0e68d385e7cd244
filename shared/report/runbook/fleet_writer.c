#include "shared/report/runbook/fleet_writer.h"

#include "shared/model/selection.h"

sw_texts sw_writer_names_of(const struct sw_fleet_writer *w, const sw_planned_nodes *nodes)
{
    sw_texts names = {0};

    SW_EACH (node, *nodes)
        *SW_PUSH(w->arena, names) = (*node)->info->meta.name;
    return names;
}

const char *sw_writer_words_of(const struct sw_fleet_writer *w, const sw_planned_nodes *nodes)
{
    return sw_shell_words(sw_writer_names_of(w, nodes), w->arena);
}

void sw_writer_set_cordon(struct sw_fleet_writer *w, const char *command,
                          const sw_planned_nodes *nodes)
{
    sw_planned_nodes ours = {0};

    SW_EACH (node, *nodes)
        if (!(*node)->info->object->cordoned)
            *SW_PUSH(w->arena, ours) = *node;
    if (ours.count > 0)
        RUN(w, "%s %s", command, sw_writer_words_of(w, &ours));
}

void sw_writer_begin_counted(struct sw_fleet_writer *w, const char *verb, size_t count,
                             const char *noun, const char *rest)
{
    sw_steps_begin(&w->steps, TEXT(w, "%s %zu %s%s%s", verb, count, noun, sw_plural(count), rest));
}

void sw_writer_taint(struct sw_fleet_writer *w, sw_texts nodes, const char *taint)
{
    RUN(w, "kubectl taint node %s --overwrite %s", sw_shell_words(nodes, w->arena), WORD(w, taint));
}

void sw_writer_untaint(struct sw_fleet_writer *w, sw_texts nodes, const char *text)
{
    sw_writer_taint(w, nodes, text);
    RUN(w, "kubectl taint node %s %s", sw_shell_words(nodes, w->arena),
        WORD(w, TEXT(w, "%s-", text)));
}

void sw_writer_open_wave(struct sw_fleet_writer *w, const struct sw_wave *wave)
{
    if (wave->lacks_room)
        NOTE(w, "Warning: sliceward found no order that gives every pod of this step a place. Add "
                "a node to their pool first, or some of them may stay Pending until a later step.");
    if (wave->borrowed.count > 0)
        NOTE(w,
             "The nodes that stay are too full for now, so %zu other node%s will take pods "
             "temporarily.",
             wave->borrowed.count, sw_plural(wave->borrowed.count));
    sw_writer_set_cordon(w, "kubectl uncordon", &wave->borrowed);
}

const char *sw_writer_temporary_label(const struct sw_fleet_writer *w, size_t index)
{
    return TEXT(w, SW_LABEL_TEMPORARY "=%zu", index + 1);
}

static void set_temporary_cordon(struct sw_fleet_writer *w, const char *verb,
                                 const struct sw_wave *wave)
{
    for (size_t i = w->removed; i < w->added.count; i++) {
        bool is_fenced = false;

        SW_EACH (like, wave->fenced_added)
            is_fenced |= sw_nodes_are_equivalent(*like, w->added.items[i].like);
        if (is_fenced)
            RUN(w, "kubectl %s -l %s", verb, sw_writer_temporary_label(w, i));
    }
}

static void name_stray(struct sw_fleet_writer *w, const struct sw_stray *stray)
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

void sw_writer_put_up_fences(struct sw_fleet_writer *w, const struct sw_wave *wave)
{
    if (wave->fenced.count > 0)
        NOTE(w, "While its pods move, this step cordons %zu node%s that they should not land on.",
             wave->fenced.count, sw_plural(wave->fenced.count));
    SW_EACH (stray, wave->strays)
        name_stray(w, stray);
    sw_writer_set_cordon(w, "kubectl cordon", &wave->fenced);
    set_temporary_cordon(w, "cordon", wave);
}

void sw_writer_take_down_fences(struct sw_fleet_writer *w, const struct sw_wave *wave)
{
    sw_writer_set_cordon(w, "uncordon_remaining", &wave->fenced);
    set_temporary_cordon(w, "uncordon", wave);
}

const char *sw_writer_joined(const struct sw_fleet_writer *w, const sw_texts *texts)
{
    SW_AUTO_BUF struct sw_buf line = {0};

    SW_EACH (text, *texts) {
        sw_buf_separate(&line, "; ");
        sw_buf_add(&line, *text);
    }
    return sw_arena_text(w->arena, sw_buf_text(&line));
}

void sw_writer_ask_about_empty_dirs(struct sw_fleet_writer *w, sw_pod_list pods)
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

void sw_writer_empty_nodes(struct sw_fleet_writer *w, const struct sw_wave *wave, const char *nodes,
                           const sw_pod_list *pods)
{
    RUN(w, "wait_for_jobs %s", nodes);
    sw_writer_put_up_fences(w, wave);
    RUN(w, "remember_ready_pods");
    sw_steps_drain_pods(&w->steps, nodes, pods);
    RUN(w, "wait_for_ready_pods");
    sw_writer_take_down_fences(w, wave);
}
