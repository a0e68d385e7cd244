#include "shared/model/sharing.h"

#include <math.h>
#include <stdio.h>

#include "shared/model/quantity.h"

#define BILLION 1000000000

static const char *const other_gpu_resources[] = {
    "volcano.sh/vgpu-number",
    "aliyun.com/gpu-mem",
    "aliyun.com/gpu-count",
    NULL,
};

/* Labels whose value names a strategy. One with no key is NVIDIA's, which each resource has. */
static const struct strategy_label {
    const char *key, *time_slicing, *mps;
} strategy_labels[] = {
    {NULL, "time-slicing", "mps"},
    {SW_LABEL_GKE_STRATEGY, "time-sharing", "mps"},
};

static const struct sw_fraction_key fraction_keys[] = {
    {"nvidia.com/gpumem", "HAMi", false, SW_FRACTION_MIB},
    {"nvidia.com/gpumem-percentage", "HAMi", false, SW_FRACTION_PERCENT},
    {"nvidia.com/gpucores", "HAMi", false, SW_FRACTION_PERCENT},
    {"gpu-fraction", "KAI", true, SW_FRACTION_OF_ONE},
    {"gpu-memory", "KAI", true, SW_FRACTION_MIB},
    {"volcano.sh/vgpu-memory", "Volcano", false, SW_FRACTION_MIB},
    {"volcano.sh/vgpu-memory-percentage", "Volcano", false, SW_FRACTION_PERCENT},
    {"volcano.sh/vgpu-cores", "Volcano", false, SW_FRACTION_PERCENT},
    {"aliyun.com/gpu-mem", "Aliyun", false, SW_FRACTION_ANY},
    {"aliyun.com/gpu-core.percentage", "Aliyun", false, SW_FRACTION_PERCENT},
};

const char *sw_sharing_name(enum sw_sharing sharing)
{
    static const char *const names[] = {"none", "unknown", "time-slicing", "mps"};

    return names[sharing];
}

const char *sw_resource_mig_profile(const char *resource)
{
    return sw_startswith(resource, "nvidia.com/mig-");
}

bool sw_resource_is_nvidia(const char *resource)
{
    return sw_streq(resource, SW_GPU) || sw_streq(resource, SW_GPU SW_SHARED_SUFFIX) ||
           sw_resource_mig_profile(resource);
}

bool sw_resource_is_gpu(const char *resource)
{
    return sw_resource_is_nvidia(resource) || sw_is_one_of(resource, other_gpu_resources);
}

bool sw_resource_is_shared(const char *resource)
{
    return sw_endswith(resource, SW_SHARED_SUFFIX);
}

/* Renaming changes the resource, never the keys of its labels. */
static size_t label_stem_length(const char *resource)
{
    return strlen(resource) - (sw_resource_is_shared(resource) ? strlen(SW_SHARED_SUFFIX) : 0);
}

struct sw_label_key sw_resource_label(const char *resource, const char *property)
{
    struct sw_label_key key;

    snprintf(key.text, sizeof key.text, "%.*s.%s", (int)label_stem_length(resource), resource,
             property);
    return key;
}

static bool is_above_one(const char *value)
{
    int64_t count;

    return sw_parse_int(value, &count) && count > 1;
}

enum sw_sharing sw_label_sharing(const char *resource, const char *key, const char *value)
{
    size_t stem = label_stem_length(resource);
    const char *property = strncmp(key, resource, stem) == 0 ? key + stem : "";

    if (!sw_resource_is_nvidia(resource))
        return SW_SHARING_NONE;
    for (size_t i = 0; i < SW_COUNT(strategy_labels); i++) {
        const struct strategy_label *label = &strategy_labels[i];

        if (label->key ? !sw_streq(key, label->key) : !sw_streq(property, ".sharing-strategy"))
            continue;
        if (sw_streq(value, label->mps))
            return SW_SHARING_MPS;
        /* A strategy that we have not heard of is still sharing. */
        return sw_is_one_of(value, SW_TEXTS("", "none")) ? SW_SHARING_NONE
                                                         : SW_SHARING_TIME_SLICING;
    }

    bool counts_replicas = sw_streq(property, ".replicas") || sw_streq(key, SW_LABEL_GKE_CLIENTS);
    if (counts_replicas ? is_above_one(value)
                        : sw_streq(property, ".product") && sw_endswith(value, "-SHARED"))
        return SW_SHARING_TIME_SLICING;
    return SW_SHARING_NONE;
}

enum sw_sharing sw_labels_sharing(const sw_labels *labels, const char *resource)
{
    enum sw_sharing strongest = SW_SHARING_NONE;

    SW_EACH (label, *labels) {
        enum sw_sharing sign = sw_label_sharing(resource, label->key, label->value);

        strongest = SW_MAX(strongest, sign);
    }
    return strongest;
}

void sw_add_sharing_labels(sw_selector_term *marks, struct sw_arena *arena, const char *resource)
{
    for (size_t i = 0; i < SW_COUNT(strategy_labels) && sw_resource_is_nvidia(resource); i++) {
        const struct strategy_label *label = &strategy_labels[i];
        struct sw_requirement *mark = SW_PUSH(arena, *marks);

        mark->key =
            label->key ? label->key
                       : sw_arena_text(arena, sw_resource_label(resource, "sharing-strategy").text);
        mark->op = SW_OP_IN;
        *SW_PUSH(arena, mark->values) = label->time_slicing;
        *SW_PUSH(arena, mark->values) = label->mps;
    }
}

bool sw_namespace_reserves_gpus(const char *namespace)
{
    return sw_streq(namespace, "kai-resource-reservation");
}

const struct sw_fraction_key *sw_fraction_key_find(const char *name, bool is_annotation)
{
    for (size_t i = 0; i < SW_COUNT(fraction_keys); i++)
        if (fraction_keys[i].is_annotation == is_annotation &&
            sw_streq(fraction_keys[i].name, name))
            return &fraction_keys[i];
    return NULL;
}

double sw_fraction_share(const struct sw_fraction_key *key, const char *amount, int64_t gpu_mib)
{
    const int64_t whole[] = {
        [SW_FRACTION_OF_ONE] = 1,
        [SW_FRACTION_PERCENT] = 100,
        [SW_FRACTION_MIB] = gpu_mib,
        [SW_FRACTION_ANY] = 0,
    };
    struct sw_error err = {0};
    int64_t billionths;

    if (!sw_quantity_parse(amount, BILLION, &billionths, &err))
        return NAN;
    if (billionths == 0)
        return 0;
    return whole[key->unit] > 0 ? fmin((double)billionths / BILLION / (double)whole[key->unit], 1)
                                : NAN;
}
