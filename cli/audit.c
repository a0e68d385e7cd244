#include "shared/report/audit.h"

#include "cli/print.h"
#include "cli/source.h"
#include "shared/os/clock.h"

static enum sw_exit run(const struct sw_options *options, struct sw_error *err)
{
    SW_AUTO_SOURCE struct sw_source source = {0};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        sw_source_open(&source, options, err) ? sw_source_read(&source, SW_READ_CLUSTER, err)
                                              : NULL;
    bool violated = false;

    if (!cluster || !sw_source_check_namespace(cluster, options->namespace, err))
        return SW_EXIT_FAILED;

    SW_AUTO_JSON struct json_object *result =
        sw_audit(cluster, options->namespace, sw_now(), &violated);
    return sw_print_result(options, result, &sw_audit_layouts, violated, err);
}

const struct sw_command sw_command_audit = {
    .name = "audit",
    .summary = "List the running pods that break a rule. It changes nothing.",
    .flags = SW_TEXTS("namespace", "output"),
    .examples = "  sliceward audit\n"
                "  sliceward audit --context staging --config sliceward.yaml -o json\n",
    .run = run,
};
