#include "shared/codec/common_parts.h"

#include "shared/base/intern.h"

static bool intern_amounts(sw_amounts *amounts)
{
    SW_EACH (amount, *amounts)
        if (!sw_intern_word(&amount->resource))
            return false;
    return SW_INTERN_LIST(*amounts);
}

static bool intern_containers(struct sw_gpu_spec *gpu)
{
    SW_EACH (container, gpu->containers)
        if (container->reserved_memory || !sw_intern_word(&container->name) ||
            !intern_amounts(&container->gpus))
            return false;
    return SW_INTERN_LIST(gpu->containers) && intern_amounts(&gpu->demand);
}

static bool intern_tolerations(sw_tolerations *tolerations)
{
    SW_EACH (toleration, *tolerations)
        if (!sw_intern_word(&toleration->key) || !sw_intern_word(&toleration->op) ||
            !sw_intern_word(&toleration->value) || !sw_intern_word(&toleration->effect))
            return false;
    return SW_INTERN_LIST(*tolerations);
}

static bool intern_labels(sw_labels *labels)
{
    SW_EACH (label, *labels)
        if (!sw_intern_word(&label->key) || !sw_intern_word(&label->value))
            return false;
    return SW_INTERN_LIST(*labels);
}

bool sw_intern_common_parts(struct sw_gpu_spec *gpu)
{
    bool has_rare_parts =
        gpu->fractions.count + gpu->claims.count + gpu->bypasses.count > 0 || gpu->unknown_resource;

    return !has_rare_parts && intern_containers(gpu) && intern_tolerations(&gpu->tolerations) &&
           intern_labels(&gpu->node_selector);
}
