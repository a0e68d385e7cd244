#include "shared/report/check.h"

#include "cli/check_dry_run.h"
#include "cli/report_inputs.h"
#include "shared/os/clock.h"

static bool run(const struct sw_options *options, struct sw_output *out, struct sw_error *err)
{
    SW_AUTO_REPORT_INPUTS struct sw_report_inputs inputs = {0};

    if (!sw_flag(options, "filename"))
        return sw_fail(err, "check needs -f FILE, -f DIR, or -f - for standard input");

    const struct sw_cluster_state *cluster =
        sw_report_inputs_to_judge(&inputs, options, SW_READ_TO_CHECK, err);
    if (inputs.source.is_forbidden)
        return sw_check_by_dry_run(&inputs.source, options, out, err);
    if (!cluster)
        return false;
    sw_check(cluster, &inputs.source.files, inputs.source.namespace, sw_now(), out);
    return true;
}

const struct sw_command sw_command_check = {
    .name = "check",
    .summary = "Say whether manifests would be admitted.",
    .description =
        "It judges each pod and pod template that requests GPUs, as the admission webhook\n"
        "would. The exit status is 1 if any of them would be denied. It is 2 if a file cannot\n"
        "be read, and the other files are still judged.\n"
        "\n"
        "If you may not read the whole cluster, it asks the installed webhook by a server-side\n"
        "dry run. That needs the role `edit` in the namespace, and stores nothing.\n",
    .flags = SW_FLAGS(
        {"filename", "FILE|DIR|-",
         "The manifests to check, or - for standard input. May be repeated."},
        {"namespace", "NAME",
         "The namespace for objects that name none. The default is kubectl's."},
        {"config", "FILE", "sliceward's config file, for the rules, exemptions and pools."},
        SW_FLAG_PROMETHEUS_TO_JUDGE, SW_FLAG_OUTPUT_FOR_CI),
    .examples = "  sliceward check -f deploy/ -n checkout\n"
                "  sliceward check -f deploy/ --snapshot cluster.yaml -o github\n"
                "  helm template ./chart | sliceward check -f - --snapshot cluster.yaml\n",
    .run = run,
};
