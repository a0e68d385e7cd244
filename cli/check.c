#include "shared/report/check.h"

#include "cli/source.h"
#include "shared/os/clock.h"

static bool run(const struct sw_options *options, struct sw_output *out, struct sw_error *err)
{
    SW_AUTO_SOURCE struct sw_source source = {0};

    if (!sw_flag(options, "filename"))
        return sw_fail(err, "check needs -f FILE, -f DIR, or -f - for standard input");
    return sw_source_read(&source, options, SW_READ_TO_CHECK, err) &&
           sw_check(source.cluster, &source.files, source.namespace, sw_now(), out, err);
}

const struct sw_command sw_command_check = {
    .name = "check",
    .summary = "Say whether manifests would be admitted.",
    .description =
        "It judges each pod and pod template that requests GPUs, as the admission webhook\n"
        "would. The exit status is 1 if any of them would be denied.\n",
    .flags = SW_FLAGS(
        {"filename", "FILE|DIR|-",
         "The manifests to check, or - for standard input. May be repeated."},
        {"namespace", "NAME",
         "The namespace for objects that name none. The default is the context's."},
        {"config", "FILE", "sliceward's config file, for the rules, exemptions and pools."},
        SW_FLAG_OUTPUT),
    .examples = "  sliceward check -f deploy/ -n checkout\n"
                "  helm template ./chart | sliceward check -f - --snapshot cluster.yaml\n",
    .run = run,
};
