#include "shared/telemetry/collector.h"

#include "shared/os/log.h"
#include "shared/telemetry/cluster_choice.h"
#include "shared/telemetry/dcgm.h"
#include "shared/telemetry/history_builder.h"
#include "shared/telemetry/recorded.h"

enum {
    REFRESH_MS = 30000, /* dcgm-exporter's own interval */
    FIRST_RETRY_MS = 1000,
    SYNC_POLL_MS = 20,
};

static const struct sw_history *history_without_news(const struct sw_history *last,
                                                     const char *problem, int64_t now,
                                                     int64_t awaited_until)
{
    SW_CLEANUP(sw_history_builder_done)
    struct sw_history_builder builder = {.first_step = sw_step_of(now),
                                         .last_step = sw_step_of(now)};
    bool keep = last && now - last->read_at < SW_STALE_HISTORY_SECONDS;

    if (keep && last->problem == problem)
        return sw_ref(last);
    if (keep) {
        builder.first_step = last->first_step;
        builder.last_step = last->last_step;
        sw_history_builder_carry_over(&builder, last, INT64_MAX);
    }

    struct sw_history *history = sw_history_builder_finish(&builder);
    history->read_at = keep ? last->read_at : 0;
    history->problem = problem;
    history->source = keep ? last->source : 0;
    history->records = keep ? sw_ref(last->records) : NULL;
    history->gap = keep ? last->gap : (struct sw_gap){0};
    history->cluster = sw_arena_text(sw_refcount_arena(history), keep ? last->cluster : "");
    history->awaited_until = awaited_until;
    history->is_partial = keep && last->is_partial;
    return history;
}

static int64_t awaited_until(const struct sw_history *last, int64_t now)
{
    return last ? last->awaited_until : now + SW_STALE_HISTORY_SECONDS;
}

const struct sw_history *sw_history_after_failure(const struct sw_history *last,
                                                  const char *problem, int64_t now)
{
    return history_without_news(last, problem, now, awaited_until(last, now));
}

static struct sw_history *read_history(const struct sw_prometheus *prometheus,
                                       const struct sw_history *last, int64_t window_seconds,
                                       struct sw_error *err)
{
    struct sw_history *history = sw_dcgm_read(prometheus, last, window_seconds, sw_now(), err);
    struct sw_error cause = {0};

    if (history && !sw_records_read(prometheus, history, last, NULL, &cause))
        sw_log_limited(SW_LOG_WARNING, "records", "%s; past costs are estimated", cause.message);
    return history;
}

static bool takes_several_replies(const struct sw_cluster_state *cluster, int64_t window_seconds)
{
    const struct sw_node_info *node;
    double gpus = 0;

    SW_COW_EACH (node, cluster->objects[SW_KIND_NODE])
        gpus += (double)node->hardware.gpus;
    return gpus * (double)window_seconds / SW_STEP_SECONDS > SW_POINTS_PER_REPLY;
}

/* A large cluster's window takes minutes to read. Scores and usage figures need not wait for it. */
static bool publish_newest_hours(const struct sw_collector *collector,
                                 const struct sw_prometheus *prometheus,
                                 const struct sw_cluster_state *cluster,
                                 const struct sw_history *last, struct sw_error *err)
{
    int64_t window_seconds = cluster->settings->engine.window_seconds;
    if ((last && last->series.count > 0) || window_seconds <= SW_PARTIAL_HOURS * SW_HOUR ||
        !takes_several_replies(cluster, window_seconds))
        return true;

    SW_AUTO_UNREF struct sw_history *history =
        read_history(prometheus, NULL, SW_PARTIAL_HOURS * SW_HOUR, err);
    if (history && history->series.count > 0) {
        history->is_partial = true;
        history->awaited_until = awaited_until(last, sw_now());
        sw_shared_ref_set(collector->history, history);
        sw_log(SW_LOG_INFO, SW_PARTIAL_NOTICE "; reading the whole window");
    }
    return history != NULL;
}

/* Returns false if it is worth trying again soon: the read failed, was empty, or left a gap. */
static bool refresh(const struct sw_collector *collector, struct sw_client *client,
                    struct sw_store_credentials *credentials, struct sw_cluster_choice *choice,
                    const struct sw_task *task)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(collector->cache);
    SW_AUTO_UNREF const struct sw_history *last = sw_shared_ref_get(collector->history);
    SW_CLEANUP(sw_prometheus_close)
    struct sw_prometheus prometheus = {.client = client, .credentials = credentials, .task = task};
    struct sw_error err = {0};
    int64_t window_seconds = cluster->settings->engine.window_seconds;
    bool was_ambiguous = choice->is_ambiguous;
    bool is_open =
        sw_prometheus_open(&prometheus, collector->prometheus_url, &cluster->settings->prometheus,
                           &err) &&
        sw_cluster_choose(choice, &prometheus, cluster, window_seconds, sw_now(), &err) &&
        publish_newest_hours(collector, &prometheus, cluster, last, &err);
    SW_AUTO_UNREF const struct sw_history *history =
        is_open ? read_history(&prometheus, last, window_seconds, &err) : NULL;
    bool was_failing = last && sw_is_set(last->problem);

    if (!sw_task_wait(task, 0))
        return false;
    if (!history) {
        const char *problem =
            choice->is_ambiguous
                ? "Prometheus holds several clusters; sliceward's log names the label to select"
                : "Prometheus cannot be read; sliceward's log says why";

        if (!was_failing || choice->is_ambiguous != was_ambiguous)
            sw_log(SW_LOG_WARNING, "%s; admission and the filter do not need it", err.message);

        SW_AUTO_UNREF const struct sw_history *newest = sw_shared_ref_get(collector->history);
        history = sw_history_after_failure(newest, problem, sw_now());
    } else if (!last || was_failing || !sw_streq(last->cluster, history->cluster)) {
        sw_log(SW_LOG_INFO, "read %zu DCGM series from Prometheus%s%s", history->series.count,
               sw_is_set(history->cluster) ? ", which holds other clusters too, with " : "",
               history->cluster);
    }
    sw_shared_ref_set(collector->history, history);
    return !sw_is_set(history->problem) && history->series.count > 0 &&
           (history->gap.first_step == 0 || history->gap.tried_at > 0);
}

void sw_collector_run(const struct sw_task *task, void *context)
{
    const struct sw_collector *collector = context;

    if (!collector->prometheus_url) {
        SW_AUTO_UNREF const struct sw_history *none = history_without_news(
            NULL, "sliceward was started without --prometheus-url", sw_now(), 0);

        sw_shared_ref_set(collector->history, none);
        return;
    }

    sw_task_yield_to_requests();

    /* It takes the nodes and pods to tell this cluster's series from another's. */
    while (!sw_cache_is_synced(collector->cache))
        if (!sw_task_wait(task, SYNC_POLL_MS))
            return;

    SW_CLEANUP(sw_cluster_choice_done) struct sw_cluster_choice choice = {0};
    SW_CLEANUP(sw_store_credentials_done) struct sw_store_credentials credentials = {0};
    struct sw_client *client = sw_client_new();
    int64_t wait_ms = 0;
    do {
        int64_t backoff_ms = SW_MIN(SW_MAX(wait_ms * 2, FIRST_RETRY_MS), REFRESH_MS);

        wait_ms = refresh(collector, client, &credentials, &choice, task) ? REFRESH_MS : backoff_ms;
    } while (sw_task_wait(task, wait_ms));
    sw_client_free(client);
}
