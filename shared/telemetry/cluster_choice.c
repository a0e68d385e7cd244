#include "shared/telemetry/cluster_choice.h"

#include <inttypes.h>

#include "shared/os/clock.h"
#include "shared/telemetry/cluster_label.h"
#include "shared/telemetry/dcgm.h"
#include "shared/telemetry/dcgm_names.h"

enum {
    VALID_SECONDS = SW_HOUR,
    AMBIGUOUS_SECONDS = 600, /* how long only the present is looked at after such a failure */
};

void sw_cluster_choice_done(struct sw_cluster_choice *choice)
{
    sw_buf_done(&choice->matchers);
}

static void on_current(void *survey, const sw_labels *labels, const sw_points *points)
{
    (void)points;
    sw_store_survey_add(survey, labels, true);
}

static void on_past(void *survey, const sw_labels *labels, const sw_points *points)
{
    (void)points;
    sw_store_survey_add(survey, labels, false);
}

/* The series are read at this very second, since those of a node that has just been deleted would
 * look like another cluster's. kube_node_info also shows the clusters that have no GPUs. */
static bool read_present(const struct sw_prometheus *prometheus, struct sw_store_survey *survey,
                         int64_t now, struct sw_error *err)
{
    static const char *const usual_labels[] = {SW_CLUSTER_LABELS};
    struct sw_arena *arena = survey->finder.arena;
    int64_t step = now / SW_STEP_SECONDS + 1;
    const char *offset =
        sw_arena_printf(arena, " offset %" PRId64 "s", step * SW_STEP_SECONDS - now);
    SW_AUTO_BUF struct sw_buf text = {0};

    sw_buf_printf(&text, "%s or count by (node",
                  sw_dcgm_all_devices(arena, &prometheus->selector, "", offset));
    for (size_t i = 0; i < SW_COUNT(usual_labels); i++)
        sw_buf_printf(&text, ", %s", usual_labels[i]);
    sw_buf_printf(&text, ") (%s%s)",
                  sw_promql_selector(arena, "kube_node_info", "", &prometheus->selector), offset);

    const struct sw_query query = {text.data, step, step, 1, on_current, survey, NULL};
    return sw_prometheus_query(prometheus, &query, err) == SW_QUERY_OK ||
           sw_error_prefix(err, "cannot read Prometheus");
}

static bool read_window(const struct sw_prometheus *prometheus, struct sw_store_survey *survey,
                        int64_t window_seconds, int64_t end, struct sw_error *err)
{
    struct sw_arena *arena = survey->finder.arena;
    const struct sw_query query = {
        .text = sw_arena_printf(
            arena,
            "count without (pod, namespace, container, pod_uid, vgpu, exported_pod, "
            "exported_namespace, exported_container, pod_name, pod_namespace, container_name) (%s)",
            sw_dcgm_all_devices(arena, &prometheus->selector, "last_over_time(", "[$window])")),
        .first_step = sw_step_of(end) - window_seconds / SW_STEP_SECONDS + 1,
        .last_step = sw_step_of(end),
        .visit = on_past,
        .context = survey,
    };

    return sw_prometheus_query_window(prometheus, &query, err) == SW_QUERY_OK ||
           sw_error_prefix(err, "cannot read Prometheus");
}

static bool update(struct sw_cluster_choice *choice, const struct sw_prometheus *prometheus,
                   const struct sw_cluster_state *cluster, int64_t window_seconds, int64_t end,
                   struct sw_error *err)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_store_survey survey = {.finder = {.cluster = cluster, .arena = &scratch}};
    const sw_labels *given = &prometheus->selector.labels;
    uint64_t source = sw_dcgm_source(prometheus) + (uint64_t)window_seconds;
    int64_t now = sw_now();
    int64_t age = choice->source == source ? now - choice->made_at : INT64_MAX;
    bool was_ambiguous = choice->is_ambiguous;
    bool is_recent = age < (was_ambiguous ? AMBIGUOUS_SECONDS : VALID_SECONDS);

    /* Matchers also keep out a cluster that joins the store. Without any, one may join at any time.
     */
    if (is_recent && !was_ambiguous && choice->matchers.length > 0)
        return true;
    if (!read_present(prometheus, &survey, now, err))
        return false;
    if (is_recent) {
        const char *matchers = sw_cluster_matchers(&survey, given, err);

        if (was_ambiguous ? !matchers : matchers && !sw_is_set(matchers))
            return !was_ambiguous;
    }
    if (!read_window(prometheus, &survey, window_seconds, end, err))
        return false;

    const char *matchers = sw_cluster_matchers(&survey, given, err);
    sw_buf_set(&choice->matchers, matchers ? matchers : "");
    choice->source = source;
    choice->made_at = now;
    choice->is_ambiguous = !matchers;
    return matchers != NULL;
}

bool sw_cluster_choose(struct sw_cluster_choice *choice, struct sw_prometheus *prometheus,
                       const struct sw_cluster_state *cluster, int64_t window_seconds, int64_t end,
                       struct sw_error *err)
{
    prometheus->selector.cluster = NULL;
    if (!update(choice, prometheus, cluster, window_seconds, end, err))
        return false;
    prometheus->selector.cluster = sw_buf_text(&choice->matchers);
    return true;
}
