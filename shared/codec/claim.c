#include "shared/codec/decoders.h"

#include "shared/codec/device_selector.h"
#include "shared/codec/fields.h"

/* This is twice the API server's own limit on each of a claim's lists. Each constraint needs a bit
 * of a uint64_t, so it cannot be raised. */
enum {
    MAX_ITEMS = 64
};

/* The API server does not check a driver's parameters, so they may have any type. What we cannot
 * read counts as sharing. */
static enum sw_sharing strategy_in(const struct sw_json *opaque)
{
    const struct sw_json *parameters = SW_JSON_LENIENT(sw_json_get(opaque, "parameters").value);
    const char *strategy = sw_json_text(SW_JSON_AT(parameters, "sharing"), "strategy");

    if (sw_streq(strategy, "MPS"))
        return SW_SHARING_MPS;
    return sw_is_set(strategy) || sw_failed(parameters->err) ? SW_SHARING_TIME_SLICING
                                                             : SW_SHARING_NONE;
}

static void decode_config(struct sw_claim *claim, const struct sw_json *parent)
{
    SW_JSON_ITEMS (entry, SW_JSON_AT(parent, "config")) {
        const struct sw_json opaque = sw_json_get(&entry, "opaque");

        if (sw_streq(sw_json_text(&opaque, "driver"), SW_DRA_DRIVER)) {
            enum sw_sharing strategy = strategy_in(&opaque);

            claim->configures_gpus = true;
            claim->strategy = SW_MAX(claim->strategy, strategy);
        }
    }
}

static const struct sw_json *limited(const struct sw_json *list)
{
    if (sw_count_items(list) > MAX_ITEMS)
        sw_json_fail(list, "there may be at most %d of these", MAX_ITEMS);
    return list;
}

static sw_amounts decode_capacities(const struct sw_json *map, struct sw_arena *arena)
{
    sw_amounts amounts = {0};

    /* No device has more capacities than this, so the rest cannot make a request match. */
    SW_JSON_MEMBERS (member, map)
        if (amounts.count < MAX_ITEMS)
            *SW_PUSH(arena, amounts) = (struct sw_amount){
                sw_arena_text(arena, sw_unqualified(member.key)), sw_decode_quantity(&member, 1)};
    SW_SORT(amounts, sw_by_first_text);
    return amounts;
}

static struct sw_request_option decode_option(const struct sw_json *at, const char *name,
                                              struct sw_arena *arena)
{
    const struct sw_json count = sw_json_get(at, "count");
    struct sw_request_option option = {
        .name = name,
        .class_name = sw_decode_word(at, "deviceClassName", arena),
        .selector = sw_device_selector_decode(SW_JSON_AT(at, "selectors"), arena),
        .count = count.value ? SW_MIN(sw_json_as_int(&count, 0, INT64_MAX), INT32_MAX) : 1,
        .capacities = decode_capacities(SW_JSON_AT(SW_JSON_AT(at, "capacity"), "requests"), arena),
        .tolerations = sw_decode_tolerations(limited(SW_JSON_AT(at, "tolerations")), arena),
    };

    if (sw_streq(sw_json_text(at, "allocationMode"), "All"))
        option.count = SW_ALL_DEVICES;
    return option;
}

static struct sw_claim_request decode_request(const struct sw_json *at, struct sw_arena *arena)
{
    const struct sw_json exactly = sw_json_get(at, "exactly");
    const struct sw_json *fields = exactly.value ? &exactly : at; /* v1beta1 has no `exactly` */
    struct sw_claim_request request = {.name = sw_decode_text(at, "name", arena),
                                       .is_admin = sw_json_bool(fields, "adminAccess")};

    SW_JSON_ITEMS (item, limited(SW_JSON_AT(at, "firstAvailable")))
        *SW_PUSH(arena, request.options) = decode_option(
            &item, sw_arena_printf(arena, "%s/%s", request.name, sw_json_text(&item, "name")),
            arena);
    if (request.options.count == 0)
        *SW_PUSH(arena, request.options) = decode_option(fields, request.name, arena);
    return request;
}

/* A constraint that names no request covers them all. */
static void decode_constraint(struct sw_claim *claim, const struct sw_json *at)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};

    if (!sw_is_set(sw_json_text(at, "distinctAttribute")) || at->index >= MAX_ITEMS)
        return;

    const sw_texts names = sw_decode_texts(limited(SW_JSON_AT(at, "requests")), &scratch);
    if (sw_failed(at->err))
        return;
    SW_EACH (request, claim->requests)
        SW_EACH (option, request->options)
            if (names.count == 0 || sw_texts_contain(&names, request->name) ||
                sw_texts_contain(&names, option->name))
                option->distinct |= UINT64_C(1) << at->index;
}

/* `parent` holds the claim's spec. It is `object` itself, or a template's spec. */
static struct sw_claim *decode_claim(const struct sw_json *object, const struct sw_json *parent,
                                     const char *namespace)
{
    struct sw_claim *claim = sw_decode_new(sizeof *claim, object, namespace);
    struct sw_arena *arena = sw_refcount_arena(claim);
    const struct sw_json spec = sw_json_get(parent, "spec");
    const struct sw_json devices = sw_json_get(&spec, "devices");

    SW_JSON_ITEMS (item, limited(SW_JSON_AT(&devices, "requests")))
        *SW_PUSH(arena, claim->requests) = decode_request(&item, arena);
    SW_JSON_ITEMS (item, limited(SW_JSON_AT(&devices, "constraints")))
        decode_constraint(claim, &item);
    decode_config(claim, &devices);
    claim->extended_resource = "";
    return claim;
}

static void decode_result(struct sw_claim *claim, const struct sw_json *at)
{
    struct sw_arena *arena = sw_refcount_arena(claim);
    const char *name = sw_json_text(at, "request");
    struct sw_claim_result result = {
        .pool = sw_decode_word(at, "pool", arena),
        .device = sw_decode_word(at, "device", arena),
        .has_share_id = sw_is_set(sw_json_text(at, "shareID")),
        .consumed = decode_capacities(SW_JSON_AT(at, "consumedCapacity"), arena),
    };

    SW_EACH (request, claim->requests) {
        SW_EACH (option, request->options) {
            if (!result.request &&
                (sw_streq(option->name, name) || sw_streq(request->name, name))) {
                result.request = request;
                result.option = option;
            }
        }
    }
    if (!result.request) {
        sw_json_fail(at, "the claim has no request \"%.80s\"", name);
        return;
    }
    if (result.consumed.count == 0)
        result.consumed = result.option->capacities;
    if (!result.request->is_admin)
        *SW_PUSH(arena, claim->results) = result;
}

void *sw_claim_decode(const struct sw_json *object, const char *namespace)
{
    struct sw_claim *claim = decode_claim(object, object, namespace);
    const struct sw_json status = sw_json_get(object, "status");
    const struct sw_json allocation = sw_json_get(&status, "allocation");
    const struct sw_json devices = sw_json_get(&allocation, "devices");

    SW_JSON_ITEMS (item, limited(SW_JSON_AT(&devices, "results"))) {
        claim->is_allocated = true;
        if (sw_streq(sw_json_text(&item, "driver"), SW_DRA_DRIVER))
            decode_result(claim, &item);
    }

    /* The allocation keeps the parameters that its classes had then. */
    decode_config(claim, &devices);
    return claim;
}

void *sw_claim_template_decode(const struct sw_json *object, const char *namespace)
{
    return decode_claim(object, SW_JSON_AT(object, "spec"), namespace);
}

void *sw_device_class_decode(const struct sw_json *object, const char *namespace)
{
    struct sw_claim *class = sw_decode_new(sizeof *class, object, namespace);
    struct sw_arena *arena = sw_refcount_arena(class);
    const struct sw_json spec = sw_json_get(object, "spec");
    struct sw_claim_request *request = SW_PUSH(arena, class->requests);

    *request = (struct sw_claim_request){.name = class->meta.name};
    *SW_PUSH(arena, request->options) =
        (struct sw_request_option){.name = class->meta.name,
                                   .class_name = class->meta.name,
                                   .selector.driver = SW_DRIVER_UNSTATED,
                                   .count = 1};
    class->selector = sw_device_selector_decode(SW_JSON_AT(&spec, "selectors"), arena);
    class->extended_resource = sw_decode_text(&spec, "extendedResourceName", arena);
    decode_config(class, &spec);
    return class;
}
