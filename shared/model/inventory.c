#include "shared/model/inventory.h"

#include "shared/base/buf.h"

/* A label that states more devices than this is ignored. */
enum {
    MAX_DEVICES = 4096
};

struct reader {
    struct sw_inventory_source source;
    const sw_labels *labels; /* the source's */
    struct sw_arena *arena;
    struct sw_hardware hardware;
    sw_gpu_resources resources;
    bool has_mig;
};

static const char *const cloud_name_keys[] = {
    SW_LABEL_GKE_ACCELERATOR,
    "karpenter.k8s.aws/instance-gpu-name",
    "eks.amazonaws.com/instance-gpu-name",
    "karpenter.azure.com/sku-gpu-name",
    NULL,
};
static const char *const cloud_count_keys[] = {
    "karpenter.k8s.aws/instance-gpu-count",
    "eks.amazonaws.com/instance-gpu-count",
    "karpenter.azure.com/sku-gpu-count",
    NULL,
};

bool sw_label_is_discovered(const char *key)
{
    return sw_startswith_one_of(key,
                                SW_TEXTS("nvidia.com/gpu.", "nvidia.com/mig", "nvidia.com/mps.")) &&
           !sw_startswith(key, "nvidia.com/gpu.deploy.");
}

bool sw_label_describes_gpus(const char *key)
{
    const char *property = strrchr(key, '.');

    return sw_label_is_discovered(key) && property &&
           sw_is_one_of(property, SW_TEXTS(".product", ".count", ".replicas", ".sharing-strategy"));
}

bool sw_node_describes_gpus(const struct sw_node *node)
{
    SW_EACH (label, node->labels)
        if (sw_label_describes_gpus(label->key))
            return true;
    return node->hami.present;
}

static int64_t device_count(const sw_labels *labels, const char *key)
{
    int64_t count = sw_labels_count(labels, key);

    return count <= MAX_DEVICES ? count : 0;
}

static int64_t cloud_gpu_count(const sw_labels *labels)
{
    for (const char *const *key = cloud_count_keys; *key; key++)
        if (device_count(labels, *key) > 0)
            return device_count(labels, *key);
    return 0;
}

/* The profile behind plain nvidia.com/gpu under the "single" MIG strategy or on GKE, or "". */
static const char *uniform_profile(const sw_labels *labels, struct sw_arena *arena)
{
    const char *mig = strstr(sw_labels_first(labels, SW_TEXTS(SW_LABEL_PRODUCT)), "-MIG-");

    if (!mig)
        return sw_labels_first(labels, SW_TEXTS(SW_LABEL_GKE_PARTITION));
    mig += strlen("-MIG-");
    return sw_streq(mig, "INVALID") ? "" : sw_arena_slice(arena, mig, strcspn(mig, "-"));
}

static const char *product_name(const struct reader *reader, struct sw_arena *arena)
{
    const char *product = sw_labels_get(reader->labels, SW_LABEL_PRODUCT);

    if (!product && reader->hardware.hami && sw_is_set(reader->source.describing->hami.product))
        return reader->source.describing->hami.product;
    if (!product)
        return sw_labels_first(reader->labels, cloud_name_keys);

    const char *suffix = strstr(product, "-MIG-");
    suffix = suffix ? suffix : strstr(product, "-SHARED");
    return suffix ? sw_arena_slice(arena, product, (size_t)(suffix - product)) : product;
}

static int64_t labelled_gpu_mib(const sw_labels *labels)
{
    int64_t memory = sw_labels_count(labels, "nvidia.com/gpu.memory");

    if (memory == 0)
        memory = sw_labels_count(labels, "karpenter.k8s.aws/instance-gpu-memory");
    /* Some releases of feature discovery wrote bytes. */
    memory = memory > (int64_t)(16 * SW_MIB) ? memory / (int64_t)SW_MIB : memory;
    return memory <= INT32_MAX ? memory : 0;
}

/* A bare type such as "A100" stands for several models, and the series tell which. Series that
 * contradict the labels are most likely those of an earlier node of the same name. */
static void complete_from_series(struct sw_hardware *hardware,
                                 const struct sw_observed_gpus *observed)
{
    if (!observed || !sw_is_set(observed->product) ||
        !sw_product_has_words(observed->product, hardware->product))
        return;
    if (sw_has_only(hardware->product, SW_LETTERS_AND_DIGITS))
        hardware->product = observed->product;
    if (hardware->gpu_mib == 0)
        hardware->gpu_mib = observed->gpu_mib;
}

static void read_model(struct reader *reader, const char *profile)
{
    struct sw_hardware *hardware = &reader->hardware;

    hardware->hami = reader->source.describing && reader->source.describing->hami.present;
    hardware->product = product_name(reader, reader->arena);
    hardware->mig_disallowed = sw_labels_has(reader->labels, "nvidia.com/mig.capable", "false");
    if (hardware->hami)
        hardware->gpu_mib = reader->source.describing->hami.gpu_mib;
    if (hardware->gpu_mib == 0 &&
        !sw_is_set(profile)) /* With a MIG profile, the label describes one slice. */
        hardware->gpu_mib = labelled_gpu_mib(reader->labels);

    bool states_memory = hardware->gpu_mib > 0;
    complete_from_series(hardware, reader->source.observed);
    hardware->model =
        sw_gpu_model_find(reader->source.models, hardware->product, hardware->gpu_mib);
    if (!states_memory && hardware->model) /* This figure is the same on every such node. */
        hardware->gpu_mib = hardware->model->memory_mib;
}

/* How many GPUs or slices the node says are behind a resource; 0 if it does not say. */
static int64_t stated_devices(const struct reader *reader, const struct sw_gpu_resource *resource)
{
    bool is_plain = !sw_resource_mig_profile(resource->name);
    int64_t devices = device_count(reader->labels, sw_resource_label(resource->name, "count").text);

    if (is_plain && reader->hardware.hami && reader->source.describing->hami.gpus > 0)
        return reader->source.describing->hami.gpus;
    if (is_plain && devices == 0 && !sw_is_set(resource->mig_profile))
        return cloud_gpu_count(reader->labels);
    return devices;
}

/* Returns the node's declared pool if that speaks for this resource, or else NULL. */
static const struct sw_declared_pool *pool_for(const struct reader *reader, const char *resource)
{
    const struct sw_declared_pool *pool = reader->source.declared;

    if (!pool || sw_amounts_get(&pool->resources, SW_GPU) == SW_ANY_NUMBER)
        return pool;
    SW_EACH (amount, pool->resources)
        if (amount->count > 0 &&
            sw_streq(sw_resource_default_name(reader->source.renamed, amount->resource), resource))
            return pool;
    return NULL;
}

static bool pool_shares(const struct reader *reader, const char *resource)
{
    const struct sw_declared_pool *pool = pool_for(reader, resource);

    return pool && pool->sharing != SW_SHARING_NONE;
}

/* The sharing that the resource's name or the node's labels state outright. */
static enum sw_sharing stated_sharing(const struct reader *reader, const char *resource)
{
    enum sw_sharing sharing = sw_labels_sharing(reader->labels, resource);

    return sw_resource_is_shared(resource) ? SW_MAX(sharing, SW_SHARING_TIME_SLICING) : sharing;
}

static bool outnumbers_devices(const struct reader *reader, const struct sw_gpu_resource *resource,
                               int64_t advertised)
{
    return resource->devices > 0 && advertised > resource->devices && advertised != SW_ANY_NUMBER &&
           !reader->hardware.hami;
}

/* Returns the device plugin's config that shares the resource, or NULL. HAMi's plugin reads no such
 * config, but its annotation outlives it. So there a config counts only if it gives the number. */
static const struct sw_plugin_key *
sharing_key(const struct reader *reader, const struct sw_gpu_resource *resource, int64_t advertised)
{
    const struct sw_plugin_key *key = sw_plugin_evidence_sharing_key(
        &reader->source.plugin, resource->name, resource->devices, advertised);
    int64_t replicas = sw_plugin_key_replicas(key, resource->name);

    if (reader->hardware.hami && resource->devices > 0 &&
        advertised != sw_quantity_multiply(resource->devices, replicas))
        return NULL;
    return key;
}

/* The labels count too few devices on a node with two GPU models, or with MIG slices that no label
 * describes. The node alone does not show that it differs from a shared one. */
static bool is_declared_unshared(const struct reader *reader, const char *resource)
{
    const struct sw_declared_pool *pool = pool_for(reader, resource);

    return pool && pool->states_sharing && pool->sharing == SW_SHARING_NONE &&
           stated_sharing(reader, resource) == SW_SHARING_NONE;
}

/* GPU feature discovery counts the GPUs of one model only, but a cloud counts them all. */
static bool is_configured_unshared(const struct reader *reader,
                                   const struct sw_gpu_resource *resource, int64_t advertised)
{
    int64_t cloud_gpus = cloud_gpu_count(reader->labels);

    return stated_sharing(reader, resource->name) == SW_SHARING_NONE &&
           (cloud_gpus == 0 || advertised <= cloud_gpus) && !pool_shares(reader, resource->name) &&
           sw_plugin_evidence_shows_whole(&reader->source.plugin, resource->name, resource->devices,
                                          advertised);
}

/* Do the series, or the node's own counts, tell why the label counts too few GPUs? Under MIG the
 * label also counts GPUs that are not behind this resource, so nothing can be concluded. */
static bool is_count_explained(const struct reader *reader, const struct sw_gpu_resource *resource,
                               int64_t advertised)
{
    if (reader->has_mig || stated_sharing(reader, resource->name) != SW_SHARING_NONE ||
        sharing_key(reader, resource, advertised))
        return false;

    /* A GPU that fails leaves the label and allocatable, but stays in capacity. Sharing would at
     * least double the capacity. */
    if (resource->count == resource->devices && advertised < 2 * resource->devices)
        return true;
    return sw_observed_explains_count(reader->source.observed, reader->hardware.product,
                                      resource->devices, advertised);
}

/* One sign of sharing is enough, even if the others deny it. */
static enum sw_sharing read_sharing(const struct reader *reader,
                                    const struct sw_gpu_resource *resource, int64_t advertised)
{
    const struct sw_declared_pool *pool = pool_for(reader, resource->name);
    const struct sw_plugin_key *key = sharing_key(reader, resource, advertised);
    enum sw_sharing sharing = stated_sharing(reader, resource->name);

    if (key)
        sharing = SW_MAX(sharing, key->sharing);
    if (outnumbers_devices(reader, resource, advertised))
        sharing = SW_MAX(sharing, SW_SHARING_TIME_SLICING);
    if (pool)
        return SW_MAX(sharing, pool->sharing);

    bool described = reader->source.describing || resource->devices > 0 ||
                     sw_labels_get(reader->labels, SW_LABEL_GKE_ACCELERATOR);
    return described ? sharing : SW_MAX(sharing, SW_SHARING_UNKNOWN);
}

static void count_replicas(const struct reader *reader, struct sw_gpu_resource *resource,
                           int64_t advertised)
{
    int64_t replicas =
        device_count(reader->labels, sw_resource_label(resource->name, "replicas").text);

    if (replicas <= 1)
        replicas = device_count(reader->labels, SW_LABEL_GKE_CLIENTS);
    if (replicas <= 1 && resource->devices == 0) {
        int64_t configured =
            sw_plugin_key_replicas(reader->source.plugin.sharing_key, resource->name);

        replicas = configured > 0 && advertised % configured == 0 ? configured : 0;
    }
    if (replicas <= 1)
        replicas = resource->devices > 0 && advertised > resource->devices
                       ? (advertised - 1) / resource->devices + 1
                       : 0;
    resource->replicas = sw_is_surely_shared(resource->sharing) ? replicas : 1;

    bool countable = resource->replicas > 0 && advertised / resource->replicas <= MAX_DEVICES;
    if (countable && !reader->hardware.hami &&
        (resource->devices == 0 || advertised / resource->replicas < resource->devices))
        resource->devices = (advertised - 1) / resource->replicas + 1;
}

static void add_resource(struct reader *reader, const struct sw_amount *amount, int64_t capacity,
                         const char *uniform)
{
    struct sw_arena *arena = reader->arena;
    struct sw_gpu_resource *resource = SW_PUSH(arena, reader->resources);
    const char *profile = sw_resource_mig_profile(amount->resource);
    int64_t advertised = SW_MAX(amount->count, capacity); /* capacity includes unhealthy devices */

    *resource = (struct sw_gpu_resource){
        .name = amount->resource, .count = amount->count, .replicas = 1, .mig_profile = ""};
    if (!sw_resource_is_nvidia(amount->resource))
        return; /* It is a fractional scheduler's resource, so each pod says whether it shares. */

    resource->mig_profile =
        profile ? sw_arena_slice(arena, profile, sw_unshared_length(profile)) : uniform;
    resource->devices = stated_devices(reader, resource);
    if (outnumbers_devices(reader, resource, advertised) &&
        (is_declared_unshared(reader, resource->name) ||
         is_configured_unshared(reader, resource, advertised) ||
         is_count_explained(reader, resource, advertised)))
        resource->devices = advertised <= MAX_DEVICES ? advertised : 0;
    resource->sharing_is_guessed = outnumbers_devices(reader, resource, advertised) &&
                                   stated_sharing(reader, resource->name) == SW_SHARING_NONE &&
                                   !pool_shares(reader, resource->name) &&
                                   !sharing_key(reader, resource, advertised);
    resource->sharing = read_sharing(reader, resource, advertised);
    count_replicas(reader, resource, advertised);
    resource->several_replicas_ok =
        (resource->devices == 1 || (resource->devices == 0 && !reader->source.advertising)) &&
        sw_labels_has(reader->labels, SW_LABEL_GKE_STRATEGY, "mps");

    /* HAMi advertises each GPU many times, but gives a pod distinct GPUs. */
    if (reader->hardware.hami && resource->sharing == SW_SHARING_NONE && resource->devices > 0)
        resource->count = SW_MIN(resource->count, resource->devices);
}

/* If we first see a node while its device plugin restarts, only its labels give its resources. */
static sw_amounts amounts_from_labels(const sw_labels *labels, struct sw_arena *arena)
{
    sw_amounts amounts = {0};

    SW_EACH (label, *labels) {
        if (!sw_endswith(label->key, ".count"))
            continue;

        const char *resource =
            sw_arena_slice(arena, label->key, strlen(label->key) - strlen(".count"));
        const char *replicas_key = sw_arena_printf(arena, "%s.replicas", resource);
        int64_t devices = device_count(labels, label->key);
        int64_t replicas =
            sw_labels_get(labels, replicas_key) ? device_count(labels, replicas_key) : 1;
        const char *product = sw_labels_get(labels, sw_resource_label(resource, "product").text);

        if (!sw_resource_is_nvidia(resource) || devices == 0 || replicas == 0)
            continue;
        if (replicas > 1 && product && !sw_endswith(product, "-SHARED"))
            resource = sw_arena_printf(arena, "%s.shared", resource);
        *SW_PUSH(arena, amounts) = (struct sw_amount){resource, devices * replicas};
    }
    return amounts;
}

static int64_t physical_gpus(const struct reader *reader, const char *uniform)
{
    const struct sw_mig_profile *profile = sw_mig_profile_find(reader->hardware.model, uniform);
    int64_t devices = device_count(reader->labels, "nvidia.com/gpu.count");

    SW_EACH (resource, reader->resources)
        if (!sw_resource_mig_profile(resource->name))
            devices = SW_MAX(devices, resource->devices);

    if (!sw_is_set(uniform))
        return devices;
    return profile ? (devices + profile->per_gpu - 1) / profile->per_gpu
                   : cloud_gpu_count(reader->labels);
}

struct sw_inventory sw_inventory_read(const struct sw_inventory_source *source,
                                      struct sw_arena *arena)
{
    struct reader reader = {.source = *source, .labels = &source->labels, .arena = arena};
    const char *uniform = uniform_profile(reader.labels, arena);
    const struct sw_node *node = source->advertising;
    sw_amounts amounts = {0}, capacity = {0};

    if (node) {
        capacity = node->capacity;
        amounts = node->allocatable.count > 0 ? node->allocatable : node->capacity;
    }
    if (amounts.count == 0 && !source->has_dra_devices)
        amounts = amounts_from_labels(reader.labels, arena);
    if (amounts.count == 0 && !source->has_dra_devices && source->declared)
        amounts = source->declared->resources;

    read_model(&reader, uniform);
    reader.has_mig = sw_is_set(uniform);
    SW_EACH (amount, amounts)
        reader.has_mig |= sw_resource_mig_profile(amount->resource) != NULL;
    SW_EACH (amount, amounts) {
        /* The labels describe a renamed resource under its default name. */
        const struct sw_amount by_default = {
            sw_resource_default_name(source->renamed, amount->resource), amount->count};

        add_resource(&reader, &by_default, sw_amounts_get(&capacity, amount->resource), uniform);
        reader.resources.items[reader.resources.count - 1].name = amount->resource;
    }
    reader.hardware.gpus = physical_gpus(&reader, uniform);

    /* The plugin may leave out a GPU of another model, such as one that drives a display. */
    reader.hardware.several_models =
        source->observed && source->observed->present.count > 1 &&
        sw_observed_present_gpus(source->observed) == reader.hardware.gpus;
    return (struct sw_inventory){reader.hardware, reader.resources};
}
