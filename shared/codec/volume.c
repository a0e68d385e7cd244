#include "shared/codec/decoders.h"

#include "shared/codec/fields.h"

const struct sw_field_mask sw_volume_claim_mask[] = {
    {.key = "metadata", .members = sw_meta_mask},
    {.key = "spec", .members = SW_MASK({.key = "volumeName"})},
    {0},
};
const struct sw_field_mask sw_volume_mask[] = {
    {.key = "metadata", .members = SW_MASK({.key = "labels"}, {.members = sw_meta_mask})},
    {.key = "spec",
     .members = SW_MASK({.key = "nodeAffinity"}, {.key = "local"}, {.key = "hostPath"})},
    {0},
};

void *sw_volume_claim_decode(const struct sw_json *object, const char *namespace)
{
    struct sw_volume_claim *claim = sw_decode_new(sizeof *claim, object, namespace);

    claim->volume =
        sw_decode_text(SW_JSON_AT(object, "spec"), "volumeName", sw_refcount_arena(claim));
    return claim;
}

/* The drivers of local disks each have a label of their own, such as topology.topolvm.io/node. */
static bool names_one_node(const sw_selector_term *term)
{
    SW_EACH (requirement, *term) {
        const char *slash = strrchr(requirement->key, '/');
        bool is_of_node =
            requirement->on_name ||
            (slash && sw_is_one_of(slash + 1, SW_TEXTS("hostname", "node", "nodename", "nodeid")));

        if (is_of_node && requirement->op == SW_OP_IN && requirement->values.count == 1)
            return true;
    }
    return false;
}

/* An older volume has its zones in a label, joined by "__". The scheduler still obeys that. */
static void decode_zone_label(const struct sw_json *labels, struct sw_volume *volume)
{
    struct sw_arena *arena = sw_refcount_arena(volume);
    const char *zones = sw_json_text(labels, SW_LABEL_ZONE);
    struct sw_requirement in_zone = {.key = SW_LABEL_ZONE, .op = SW_OP_IN};

    if (!sw_is_set(zones))
        zones = sw_json_text(labels, "failure-domain.beta.kubernetes.io/zone");
    if (!sw_is_set(zones))
        return;
    for (const char *end; (end = strstr(zones, "__")) != NULL; zones = end + 2)
        *SW_PUSH(arena, in_zone.values) = sw_arena_slice(arena, zones, (size_t)(end - zones));
    *SW_PUSH(arena, in_zone.values) = sw_arena_text(arena, zones);

    sw_selector_term *term = SW_PUSH(arena, volume->affinity);
    *SW_PUSH(arena, *term) = in_zone;
}

void *sw_volume_decode(const struct sw_json *object, const char *none)
{
    struct sw_volume *volume = sw_decode_new(sizeof *volume, object, none);
    struct sw_arena *arena = sw_refcount_arena(volume);
    const struct sw_json spec = sw_json_get(object, "spec");
    const struct sw_json required = sw_json_get(SW_JSON_AT(&spec, "nodeAffinity"), "required");

    SW_JSON_ITEMS (term, SW_JSON_AT(&required, "nodeSelectorTerms"))
        *SW_PUSH(arena, volume->affinity) = sw_decode_node_term(&term, arena);
    volume->is_local = sw_json_get(&spec, "local").value || sw_json_get(&spec, "hostPath").value ||
                       (volume->affinity.count == 1 && names_one_node(volume->affinity.items));
    if (volume->affinity.count == 0)
        decode_zone_label(SW_JSON_AT(SW_JSON_AT(object, "metadata"), "labels"), volume);
    return volume;
}
