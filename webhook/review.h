/* review.h: reads an AdmissionReview and writes its reply.
 *
 * A request goes through these steps:
 *   1. The route's handler, in validate.c or mutate.c, calls sw_review_serve() with its reviewer.
 *   2. sw_review_serve() parses the body and opens a request context on the cache.
 *   3. The reviewer decodes the pod, and sw_review_prepare() fetches what the cache lacks for it.
 *   4. The reviewer asks policy/verdict.h for a verdict, which record.h turns into denials and
 *      warnings, or it asks policy/steering.h for node affinity, which becomes a patch.
 *   5. sw_review_serve() writes the reply. */
#pragma once

#include "shared/cache/request_context.h"
#include "shared/http/route.h"
#include "shared/json/reader.h"

/* An API object can be 3 MiB, and an update carries two. */
#define SW_REVIEW_MAX_BYTES (7 * SW_MIB)

enum sw_operation {
    SW_CREATE,
    SW_UPDATE,
    SW_DELETE,
    SW_CONNECT,
};

struct sw_review {
    struct sw_request_context ctx;

    /* These borrow from the parsed request. */
    const char *uid; /* of the request, not of its object */
    const char *kind, *namespace, *name, *subresource;
    enum sw_operation operation;
    bool dry_run;
    bool is_check; /* a dry run by `check`, which wants the whole verdict (dry_run_verdict.h) */
    struct sw_json object, old_object; /* an error recorded at either becomes a denial */

    /* The reviewer fills these in. If it sets none of them, the request is allowed. */
    bool undecided; /* the reply is HTTP 503, so the webhook's failurePolicy decides */
    struct sw_arena arena;
    struct sw_buf denial;
    sw_texts warnings;
    sw_labels audit_annotations;
    struct sw_buf patch; /* a JSON patch, in base64 */
};

typedef void sw_reviewer(struct sw_review *review);

enum sw_handled sw_review_serve(struct sw_cache *cache, const struct sw_request *request,
                                struct sw_reply *reply, sw_reviewer *reviewer);

/* Decodes the review's object or old object as a pod. Returns NULL with the error recorded. */
SW_MUST_USE const struct sw_pod *sw_review_pod(const struct sw_review *review,
                                               const struct sw_json *at);

/* Returns true if `pod` is to be judged now. It returns false if `pod` is NULL or has nothing to do
 * with GPUs, if the cache is not synced, or if a fetch needs a worker thread. The reviewer must
 * then return, and sw_review_serve() gives the right reply for each case. The caller's reference is
 * replaced as in sw_context_prepare(). */
SW_MUST_USE bool sw_review_prepare(struct sw_review *review, const struct sw_pod **pod);

/* All three copy their text. */
void sw_review_deny(struct sw_review *review, const char *message);
void sw_review_warn(struct sw_review *review, const char *message);
void sw_review_annotate(struct sw_review *review, const char *key, const char *value);
