#include "shared/model/pool_inventory.h"

#include <ctype.h>

struct builder {
    const struct sw_pool_config *config;
    struct sw_arena *arena;
    struct sw_inventory inventory;

    /* What the layout makes of one node, which has one GPU if the number is unknown. */
    int64_t whole_gpus;
    sw_amounts slices;
    bool is_invalid;
};

static bool turns_mig_off(const struct sw_node_config *config)
{
    return sw_is_one_of(config->layout_name, SW_TEXTS("", "all-disabled")) ||
           sw_streq(config->mig_strategy, "none");
}

/* The stock layouts may be generated for each node, so at zero nodes only their names tell. */
static const char *stock_profile(const char *layout_name)
{
    const char *profile = sw_startswith(layout_name, "all-");

    return profile && isdigit((unsigned char)*profile) ? profile : NULL;
}

bool sw_pool_layout_is_known(const struct sw_node_config *config)
{
    return turns_mig_off(config) || config->layout || stock_profile(config->layout_name) ||
           sw_streq(config->layout_name, "all-balanced");
}

/* An unknown model may have any profile. */
static bool has_profile(const struct builder *builder, const char *profile)
{
    const struct sw_gpu_model *model = builder->inventory.hardware.model;

    return !model || sw_mig_profile_find(model, profile);
}

static void add_slices(struct builder *builder, const char *profile, int64_t count)
{
    char *name = (char *)sw_arena_text(builder->arena, profile);

    builder->is_invalid |= !has_profile(builder, profile);
    if (strchr(name, '+'))
        *strchr(name, '+') = '.';
    SW_EACH (known, builder->slices) {
        if (sw_streq(known->resource, name)) {
            known->count += count;
            return;
        }
    }
    if (count > 0)
        *SW_PUSH(builder->arena, builder->slices) = (struct sw_amount){name, count};
}

static void slice_uniformly(struct builder *builder, const char *name)
{
    const struct sw_mig_profile *profile =
        sw_mig_profile_find(builder->inventory.hardware.model, name);

    /* A GPU has only one slice with the media extensions. */
    int64_t per_gpu = profile && sw_streq(profile->name, name) ? profile->per_gpu : 1;
    add_slices(builder, name, builder->whole_gpus * per_gpu);
    builder->whole_gpus = 0;
}

/* Each GPU gets two of the smallest slices, and one of each other size up to three sevenths. */
static void slice_balanced(struct builder *builder)
{
    const struct sw_gpu_model *model = builder->inventory.hardware.model;
    int size = 1;

    if (model)
        SW_EACH (profile, model->profiles)
            if (profile->compute_slices == size && size <= 3)
                add_slices(builder, profile->name, builder->whole_gpus * (size++ == 1 ? 2 : 1));
    builder->whole_gpus = 0;
}

/* We do not know the GPUs' PCI IDs, so a filtered entry applies if the model has its profiles. */
static bool entry_applies(const struct builder *builder, const struct sw_mig_entry *entry)
{
    SW_EACH (slice, entry->slices)
        if (entry->is_filtered && !has_profile(builder, slice->resource))
            return false;
    return true;
}

static void slice_by_layout(struct builder *builder, const struct sw_mig_config *layout)
{
    int64_t left = builder->whole_gpus;
    bool is_counted = builder->inventory.hardware.gpus > 0;

    builder->whole_gpus = 0;
    SW_EACH (entry, layout->entries) {
        int64_t gpus = entry->gpus > 0 ? SW_MIN(entry->gpus, left) : left;

        if (!entry_applies(builder, entry))
            continue;
        if (entry->slices.count == 0)
            builder->whole_gpus += gpus;
        SW_EACH (slice, entry->slices)
            add_slices(builder, slice->resource, slice->count * gpus);
        if (is_counted)
            left -= gpus;
    }
}

/* Bottlerocket names a model as "a100.40gb", and gives it a profile or a number of slices. */
static const char *bottlerocket_profile(const struct builder *builder)
{
    const struct sw_hardware *hardware = &builder->inventory.hardware;
    if (!builder->config->mig_profiles || !sw_supports_mig(hardware))
        return NULL;

    const struct sw_gpu_model *model = hardware->model;
    const char *size = strchr(model->profiles.items[model->profiles.count - 1].name, '.');
    const char *value =
        sw_labels_get(builder->config->mig_profiles,
                      sw_arena_printf(builder->arena, "%s%s", hardware->product, size ? size : ""));
    int64_t count;

    if (value && sw_parse_int(value, &count))
        SW_EACH (profile, model->profiles)
            if (profile->per_gpu == count && (count > 1 || sw_startswith(profile->name, "7g")))
                return profile->name;
    return value;
}

/* Returns whether the slices are advertised under their profiles' names. */
static bool slice(struct builder *builder)
{
    const struct sw_node_config *config = &builder->config->node;
    const struct sw_hardware *hardware = &builder->inventory.hardware;
    const char *uniform = sw_labels_get(builder->config->labels, SW_LABEL_GKE_PARTITION);

    uniform = uniform ? uniform : bottlerocket_profile(builder);
    if (uniform) {
        slice_uniformly(builder, uniform);
        return false;
    }
    if (turns_mig_off(config) || (hardware->model && !sw_supports_mig(hardware)))
        return false;

    if (config->layout)
        slice_by_layout(builder, config->layout);
    else if (stock_profile(config->layout_name))
        slice_uniformly(builder, stock_profile(config->layout_name));
    else
        slice_balanced(builder);

    /* The operator's default strategy is "single", which needs every GPU to be sliced alike. */
    bool is_mixed = sw_streq(config->mig_strategy, "mixed");
    builder->is_invalid |= !is_mixed && builder->slices.count + (builder->whole_gpus > 0) > 1;
    return is_mixed;
}

static void add_resource(struct builder *builder, const char *name, const char *profile,
                         int64_t devices)
{
    const struct sw_plugin_key *key = builder->config->node.key;
    const sw_labels *labels = builder->config->labels;
    const struct sw_hardware *hardware = &builder->inventory.hardware;
    struct sw_gpu_resource resource = {
        .name = name,
        .devices = hardware->gpus > 0 && (hardware->model || !sw_is_set(profile)) ? devices : 0,
        .replicas = sw_plugin_key_replicas(key, name),
        .sharing = sw_labels_sharing(labels, name),
        .mig_profile = profile,
    };

    if (resource.replicas > 0) {
        resource.sharing = SW_MAX(resource.sharing, key->sharing);
        if (key->renames && !sw_resource_is_shared(name))
            resource.name = sw_arena_printf(builder->arena, "%s" SW_SHARED_SUFFIX, name);
    } else if (resource.sharing != SW_SHARING_NONE || sw_resource_is_shared(name)) {
        resource.sharing = SW_MAX(resource.sharing, SW_SHARING_TIME_SLICING);
        resource.replicas =
            SW_MAX(sw_labels_count(labels, sw_resource_label(name, "replicas").text),
                   sw_labels_count(labels, SW_LABEL_GKE_CLIENTS));
    } else {
        resource.replicas = 1;
    }
    resource.count = resource.devices > 0 && resource.replicas > 0
                         ? sw_quantity_multiply(resource.devices, resource.replicas)
                         : SW_ANY_NUMBER;
    resource.several_replicas_ok =
        resource.devices <= 1 && sw_labels_has(labels, SW_LABEL_GKE_STRATEGY, "mps");
    *SW_PUSH(builder->arena, builder->inventory.resources) = resource;
}

struct sw_inventory sw_pool_inventory(const struct sw_gpu_set *gpus,
                                      const struct sw_pool_config *config, struct sw_arena *arena)
{
    const struct sw_gpu_model *model =
        sw_gpu_model_find(config->models, gpus->product, gpus->gpu_mib);
    struct builder builder = {
        .config = config,
        .arena = arena,
        .inventory.hardware = {.product = gpus->product,
                               .model = model,
                               .gpus = gpus->count,
                               .gpu_mib = model ? model->memory_mib : gpus->gpu_mib},
        .whole_gpus = SW_MAX(gpus->count, 1),
    };
    const char *profile = sw_resource_mig_profile(config->resource);

    if (profile) {
        add_resource(&builder, config->resource,
                     sw_arena_slice(arena, profile, sw_unshared_length(profile)), gpus->count);
        return builder.inventory;
    }

    bool is_mixed = slice(&builder);
    if (builder.is_invalid)
        return builder.inventory;
    if (builder.whole_gpus > 0)
        add_resource(&builder, config->resource, "", builder.whole_gpus);
    SW_EACH (slices, builder.slices)
        add_resource(&builder,
                     is_mixed ? sw_arena_printf(arena, "nvidia.com/mig-%s", slices->resource)
                              : config->resource,
                     slices->resource, slices->count);
    return builder.inventory;
}
