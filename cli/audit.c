#include "shared/report/audit.h"

#include "cli/report_inputs.h"
#include "shared/os/clock.h"

static bool run(const struct sw_options *options, struct sw_output *out, struct sw_error *err)
{
    SW_AUTO_REPORT_INPUTS struct sw_report_inputs inputs = {0};
    const char *namespace = sw_flag(options, "namespace");
    const struct sw_cluster_state *cluster =
        sw_report_inputs_to_judge(&inputs, options, SW_READ_CLUSTER, err);

    if (!cluster || !sw_source_check_namespace(&inputs.source, namespace, err) ||
        !sw_source_check_pods(&inputs.source, err))
        return false;
    sw_audit(cluster, namespace, sw_now(), out);
    return true;
}

const struct sw_command sw_command_audit = {
    .name = "audit",
    .summary = "List the running pods that break a rule.",
    .description =
        "It groups them by workload, and also lists the exemptions and whatever the rules do\n"
        "not cover. The exit status is 1 if a pod breaks a rule and has no exemption.\n",
    .flags = SW_FLAGS(
        {"namespace", "NAME", "Audit only this namespace. The default is all of them."},
        {"config", "FILE", "sliceward's config file, for the rules, exemptions and pools."},
        SW_FLAG_PROMETHEUS_TO_JUDGE, SW_FLAG_OUTPUT_FOR_CI),
    .examples = "  sliceward audit\n"
                "  sliceward audit --context staging --config sliceward.yaml -o json\n",
    .run = run,
};
