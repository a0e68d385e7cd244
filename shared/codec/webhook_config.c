#include "shared/codec/decoders.h"

#include "shared/codec/fields.h"

/* The path in `clientConfig` may hold a secret, so it is never read. */
const struct sw_field_mask sw_webhook_config_mask[] = {
    {.key = "metadata", .members = sw_meta_mask},
    {.key = "webhooks",
     .members = SW_MASK({.key = "name"}, {.key = "rules"}, {.key = "namespaceSelector"})},
    {0},
};

static bool reviews_pods(const struct sw_json *webhook)
{
    SW_JSON_ITEMS (rule, SW_JSON_AT(webhook, "rules"))
        SW_JSON_ITEMS (resource, SW_JSON_AT(&rule, "resources"))
            if (sw_is_one_of(sw_json_as_text(&resource),
                             SW_TEXTS("pods", "pods/binding", "pods/*", "bindings", "*", "*/*")))
                return true;
    return false;
}

/* A release may have any name, and other products serve /validate too. Only the webhooks' own names
 * are always the same. */
void *sw_webhook_config_decode(const struct sw_json *object, const char *namespace)
{
    struct sw_webhook_config *config = sw_decode_new(sizeof *config, object, namespace);
    struct sw_arena *arena = sw_refcount_arena(config);

    SW_JSON_ITEMS (webhook, SW_JSON_AT(object, "webhooks"))
        if (sw_endswith(sw_json_text(&webhook, "name"), ".sliceward.io") && reviews_pods(&webhook))
            *SW_PUSH(arena, config->namespace_selectors) =
                sw_decode_label_selector(SW_JSON_AT(&webhook, "namespaceSelector"), arena);
    return config;
}
