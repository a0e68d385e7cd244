/* kinds.h: each kind of object that we read: its names in the API, and how to decode it. */
#pragma once

#include "shared/json/field_mask.h"
#include "shared/model/pod.h"

#define SW_API_VERSION "sliceward.io/v1alpha1"

/* What a kind is read for. */
enum sw_kind_use {
    SW_USE_ALWAYS, /* no verdict can be given before it is listed */
    SW_USE_IF_SERVED,
    SW_USE_FOR_POOLS,     /* most clusters lack it, and every command can do without it */
    SW_USE_FOR_MANIFESTS, /* a stored pod already shows what it adds */
    SW_USE_TO_CHECK,      /* only `check` reads it */
    SW_USE_TO_PLAN,       /* without it, a plan keeps more nodes */
    SW_USE_TO_DRAIN,      /* only `plan` reads it */
    SW_USE_TO_PUBLISH,
    SW_USE_TO_DIAGNOSE,
};

struct sw_kind_info {
    const char *name, *plural;
    const char *const *api_versions; /* the preferred one first; ends with NULL */
    bool namespaced;
    enum sw_kind_use use;

    /* Returns a new object, which is only good if no error was recorded. `namespace` stands in
     * for a missing one. */
    void *(*decode)(const struct sw_json *object, const char *namespace);
    const struct sw_field_mask *mask; /* all that `decode` reads */
};

extern const struct sw_kind_info sw_kinds[SW_KIND_COUNT];

/* Returns SW_KIND_COUNT for a kind that we do not read. An empty `api_version` matches any. */
enum sw_kind sw_kind_find(const char *api_version, const char *name);

/* Returns a new object, or NULL with the error recorded at the place. */
SW_MUST_USE const void *sw_decode(enum sw_kind kind, const struct sw_json *object,
                                  const char *namespace);

/* The same, for an object that the API server has stored. The API server accepts a NUL in free
 * text, even in a patch that we never review, and that must not hide a pod from us. So each NUL in
 * `object` becomes a '?', except in its name and labels, where the API server refuses one. */
SW_MUST_USE const void *sw_decode_stored(enum sw_kind kind, const struct sw_json *object,
                                         const char *namespace);

/* One of those two for a pod, less what only a plan needs. It reads only `sw_pod_mask`. */
SW_MUST_USE const struct sw_pod *sw_decode_pod_in_request(const struct sw_json *object,
                                                          const char *namespace, bool is_stored);
