#include "shared/model/sharing.h"

#include <math.h>
#include <stdio.h>

#include "shared/base/buf.h"
#include "shared/model/quantity.h"

#define BILLION 1000000000

/* `make manifests` copies these keys into the chart, so that the API server sends us such pods. */
const struct sw_mechanism_key sw_mechanism_keys[] = {
    {"NVIDIA", SW_GPU SW_SHARED_SUFFIX, SW_KEY_RESOURCE, .unit = SW_AMOUNT_GPUS},
    {"HAMi", SW_GPU, SW_KEY_RESOURCE, .unit = SW_AMOUNT_GPUS},
    {"HAMi", "nvidia.com/gpumem", SW_KEY_LIMIT, .unit = SW_AMOUNT_MIB},
    {"HAMi", "nvidia.com/gpumem-percentage", SW_KEY_LIMIT, .unit = SW_AMOUNT_PERCENT},
    {"HAMi", "nvidia.com/gpucores", SW_KEY_LIMIT, .unit = SW_AMOUNT_PERCENT,
     .role = SW_ROLE_EXCLUSIVE},
    {"KAI", "gpu-fraction", SW_KEY_ANNOTATION, .unit = SW_AMOUNT_FRACTION},
    {"KAI", "gpu-memory", SW_KEY_ANNOTATION, .unit = SW_AMOUNT_MIB},
    {"KAI", "gpu-fraction-num-devices", SW_KEY_ANNOTATION, .unit = SW_AMOUNT_GPUS},
    {"KAI", "nvidia.com/container.*.gpu-memory.request", SW_KEY_ANNOTATION,
     .unit = SW_AMOUNT_BYTES},
    {"KAI", "nvidia.com/container.*.gpu-memory.limit", SW_KEY_ANNOTATION, .unit = SW_AMOUNT_BYTES,
     .role = SW_ROLE_CEILING},
    {"Volcano", "volcano.sh/vgpu-number", SW_KEY_RESOURCE, .unit = SW_AMOUNT_GPUS},
    {"Volcano", "volcano.sh/vgpu-memory", SW_KEY_LIMIT, .unit = SW_AMOUNT_MIB},
    {"Volcano", "volcano.sh/vgpu-memory-percentage", SW_KEY_LIMIT, .unit = SW_AMOUNT_PERCENT},
    {"Volcano", "volcano.sh/vgpu-cores", SW_KEY_LIMIT, .unit = SW_AMOUNT_PERCENT},
    {"Volcano", "volcano.sh/gpu-number", SW_KEY_RESOURCE, .unit = SW_AMOUNT_GPUS},
    {"Volcano", "volcano.sh/gpu-memory", SW_KEY_RESOURCE, .unit = SW_AMOUNT_MIB},
    {"Aliyun", "aliyun.com/gpu-count", SW_KEY_RESOURCE, .unit = SW_AMOUNT_GPUS},
    {"Aliyun", "aliyun.com/gpu-mem", SW_KEY_RESOURCE, .unit = SW_AMOUNT_UNKNOWN},
    {"Aliyun", "aliyun.com/gpu-core.percentage", SW_KEY_LIMIT, .unit = SW_AMOUNT_PERCENT},
};
const size_t sw_mechanism_key_count = SW_COUNT(sw_mechanism_keys);

/* `make manifests` copies these too. Any variant of NVIDIA's own name counts, such as the
 * nvidia.com/gpu-4gb of an MPS slice. */
const char *const sw_gpu_words[] = {"gpu", "cuda", "vram", NULL};
const char *const sw_part_words[] = {
    "mem",   "vram", "gb",   "mib",  "core", "milli", "shar",  "slic", "frac", "percent",
    "ratio", "mps",  "vgpu", "qgpu", "cgpu", "sgpu",  "vcuda", SW_GPU, NULL,
};

/* Node labels whose value names a sharing strategy. The row with no key is NVIDIA's label, whose
 * key depends on the resource. */
static const struct strategy_label {
    const char *key, *time_slicing, *mps;
} strategy_labels[] = {
    {NULL, "time-slicing", "mps"},
    {SW_LABEL_GKE_STRATEGY, "time-sharing", "mps"},
};

const char *const sw_sharing_names[] = {"none", "unknown", "time-slicing", "mps"};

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
    return sw_resource_is_advertised(NULL, resource);
}

bool sw_resource_is_advertised(const sw_renamed_keys *renamed, const char *resource)
{
    const struct sw_mechanism_key *key = sw_mechanism_key_find(renamed, resource, false);

    return key ? key->place == SW_KEY_RESOURCE : sw_resource_is_nvidia(resource);
}

const char *sw_resource_default_name(const sw_renamed_keys *renamed, const char *resource)
{
    for (size_t i = 0; renamed && i < renamed->count; i++)
        if (renamed->items[i].original->place == SW_KEY_RESOURCE &&
            sw_streq(renamed->items[i].name, resource))
            return renamed->items[i].original->name;
    return resource;
}

static bool has_one_of(const char *text, const char *const *words)
{
    for (const char *const *word = words; *word; word++)
        if (strcasestr(text, *word))
            return true;
    return false;
}

bool sw_resource_looks_like_gpu_part(const char *resource)
{
    return strchr(resource, '/') && has_one_of(resource, sw_gpu_words) &&
           has_one_of(resource, sw_part_words);
}

bool sw_resource_is_shared(const char *resource)
{
    return sw_endswith(resource, SW_SHARED_SUFFIX);
}

size_t sw_unshared_length(const char *resource)
{
    return strlen(resource) - (sw_resource_is_shared(resource) ? strlen(SW_SHARED_SUFFIX) : 0);
}

/* A resource that is renamed to ".shared" keeps the label keys of its plain name. */
struct sw_label_key sw_resource_label(const char *resource, const char *property)
{
    struct sw_label_key key;

    snprintf(key.text, sizeof key.text, "%.*s.%s", (int)sw_unshared_length(resource), resource,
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
    size_t stem = sw_unshared_length(resource);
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
    bool is_shared = (counts_replicas && is_above_one(value)) ||
                     (sw_streq(property, ".product") && sw_endswith(value, "-SHARED"));
    return is_shared ? SW_SHARING_TIME_SLICING : SW_SHARING_NONE;
}

enum sw_sharing sw_labels_sharing(const sw_labels *labels, const char *resource)
{
    enum sw_sharing strongest = SW_SHARING_NONE;

    SW_EACH (label, *labels) {
        enum sw_sharing sharing = sw_label_sharing(resource, label->key, label->value);

        strongest = SW_MAX(strongest, sharing);
    }
    return strongest;
}

sw_selector_term sw_strategy_labels(const char *resource, struct sw_arena *arena)
{
    sw_selector_term term = {0};

    for (size_t i = 0; i < SW_COUNT(strategy_labels) && sw_resource_is_nvidia(resource); i++) {
        const struct strategy_label *label = &strategy_labels[i];
        struct sw_requirement *shared = SW_PUSH(arena, term);

        shared->key =
            label->key ? label->key
                       : sw_arena_text(arena, sw_resource_label(resource, "sharing-strategy").text);
        shared->op = SW_OP_IN;
        *SW_PUSH(arena, shared->values) = label->time_slicing;
        *SW_PUSH(arena, shared->values) = label->mps;
    }
    return term;
}

static bool name_matches(const char *pattern, const char *name)
{
    size_t same = 0;

    while (pattern[same] != '\0' && pattern[same] == name[same])
        same++;
    if (pattern[same] != '*')
        return pattern[same] == name[same];
    return sw_is_set(name + same) && sw_endswith(name + same + 1, pattern + same + 1);
}

const struct sw_mechanism_key *sw_mechanism_key_find(const sw_renamed_keys *renamed,
                                                     const char *name, bool is_annotation)
{
    for (size_t i = 0; i < sw_mechanism_key_count; i++) {
        const struct sw_mechanism_key *key = &sw_mechanism_keys[i];

        if ((key->place == SW_KEY_ANNOTATION) == is_annotation && name_matches(key->name, name))
            return key;
    }
    for (size_t i = 0; renamed && i < renamed->count; i++) {
        const struct sw_renamed_key *key = &renamed->items[i];

        if ((key->original->place == SW_KEY_ANNOTATION) == is_annotation &&
            name_matches(key->name, name))
            return key->original;
    }
    return NULL;
}

double sw_fraction_share(const struct sw_mechanism_key *key, const char *amount, int64_t gpu_mib)
{
    const double whole[] = {
        [SW_AMOUNT_FRACTION] = 1,          [SW_AMOUNT_PERCENT] = 100,
        [SW_AMOUNT_MIB] = (double)gpu_mib, [SW_AMOUNT_BYTES] = (double)gpu_mib * SW_MIB,
        [SW_AMOUNT_UNKNOWN] = 0,
    };
    int64_t scale = key->unit == SW_AMOUNT_BYTES ? 1 : BILLION;
    struct sw_error err = {0};
    int64_t scaled;

    if (!sw_quantity_parse(amount, scale, &scaled, &err))
        return NAN;
    if (scaled == 0)
        return 0;
    return whole[key->unit] > 0 ? fmin((double)scaled / (double)scale / whole[key->unit], 1) : NAN;
}
