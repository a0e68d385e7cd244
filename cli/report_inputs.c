#include "cli/report_inputs.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/print.h"
#include "cli/source.h"
#include "shared/telemetry/collector.h"
#include "shared/telemetry/dcgm.h"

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
    sw_client_free(inputs->prometheus.client);
    sw_prometheus_close(&inputs->prometheus);
    sw_unref(inputs->cluster);
}

bool sw_report_inputs_open(struct sw_report_inputs *inputs, const struct sw_options *options,
                           enum sw_reading reading, struct sw_error *err)
{
    SW_AUTO_SOURCE struct sw_source source = {0};

    if (options->window && !sw_window_parse(options->window, &inputs->window_seconds, err))
        return sw_error_prefix(err, "--window");
    inputs->cluster =
        sw_source_open(&source, options, err) ? sw_source_read(&source, reading, err) : NULL;
    if (!inputs->cluster)
        return false;
    snprintf(inputs->namespace, sizeof inputs->namespace, "%s",
             sw_source_namespace(&source, options));
    if (!options->window)
        inputs->window_seconds = inputs->cluster->settings->engine.window_seconds;
    if (!options->prometheus_url)
        return true;

    inputs->prometheus.client = sw_client_new();
    inputs->prometheus.progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    return sw_prometheus_open(&inputs->prometheus, options->prometheus_url,
                              &inputs->cluster->settings->prometheus, err);
}

static const struct sw_history *read_history(const struct sw_report_inputs *inputs, int64_t end,
                                             struct sw_error *err)
{
    if (!inputs->prometheus.client) {
        sw_print_problem("warning: without --prometheus-url there is no data to advise on");
        return sw_history_after_failure(NULL, "no --prometheus-url was given", end);
    }

    const struct sw_history *history =
        sw_dcgm_read(&inputs->prometheus, NULL, inputs->window_seconds, end, err);
    if (inputs->prometheus.progress)
        fputs("\r\033[K", stderr);
    if (history && history->series.count == 0)
        sw_print_problem("warning: Prometheus has no DCGM series in this window");
    return history;
}

const struct sw_join *sw_report_inputs_join(const struct sw_report_inputs *inputs, const char *time,
                                            struct sw_error *err)
{
    int64_t end = sw_now();

    if (time && !sw_time_parse(time, &end)) {
        sw_fail(err,
                "\"%.40s\" is neither a date such as 2027-01-31 nor a time such as "
                "2027-01-31T18:00:00Z",
                time);
        return NULL;
    }
    if (time) /* a step that is under way would reach past it */
        end -= end % SW_STEP_SECONDS;

    SW_AUTO_UNREF const struct sw_history *history = read_history(inputs, end, err);
    return history ? sw_join_new(inputs->cluster, history, end) : NULL;
}

const struct sw_analysis *sw_report_inputs_advise(const struct sw_report_inputs *inputs,
                                                  const char *time, struct sw_error *err)
{
    SW_AUTO_UNREF const struct sw_join *join = sw_report_inputs_join(inputs, time, err);

    return join ? sw_analyze_join(join) : NULL;
}
