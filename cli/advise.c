#include "cli/advise.h"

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

static const struct sw_history *read_history(const struct sw_options *options,
                                             const struct sw_settings *settings, int64_t window,
                                             int64_t at, struct sw_error *err)
{
    if (!options->prometheus_url) {
        sw_print_problem("warning: without --prometheus-url there is no data to advise on");
        return sw_history_after_failure(NULL, "no --prometheus-url was given", at);
    }

    SW_CLEANUP(sw_prometheus_close)
    struct sw_prometheus prometheus = {.client = sw_client_new(),
                                       .progress = isatty(STDERR_FILENO) ? show_progress : NULL};
    const struct sw_history *history =
        sw_prometheus_open(&prometheus, options->prometheus_url, &settings->prometheus, err)
            ? sw_dcgm_read(&prometheus, NULL, window, at, err)
            : NULL;

    sw_client_free(prometheus.client);
    if (prometheus.progress)
        fputs("\r\033[K", stderr);
    if (history && history->series.count == 0)
        sw_print_problem("warning: Prometheus has no DCGM series in this window");
    return history;
}

const struct sw_advice *sw_advise_once(const struct sw_options *options, struct sw_error *err)
{
    SW_AUTO_SOURCE struct sw_source source = {0};
    int64_t window = 0, at = sw_now();

    if (options->window && !sw_window_parse(options->window, &window, err)) {
        sw_error_prefix(err, "--window");
        return NULL;
    }
    if (options->at && !sw_time_parse(options->at, &at)) {
        sw_fail(err,
                "--at: expected a date such as 2027-01-31, or a time such as 2027-01-31T18:00:00Z");
        return NULL;
    }
    if (options->at) /* a step that is under way would reach past it */
        at -= at % SW_STEP_SECONDS;

    SW_AUTO_UNREF const struct sw_cluster *cluster =
        sw_source_open(&source, options, err) ? sw_source_read(&source, true, err) : NULL;
    if (!cluster)
        return NULL;

    SW_AUTO_UNREF const struct sw_history *history =
        read_history(options, cluster->settings,
                     window > 0 ? window : cluster->settings->engine.window_seconds, at, err);
    return history ? sw_advice_new(cluster, history, at) : NULL;
}
