#include "shared/codec/decoders.h"

#include "shared/codec/fields.h"

#define GPU_DRIVER "gpu.nvidia.com"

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

        if (sw_streq(sw_json_text(&opaque, "driver"), GPU_DRIVER)) {
            enum sw_sharing strategy = strategy_in(&opaque);

            claim->names_gpu_driver = true;
            claim->strategy = SW_MAX(claim->strategy, strategy);
        }
    }
}

static void add_class(struct sw_claim *claim, const struct sw_json *request)
{
    struct sw_arena *arena = sw_refcount_arena(claim);
    const char *name = sw_decode_text(request, "deviceClassName", arena);

    if (sw_is_set(name))
        *SW_PUSH(arena, claim->device_classes) = name;
}

/* `parent` holds the claim's spec. It is `object` itself, or a template's spec. */
static void *decode_claim(const struct sw_json *object, const struct sw_json *parent,
                          const char *namespace)
{
    struct sw_claim *claim = sw_decode_new(sizeof *claim, object, namespace);
    const struct sw_json devices = sw_json_get(SW_JSON_AT(parent, "spec"), "devices");

    SW_JSON_ITEMS (request, SW_JSON_AT(&devices, "requests")) {
        add_class(claim, &request); /* v1beta1 */
        add_class(claim, SW_JSON_AT(&request, "exactly"));
        SW_JSON_ITEMS (choice, SW_JSON_AT(&request, "firstAvailable"))
            add_class(claim, &choice);
    }
    decode_config(claim, &devices);
    claim->extended_resource = "";
    return claim;
}

void *sw_claim_decode(const struct sw_json *object, const char *namespace)
{
    return decode_claim(object, object, namespace);
}

void *sw_claim_template_decode(const struct sw_json *object, const char *namespace)
{
    return decode_claim(object, SW_JSON_AT(object, "spec"), namespace);
}

void *sw_device_class_decode(const struct sw_json *object, const char *namespace)
{
    struct sw_claim *class = sw_decode_new(sizeof *class, object, namespace);
    const struct sw_json spec = sw_json_get(object, "spec");

    SW_JSON_ITEMS (selector, SW_JSON_AT(&spec, "selectors")) {
        const char *expression = sw_json_text(SW_JSON_AT(&selector, "cel"), "expression");

        class->names_gpu_driver |= strstr(expression, GPU_DRIVER) != NULL;
    }
    decode_config(class, &spec);
    class->extended_resource =
        sw_decode_text(&spec, "extendedResourceName", sw_refcount_arena(class));
    return class;
}
