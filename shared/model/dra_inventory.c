#include "shared/model/dra_inventory.h"

#include <inttypes.h>
#include <math.h>

#include "shared/base/map.h"

static const sw_amounts nothing_named;

static int compare_slices(const void *left, const void *right)
{
    const struct sw_resource_slice *const *a = left, *const *b = right;
    int order = strcmp((*a)->pool, (*b)->pool);

    if (order == 0 && (*a)->generation != (*b)->generation)
        return (*a)->generation > (*b)->generation ? -1 : 1;
    return order != 0 ? order : strcmp((*a)->meta.name, (*b)->meta.name);
}

sw_slice_list sw_newest_slices(const struct sw_cow_map *by_node, const char *node,
                               bool *is_complete, struct sw_arena *arena)
{
    const struct sw_resource_slice *slice, *first = NULL;
    sw_slice_list all = {0}, newest = {0};
    int64_t missing = 0;

    SW_COW_MATCHES (slice, by_node, node)
        *SW_PUSH(arena, all) = slice;
    SW_SORT(all, compare_slices);
    *is_complete = true;
    SW_EACH (item, all) {
        if (!first || !sw_streq(first->pool, (*item)->pool)) {
            *is_complete &= missing <= 0;
            first = *item;
            missing = first->slices_in_pool;
        }
        if ((*item)->generation == first->generation) {
            *SW_PUSH(arena, newest) = *item;
            missing--;
        }
    }
    *is_complete &= missing <= 0;
    return newest;
}

struct reader {
    struct sw_dra_inventory dra;
    struct sw_inventory *inventory;
    struct sw_arena *arena;
    struct sw_arena scratch;
    struct sw_map counters; /* by "POOL/SET/COUNTER", the counter's index */
    struct sw_map gpus;     /* by id, the first device that stands for the whole GPU */
};

static const char *counter_key(struct reader *reader, const char *pool, const char *name)
{
    return sw_arena_printf(&reader->scratch, "%s/%s", pool, name);
}

static void add_counters(struct reader *reader, const struct sw_resource_slice *slice)
{
    SW_EACH (counter, slice->counters) {
        size_t *index = SW_NEW(&reader->scratch, size_t, 1);

        *index = reader->dra.counters.count;
        *SW_PUSH(reader->arena, reader->dra.counters) = counter->count;
        sw_map_set(&reader->counters, &reader->scratch,
                   counter_key(reader, slice->pool, counter->resource), index);
    }
}

static void add_devices(struct reader *reader, const struct sw_resource_slice *slice)
{
    SW_EACH (published, slice->devices) {
        struct sw_node_device *device = SW_PUSH(reader->arena, reader->dra.devices);

        *device = (struct sw_node_device){.published = published, .pool = slice->pool};
        reader->dra.has_dynamic_mig |= published->is_dynamic;
        reader->dra.has_parts |=
            published->allows_several && !sw_device_is_shared_by(published, &nothing_named);
        SW_EACH (counter, published->counters) {
            const size_t *index =
                sw_map_get(&reader->counters, counter_key(reader, slice->pool, counter->resource));

            if (index)
                *SW_PUSH(reader->arena, device->counters) =
                    (struct sw_counter_use){*index, counter->count};
        }
    }
}

static const char *standing_profile(const struct sw_dra_device *device)
{
    return device->is_dynamic ? "" : device->mig_profile;
}

static const char *resource_name(struct reader *reader, const struct sw_dra_device *device)
{
    const char *profile = standing_profile(device);

    return sw_is_set(profile) ? sw_arena_printf(&reader->scratch, "nvidia.com/mig-%s", profile)
                              : SW_GPU;
}

static struct sw_gpu_resource *find_resource(const sw_gpu_resources *resources, const char *name)
{
    SW_EACH (resource, *resources)
        if (sw_streq(resource->name, name) ||
            (sw_startswith(resource->name, name) &&
             sw_streq(resource->name + strlen(name), SW_SHARED_SUFFIX)))
            return resource;
    return NULL;
}

/* How many claims that name no capacity the device holds at once; 0 if there is no limit. */
static int64_t replicas_of(const struct sw_dra_device *device)
{
    double part = sw_device_part_taken(device, &nothing_named);

    return part > 0 ? (int64_t)fmin(floor(1 / part + 1e-9), INT32_MAX) : 0;
}

static void ensure_resource(struct reader *reader, const struct sw_dra_device *device)
{
    sw_gpu_resources *resources = &reader->inventory->resources;
    const char *name = resource_name(reader, device);

    if (!find_resource(resources, name))
        *SW_PUSH(reader->arena, *resources) = (struct sw_gpu_resource){
            .name = sw_arena_text(reader->arena, name),
            .replicas = 1,
            .mig_profile = standing_profile(device),
            .from_dra = true,
        };
}

/* A GPU counts once, although it is published whole, for passthrough and as each possible slice. */
static void place_device(struct reader *reader, struct sw_node_device *device, size_t *counts)
{
    const struct sw_dra_device *published = device->published;
    const sw_gpu_resources *resources = &reader->inventory->resources;
    struct sw_gpu_resource *resource = find_resource(resources, resource_name(reader, published));
    bool is_whole = !sw_is_set(standing_profile(published));
    const struct sw_node_device *same =
        is_whole ? sw_map_get(&reader->gpus, published->gpu_id) : NULL;
    size_t *count = &counts[resource - resources->items];

    device->resource = resource;
    device->resource_index = (size_t)(resource - resources->items);
    device->index = same ? same->index : (*count)++;
    if (is_whole && !same)
        sw_map_set(&reader->gpus, &reader->scratch, published->gpu_id, device);
    if (!resource->from_dra)
        return;

    resource->devices = (int64_t)*count;
    if (!published->is_dynamic && sw_device_is_shared_by(published, &nothing_named)) {
        resource->sharing = SW_SHARING_TIME_SLICING;
        resource->replicas = replicas_of(published);
    }
    resource->count =
        resource->devices * (resource->replicas > 0 ? resource->replicas : SW_UNLIMITED_SHARES);
}

/* The driver gives NVML's name, in which feature discovery's label has dashes for spaces. */
static const char *product_of(const struct sw_dra_device *device, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf product = {0};

    for (const char *c = sw_labels_first(&device->attributes, SW_TEXTS("productName")); *c; c++)
        sw_buf_append(&product, *c == ' ' ? "-" : c, 1);
    return sw_arena_text(arena, sw_buf_text(&product));
}

static void read_hardware(struct reader *reader, const sw_gpu_models *models)
{
    struct sw_hardware *hardware = &reader->inventory->hardware;
    const struct sw_dra_device *example = reader->dra.devices.items[0].published;
    struct sw_map ids = {0};
    int64_t gpus = 0;

    SW_EACH (device, reader->dra.devices) {
        if (sw_is_set(example->mig_profile) && !sw_is_set(device->published->mig_profile))
            example = device->published;
        gpus += !sw_map_get(&ids, device->published->gpu_id);
        sw_map_set(&ids, &reader->scratch, device->published->gpu_id, device);
    }
    hardware->gpus = SW_MAX(hardware->gpus, gpus);

    const struct sw_device_capacity *memory = sw_device_capacity(example, "memory");
    const char *product = product_of(example, reader->arena);
    if (memory && !sw_is_set(example->mig_profile))
        hardware->gpu_mib = SW_MIN(memory->total / (int64_t)SW_MIB, INT32_MAX);
    if (sw_is_set(product))
        hardware->product = product;
    hardware->model = sw_gpu_model_find(models, hardware->product, hardware->gpu_mib);
    if (hardware->gpu_mib == 0 && hardware->model)
        hardware->gpu_mib = hardware->model->memory_mib;
}

/* If several classes name one resource, the scheduler uses the newest, and then the first by name.
 */
const struct sw_claim *sw_class_serving(const struct sw_cow_map *classes, const char *resource)
{
    const struct sw_claim *class, *found = NULL;

    SW_COW_EACH (class, classes) {
        if (!sw_streq(class->extended_resource, resource))
            continue;
        if (!found || class->meta.created > found->meta.created ||
            (class->meta.created == found->meta.created &&
             strcmp(class->meta.name, found->meta.name) < 0))
            found = class;
    }
    return found;
}

static void add_extended_resource(struct reader *reader, const struct sw_claim *class)
{
    const struct sw_device_query query = {class->requests.items[0].options.items, class};
    const struct sw_device_matches matches = sw_dra_matches(&reader->dra, query);
    const struct sw_gpu_resource *same =
        find_resource(&reader->inventory->resources, class->extended_resource);

    if (matches.all == 0 ||
        (same && !same->from_dra && sw_streq(same->name, class->extended_resource)))
        return;

    const struct sw_node_device *device =
        matches.first_shared ? matches.first_shared : matches.first;
    *SW_PUSH(reader->arena, reader->dra.extended) = (struct sw_gpu_resource){
        .name = class->extended_resource,
        .count = matches.all,
        .devices = matches.all,
        .replicas = device->resource->replicas,
        .sharing =
            SW_MAX(class->strategy, matches.shared > 0 ? SW_SHARING_TIME_SLICING : SW_SHARING_NONE),
        .mig_profile = device->published->mig_profile,
        .from_dra = true,
        .class = class,
    };
}

struct sw_dra_inventory sw_dra_inventory_read(const sw_slice_list *slices,
                                              const struct sw_cow_map *classes,
                                              const sw_gpu_models *models,
                                              struct sw_inventory *inventory,
                                              struct sw_arena *arena)
{
    struct reader reader = {.inventory = inventory, .arena = arena};
    const struct sw_claim *class;

    SW_EACH (slice, *slices)
        add_counters(&reader, *slice);
    SW_EACH (slice, *slices)
        add_devices(&reader, *slice);

    /* The list of resources must stop growing before devices can point into it. */
    SW_EACH (device, reader.dra.devices)
        ensure_resource(&reader, device->published);

    size_t *counts = SW_NEW(&reader.scratch, size_t, inventory->resources.count);
    SW_EACH (device, reader.dra.devices)
        place_device(&reader, device, counts);
    if (reader.dra.devices.count > 0)
        read_hardware(&reader, models);

    SW_COW_EACH (class, classes)
        if (sw_is_set(class->extended_resource) &&
            sw_class_serving(classes, class->extended_resource) == class)
            add_extended_resource(&reader, class);
    SW_SORT(reader.dra.extended, sw_by_first_text);
    sw_arena_done(&reader.scratch);
    return reader.dra;
}

void sw_dra_inventory_describe(const struct sw_dra_inventory *dra, struct sw_buf *out)
{
    SW_EACH (device, dra->devices) {
        sw_buf_printf(out, "%zu %d;", device->index, device->published->allows_several);
        SW_EACH (attribute, device->published->attributes)
            sw_buf_printf(out, "%s=%s;", attribute->key, attribute->value);
        SW_EACH (capacity, device->published->capacities) {
            sw_buf_printf(out, "%s %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 ";",
                          capacity->name, capacity->total, capacity->by_default, capacity->least,
                          capacity->most, capacity->step);
            SW_EACH (amount, capacity->valid_amounts)
                sw_buf_printf(out, "%" PRId64 ",", *amount);
        }
    }
    SW_EACH (resource, dra->extended)
        sw_buf_printf(out, "%s %s %" PRId64 " %d;", resource->name, resource->class->meta.name,
                      resource->count, (int)resource->sharing);
}

const struct sw_node_device *sw_dra_device_of(const struct sw_dra_inventory *dra,
                                              const struct sw_claim_result *result)
{
    SW_EACH (device, dra->devices)
        if (sw_streq(device->published->name, result->device) &&
            sw_streq(device->pool, result->pool))
            return device;
    return NULL;
}

bool sw_node_device_is_shared_by(const struct sw_node_device *device, const sw_amounts *named)
{
    return sw_device_is_shared_by(device->published, named) ||
           (!device->resource->from_dra && sw_is_surely_shared(device->resource->sharing));
}

struct sw_device_matches sw_dra_matches(const struct sw_dra_inventory *dra,
                                        struct sw_device_query query)
{
    struct sw_device_matches matches = {0};

    SW_EACH (device, dra->devices) {
        if (!sw_device_may_match(device->published, query))
            continue;
        if (matches.all++ == 0)
            matches.first = device;
        if (sw_node_device_is_shared_by(device, &query.option->capacities) && matches.shared++ == 0)
            matches.first_shared = device;
    }
    matches.wanted = SW_MAX(
        query.option->count == SW_ALL_DEVICES ? matches.all : query.option->count, INT64_C(1));
    return matches;
}
