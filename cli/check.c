#include "shared/report/check.h"

#include "cli/input.h"
#include "cli/print.h"
#include "cli/source.h"
#include "shared/os/clock.h"

static enum sw_exit run(const struct sw_options *options, struct sw_error *err)
{
    SW_AUTO_INPUT struct sw_input input = {0};
    SW_AUTO_SOURCE struct sw_source source = {0};
    bool denied = false;

    if (options->files.count == 0) {
        sw_fail(err, "check needs -f FILE, -f DIR, or -f - for standard input");
        return SW_EXIT_FAILED;
    }
    if (!sw_input_read(&input, &options->files, err))
        return SW_EXIT_FAILED;

    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        sw_source_open(&source, options, err)
            ? sw_source_read(&source, SW_READ_PODS_IF_ALLOWED, err)
            : NULL;
    if (!cluster)
        return SW_EXIT_FAILED;

    SW_AUTO_JSON struct json_object *result = sw_check(
        cluster, &input.files, sw_source_namespace(&source, options), sw_now(), &denied, err);
    return result ? sw_print_result(options, result, &sw_check_layouts, denied, err)
                  : SW_EXIT_FAILED;
}

const struct sw_command sw_command_check = {
    .name = "check",
    .summary = "Say whether manifests would be admitted. It changes nothing.",
    .flags = SW_TEXTS("filename", "namespace", "output"),
    .examples = "  sliceward check -f deploy/ -n checkout\n"
                "  helm template ./chart | sliceward check -f - --snapshot cluster.yaml\n",
    .run = run,
};
