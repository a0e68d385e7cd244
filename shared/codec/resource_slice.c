#include "shared/codec/decoders.h"

#include "shared/base/intern.h"
#include "shared/codec/device_selector.h"
#include "shared/codec/fields.h"

/* These are several times the API server's own limits, and keep linear searches short. */
enum {
    MAX_DEVICES = 512,
    MAX_ENTRIES = 128, /* attributes, capacities, counters or taints of one device */
};

static void check_count(const struct sw_json *at, size_t count, size_t limit)
{
    if (count > limit)
        sw_json_fail(at, "there may be at most %zu of these", limit);
}

/* It has exactly one member, whose key is its type. A list has no value that == could test. */
static const char *attribute_text(const struct sw_json *attribute)
{
    SW_JSON_MEMBERS (value, attribute)
        if (value.value && !sw_json_is(&value, json_type_array))
            return json_object_get_string(value.value);
    return "";
}

static void decode_attributes(const struct sw_json *map, struct sw_dra_device *device,
                              struct sw_arena *arena)
{
    const char *uuid = "", *parent = "";

    SW_JSON_MEMBERS (attribute, map) {
        const char *name = sw_unqualified(attribute.key), *text = attribute_text(&attribute);

        if (sw_streq(name, "uuid"))
            uuid = text;
        if (sw_streq(name, "parentUUID"))
            parent = text;
        if (!sw_attribute_is_per_device(name))
            *SW_PUSH(arena, device->attributes) =
                (struct sw_label){sw_intern(arena, name), sw_intern(arena, text)};
    }
    check_count(map, device->attributes.count, MAX_ENTRIES);
    SW_SORT(device->attributes, sw_by_first_text);

    bool is_slice = sw_labels_has(&device->attributes, "type", "mig");
    const char *id = is_slice ? parent : uuid;
    device->gpu_id = sw_is_set(id) ? sw_arena_text(arena, id) : device->name;
    device->mig_profile = is_slice ? sw_labels_first(&device->attributes, SW_TEXTS("profile")) : "";
    device->is_dynamic = is_slice && !sw_is_set(uuid) && device->counters.count > 0;
    if (is_slice && !sw_is_set(device->mig_profile))
        sw_json_fail(map, "a device of the type \"mig\" must have a \"profile\"");
}

static int64_t amount_or(const struct sw_json *object, const char *key, int64_t fallback)
{
    const struct sw_json amount = sw_json_get(object, key);

    return amount.value ? sw_decode_quantity(&amount, 1) : fallback;
}

/* With no policy, a request takes all of a capacity, or any amount that it names. */
static struct sw_device_capacity decode_capacity(const struct sw_json *at, struct sw_arena *arena)
{
    const struct sw_json policy = sw_json_get(at, "requestPolicy");
    const struct sw_json range = sw_json_get(&policy, "validRange");
    struct sw_device_capacity capacity = {.name = sw_intern(arena, sw_unqualified(at->key)),
                                          .total = amount_or(at, "value", 0)};

    capacity.by_default = amount_or(&policy, "default", capacity.total);
    capacity.least = amount_or(&range, "min", SW_MIN(capacity.by_default, 1));
    capacity.most = amount_or(&range, "max", capacity.total);
    capacity.step = amount_or(&range, "step", 0);
    SW_JSON_ITEMS (item, SW_JSON_AT(&policy, "validValues")) {
        capacity.most = sw_decode_quantity(&item, 1);
        *SW_PUSH(arena, capacity.valid_amounts) = capacity.most;
        capacity.least = capacity.valid_amounts.items[0];
    }
    check_count(&policy, capacity.valid_amounts.count, MAX_ENTRIES);
    return capacity;
}

/* `name_key` is the member that names each set of counters. */
static sw_amounts decode_counters(const struct sw_json *sets, const char *name_key,
                                  struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    sw_amounts counters = {0};

    SW_JSON_ITEMS (set, sets) {
        SW_JSON_MEMBERS (counter, SW_JSON_AT(&set, "counters")) {
            const char *name =
                sw_arena_printf(&scratch, "%s/%s", sw_json_text(&set, name_key), counter.key);

            *SW_PUSH(&scratch, counters) =
                (struct sw_amount){sw_intern(arena, name), amount_or(&counter, "value", 0)};
        }
    }
    SW_MOVE(arena, counters);
    return counters;
}

static struct sw_dra_device decode_device(const struct sw_json *item, struct sw_arena *arena)
{
    const struct sw_json basic = sw_json_get(item, "basic"); /* in v1beta1 */
    const struct sw_json *fields = basic.value ? &basic : item;
    struct sw_dra_device device = {
        .name = sw_intern(arena, sw_json_required_text(item, "name")),
        .allows_several = sw_json_bool(fields, "allowMultipleAllocations"),
        .counters = decode_counters(SW_JSON_AT(fields, "consumesCounters"), "counterSet", arena),
    };

    decode_attributes(SW_JSON_AT(fields, "attributes"), &device, arena);
    SW_JSON_MEMBERS (capacity, SW_JSON_AT(fields, "capacity"))
        *SW_PUSH(arena, device.capacities) = decode_capacity(&capacity, arena);
    check_count(SW_JSON_AT(fields, "capacity"), device.capacities.count, MAX_ENTRIES);
    SW_SORT(device.capacities, sw_by_first_text);
    SW_JSON_ITEMS (taint, SW_JSON_AT(fields, "taints"))
        if (sw_is_one_of(sw_json_text(&taint, "effect"), SW_TEXTS("NoSchedule", "NoExecute")))
            *SW_PUSH(arena, device.taints) = sw_decode_taint(&taint, arena);
    check_count(SW_JSON_AT(fields, "taints"), device.taints.count, MAX_ENTRIES);
    return device;
}

void *sw_resource_slice_decode(const struct sw_json *object, const char *none)
{
    struct sw_resource_slice *slice = sw_decode_new(sizeof *slice, object, none);
    struct sw_arena *arena = sw_refcount_arena(slice);
    const struct sw_json spec = sw_json_get(object, "spec");
    const struct sw_json pool = sw_json_get(&spec, "pool");
    const struct sw_json devices = sw_json_get(&spec, "devices");

    slice->node_name = "";
    slice->pool = "";
    if (!sw_streq(sw_json_text(&spec, "driver"), SW_DRA_DRIVER))
        return slice;

    slice->node_name = sw_intern(arena, sw_json_required_text(&spec, "nodeName"));
    slice->pool = sw_intern(arena, sw_json_required_text(&pool, "name"));
    slice->generation = sw_json_as_int(SW_JSON_AT(&pool, "generation"), 0, INT64_MAX);
    slice->slices_in_pool = sw_json_count_or(&pool, "resourceSliceCount", 1);
    slice->counters = decode_counters(SW_JSON_AT(&spec, "sharedCounters"), "name", arena);
    check_count(&devices, sw_count_items(&devices), MAX_DEVICES);
    SW_JSON_ITEMS (item, &devices)
        *SW_PUSH(arena, slice->devices) = decode_device(&item, arena);
    return slice;
}
