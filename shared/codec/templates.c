#include "shared/codec/templates.h"

#include "shared/codec/fields.h"

static bool is_pod_spec(const struct sw_json *mapping)
{
    const struct sw_json containers = sw_json_get(mapping, "containers");

    return sw_json_is(&containers, json_type_array) &&
           json_object_is_type(json_object_array_get_idx(containers.value, 0), json_type_object);
}

static bool is_gpu_request(const struct sw_json *member)
{
    bool scalar = sw_json_is(member, json_type_int) || sw_json_is(member, json_type_double) ||
                  sw_json_is(member, json_type_string);

    return scalar &&
           (sw_resource_is_gpu(member->key) || sw_fraction_key_find(member->key, false)) &&
           !sw_streq(sw_quantity_text(member), "0");
}

/* As in Spark's `gpu: {name: nvidia.com/gpu, quantity: 2}`. */
static bool names_gpu_resource(const struct sw_json *member)
{
    return sw_json_is(member, json_type_string) &&
           sw_resource_is_gpu(json_object_get_string(member->value)) &&
           sw_json_get(member->parent, "quantity").value;
}

void sw_templates_find(const struct sw_json *at, const struct sw_template_visitor *visitor)
{
    if (sw_json_is(at, json_type_array))
        SW_JSON_ITEMS (item, at)
            sw_templates_find(&item, visitor);
    if (!sw_json_is(at, json_type_object))
        return;

    bool is_spec = is_pod_spec(at);
    if (is_spec)
        visitor->found(visitor->context, at->key && sw_streq(at->key, "spec") ? at->parent : at,
                       at);
    SW_JSON_MEMBERS (member, at) {
        if (is_spec && sw_is_one_of(member.key, SW_TEXTS("containers", "initContainers",
                                                         "ephemeralContainers", "affinity")))
            continue;
        if (is_gpu_request(&member))
            visitor->stray_request(visitor->context, &member, member.key);
        else if (names_gpu_resource(&member))
            visitor->stray_request(visitor->context, &member, sw_json_as_text(&member));
        else if (!sw_is_one_of(member.key, SW_TEXTS("status", "metadata", "nodeSelector",
                                                    "matchLabels", "tolerations")))
            sw_templates_find(&member, visitor);
    }
}
