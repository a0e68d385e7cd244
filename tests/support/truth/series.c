#include "tests/support/truth/render.h"

#include <math.h>

#include "shared/model/history.h"

enum {
    MAX_USERS = 32
};

/* One GPU or slice over a range of steps. Index 0 is the oldest. */
struct recording {
    const struct true_fleet *fleet;
    struct true_stretch whole;
    int first_ago;
    const struct true_pod *users[MAX_USERS];
    size_t user_count;
    float utilization[WINDOW_STEPS], memory_mib[WINDOW_STEPS];
    const struct true_pod *first_user[WINDOW_STEPS];
};

/* With NULL for `only`, it records all the device's pods. */
static void record_step(struct recording *recording, const struct true_pod *only, int index)
{
    const struct true_device device = recording->whole.device;
    int ago = recording->first_ago - index, mib = 0;
    double load = 0;

    recording->first_user[index] = NULL;
    for (size_t i = recording->user_count; i-- > 0;) {
        const struct true_pod *pod = recording->users[i];

        if (!true_runs(pod, ago) || (only && pod != only))
            continue;
        load += true_load(pod, ago) * true_slowdown(pod->workload->device.model, device.model);
        mib += true_used_mib(pod->workload, device);
        recording->first_user[index] = pod;
    }
    load = fmin(load / true_device_compute(device), 100);
    recording->utilization[index] = (float)(round(load * 100) / 100);
    recording->memory_mib[index] = (float)SW_MIN(mib, true_device_mib(device));
}

static void record(struct recording *recording, const struct true_pod *only)
{
    recording->whole.is_own_use = only != NULL;
    for (int index = 0; index < recording->whole.steps; index++)
        record_step(recording, only, index);
}

static bool measures_each(const struct recording *recording)
{
    return recording->fleet->exporter == TRUE_MEASURES_EACH && recording->whole.device.replicas > 1;
}

static bool is_named(const struct recording *recording, const struct true_pod *pod, int index)
{
    if (!pod && measures_each(recording))
        return true;
    if (pod && recording->fleet->exporter != TRUE_NAMES_ONE)
        return true_runs(pod, recording->first_ago - index);
    return recording->first_user[index] == pod;
}

/* `pod` is NULL for the series that names none. */
static void visit_stretches(const struct recording *recording, const struct true_pod *pod,
                            true_stretch_fn *visit, void *context)
{
    for (int start = 0; start < recording->whole.steps; start++) {
        struct true_stretch stretch = recording->whole;
        struct true_name name = {""};
        int end = start;

        while (end < recording->whole.steps && is_named(recording, pod, end))
            end++;
        if (end == start)
            continue;
        if (pod)
            name = true_pod_name(recording->fleet, pod, recording->first_ago - start);
        stretch.namespace = pod ? pod->workload->namespace->name : "";
        stretch.pod = name.text;
        stretch.first_step += start;
        stretch.steps = end - start;
        stretch.utilization = recording->utilization + start;
        stretch.memory_mib = recording->memory_mib + start;
        visit(context, &stretch);
        start = end;
    }
}

static void visit_device(struct recording *recording, true_stretch_fn *visit, void *context)
{
    recording->user_count = 0;
    SW_EACH (pod, recording->whole.node->pods)
        if ((*pod)->devices >> recording->whole.slice & 1 && recording->user_count < MAX_USERS)
            recording->users[recording->user_count++] = *pod;
    record(recording, NULL);
    visit_stretches(recording, NULL, visit, context);
    for (size_t i = 0; i < recording->user_count; i++) {
        if (measures_each(recording))
            record(recording, recording->users[i]);
        visit_stretches(recording, recording->users[i], visit, context);
    }
}

void true_render_series(const struct true_fleet *fleet, int64_t first_step, int64_t last_step,
                        true_stretch_fn *visit, void *context)
{
    int64_t present = sw_step_of(fleet->now);

    if (fleet->applied_steps > 0) {
        int64_t last_before = present - fleet->applied_steps;

        true_render_series(fleet->earlier, first_step, SW_MIN(last_step, last_before), visit,
                           context);
        first_step = SW_MAX(first_step, last_before + 1);
    }
    first_step = SW_MAX(first_step, present - fleet->history_steps + 1);
    last_step = SW_MIN(last_step, present);
    if (first_step > last_step)
        return;

    struct recording recording = {
        .fleet = fleet,
        .whole = {.first_step = first_step, .steps = (int)(last_step - first_step + 1)},
        .first_ago = (int)(present - first_step),
    };
    SW_EACH (node, fleet->nodes) {
        SW_EACH (offer, (*node)->offers) {
            for (int i = 0; i < offer->devices; i++) {
                recording.whole.node = *node;
                recording.whole.device = offer->device;
                recording.whole.gpu = i % (*node)->type->gpus;
                recording.whole.slice = offer->first + i;
                visit_device(&recording, visit, context);
            }
        }
    }
}
