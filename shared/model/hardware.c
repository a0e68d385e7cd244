#include "shared/model/hardware.h"

#include "shared/base/buf.h"

#define LABEL_GKE_PARTITION "cloud.google.com/gke-gpu-partition-size"

/* A label can hold any number; a node cannot hold any number of GPUs. */
enum {
    MAX_DEVICES = 4096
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
    return sw_starts_with_one_of(
               key, SW_TEXTS("nvidia.com/gpu.", "nvidia.com/mig", "nvidia.com/mps.")) &&
           !sw_after(key, "nvidia.com/gpu.deploy.");
}

bool sw_node_describes_gpus(const struct sw_node *node)
{
    SW_EACH (label, node->labels) {
        const char *property = strrchr(label->key, '.');

        if (sw_label_is_discovered(label->key) && property &&
            sw_is_one_of(property,
                         SW_TEXTS(".product", ".count", ".replicas", ".sharing-strategy")))
            return true;
    }
    return node->hami.present;
}

static int64_t device_count(const sw_labels *labels, const char *key)
{
    int64_t count = sw_labels_count(labels, key);

    return count <= MAX_DEVICES ? count : 0;
}

static int64_t cloud_card_count(const sw_labels *labels)
{
    for (const char *const *key = cloud_count_keys; *key; key++)
        if (device_count(labels, *key) > 0)
            return device_count(labels, *key);
    return 0;
}

/* The profile behind plain nvidia.com/gpu under the "single" MIG strategy or on GKE, or "". */
static const char *uniform_profile(const struct sw_host *host, struct sw_arena *arena)
{
    const char *mig = strstr(sw_labels_first(&host->labels, SW_TEXTS(SW_LABEL_PRODUCT)), "-MIG-");

    if (!mig)
        return sw_labels_first(&host->labels, SW_TEXTS(LABEL_GKE_PARTITION));
    mig += strlen("-MIG-");
    return sw_equal(mig, "INVALID") ? "" : sw_arena_slice(arena, mig, strcspn(mig, "-"));
}

static const char *product_name(const struct sw_host *host, struct sw_arena *arena)
{
    const char *product = sw_labels_get(&host->labels, SW_LABEL_PRODUCT);

    if (!product && host->hardware.hami && *host->describing->hami.product)
        return host->describing->hami.product;
    if (!product)
        return sw_labels_first(&host->labels, cloud_name_keys);

    const char *suffix = strstr(product, "-MIG-");
    suffix = suffix ? suffix : strstr(product, "-SHARED");
    return suffix ? sw_arena_slice(arena, product, (size_t)(suffix - product)) : product;
}

static int64_t labelled_card_mib(const sw_labels *labels)
{
    int64_t memory = sw_labels_count(labels, "nvidia.com/gpu.memory");

    if (memory == 0)
        memory = sw_labels_count(labels, "karpenter.k8s.aws/instance-gpu-memory");
    /* Some releases of feature discovery wrote bytes. */
    memory = memory > (int64_t)(16 * SW_MIB) ? memory / (int64_t)SW_MIB : memory;
    return memory <= INT32_MAX ? memory : 0;
}

static void read_model(struct sw_host *host, const char *profile)
{
    struct sw_hardware *hardware = &host->hardware;

    hardware->hami = host->describing && host->describing->hami.present;
    hardware->product = product_name(host, sw_object_arena(host));
    hardware->mig_disallowed = sw_labels_has(&host->labels, "nvidia.com/mig.capable", "false");
    if (hardware->hami)
        hardware->card_mib = host->describing->hami.card_mib;
    if (hardware->card_mib == 0 && !*profile) /* under a profile the label describes one slice */
        hardware->card_mib = labelled_card_mib(&host->labels);

    hardware->model =
        sw_gpu_model_find(&host->settings->models, hardware->product, hardware->card_mib);
    if (hardware->card_mib == 0 && hardware->model)
        hardware->card_mib = hardware->model->memory_mib;
}

/* How many cards or slices the node says are behind a resource; 0 if it does not say. */
static int64_t stated_devices(const struct sw_host *host, const struct sw_offer *offer)
{
    bool is_plain = !sw_resource_mig_profile(offer->resource);
    int64_t devices = device_count(&host->labels, sw_resource_label(offer->resource, "count").text);

    if (is_plain && host->hardware.hami && host->describing->hami.cards > 0)
        return host->describing->hami.cards;
    if (is_plain && devices == 0 && !*offer->mig_profile)
        return cloud_card_count(&host->labels);
    return devices;
}

/* Any one sign of sharing wins. */
static enum sw_sharing read_sharing(const struct sw_host *host, const struct sw_offer *offer,
                                    int64_t advertised)
{
    const struct sw_declared_pool *pool = host->declared;
    bool outnumbered = offer->devices > 0 && advertised > offer->devices &&
                       advertised != SW_ANY_NUMBER && !host->hardware.hami;
    enum sw_sharing sharing = sw_labels_sharing(&host->labels, offer->resource);

    if (sw_resource_is_shared(offer->resource) || outnumbered)
        sharing = SW_MAX(sharing, SW_SHARING_TIME_SLICING);
    if (pool && (sw_amounts_get(&pool->resources, offer->resource) > 0 ||
                 sw_amounts_get(&pool->resources, SW_GPU) == SW_ANY_NUMBER))
        return SW_MAX(sharing, pool->sharing);

    bool described = host->describing || offer->devices > 0 ||
                     sw_labels_get(&host->labels, SW_LABEL_GKE_ACCELERATOR);
    return described ? sharing : SW_MAX(sharing, SW_SHARING_UNKNOWN);
}

static void count_replicas(const struct sw_host *host, struct sw_offer *offer, int64_t advertised)
{
    int64_t replicas =
        device_count(&host->labels, sw_resource_label(offer->resource, "replicas").text);

    if (replicas <= 1)
        replicas = device_count(&host->labels, SW_LABEL_GKE_CLIENTS);
    if (replicas <= 1)
        replicas = offer->devices > 0 && advertised > offer->devices
                       ? (advertised - 1) / offer->devices + 1
                       : 0;
    offer->replicas = sw_is_surely_shared(offer->sharing) ? replicas : 1;

    bool countable = offer->replicas > 0 && advertised / offer->replicas <= MAX_DEVICES;
    if (countable && !host->hardware.hami &&
        (offer->devices == 0 || advertised / offer->replicas < offer->devices))
        offer->devices = (advertised - 1) / offer->replicas + 1;
}

static void add_offer(struct sw_host *host, const struct sw_amount *amount, int64_t capacity,
                      const char *uniform)
{
    struct sw_arena *arena = sw_object_arena(host);
    struct sw_offer *offer = SW_PUSH(arena, host->offers);
    const char *profile = sw_resource_mig_profile(amount->resource);
    int64_t advertised = SW_MAX(amount->count, capacity); /* capacity includes unhealthy devices */

    *offer = (struct sw_offer){
        .resource = amount->resource, .count = amount->count, .replicas = 1, .mig_profile = ""};
    if (!sw_resource_is_nvidia(amount->resource))
        return; /* a fractional scheduler's: its pods say whether they share */

    offer->mig_profile =
        !profile
            ? uniform
            : sw_arena_slice(arena, profile,
                             strlen(profile) -
                                 (sw_resource_is_shared(profile) ? strlen(SW_SHARED_SUFFIX) : 0));
    offer->devices = stated_devices(host, offer);
    offer->sharing = read_sharing(host, offer, advertised);
    count_replicas(host, offer, advertised);
    offer->several_replicas_ok = (offer->devices == 1 || (offer->devices == 0 && !host->node)) &&
                                 sw_labels_has(&host->labels, SW_LABEL_GKE_STRATEGY, "mps");

    /* HAMi advertises each card many times, but gives a pod distinct cards. */
    if (host->hardware.hami && offer->sharing == SW_SHARING_NONE && offer->devices > 0)
        offer->count = SW_MIN(offer->count, offer->devices);
}

/* What a node that we first meet during a restart of its device plugin will offer again. */
static void amounts_from_labels(const struct sw_host *host, struct sw_arena *arena,
                                sw_amounts *amounts)
{
    SW_EACH (label, host->labels) {
        if (!sw_ends_with(label->key, ".count"))
            continue;

        const char *resource =
            sw_arena_slice(arena, label->key, strlen(label->key) - strlen(".count"));
        const char *replicas_key = sw_arena_printf(arena, "%s.replicas", resource);
        int64_t devices = device_count(&host->labels, label->key);
        int64_t replicas = sw_labels_get(&host->labels, replicas_key)
                               ? device_count(&host->labels, replicas_key)
                               : 1;
        const char *product =
            sw_labels_get(&host->labels, sw_resource_label(resource, "product").text);

        if (!sw_resource_is_nvidia(resource) || devices == 0 || replicas == 0)
            continue;
        if (replicas > 1 && product && !sw_ends_with(product, "-SHARED"))
            resource = sw_arena_printf(arena, "%s.shared", resource);
        *SW_PUSH(arena, *amounts) = (struct sw_amount){resource, devices * replicas};
    }
}

static int64_t physical_cards(const struct sw_host *host, const char *uniform)
{
    const struct sw_mig_profile *profile = sw_mig_profile_find(host->hardware.model, uniform);
    int64_t labelled = device_count(&host->labels, "nvidia.com/gpu.count"), devices = 0;

    SW_EACH (offer, host->offers)
        if (!sw_resource_mig_profile(offer->resource))
            devices = SW_MAX(devices, offer->devices);
    devices = labelled > 0 ? labelled : devices;

    if (!*uniform)
        return devices;
    return profile ? (devices + profile->per_card - 1) / profile->per_card
                   : cloud_card_count(&host->labels);
}

void sw_host_read_gpus(struct sw_host *host)
{
    struct sw_arena *arena = sw_object_arena(host);
    const char *uniform = uniform_profile(host, arena);
    const struct sw_node *node = host->offering ? host->offering : host->node;
    sw_amounts amounts = {0}, capacity = {0};

    if (node) {
        capacity = node->capacity;
        amounts = node->allocatable.count > 0 ? node->allocatable : node->capacity;
    }
    if (amounts.count == 0)
        amounts_from_labels(host, arena, &amounts);
    if (amounts.count == 0 && host->declared)
        amounts = host->declared->resources;

    read_model(host, uniform);
    SW_EACH (amount, amounts)
        add_offer(host, amount, sw_amounts_get(&capacity, amount->resource), uniform);
    host->hardware.cards = physical_cards(host, uniform);
}
