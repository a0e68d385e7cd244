/* admission.h: AdmissionReviews for tests, and checks of the webhook's replies. */
#pragma once

#include "tests/support/fixtures.h"

#define REVIEW(kind, namespace, fields) \
    "{request: {uid: u, kind: {kind: " kind "}, namespace: " namespace ", " fields "}}"
#define NAMED_POD(name, spec) "{metadata: {name: " name ", uid: " name "}, spec: {" spec "}}"
#define CREATE(namespace, spec) \
    REVIEW("Pod", namespace, "operation: CREATE, object: " NAMED_POD("new", spec))
#define BIND(namespace, pod, node) \
    REVIEW("Binding", namespace, \
           "operation: CREATE, object: {metadata: {name: " pod "}, target: {name: " node "}}")

/* Asserts which rules gave `outcome` ("deny", "warn" or "audit") in a reply from /validate.
 * `expected` has their names in alphabetical order, with spaces between, or is NULL for none. */
void assert_findings(struct json_object *reply, const char *outcome, const char *expected);

/* Both send a review to /validate. */
void assert_denied(struct sw_cache *cache, const char *review, const char *rule);
#define assert_allowed(cache, review) assert_denied(cache, review, NULL)

/* Applies the JSON Patch in a reply from /mutate to `pod`, as the API server would. Returns false
 * if it cannot be applied. A reply with no patch changes nothing. */
bool apply_patch(struct json_object *reply, struct json_object *pod);

/* A fetcher that stands for an API server whose objects the watch has not shown yet. `context` is a
 * cluster state with those objects, or NULL for a server that is down. */
enum sw_fetched fetch_from(void *context, enum sw_kind kind, const char *key, int64_t timeout_ms,
                           const void **object, struct sw_error *err);
