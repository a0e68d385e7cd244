#include "shared/report/doctor/doctor.h"

#include "cli/print.h"
#include "cli/report_inputs.h"
#include "shared/telemetry/collector.h"

static enum sw_exit run(const struct sw_options *options, struct sw_error *err)
{
    SW_AUTO_REPORT_INPUTS struct sw_report_inputs inputs = {0};
    struct sw_error cause = {0};
    bool failed = false;

    if (!sw_report_inputs_open(&inputs, options, SW_READ_TO_DIAGNOSE, err))
        return SW_EXIT_FAILED;
    inputs.window_seconds = SW_HOUR; /* what matters is how things are now */

    /* A Prometheus that cannot be read is a finding. */
    SW_AUTO_UNREF const struct sw_analysis *analysis =
        sw_report_inputs_advise(&inputs, NULL, &cause);
    SW_AUTO_UNREF const struct sw_history *none =
        analysis ? NULL : sw_history_after_failure(NULL, cause.message, sw_now());
    if (!analysis)
        analysis = sw_analyze(inputs.cluster, none, sw_now());

    SW_AUTO_JSON struct json_object *result = sw_doctor(analysis, SW_CHECK_ALL, &failed);
    return sw_print_result(options, result, &sw_doctor_layouts, failed, err);
}

const struct sw_command sw_command_doctor = {
    .name = "doctor",
    .summary = "Find what is misconfigured, and say how to fix it. It changes nothing.",
    .flags = SW_TEXTS("output"),
    .examples =
        "  sliceward doctor --prometheus-url http://localhost:9090 --config sliceward.yaml\n",
    .run = run,
};
