#include "shared/report/runbook/workload_steps.h"

#include "shared/engine/advice/sizing.h"
#include "shared/report/runbook/workload_patch.h"

static void describe_change(struct sw_fleet_writer *w, const struct sw_planned_workload *workload,
                            const struct sw_workload_patch *patch)
{
    const char *speed = "";

    if (workload->change == SW_WORKLOAD_RESIZED && !isnan(workload->speed))
        speed = TEXT(w, " It should keep %.0f%%" SW_OF_ITS_SPEED ".",
                     sw_speed_percent(workload->speed));
    NOTE(w, "%s%s %s/%s: %s.%s%s%s", patch->why_by_hand ? "Change by hand: " : "",
         patch->owner.kind, workload->namespace, patch->owner.name,
         sw_writer_joined(w, &patch->changes), speed, patch->why_by_hand ? " " : "",
         patch->why_by_hand ? patch->why_by_hand : "");
    if (!patch->why_by_hand && !patch->rolls_out)
        NOTE(w,
             "That patch is for a predictor that has a \"model\" with its own resources. If it has "
             "\"containers\", or its ServingRuntime asks for the GPU, make the change there.");
}

static const char *owner_words(const struct sw_fleet_writer *w,
                               const struct sw_planned_workload *workload,
                               const struct sw_workload_patch *patch)
{
    return TEXT(w, "-n %s %s", WORD(w, workload->namespace),
                WORD(w, TEXT(w, "%s/%s", patch->resource, patch->owner.name)));
}

/* Returns a selector for the pods of the workload's present revision, or NULL. */
static const char *revision_selector(const struct sw_fleet_writer *w, const struct sw_pod *pod)
{
    const char *const *key =
        SW_TEXTS("pod-template-hash", "rollouts-pod-template-hash", "controller-revision-hash");

    for (; pod && *key; key++)
        if (sw_labels_get(&pod->gpu->labels, *key))
            return TEXT(w, "%s=%s", *key, sw_labels_get(&pod->gpu->labels, *key));
    return NULL;
}

static void wait_for_change(struct sw_fleet_writer *w, const struct sw_planned_workload *workload,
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
static void apply_patches(struct sw_fleet_writer *w, const struct sw_wave *wave,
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

void sw_writer_change_workloads(struct sw_fleet_writer *w, const struct sw_wave *wave)
{
    struct sw_workload_patch *patches =
        SW_NEW(w->arena, struct sw_workload_patch, wave->workloads.count);
    sw_pod_list pods = {0};

    if (wave->kind == SW_WAVE_RESIZE)
        sw_writer_begin_counted(w, "Resize", wave->workloads.count, "workload", "");
    else
        sw_writer_begin_counted(w, "Scale", wave->workloads.count, "idle workload", " to zero");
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
    sw_writer_ask_about_empty_dirs(w, pods);
    sw_writer_open_wave(w, wave);
    sw_writer_put_up_fences(w, wave);
    apply_patches(w, wave, patches, false);
    sw_writer_take_down_fences(w, wave);
    sw_steps_begin_undo(&w->steps);
    sw_writer_take_down_fences(w, wave);
    apply_patches(w, wave, patches, true);
}
