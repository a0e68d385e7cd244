/* placement.c: can the extender place pods well? */
#include "shared/report/doctor/doctor.h"

void sw_check_placement(struct sw_doctor_check *check)
{
    const struct sw_pod *pod;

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
