#include "shared/engine/planner/resized_pod.h"

#include "shared/model/selection.h"
#include "shared/model/steering_labels.h"

/* A declared pool may be known by any label. */
static bool picks_hardware(const char *key, const struct sw_fleet_pool *home)
{
    const struct sw_declared_pool *declared = home->about.example->declared;

    /* NVIDIA's other labels, such as the driver or the compute capability, say what the code needs.
     */
    if (sw_startswith(key, "nvidia.com/"))
        return sw_label_describes_gpus(key) ||
               sw_is_one_of(key, SW_TEXTS(SW_LABEL_MIG_CONFIG, SW_LABEL_PLUGIN_CONFIG));
    return !sw_is_steering_label(key) && (sw_label_names_hardware(key) ||
                                          (declared && sw_labels_get(&declared->node_labels, key)));
}

static void set_request(struct sw_gpu_spec *spec, const char *resource, struct sw_arena *arena)
{
    spec->demand = (sw_amounts){0};
    *SW_PUSH(arena, spec->demand) = (struct sw_amount){resource, 1};
    SW_MOVE(arena, spec->containers);
    SW_EACH (container, spec->containers)
        if (container->gpus.count > 0)
            container->gpus = spec->demand;
}

/* Returns whether a requirement was dropped. A term with none left would match every node. */
static bool drop_hardware_affinity(struct sw_gpu_spec *spec, const struct sw_fleet_pool *home,
                                   struct sw_arena *arena)
{
    bool changes = false, matches_all = false;

    SW_MOVE(arena, spec->affinity);
    SW_EACH (term, spec->affinity) {
        sw_selector_term kept = {0};

        SW_EACH (requirement, *term)
            if ((requirement->op != SW_OP_IN && requirement->op != SW_OP_EXISTS) ||
                !picks_hardware(requirement->key, home))
                *SW_PUSH(arena, kept) = *requirement;
        changes |= kept.count < term->count;
        matches_all |= kept.count == 0 && term->count > 0;
        *term = kept;
    }
    if (matches_all) {
        spec->affinity.count = 0;
        spec->has_affinity = false;
    }
    return changes;
}

struct sw_resized_pod sw_resize_pod(const struct sw_pod *pod, const struct sw_fleet_pool *home,
                                    const struct sw_fleet_pool *pool, const char *resource,
                                    struct sw_arena *arena)
{
    struct sw_pod *resized = SW_NEW(arena, struct sw_pod, 1);
    struct sw_gpu_spec *spec = SW_NEW(arena, struct sw_gpu_spec, 1);

    *resized = *pod;
    *spec = *pod->gpu;
    resized->gpu = spec;
    resized->node_name = "";
    set_request(spec, resource, arena);

    spec->node_selector = (sw_labels){0};
    SW_EACH (label, pod->gpu->node_selector)
        if (!picks_hardware(label->key, home))
            sw_labels_set(&spec->node_selector, arena, label->key, label->value);
    sw_labels_set(&spec->node_selector, arena, pool->about.label.key, pool->about.label.value);

    spec->tolerations = (sw_tolerations){0};
    SW_EACH (toleration, pod->gpu->tolerations)
        *SW_PUSH(arena, spec->tolerations) = *toleration;
    SW_EACH (taint, pool->about.example->taints)
        if (sw_taint_marks_hardware(taint) && !sw_pod_tolerates(resized, taint))
            *SW_PUSH(arena, spec->tolerations) =
                (struct sw_toleration){taint->key, sw_is_set(taint->value) ? "Equal" : "Exists",
                                       taint->value, .effect = taint->effect};
    return (struct sw_resized_pod){resized, drop_hardware_affinity(spec, home, arena)};
}
