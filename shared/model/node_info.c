#include "shared/model/node_info.h"

#include <inttypes.h>
#include <math.h>
#include <openssl/sha.h>

#include "shared/base/buf.h"

static void node_info_done(void *object)
{
    const struct sw_node_info *info = object;

    sw_unref(info->object);
    sw_unref(info->advertising);
    sw_unref(info->describing);
    sw_unref(info->observed);
    if (info->declared && info->declared->future)
        sw_unref(info->declared->future->owner);
    sw_unref(info->settings);
    sw_plugin_evidence_done(&info->plugin);
    sw_unref(info->device_classes);
    SW_EACH (slice, info->slices)
        sw_unref(*slice);
}

static bool same_amounts(const sw_amounts *a, const sw_amounts *b)
{
    SW_EACH (amount, *a)
        if (sw_amounts_get(b, amount->resource) != amount->count)
            return false;
    return a->count == b->count;
}

static bool same_resources(const struct sw_node *a, const struct sw_node *b)
{
    return a->capacity.count > 0 && b->capacity.count > 0
               ? same_amounts(&a->capacity, &b->capacity)
               : same_amounts(&a->allocatable, &b->allocatable);
}

/* An upgrade of the GPU operator takes away a node's resources and its labels, at different
 * times. We remember each until it is back, but forget the labels if the resources change. An
 * instance that has just started remembers what the leader recorded on the node. */
static void remember(struct sw_node_info *info, const struct sw_node_info *previous, int64_t now)
{
    const struct sw_node *node = info->object;
    bool advertises = node->allocatable.count > 0;

    const struct sw_node_info recorded = {.advertising = node->recorded,
                                          .describing = node->recorded};

    if (previous && !sw_streq(previous->meta.uid, node->meta.uid))
        previous = NULL;
    if (previous)
        info->observed = sw_ref(previous->observed);
    if (!previous && node->recorded)
        previous = &recorded;
    bool changed = previous && advertises &&
                   !(previous->advertising && same_resources(previous->advertising, node));

    if (advertises)
        info->advertising = sw_ref(node);
    else if (previous)
        info->advertising = sw_ref(previous->advertising);

    if (sw_node_describes_gpus(node))
        info->describing = sw_ref(node);
    else if (previous && !changed)
        info->describing = sw_ref(previous->describing);

    if (changed)
        info->unknown_until = now + SW_UNKNOWN_SECONDS;
    else if (previous)
        info->unknown_until = previous->unknown_until;
    else
        info->unknown_until = node->meta.created + SW_UNKNOWN_SECONDS;
}

/* The kubelet deletes a driver's slices when the driver stops, and a new generation comes one slice
 * at a time. The scheduler allocates nothing there meanwhile, so the last whole set stands. */
static void take_slices(struct sw_node_info *info, const struct sw_node_info *previous,
                        const struct sw_node_context *context)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    bool advertises = info->object->allocatable.count > 0, is_complete;

    info->slices =
        sw_newest_slices(context->slices_by_node, info->meta.name, &is_complete, &scratch);
    info->slices_are_away = info->slices.count == 0 || !is_complete;
    if (info->slices_are_away && !advertises && previous && previous->slices.count > 0 &&
        sw_streq(previous->meta.uid, info->meta.uid))
        info->slices = previous->slices;
    if (info->slices.count == 0)
        return;

    SW_MOVE(sw_refcount_arena(info), info->slices);
    SW_EACH (slice, info->slices)
        sw_ref(*slice);
    info->device_classes = sw_ref(context->device_classes);

    /* A node that has gone over to DRA will not get its device plugin back. */
    if (!advertises && !info->slices_are_away)
        sw_unref(SW_TAKE(info->advertising));
}

static void set_labels(struct sw_node_info *info)
{
    struct sw_arena *arena = sw_refcount_arena(info);

    if (!info->describing || info->describing == info->object) {
        info->labels = info->object->labels;
        return;
    }
    SW_EACH (label, info->describing->labels)
        if (sw_label_is_discovered(label->key))
            sw_labels_set(&info->labels, arena, label->key, label->value);
    SW_EACH (label, info->object->labels)
        sw_labels_set(&info->labels, arena, label->key, label->value);
}

/* The plugin has restarted with its new config once the node offers something else. */
static void read_plugin_config(struct sw_node_info *info, const struct sw_node_info *previous,
                               const struct sw_gpu_operator *gpu_operator)
{
    bool offers_the_same = previous && sw_streq(previous->meta.uid, info->meta.uid) &&
                           previous->advertising && info->advertising &&
                           same_resources(previous->advertising, info->advertising);

    info->plugin = sw_plugin_evidence_of(gpu_operator, &info->labels,
                                         offers_the_same ? &previous->plugin : NULL);
}

/* If a node is in several pools, the most shared one counts. */
static const struct sw_declared_pool *find_pool(const struct sw_node_info *info)
{
    const struct sw_declared_pool *found = NULL;

    SW_EACH (pool, info->settings->pools)
        if (sw_labels_contain(&info->labels, &pool->node_labels) &&
            (!found || pool->sharing > found->sharing))
            found = pool;
    return found;
}

/* Does each node have its own value of this label? If we miss such a label, there are only more
 * groups of equivalent nodes. No verdict changes. */
static bool is_per_node_label(const struct sw_node_info *info, const struct sw_label *label)
{
    return sw_is_one_of(label->key, SW_TEXTS(SW_LABEL_HOSTNAME, "nvidia.com/gfd.timestamp")) ||
           (sw_is_set(info->meta.name) && strstr(label->value, info->meta.name));
}

static int64_t unknown_until(const struct sw_node_info *info)
{
    return info->plugin.is_unreadable ? INT64_MAX : info->unknown_until;
}

static void add_field(struct sw_buf *out, const char *text)
{
    sw_buf_append(out, text, strlen(text) + 1);
}

static void set_fingerprint(struct sw_node_info *info)
{
    SW_AUTO_BUF struct sw_buf all = {0};

    sw_buf_printf(&all, "%zu %zu %" PRId64 " %d %d %d;", info->labels.count, info->taints.count,
                  info->hardware.gpu_mib, info->hardware.hami, info->object == NULL,
                  info->describing == info->object);
    SW_EACH (label, info->labels) {
        bool own = info->object && is_per_node_label(info, label);

        if (own)
            *SW_PUSH(sw_refcount_arena(info), info->per_node_keys) = label->key;
        add_field(&all, label->key);
        add_field(&all, own ? "*" : label->value);
    }
    SW_EACH (taint, info->taints) {
        add_field(&all, taint->key);
        add_field(&all, taint->value);
        add_field(&all, taint->effect);
    }
    SW_EACH (resource, info->resources)
        sw_buf_printf(&all, "%s %" PRId64 " %" PRId64 " %d %" PRId64 ";", resource->name,
                      resource->count, resource->devices, (int)resource->sharing,
                      resource->sharing == SW_SHARING_UNKNOWN ? unknown_until(info) : 0);
    sw_dra_inventory_describe(&info->dra, &all);
    add_field(&all, info->hardware.product);
    add_field(&all, info->declared ? info->declared->name : "");
    if (info->declared && info->declared->future)
        sw_buf_printf(&all, "%zu", info->declared->future->index);
    SHA256((const unsigned char *)all.data, all.length, info->fingerprint);
}

static void read_inventory(struct sw_node_info *info)
{
    const struct sw_inventory_source source = {
        .labels = info->labels,
        .advertising = info->advertising ? info->advertising : info->object,
        .describing = info->describing,
        .declared = info->declared,
        .plugin = info->plugin,
        .observed = info->observed,
        .models = &info->settings->models,
        .renamed = &info->settings->renamed_keys,
        .has_dra_devices = info->slices.count > 0,
    };
    struct sw_inventory inventory = sw_inventory_read(&source, sw_refcount_arena(info));

    info->dra = sw_dra_inventory_read(&info->slices, info->device_classes, source.models,
                                      &inventory, sw_refcount_arena(info));

    info->hardware = inventory.hardware;
    info->resources = inventory.resources;
}

struct sw_node_info *sw_node_info_new(const struct sw_node *node,
                                      const struct sw_node_info *previous,
                                      const struct sw_node_context *context, int64_t now)
{
    struct sw_node_info *info = sw_refcount_new(sizeof *info, node_info_done);

    info->meta = node->meta;
    info->object = sw_ref(node);
    info->settings = sw_ref(context->settings);
    info->taints = node->taints;
    info->cpu_milli = node->cpu_milli;
    info->memory_bytes = node->memory_bytes;

    remember(info, previous, now);
    take_slices(info, previous, context);
    set_labels(info);
    info->declared = find_pool(info);
    read_plugin_config(info, previous, &context->gpu_operator);
    read_inventory(info);
    if (info->resources.count > 0)
        set_fingerprint(info);
    return info;
}

struct sw_node_info *sw_node_info_for_pool(const struct sw_declared_pool *pool,
                                           const struct sw_settings *settings)
{
    struct sw_node_info *info = sw_refcount_new(sizeof *info, node_info_done);

    info->meta = (struct sw_meta){
        .key = pool->name, .namespace = "", .name = pool->name, .uid = "", .version = ""};
    info->settings = sw_ref(settings);
    info->declared = pool;
    info->labels = pool->node_labels;
    info->taints = pool->taints;
    info->cpu_milli = pool->cpu_milli;
    info->memory_bytes = pool->memory_bytes;
    if (pool->future) {
        sw_ref(pool->future->owner);
        info->labels = pool->future->labels;
        info->hardware = pool->future->inventory.hardware;
        info->resources = pool->future->inventory.resources;
    } else {
        read_inventory(info);
    }
    set_fingerprint(info);
    return info;
}

const struct sw_gpu_resource *sw_node_resource(const struct sw_node_info *info, const char *name)
{
    SW_EACH (resource, info->resources)
        if (!resource->from_dra && sw_streq(resource->name, name))
            return resource;
    SW_EACH (resource, info->dra.extended)
        if (sw_streq(resource->name, name))
            return resource;
    return NULL;
}

bool sw_node_offers_now(const struct sw_node_info *info, const char *name)
{
    const sw_amounts *allocatable = &info->object->allocatable;
    if (!name)
        return allocatable->count > 0 || !info->slices_are_away;

    const struct sw_gpu_resource *resource = sw_node_resource(info, name);
    return resource && resource->from_dra ? !info->slices_are_away
                                          : sw_amounts_get(allocatable, name) > 0;
}

enum sw_sharing sw_resource_sharing(const struct sw_node_info *info,
                                    const struct sw_gpu_resource *resource, int64_t now)
{
    return resource->sharing == SW_SHARING_UNKNOWN && now >= unknown_until(info)
               ? SW_SHARING_NONE
               : resource->sharing;
}

enum sw_sharing sw_node_sharing(const struct sw_node_info *info, int64_t now)
{
    enum sw_sharing strongest = SW_SHARING_NONE;

    SW_EACH (resource, info->resources)
        strongest = SW_MAX(strongest, sw_resource_sharing(info, resource, now));
    return strongest;
}

const char *sw_node_zone(const struct sw_node_info *info)
{
    const char *zone = sw_labels_get(&info->labels, SW_LABEL_ZONE);

    return sw_is_set(zone) ? zone : NULL;
}

const char *sw_node_pool_name(const struct sw_node_info *info)
{
    const char *name = info->declared
                           ? info->declared->name
                           : sw_labels_first(&info->labels, SW_TEXTS(SW_LABEL_POOL, SW_POOL_LABELS,
                                                                     SW_LABEL_INSTANCE_TYPE));

    if (sw_is_set(name))
        return name;
    return sw_is_set(info->hardware.product) ? info->hardware.product : "unknown";
}

bool sw_nodes_are_equivalent(const struct sw_node_info *a, const struct sw_node_info *b)
{
    return a == b || memcmp(a->fingerprint, b->fingerprint, sizeof a->fingerprint) == 0;
}

bool sw_node_is_autoscaled(const struct sw_node_info *info)
{
    if (info->settings->autoscaled != SW_AUTOSCALED_DETECT)
        return info->settings->autoscaled == SW_AUTOSCALED_YES;
    return !info->object || info->object->autoscaled;
}

bool sw_node_has_mig(const struct sw_node_info *info)
{
    SW_EACH (resource, info->resources)
        if (sw_is_set(resource->mig_profile))
            return true;
    return false;
}

bool sw_node_outnumbers_its_series(const struct sw_node_info *info)
{
    const struct sw_gpu_resource *resource = sw_node_resource(info, SW_GPU);

    return resource && resource->sharing == SW_SHARING_UNKNOWN && info->observed &&
           info->observed->gpus > 0 && info->observed->gpus < resource->count;
}

bool sw_node_is_dra(const struct sw_node_info *info)
{
    return info->resources.count > 0 &&
           info->resources.items[0].from_dra; /* a plugin's come first */
}

double sw_node_device_mib(const struct sw_node_info *info, const char *mig_profile)
{
    const struct sw_mig_profile *slice = sw_mig_profile_find(info->hardware.model, mig_profile);
    int64_t mib = slice ? slice->memory_mib : info->hardware.gpu_mib;

    return mib > 0 && (slice || !sw_is_set(mig_profile)) ? (double)mib : NAN;
}

const struct sw_gpu_resource *sw_node_whole_gpus(const struct sw_node_info *info, int64_t now)
{
    SW_EACH (resource, info->resources)
        if (sw_streq(resource->name, SW_GPU) && !sw_is_set(resource->mig_profile) &&
            sw_resource_sharing(info, resource, now) == SW_SHARING_NONE)
            return resource;
    return NULL;
}

double sw_resource_gpu_share(const struct sw_node_info *info,
                             const struct sw_gpu_resource *resource)
{
    return sw_mig_profile_share(info->hardware.model, resource->mig_profile) /
           (double)SW_MAX(resource->replicas, 1);
}
