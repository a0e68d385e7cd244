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

void sw_study_done(struct sw_study *study)
{
    sw_client_free(study->prometheus.client);
    sw_prometheus_close(&study->prometheus);
    sw_unref(study->cluster);
}

bool sw_study_open(struct sw_study *study, const struct sw_options *options,
                   enum sw_reading reading, struct sw_error *err)
{
    SW_AUTO_SOURCE struct sw_source source = {0};

    if (options->window && !sw_window_parse(options->window, &study->window_seconds, err))
        return sw_error_prefix(err, "--window");
    study->cluster =
        sw_source_open(&source, options, err) ? sw_source_read(&source, reading, err) : NULL;
    if (!study->cluster)
        return false;
    snprintf(study->namespace, sizeof study->namespace, "%s",
             sw_source_namespace(&source, options));
    if (!options->window)
        study->window_seconds = study->cluster->settings->engine.window_seconds;
    if (!options->prometheus_url)
        return true;

    study->prometheus.client = sw_client_new();
    study->prometheus.progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    return sw_prometheus_open(&study->prometheus, options->prometheus_url,
                              &study->cluster->settings->prometheus, err);
}

static const struct sw_history *read_history(const struct sw_study *study, int64_t end,
                                             struct sw_error *err)
{
    if (!study->prometheus.client) {
        sw_print_problem("warning: without --prometheus-url there is no data to advise on");
        return sw_history_after_failure(NULL, "no --prometheus-url was given", end);
    }

    const struct sw_history *history =
        sw_dcgm_read(&study->prometheus, NULL, study->window_seconds, end, err);
    if (study->prometheus.progress)
        fputs("\r\033[K", stderr);
    if (history && history->series.count == 0)
        sw_print_problem("warning: Prometheus has no DCGM series in this window");
    return history;
}

const struct sw_advice *sw_study_advise(const struct sw_study *study, const char *time,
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

    SW_AUTO_UNREF const struct sw_history *history = read_history(study, end, err);
    return history ? sw_advice_new(study->cluster, history, end) : NULL;
}
