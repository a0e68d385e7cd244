#include "shared/model/steering_labels.h"

#include <inttypes.h>
#include <stdio.h>

#include "shared/model/pod_claims.h"

#define SHARED_PREFIX "shared." SW_PREFIX
#define FULL_PREFIX "full." SW_PREFIX

bool sw_is_steering_label(const char *key)
{
    return sw_startswith(key, SHARED_PREFIX) || sw_is_cap_label(key);
}

bool sw_is_cap_label(const char *key)
{
    return sw_startswith(key, FULL_PREFIX) || strstr(key, "." FULL_PREFIX);
}

bool sw_is_foreign_cap_label(const char *key, const char *namespace)
{
    const char *name = sw_startswith(key, FULL_PREFIX), *rest = sw_startswith(key, namespace);

    if (name)
        return !sw_streq(name, namespace);
    return sw_is_cap_label(key) && !(rest && sw_startswith(rest, "." FULL_PREFIX));
}

bool sw_resource_has_shared_label(const char *resource)
{
    return sw_resource_is_nvidia(resource) && !sw_resource_is_shared(resource);
}

struct sw_label_key sw_shared_label_key(const char *resource)
{
    const char *slash = strchr(resource, '/');
    struct sw_label_key key;

    snprintf(key.text, sizeof key.text, SHARED_PREFIX "%s", slash ? slash + 1 : resource);
    return key;
}

const char *sw_shared_label_value(const struct sw_gpu_resource *resource, enum sw_sharing sharing)
{
    if (resource->from_dra)
        return "dra";
    return resource->several_replicas_ok ? "mps-one-gpu" : sw_sharing_names[sharing];
}

const char *sw_claims_label_value(const struct sw_dra_inventory *dra)
{
    const char *value = NULL;

    SW_EACH (device, dra->devices) {
        if (sw_node_device_is_shared_by(device, &(sw_amounts){0}))
            return SW_CLAIMS_SHARE_ALWAYS;
        if (device->published->allows_several)
            value = SW_CLAIMS_SHARE_ON_REQUEST;
    }
    return value;
}

const char *sw_full_label_key(const char *namespace, struct sw_arena *arena)
{
    return sw_arena_printf(arena, FULL_PREFIX "%s", namespace);
}

/* The namespace is spelled out, so that no pod can share a label with another namespace's pods. */
static const char *hashed_key(const struct sw_pod *pod, const char *prefix, const char *revision,
                              struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf request = {0};

    SW_EACH (demand, pod->gpu->demand)
        sw_buf_printf(&request, "%s=%" PRId64 ",", demand->resource, demand->count);
    SW_EACH (fraction, pod->gpu->fractions)
        sw_buf_printf(&request, "%s=%s,", fraction->key->name, fraction->amount);
    sw_claimed_gpus_describe(pod, &request);
    sw_buf_printf(&request, ",%s", revision);
    return sw_arena_printf(arena, "%s." FULL_PREFIX "%s%016" PRIx64, pod->meta.namespace, prefix,
                           sw_hash(request.data));
}

const char *sw_request_label_key(const struct sw_pod *pod, bool of_revision, struct sw_arena *arena)
{
    return hashed_key(pod, "", of_revision ? pod->gpu->revision : "", arena);
}

const char *sw_room_label_key(const struct sw_pod *pod, struct sw_arena *arena)
{
    return hashed_key(pod, "room-", "", arena);
}

static const char *required_label(const sw_selector_term *term, const char *part)
{
    SW_EACH (requirement, *term)
        if (requirement->op == SW_OP_EXISTS && strstr(requirement->key, part))
            return requirement->key;
    return NULL;
}

bool sw_requires_room_label(const sw_selector_term *term)
{
    return required_label(term, "." FULL_PREFIX "room-") != NULL;
}

const char *sw_placed_label_key(const char *namespace, const char *seed, struct sw_arena *arena)
{
    return sw_arena_printf(arena, "%s." FULL_PREFIX "placed-%016" PRIx64, namespace, sw_hash(seed));
}

const char *sw_placed_label_in(const sw_selector_term *term)
{
    return required_label(term, "." FULL_PREFIX "placed-");
}
