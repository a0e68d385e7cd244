#include "cli/report_inputs.h"

#include "cli/progress.h"
#include "shared/report/discovery_note.h"
#include "shared/telemetry/cluster_choice.h"
#include "shared/telemetry/collector.h"
#include "shared/telemetry/dcgm.h"
#include "shared/telemetry/recorded.h"

static void show_progress(double done)
{
    sw_progress_show("Reading Prometheus", done);
}

void sw_report_inputs_done(struct sw_report_inputs *inputs)
{
    sw_unref(inputs->analysis);
    sw_unref(inputs->join);
    sw_client_free(inputs->prometheus.client);
    sw_prometheus_close(&inputs->prometheus);
    sw_store_credentials_done(&inputs->credentials);
    sw_arena_done(&inputs->arena);
    sw_source_done(&inputs->source);
}

static bool open_prometheus(struct sw_report_inputs *inputs, struct sw_error *err)
{
    const char *url = sw_flag(inputs->options, "prometheus-url");

    if (!url)
        return true;
    inputs->prometheus.client = sw_client_new();
    inputs->prometheus.credentials = &inputs->credentials;
    inputs->prometheus_title = sw_url_without_login(url, &inputs->arena);
    return sw_prometheus_open(&inputs->prometheus, url,
                              &inputs->source.cluster->settings->prometheus, err);
}

static void discover_prometheus(struct sw_report_inputs *inputs, int64_t end)
{
    const struct sw_source *source = &inputs->source;

    if (inputs->prometheus_title || !source->kube)
        return;

    struct sw_store_discovery *discovery = SW_NEW(&inputs->arena, struct sw_store_discovery, 1);
    sw_progress_show("Looking for Prometheus", NAN);
    *discovery = sw_discover_store(
        &(struct sw_store_discovery_inputs){source->kube, source->cluster, inputs->window_seconds,
                                            end, SW_DISCOVERY_LIMIT_MS},
        &inputs->arena);
    sw_progress_end();
    inputs->discovery = discovery;
    if (!discovery->chosen)
        return;
    inputs->prometheus_title = discovery->chosen->title;
    sw_prometheus_open_by_proxy(&inputs->prometheus, source->kube,
                                discovery->chosen->service.proxy_path,
                                &source->cluster->settings->prometheus.selector);
}

static const char *why_no_prometheus(const struct sw_report_inputs *inputs)
{
    return inputs->discovery ? "no Prometheus with this cluster's DCGM series was found"
                             : "no --prometheus-url was given";
}

sw_texts sw_report_inputs_notes(const struct sw_report_inputs *inputs, struct sw_arena *arena)
{
    sw_texts lines = {0};

    if (!inputs->prometheus_title)
        *SW_PUSH(arena, lines) =
            sw_arena_printf(arena, "GPU usage is unknown: %s.", why_no_prometheus(inputs));
    if (inputs->discovery) {
        const sw_texts notes = sw_discovery_notes(inputs->discovery, arena);

        SW_EACH (note, notes)
            *SW_PUSH(arena, lines) = *note;
    }
    return lines;
}

static void print_discovery(const struct sw_report_inputs *inputs)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};

    if (!inputs->prometheus_title)
        sw_print_problem(sw_arena_printf(&arena, "warning: %s, so GPU usage is unknown",
                                         why_no_prometheus(inputs)));
    if (!inputs->discovery)
        return;
    if (inputs->prometheus_title)
        sw_print_problem(sw_arena_printf(&arena, "reading %s, through the API server's proxy",
                                         inputs->prometheus_title));

    const sw_texts notes = sw_discovery_notes(inputs->discovery, &arena);
    SW_EACH (note, notes)
        sw_print_problem(*note);
}

bool sw_report_inputs_open(struct sw_report_inputs *inputs, const struct sw_options *options,
                           enum sw_reading reading, struct sw_error *err)
{
    const char *window = sw_flag(options, "window");

    inputs->options = options;
    inputs->reading = reading;
    if (window && !sw_window_parse(window, &inputs->window_seconds, err))
        return sw_error_prefix(err, "--window");

    sw_progress_show("Reading the cluster", NAN);
    bool is_read = sw_source_read(&inputs->source, options, reading, err);
    sw_progress_end();
    if (!is_read)
        return false;
    if (!window)
        inputs->window_seconds = inputs->source.cluster->settings->engine.window_seconds;
    return open_prometheus(inputs, err);
}

static const struct sw_history *read_history(const struct sw_report_inputs *inputs, int64_t end,
                                             struct sw_error *err)
{
    if (!inputs->prometheus_title)
        return sw_history_after_failure(NULL, why_no_prometheus(inputs), end);

    SW_CLEANUP(sw_cluster_choice_done) struct sw_cluster_choice choice = {0};
    struct sw_prometheus prometheus = inputs->prometheus;
    prometheus.progress = show_progress;
    show_progress(0);

    struct sw_history *history =
        sw_cluster_choose(&choice, &prometheus, inputs->source.cluster, inputs->window_seconds, end,
                          err)
            ? sw_dcgm_read(&prometheus, NULL, inputs->window_seconds, end, err)
            : NULL;
    struct sw_error cause = {0};
    bool lacks_records = history && !sw_records_read(&prometheus, history, NULL,
                                                     sw_flag(inputs->options, "by-label"), &cause);

    sw_progress_end();
    if (!history && inputs->discovery)
        sw_error_prefix(err, "%s", inputs->prometheus_title);
    if (lacks_records) {
        sw_error_prefix(&cause, "warning: past costs are estimated");
        sw_print_problem(cause.message);
    }
    if (history && history->series.count == 0)
        sw_print_problem("warning: Prometheus has no DCGM series in this window");
    return history;
}

static bool read_end(const struct sw_options *options, const char *flag, int64_t *end,
                     struct sw_error *err)
{
    const char *time = sw_flag(options, flag);

    *end = sw_now();
    if (time && !sw_time_parse(time, end))
        return sw_fail(
            err,
            "--%s takes a date such as 2027-01-31 or a time such as 2027-01-31T18:00:00Z, not "
            "\"%.40s\"",
            flag, time);
    if (time) /* round down, because an unfinished step would include data from after that time */
        *end -= *end % SW_STEP_SECONDS;
    return true;
}

const struct sw_join *sw_report_inputs_join(const struct sw_report_inputs *inputs,
                                            const char *end_flag, struct sw_error *err)
{
    int64_t end;

    if (!read_end(inputs->options, end_flag, &end, err))
        return NULL;

    SW_AUTO_UNREF const struct sw_history *history = read_history(inputs, end, err);
    return history ? sw_join_new(inputs->source.cluster, history, end) : NULL;
}

static bool has_guessed_sharing(const struct sw_cluster_state *cluster)
{
    const struct sw_node_info *node;

    SW_COW_EACH (node, cluster->objects[SW_KIND_NODE])
        SW_EACH (resource, node->resources)
            if (resource->sharing_is_guessed)
                return true;
    return false;
}

const struct sw_cluster_state *sw_report_inputs_to_judge(struct sw_report_inputs *inputs,
                                                         const struct sw_options *options,
                                                         enum sw_reading reading,
                                                         struct sw_error *err)
{
    inputs->options = options;
    inputs->window_seconds = SW_HOUR;
    if (!sw_source_read(&inputs->source, options, reading, err))
        return NULL;
    if (!has_guessed_sharing(inputs->source.cluster))
        return inputs->source.cluster;

    struct sw_error cause = {0};
    int64_t now = sw_now();
    bool is_open = open_prometheus(inputs, &cause);
    discover_prometheus(inputs, now);
    if (!inputs->prometheus_title)
        return inputs->source.cluster;

    print_discovery(inputs);
    SW_AUTO_UNREF const struct sw_history *history =
        is_open ? read_history(inputs, now, &cause) : NULL;
    if (!history) {
        sw_error_prefix(&cause, "warning: continuing without DCGM's series");
        sw_print_problem(cause.message);
        return inputs->source.cluster;
    }
    inputs->join = sw_join_new(inputs->source.cluster, history, now);
    return inputs->join->cluster;
}

bool sw_report_inputs_analyze(struct sw_report_inputs *inputs, struct sw_error *err)
{
    int64_t end;

    if (!read_end(inputs->options, "at", &end, err))
        return false;
    discover_prometheus(inputs, end);
    if (!inputs->names_prometheus)
        print_discovery(inputs);
    inputs->join = sw_report_inputs_join(inputs, "at", err);
    if (!inputs->join)
        return false;

    struct sw_analysis *analysis = sw_analyze_join(inputs->join);
    if (inputs->reading == SW_READ_TO_CONSOLIDATE && !sw_source_lacks_pods(&inputs->source)) {
        SW_AUTO_UNREF const struct sw_consolidation *consolidation =
            sw_consolidation_new(&analysis->advice, &(struct sw_consolidation_inputs){0});

        sw_analysis_set_consolidation(analysis, consolidation);
    }
    inputs->analysis = analysis;
    return true;
}
