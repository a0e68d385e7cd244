/* advice_replay.c: replays a trace hour by hour through the engine, and reports how steady and how
 * safe its advice is. Standard input is CSV: pod, seconds, utilisation, MiB. Each pod is given one
 * GPU of an A100 80GB node to itself. */
#include <stdio.h>
#include <stdlib.h>

#include "shared/engine/engine.h"
#include "shared/telemetry/history_builder.h"
#include "tests/support/fixtures.h"

enum {
    MAX_STEPS = 7 * 288,
    HALF_DAY_STEPS = 144,
};

struct pod {
    const char *name;
    float sums[MAX_STEPS], counts[MAX_STEPS], peaks[MAX_STEPS];

    const char *analysis; /* an hour ago */
    bool judged, outgrew_need, outgrew_slice, changed;
};

static struct sw_arena arena;
static SW_LIST(struct pod *) pods;

/* Returns the number of steps. */
static int read_trace(void)
{
    struct sw_map by_name = {0};
    char line[256];
    int steps = 0;

    while (fgets(line, sizeof line, stdin)) {
        char *rest = line, *fields[4];
        double seconds, value;

        for (size_t i = 0; i < SW_COUNT(fields); i++)
            fields[i] = rest ? strsep(&rest, ",\r\n") : "";
        if (!sw_parse_double(fields[1], &seconds) || seconds < 0 ||
            seconds >= MAX_STEPS * SW_STEP_SECONDS)
            continue;

        struct pod *pod = sw_map_get(&by_name, fields[0]);
        if (!pod) {
            pod = *SW_PUSH(&arena, pods) = SW_NEW(&arena, struct pod, 1);
            pod->name = sw_arena_printf(&arena, "p%s", fields[0]);
            sw_map_set(&by_name, &arena, pod->name + 1, pod);
        }

        int step = (int)(seconds / SW_STEP_SECONDS);
        steps = SW_MAX(steps, step + 1);
        if (sw_parse_double(fields[2], &value)) {
            pod->sums[step] += (float)value;
            pod->counts[step]++;
        }
        if (sw_parse_double(fields[3], &value))
            pod->peaks[step] = fmaxf(pod->peaks[step], (float)value);
    }
    return steps;
}

static const struct sw_analysis *advice_after(const struct sw_cluster_state *cluster, int steps)
{
    SW_CLEANUP(sw_history_builder_done)
    struct sw_history_builder builder = {.first_step = sw_step_of(NOW),
                                         .last_step = sw_step_of(NOW) + steps - 1};

    SW_EACH (entry, pods) {
        const struct pod *pod = *entry;
        struct sw_series *series =
            sw_history_builder_series(&builder, &(struct sw_series){.key = pod->name,
                                                                    .device = pod->name,
                                                                    .hostname = pod->name,
                                                                    .namespace = "trace",
                                                                    .pod = pod->name,
                                                                    .total_mib = NAN,
                                                                    .mig_profile = "",
                                                                    .node_label = "",
                                                                    .exporter = "",
                                                                    .model_name = "",
                                                                    .owner_kind = "",
                                                                    .owner_name = ""});

        for (int step = 0; step < steps; step++)
            sw_history_builder_record(
                &builder, series, builder.first_step + step,
                (struct sw_sample){pod->counts[step] > 0 ? pod->sums[step] / pod->counts[step]
                                                         : NAN,
                                   pod->peaks[step] > 0 ? pod->peaks[step] : NAN});
    }

    SW_AUTO_UNREF struct sw_history *history = sw_history_builder_finish(&builder);
    history->read_at = builder.last_step * SW_STEP_SECONDS;
    return sw_analyze(cluster, history, history->read_at);
}

static size_t comparisons, changes;

static void judge(struct pod *pod, const struct sw_analysis *analysis, int steps, int all_steps)
{
    const struct sw_workload_profile *profile = sw_map_get(
        &analysis->usage.workloads_by_key, sw_arena_printf(&arena, "trace/Pod/%s", pod->name));
    const struct sw_recommendation *recommendation =
        &sw_find_node_advice(&analysis->advice, pod->name)->recommendation;
    const char *now = recommendation->mig_profile ? recommendation->mig_profile->name
                                                  : sw_slicing_names[recommendation->mode];
    float later_peak = 0;

    for (int step = steps; step < all_steps; step++)
        later_peak = fmaxf(later_peak, pod->peaks[step]);
    if (profile->utilization.samples < HALF_DAY_STEPS || isnan(profile->memory_need_mib) ||
        later_peak == 0)
        return;

    pod->outgrew_need |= later_peak > profile->memory_need_mib;
    pod->outgrew_slice |=
        recommendation->mig_profile && later_peak > (float)recommendation->mig_profile->memory_mib;
    if (pod->judged) {
        comparisons++;
        changes += !sw_streq(now, pod->analysis);
        pod->changed |= !sw_streq(now, pod->analysis);
    }
    pod->judged = true;
    pod->analysis = now;
}

static void print_share(const char *what, size_t part, size_t whole)
{
    printf("%s: %zu of %zu (%.1f %%)\n", what, part, whole, 100.0 * (double)part / (double)whole);
}

int main(void)
{
    SW_AUTO_BUF struct sw_buf objects = {0};
    size_t judged = 0, outgrew_need = 0, outgrew_slice = 0, changed = 0, sliced = 0;
    int steps = read_trace();

    SW_EACH (pod, pods) {
        const char *name = (*pod)->name;

        sw_buf_printf(&objects, A100("%s") POD_WITH("trace", "%s", "", GPUS(1) ", nodeName: %s"),
                      name, name, name, name);
    }

    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, sw_buf_text(&objects));
    for (int seen = SW_STEPS_PER_HOUR; seen < steps; seen += SW_STEPS_PER_HOUR) {
        SW_AUTO_UNREF const struct sw_analysis *analysis = advice_after(cluster, seen);

        SW_EACH (pod, pods)
            judge(*pod, analysis, seen, steps);
    }
    SW_EACH (pod, pods) {
        judged += (*pod)->judged;
        outgrew_need += (*pod)->outgrew_need;
        outgrew_slice += (*pod)->outgrew_slice;
        changed += (*pod)->changed;
        sliced += (*pod)->judged && strstr((*pod)->analysis, "gb");
    }
    if (comparisons == 0) {
        fputs("no pod in the trace has more than half a day of data\n", stderr);
        return 2;
    }
    print_share("Pods with half a day of history", judged, pods.count);
    print_share("Advised a MIG slice in their last hour", sliced, judged);
    print_share("Hours in which a pod's advice changed", changes, comparisons);
    print_share("Pods whose advice ever changed", changed, judged);
    print_share("Pods whose later peak outgrew a memory need", outgrew_need, judged);
    print_share("Pods whose later peak outgrew an advised slice", outgrew_slice, judged);
    return 0;
}
