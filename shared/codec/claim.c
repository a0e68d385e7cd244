#include "shared/codec/claim.h"

#include "shared/codec/fields.h"

#define GPU_DRIVER "gpu.nvidia.com"

/* The API server does not check a driver's parameters, so they may have any type. What we cannot
 * read counts as sharing. */
static enum sw_sharing strategy_in(const struct sw_json *opaque)
{
    struct sw_error ignored = {0};
    const struct sw_json parameters =
        sw_json_root(sw_json_get(opaque, "parameters").value, &ignored);
    const struct sw_json sharing = sw_json_get(&parameters, "sharing");
    const char *strategy = sw_json_text(&sharing, "strategy");

    if (sw_streq(strategy, "MPS"))
        return SW_SHARING_MPS;
    return sw_is_set(strategy) || sw_failed(&ignored) ? SW_SHARING_TIME_SLICING : SW_SHARING_NONE;
}

static void decode_config(struct sw_claim *claim, const struct sw_json *parent)
{
    const struct sw_json config = sw_json_get(parent, "config");

    SW_JSON_ITEMS (entry, &config) {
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
    const struct sw_json spec = sw_json_get(parent, "spec"),
                         devices = sw_json_get(&spec, "devices");
    const struct sw_json requests = sw_json_get(&devices, "requests");

    SW_JSON_ITEMS (request, &requests) {
        const struct sw_json exactly = sw_json_get(&request, "exactly"),
                             choices = sw_json_get(&request, "firstAvailable");

        add_class(claim, &request); /* v1beta1 */
        add_class(claim, &exactly);
        SW_JSON_ITEMS (choice, &choices)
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
    const struct sw_json spec = sw_json_get(object, "spec");

    return decode_claim(object, &spec, namespace);
}

void *sw_device_class_decode(const struct sw_json *object, const char *namespace)
{
    struct sw_claim *class = sw_decode_new(sizeof *class, object, namespace);
    const struct sw_json spec = sw_json_get(object, "spec"),
                         selectors = sw_json_get(&spec, "selectors");

    SW_JSON_ITEMS (selector, &selectors) {
        const struct sw_json cel = sw_json_get(&selector, "cel");

        class->names_gpu_driver |= strstr(sw_json_text(&cel, "expression"), GPU_DRIVER) != NULL;
    }
    decode_config(class, &spec);
    class->extended_resource =
        sw_decode_text(&spec, "extendedResourceName", sw_refcount_arena(class));
    return class;
}
