/* api.h: calls to the Kubernetes API server. Safe from any thread. */
#pragma once

#include "shared/codec/kinds.h"
#include "shared/kube/rest_config.h"

/* An object reaches 3 MiB, and a page of a list holds hundreds. */
#define SW_KUBE_MAX_VALUES ((size_t)20 * 1000 * 1000)

struct sw_kube;

/* Reads the credentials once, so that bad ones fail at the start. Returns NULL with `err` set. */
SW_MUST_USE struct sw_kube *sw_kube_new(const struct sw_rest_config *config, struct sw_error *err);
void sw_kube_free(struct sw_kube *kube);
SW_DEFINE_CLEANUP(struct sw_kube *, sw_kube_free)

/* Returns true for a 2xx. Otherwise `err` holds the server's own words, and `response` its status.
 * After a 401 the credentials are read again, and the call is repeated once. */
SW_MUST_USE bool sw_kube_call(struct sw_kube *kube, const struct sw_call *call,
                              struct sw_response *response, struct sw_error *err);

/* Why the API server refused a call, where the HTTP status alone does not tell. */
enum sw_refusal {
    SW_REFUSAL_OTHER, /* such as an admission policy, a webhook or a quota */
    SW_REFUSAL_NO_PERMISSION,
    SW_REFUSAL_NAMESPACE_TERMINATING,
    SW_REFUSAL_OBJECT_REPLACED, /* the object of this name has another UID now */
};

/* Reads the Status object in the response to `call`. */
enum sw_refusal sw_kube_refusal(const struct sw_call *call, const struct sw_response *response);

/* Adds the path of a kind's collection in one namespace, or in all for "". */
void sw_kube_add_collection(const struct sw_kube *kube, struct sw_buf *path, enum sw_kind kind,
                            const char *namespace);
void sw_kube_add_object(const struct sw_kube *kube, struct sw_buf *path, enum sw_kind kind,
                        const char *key);

/* Switches to the kind's next API version. Returns false when that brings it back to the first. */
bool sw_kube_try_next_version(struct sw_kube *kube, enum sw_kind kind);

enum sw_fetched {
    SW_FETCH_FAILED,
    SW_FETCH_FORBIDDEN, /* trying again will not help */
    SW_FETCH_ANSWERED,
};

/* Reads one object that the cache lacks. Any thread may call it, and it may block for a moment. */
struct sw_fetcher {
    /* Stores a new reference, or NULL if there is no such object. */
    enum sw_fetched (*fetch)(void *context, enum sw_kind kind, const char *key, int64_t timeout_ms,
                             const void **object, struct sw_error *err);
    void *context;
};

/* Reads single objects, with a timeout that suits a request in flight. */
struct sw_fetcher sw_kube_fetcher(struct sw_kube *kube);
