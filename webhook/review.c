#include "webhook/review.h"

#include "shared/codec/dry_run_verdict.h"
#include "shared/codec/kinds.h"
#include "shared/codec/pod.h"
#include "shared/http/metrics.h"
#include "shared/os/log.h"
#include "shared/policy/rule.h"

enum {
    MAX_VALUES = 400000 /* two objects of etcd's largest size hold fewer values than this */
};

static const struct sw_metric malformed_total = {
    "sliceward_malformed_reviews_total",
    SW_COUNTER,
    "Admission reviews that could not be read.",
    NULL,
};

/* The fields that any reviewer reads in a pod, a binding, a claim or a workload. A template is kept
 * whole, because an update skips its review only if nothing at all in the template has changed. */
static const struct sw_field_mask metadata_mask[] = {
    {.key = "generateName"},
    {.members = sw_pod_metadata_mask},
};
/* The API server gives every pod two tolerations for a node's conditions. Those taints are
 * temporary, and verdicts and steering look only at lasting ones. */
static const struct sw_field_mask toleration_mask[] = {
    {.key = "key", .unless_starting_with = SW_CONDITION_TAINT_PREFIX},
    {.members = sw_toleration_mask},
};
static const struct sw_field_mask spec_mask[] = {
    {.key = "tolerations", .members = toleration_mask},
    {.key = "template"},
    {.key = "jobTemplate"},
    {.key = "replicas"},
    {.key = "parallelism"},
    {.key = "completions"},
    {.key = "suspend"},
    {.key = "strategy"},
    {.key = "devices"},
    {.members = sw_pod_spec_mask},
};
static const struct sw_field_mask object_mask[] = {
    {.key = "kind"},
    {.key = "metadata", .members = metadata_mask},
    {.key = "spec", .members = spec_mask},
    {.key = "target"},
    {.key = "status",
     .members =
         SW_MASK({.key = "reservedFor"}, {.key = "allocation"}, {.members = sw_pod_status_mask})},
    {.members = sw_pod_mask},
};
static const struct sw_field_mask request_mask[] = {
    {.key = "uid"},
    {.key = "kind", .members = SW_MASK({.key = "kind"})},
    {.key = "name"},
    {.key = "namespace"},
    {.key = "operation"},
    {.key = "subResource"},
    {.key = "dryRun"},
    {.key = "options", .members = SW_MASK({.key = "fieldManager"})},
    {.key = "object", .members = object_mask},
    {.key = "oldObject", .members = object_mask},
    {0},
};

static void review_done(struct sw_review *review)
{
    sw_context_close(&review->ctx);
    sw_arena_done(&review->arena);
    sw_buf_done(&review->denial);
    sw_buf_done(&review->patch);
}

void sw_review_deny(struct sw_review *review, const char *message)
{
    sw_buf_separate(&review->denial, "\n");
    sw_buf_add_printable(&review->denial, message);
}

void sw_review_warn(struct sw_review *review, const char *message)
{
    SW_AUTO_BUF struct sw_buf line = {0};

    sw_buf_add_printable(&line, message); /* the API server drops a warning with a newline */
    *SW_PUSH(&review->arena, review->warnings) = sw_arena_text(&review->arena, sw_buf_text(&line));
}

void sw_review_annotate(struct sw_review *review, const char *key, const char *value)
{
    struct sw_arena *arena = &review->arena;

    sw_labels_set(&review->audit_annotations, arena, sw_arena_text(arena, key),
                  sw_arena_text(arena, value));
}

const struct sw_pod *sw_review_pod(const struct sw_review *review, const struct sw_json *at)
{
    SW_AUTO_UNREF const struct sw_pod *pod =
        sw_decode_pod_in_request(at, review->namespace, review->operation == SW_UPDATE);

    if (pod && !sw_streq(pod->meta.namespace, review->namespace))
        sw_json_fail(at, "the pod is in namespace \"%s\", but the request is for \"%s\"",
                     pod->meta.namespace, review->namespace);
    return sw_failed(at->err) ? NULL : SW_TAKE(pod);
}

bool sw_review_prepare(struct sw_review *review, const struct sw_pod **pod)
{
    if (!*pod || !(*pod)->gpu)
        return false;
    if (!review->ctx.synced) {
        review->undecided = true;
        return false;
    }
    sw_context_prepare(&review->ctx, pod);
    return !review->ctx.must_block;
}

static const char *either(const char *preferred, const char *fallback)
{
    return sw_is_set(preferred) ? preferred : fallback;
}

static void read_request(const struct sw_json *request, struct sw_review *review)
{
    const struct sw_json kind = sw_json_get(request, "kind"),
                         operation = sw_json_get(request, "operation");

    review->object = sw_json_get(request, "object");
    review->old_object = sw_json_get(request, "oldObject");
    review->subresource = sw_json_text(request, "subResource");
    review->dry_run = sw_json_bool(request, "dryRun");
    review->is_check =
        review->dry_run && sw_streq(sw_json_text(SW_JSON_AT(request, "options"), "fieldManager"),
                                    SW_CHECK_FIELD_MANAGER);
    if (operation.value)
        review->operation = (enum sw_operation)sw_json_as_choice(
            &operation, SW_TEXTS("CREATE", "UPDATE", "DELETE", "CONNECT"));

    const struct sw_json metadata = sw_json_get(&review->object, "metadata");
    review->kind =
        either(sw_json_text(&kind, "kind"), either(sw_json_text(&review->object, "kind"), "Pod"));
    review->namespace = either(sw_json_text(request, "namespace"),
                               either(sw_json_text(&metadata, "namespace"), "default"));
    review->name =
        either(sw_json_text(&metadata, "name"),
               either(sw_json_text(request, "name"), sw_json_text(&metadata, "generateName")));
}

static void log_malformed(const struct sw_error *err)
{
    sw_metric_add(&malformed_total, NULL, 1);
    sw_log_limited(SW_LOG_WARNING, "malformed review", "cannot read an admission review: %s",
                   err->message);
}

static bool enforces_any_rule(const struct sw_review *review)
{
    for (size_t i = 0; i < sw_rule_count; i++)
        if (sw_rule_mode(sw_rules[i], review->ctx.cluster->settings, review->namespace) ==
            SW_MODE_ENFORCE)
            return true;
    return false;
}

static void add_text(struct sw_buf *out, const char *before, const char *text)
{
    sw_buf_add(out, before);
    sw_buf_add_json_text(out, text);
}

static enum sw_handled write_reply(const struct sw_review *review, enum sw_http_status denial_code,
                                   struct sw_reply *reply)
{
    struct sw_buf *out = sw_reply_begin_json(reply);

    sw_buf_add(out, "{\"apiVersion\":\"admission.k8s.io/v1\",\"kind\":\"AdmissionReview\"");
    add_text(out, ",\"response\":{\"uid\":", review->uid);
    sw_buf_add(out, review->denial.length > 0 ? ",\"allowed\":false" : ",\"allowed\":true");
    if (review->denial.length > 0) {
        add_text(out, ",\"status\":{\"message\":", review->denial.data);
        sw_buf_printf(out, ",\"code\":%d}", (int)denial_code);
    }
    if (review->patch.length > 0)
        add_text(out, ",\"patchType\":\"JSONPatch\",\"patch\":", review->patch.data);

    SW_EACH (warning, review->warnings)
        add_text(out, warning == review->warnings.items ? ",\"warnings\":[" : ",", *warning);
    sw_buf_add(out, review->warnings.count > 0 ? "]" : "");

    SW_EACH (annotation, review->audit_annotations) {
        add_text(out,
                 annotation == review->audit_annotations.items ? ",\"auditAnnotations\":{" : ",",
                 annotation->key);
        add_text(out, ":", annotation->value);
    }
    sw_buf_add(out, review->audit_annotations.count > 0 ? "}}}" : "}}");
    return SW_REPLIED;
}

enum sw_handled sw_review_serve(struct sw_cache *cache, const struct sw_request *request,
                                struct sw_reply *reply, sw_reviewer *reviewer)
{
    struct sw_error err = {0};
    bool has_repeats = false;
    SW_AUTO_JSON struct json_object *parsed = sw_json_pick_checking_duplicates(
        request->body, request->length, SW_MASK({.key = "request", .members = request_mask}),
        MAX_VALUES, &has_repeats, &err);
    const struct sw_json root = sw_json_root(parsed, &err), body = sw_json_get(&root, "request");
    const char *uid = sw_json_required_text(&body, "uid");

    if (sw_failed(&err)) {
        log_malformed(&err);
        return sw_reply_text(reply, SW_HTTP_BAD_REQUEST, "not an AdmissionReview: %s", err.message);
    }

    SW_CLEANUP(review_done)
    struct sw_review review = {
        .uid = uid, .ctx = sw_context_open(cache, request->may_block, request->queued_ms)};
    read_request(&body, &review);
    if (has_repeats)
        sw_json_fail(&body, "a key is given twice");
    if (!sw_failed(&err))
        reviewer(&review);

    if (sw_failed(&err)) {
        log_malformed(&err);
        sw_error_prefix(&err, "sliceward cannot read this request");
        /* Where no rule is enforced we never deny, so the webhook's failurePolicy decides. */
        if (!enforces_any_rule(&review))
            return sw_reply_text(reply, SW_HTTP_BAD_REQUEST, "%s", err.message);
        sw_review_deny(&review, err.message);
        return write_reply(&review, SW_HTTP_BAD_REQUEST, reply);
    }
    if (review.ctx.must_block)
        return SW_MUST_BLOCK;
    if (review.undecided && !review.ctx.synced)
        return sw_reply_not_synced(reply);
    if (review.undecided)
        return sw_reply_text(reply, SW_HTTP_UNAVAILABLE,
                             "sliceward cannot read %s/%s from the API server", review.namespace,
                             review.name);
    return write_reply(&review, SW_HTTP_FORBIDDEN, reply);
}
