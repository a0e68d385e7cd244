/* list.h: reads all objects of a kind, page by page. */
#pragma once

#include "shared/cache/cache.h"

/* A zeroed one is empty. */
struct sw_listing {
    /* May be NULL. Objects that the cache holds at the same version are taken from it, so that a
     * relist does not need the cache's memory twice over. */
    struct sw_cache *cache;

    const char *namespace; /* NULL or empty for all */

    struct sw_arena arena;
    sw_objects objects;
    sw_texts left_out;           /* the objects that could not be read, each with the cause */
    const char *version;         /* the resourceVersion to start a watch from */
    struct sw_response response; /* the last, for its status */
};

void sw_listing_done(struct sw_listing *listing);

/* Succeeds only with every page read. A status of 404 means that the kind is not served. `task`
 * may be NULL. */
SW_MUST_USE bool sw_kube_list(struct sw_kube *kube, enum sw_kind kind, const struct sw_task *task,
                              struct sw_listing *listing, struct sw_error *err);

/* What a listing that has failed says about our access to its kind. */
enum sw_access sw_listing_failure(const struct sw_listing *listing);

/* Some kinds are read only where another one calls for them. */
enum sw_need {
    SW_NEEDED,
    SW_NOT_NEEDED,
    SW_NEED_UNKNOWN, /* the other kind has not been listed yet */
};
enum sw_need sw_kind_need(const struct sw_cluster_state *cluster, enum sw_kind kind);

/* The only namespace in which the kind is read, or "". It is borrowed from `cluster`. */
const char *sw_kind_namespace(const struct sw_cluster_state *cluster, enum sw_kind kind);

/* Decodes one object from the API server. One that cannot be read must not stop the rest. It is
 * logged, and gives NULL with `err` naming it. */
SW_MUST_USE const void *sw_kube_decode(enum sw_kind kind, struct json_object *json,
                                       struct sw_error *err);
