#include "shared/report/audit.h"

#include "cli/source.h"
#include "shared/os/clock.h"

static bool run(const struct sw_options *options, struct sw_output *out, struct sw_error *err)
{
    SW_AUTO_SOURCE struct sw_source source = {0};
    const char *namespace = sw_flag(options, "namespace");

    if (!sw_source_read(&source, options, SW_READ_CLUSTER, err) ||
        !sw_source_check_namespace(&source, namespace, err))
        return false;
    sw_audit(source.cluster, namespace, sw_now(), out);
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
        SW_FLAG_OUTPUT),
    .examples = "  sliceward audit\n"
                "  sliceward audit --context staging --config sliceward.yaml -o json\n",
    .run = run,
};
