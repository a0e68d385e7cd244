#include "cli/report_inputs.h"

#include <stdio.h>
#include <unistd.h>

#include "shared/telemetry/cluster_choice.h"
#include "shared/telemetry/collector.h"
#include "shared/telemetry/dcgm.h"
#include "shared/telemetry/recorded.h"

enum {
    BAR_WIDTH = 30
};

static void show_progress(double done)
{
    int filled = (int)(done * BAR_WIDTH);

    fprintf(stderr, "\rReading Prometheus [%.*s%*s] %3.0f%%", filled,
            "##############################", BAR_WIDTH - filled, "", 100 * done);
}

void sw_report_inputs_done(struct sw_report_inputs *inputs)
{
    sw_unref(inputs->analysis);
    sw_unref(inputs->join);
    sw_client_free(inputs->prometheus.client);
    sw_prometheus_close(&inputs->prometheus);
    sw_source_done(&inputs->source);
}

static bool open_prometheus(struct sw_report_inputs *inputs, struct sw_error *err)
{
    const char *url = sw_flag(inputs->options, "prometheus-url");

    if (!url)
        return true;
    inputs->prometheus.client = sw_client_new();
    inputs->prometheus.progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    return sw_prometheus_open(&inputs->prometheus, url,
                              &inputs->source.cluster->settings->prometheus, err);
}

bool sw_report_inputs_open(struct sw_report_inputs *inputs, const struct sw_options *options,
                           enum sw_reading reading, struct sw_error *err)
{
    const char *window = sw_flag(options, "window");

    inputs->options = options;
    inputs->reading = reading;
    if (window && !sw_window_parse(window, &inputs->window_seconds, err))
        return sw_error_prefix(err, "--window");
    if (!sw_source_read(&inputs->source, options, reading, err))
        return false;
    if (!window)
        inputs->window_seconds = inputs->source.cluster->settings->engine.window_seconds;
    return open_prometheus(inputs, err);
}

static const struct sw_history *read_history(const struct sw_report_inputs *inputs, int64_t end,
                                             struct sw_error *err)
{
    if (!inputs->prometheus.client) {
        sw_print_problem("warning: no --prometheus-url was given, so GPU usage is unknown");
        return sw_history_after_failure(NULL, "no --prometheus-url was given", end);
    }

    SW_CLEANUP(sw_cluster_choice_done) struct sw_cluster_choice choice = {0};
    struct sw_prometheus prometheus = inputs->prometheus;
    if (!sw_cluster_choose(&choice, &prometheus, inputs->source.cluster, inputs->window_seconds,
                           end, err))
        return NULL;

    struct sw_history *history = sw_dcgm_read(&prometheus, NULL, inputs->window_seconds, end, err);
    struct sw_error cause = {0};
    bool lacks_records = history && !sw_records_read(&prometheus, history, NULL,
                                                     sw_flag(inputs->options, "by-label"), &cause);

    if (inputs->prometheus.progress)
        fputs("\r\033[K", stderr);
    if (lacks_records) {
        sw_error_prefix(&cause, "warning: past costs are estimated");
        sw_print_problem(cause.message);
    }
    if (history && history->series.count == 0)
        sw_print_problem("warning: Prometheus has no DCGM series in this window");
    return history;
}

const struct sw_join *sw_report_inputs_join(const struct sw_report_inputs *inputs,
                                            const char *end_flag, struct sw_error *err)
{
    const char *time = sw_flag(inputs->options, end_flag);
    int64_t end = sw_now();

    if (time && !sw_time_parse(time, &end)) {
        sw_fail(err,
                "--%s takes a date such as 2027-01-31 or a time such as 2027-01-31T18:00:00Z, not "
                "\"%.40s\"",
                end_flag, time);
        return NULL;
    }
    if (time) /* round down, because an unfinished step would include data from after that time */
        end -= end % SW_STEP_SECONDS;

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
    if (!sw_flag(options, "prometheus-url") || !has_guessed_sharing(inputs->source.cluster))
        return inputs->source.cluster;

    struct sw_error cause = {0};
    int64_t now = sw_now();
    SW_AUTO_UNREF const struct sw_history *history =
        open_prometheus(inputs, &cause) ? read_history(inputs, now, &cause) : NULL;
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
    inputs->join = sw_report_inputs_join(inputs, "at", err);
    if (!inputs->join)
        return false;

    struct sw_analysis *analysis = sw_analyze_join(inputs->join);
    if (inputs->reading == SW_READ_TO_CONSOLIDATE) {
        SW_AUTO_UNREF const struct sw_consolidation *consolidation =
            sw_consolidation_new(&analysis->advice, &(struct sw_consolidation_inputs){0});

        sw_analysis_set_consolidation(analysis, consolidation);
    }
    inputs->analysis = analysis;
    return true;
}
