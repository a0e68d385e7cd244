/* review.h: an AdmissionReview in, and its answer out. */
#pragma once

#include "shared/cache/request_context.h"
#include "shared/http/route.h"
#include "shared/json/reader.h"
#include "shared/policy/verdict.h"

/* An API object reaches 3 MiB, and an update carries two. */
#define SW_REVIEW_MAX_BYTES (7 * SW_MIB)

enum sw_operation {
    SW_CREATE,
    SW_UPDATE,
    SW_DELETE,
    SW_CONNECT,
};

/* Borrows from the parsed request. */
struct sw_review {
    struct sw_cache *cache;
    const struct sw_request *request;

    const char *kind, *namespace, *name, *subresource;
    enum sw_operation operation;
    bool dry_run;
    struct sw_json object, old_object; /* an error recorded at either becomes a denial */

    /* The answer: allowed, until something denies. */
    struct sw_arena arena;
    struct sw_buf denial;
    sw_texts warnings;
    sw_labels audit_annotations;
    struct sw_buf patch; /* a JSON patch, in base64 */
};

enum sw_review_result {
    SW_REVIEW_DONE,
    SW_REVIEW_MUST_BLOCK,
    SW_REVIEW_NOT_SYNCED,
    SW_REVIEW_UNAVAILABLE, /* we cannot tell, so the webhook's failurePolicy decides */
};

typedef enum sw_review_result sw_reviewer(struct sw_review *review);

/* Parses the request, lets `reviewer` fill in the answer, and sends it. */
enum sw_handled sw_review_serve(struct sw_cache *cache, const struct sw_request *request,
                                struct sw_reply *reply, sw_reviewer *reviewer);

/* Decodes `at`, the review's object or old object, as a pod. NULL with the error recorded. */
SW_MUST_USE const struct sw_pod *sw_review_pod(const struct sw_review *review,
                                               const struct sw_json *at);

SW_MUST_USE struct sw_request_context sw_review_context(const struct sw_review *review);

/* Readies a hearing for a pod with a GPU part. Go on only if it returns SW_REVIEW_DONE. */
enum sw_review_result sw_review_prepare(struct sw_request_context *ctx, const struct sw_pod *pod);

void sw_review_deny(struct sw_review *review, const char *message);
void sw_review_warn(struct sw_review *review, const char *message);
void sw_review_annotate(struct sw_review *review, const char *key, const char *value);
