/* placement.c: can the extender place pods well? */
#include "shared/report/doctor/doctor.h"

#include "shared/base/time_text.h"

/* The extender is `ignorable`, so a scheduler that cannot call it reports nothing. */
static void check_calls(struct sw_doctor_check *check, const struct sw_extender_calls *calls)
{
    const char *renew = "Give the scheduler the current client certificate, and restart it. With "
                        "the chart, that is client.crt and client.key in the Secret sliceward-tls.";
    int64_t seconds_left = calls->certificate_expiry - check->analysis->now;

    if (calls->recent_bindings > 0 && calls->recent_calls == 0 && calls->earlier_calls > 0)
        sw_doctor_warning(check, NULL,
                          "GPU pods are being placed, but the scheduler has stopped calling the "
                          "extender, so they get no scores.",
                          "Look for \"extender\" in the scheduler's log. Check the address and the "
                          "certificates in its config, and that GPU pods name that scheduler.");
    if (calls->certificate_expiry == 0)
        return;
    if (seconds_left <= 0)
        sw_doctor_error(check, NULL,
                        "The scheduler's client certificate has expired, so the extender refuses "
                        "its new connections.",
                        renew);
    else if (seconds_left < SW_CLIENT_CERTIFICATE_WARNING_DAYS * SW_DAY)
        sw_doctor_warning(
            check, NULL,
            sw_arena_printf(check->arena,
                            "The scheduler's client certificate expires in %.1f days. "
                            "The scheduler will then go on without the extender.",
                            (double)seconds_left / (double)SW_DAY),
            renew);
}

void sw_check_placement(struct sw_doctor_check *check)
{
    const struct sw_pod *pod;

    if (check->calls)
        check_calls(check, check->calls);

    SW_EACH (node, check->analysis->usage.nodes)
        if (node->info->taints.count == 0)
            sw_doctor_warning(
                check, node->info->meta.name,
                "These GPU nodes have no taint, so pods without GPUs can use up their CPU and "
                "leave their GPUs unusable. An extender that sees only GPU pods then packs worse "
                "than the default scheduler.",
                "If your extender's config has no managedResources, as in the shipped one, do "
                "nothing. Otherwise make GPU pods tolerate a taint, and then run `kubectl taint "
                "node NAME nvidia.com/gpu=present:NoSchedule`.");

    SW_COW_EACH (pod, check->cluster->gpu_pods)
        if (!pod->finished && sw_unreadable_hint(pod))
            sw_doctor_warning(
                check,
                sw_arena_printf(check->arena, "%s: %s", pod->meta.key, sw_unreadable_hint(pod)),
                "These pods have a usage hint that is not valid, so it is ignored.",
                "Give utilisation as a number from 0 to 100, and memory with a unit, such as 8Gi.");
}
