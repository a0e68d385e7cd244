#include "shared/report/doctor/doctor.h"

#include "cli/report_inputs.h"
#include "shared/telemetry/collector.h"
#include "shared/telemetry/extender_calls.h"

static bool read_calls(const struct sw_report_inputs *inputs, struct sw_extender_calls *calls)
{
    struct sw_prometheus prometheus = inputs->prometheus;
    struct sw_error cause = {0};

    prometheus.selector.cluster = inputs->analysis->history->cluster;
    if (sw_extender_calls_read(&prometheus, inputs->analysis->now, calls, &cause))
        return true;
    sw_error_prefix(&cause, "warning: the scheduler's calls are not checked");
    sw_print_problem(cause.message);
    return false;
}

static bool run(const struct sw_options *options, struct sw_output *out, struct sw_error *err)
{
    SW_AUTO_REPORT_INPUTS struct sw_report_inputs inputs = {0};
    struct sw_error cause = {0};

    if (!sw_report_inputs_open(&inputs, options, SW_READ_TO_DIAGNOSE, err))
        return false;
    inputs.window_seconds = SW_HOUR; /* only the present state matters */

    /* If Prometheus cannot be read, that is a finding and not a failure of the command. */
    bool is_read = sw_report_inputs_analyze(&inputs, &cause);
    if (!is_read) {
        SW_AUTO_UNREF const struct sw_history *history =
            sw_history_after_failure(NULL, cause.message, sw_now());

        inputs.analysis = sw_analyze(inputs.source.cluster, history, sw_now());
    }

    struct sw_extender_calls calls;
    bool has_calls = is_read && inputs.prometheus_title && read_calls(&inputs, &calls);
    const struct sw_diagnosis diagnosis =
        sw_doctor(inputs.analysis, SW_CHECK_ALL, inputs.source.left_out, has_calls ? &calls : NULL,
                  &out->arena);
    sw_diagnosis_write(&diagnosis, out);
    return true;
}

const struct sw_command sw_command_doctor = {
    .name = "doctor",
    .summary = "Find what is misconfigured, and say how to fix it.",
    .description =
        "It checks the DCGM metrics, the device plugin's config, the DRA driver, the policy, the\n"
        "GPU nodes' taints, the scheduler's calls, the pools, and whether Prometheus records the\n"
        "nodes for past costs.\n"
        "The exit status is 1 if it finds an error. Warnings do not change the status.\n",
    .flags = SW_FLAGS(
        {"prometheus-url", "URL",
         "The Prometheus whose last hour is checked. The default is the one found in the cluster."},
        {"config", "FILE", "sliceward's config file, for the policy and Prometheus's credentials."},
        SW_FLAG_OUTPUT),
    .examples =
        "  sliceward doctor --prometheus-url http://localhost:9090 --config sliceward.yaml\n",
    .run = run,
};
