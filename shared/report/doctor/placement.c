/* placement.c: can the extender keep GPUs from being stranded? */
#include "shared/report/doctor/doctor.h"

#define FIX \
    "Nothing, if your extender has no managedResources, as in the shipped config. Else taint " \
    "them, as with `kubectl taint node NAME nvidia.com/gpu=present:NoSchedule`, once GPU pods " \
    "tolerate that."

void sw_check_placement(struct sw_diagnosis *d)
{
    sw_texts untainted = {0}, misspelt = {0};
    const struct sw_pod *pod;

    SW_EACH (node, d->analysis->advice.nodes)
        if (node->info->taints.count == 0)
            *SW_PUSH(&d->arena, untainted) = node->info->meta.name;
    sw_diagnose(d, SW_SEVERITY_WARNING, &untainted,
                "These GPU nodes have no taint, so pods without GPUs can take their CPU and strand "
                "their GPUs. An extender that sees only GPU pods then packs worse than none.",
                FIX);

    SW_COW_EACH (pod, d->cluster->gpu_pods)
        if (!pod->finished && sw_unreadable_hint(pod))
            *SW_PUSH(&d->arena, misspelt) =
                sw_arena_printf(&d->arena, "%s: %s", pod->meta.key, sw_unreadable_hint(pod));
    sw_diagnose(d, SW_SEVERITY_WARNING, &misspelt, "These hints cannot be read, and are ignored.",
                "Give utilisation as a number from 0 to 100, and memory with a unit, such as 8Gi.");
}
