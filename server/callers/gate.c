#include "server/callers/secret_paths.h"

#include <poll.h>
#include <time.h>

#include "shared/json/field_mask.h"
#include "shared/os/clock.h"
#include "shared/os/log.h"
#include "webhook/webhook.h"

enum {
    REREAD_INTERVAL_MS = 50, /* bounds the reads that strangers can cause */
    REREAD_WAIT_SECONDS = 1, /* bounds how long they can keep the other workers waiting */
    MAX_VALUES = 100,
};

const struct sw_webhook_info sw_webhook_types[] = {
    [SW_WEBHOOK_VALIDATING] = {"validatingwebhookconfigurations", "/validate", sw_validate_handle},
    [SW_WEBHOOK_MUTATING] = {"mutatingwebhookconfigurations", "/mutate", sw_mutate_handle},
};

void sw_secret_paths_done(struct sw_secret_paths *paths)
{
    for (enum sw_webhook_type type = 0; type < SW_WEBHOOK_TYPE_COUNT; type++)
        sw_path_list_done(&paths->known[type].list);
}

struct sw_object_editor sw_secret_paths_editor(const struct sw_secret_paths *paths,
                                               enum sw_webhook_type type)
{
    return (struct sw_object_editor){
        .kube = paths->kube,
        .group_path = "/apis/admissionregistration.k8s.io/v1",
        .plural = sw_webhook_types[type].plural,
        .key = paths->name,
    };
}

static const char *path_of(const struct sw_json *webhook)
{
    const struct sw_json client = sw_json_get(webhook, "clientConfig");
    const char *host = sw_startswith(sw_json_text(&client, "url"), "https://");
    const char *path =
        host ? strchr(host, '/') : sw_json_text(SW_JSON_AT(&client, "service"), "path");

    return sw_is_set(path) ? path : "/";
}

void sw_secret_paths_record(struct sw_secret_paths *paths, enum sw_webhook_type type,
                            struct json_object *configuration, bool forget_others)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    struct sw_known_paths *known = &paths->known[type];
    sw_texts named = {0};

    SW_JSON_ITEMS (webhook, SW_JSON_AT(SW_JSON_LENIENT(configuration), "webhooks"))
        *SW_PUSH(&arena, named) = path_of(&webhook);

    pthread_mutex_lock(&paths->lock);
    if (forget_others)
        sw_path_list_done(&known->list);
    known->read_ms = sw_monotonic_ms();
    known->is_forbidden = false;
    sw_path_list_update(&known->list, &named, known->read_ms);
    pthread_mutex_unlock(&paths->lock);
}

bool sw_secret_paths_read(struct sw_secret_paths *paths, enum sw_webhook_type type,
                          struct sw_object_editor *editor, struct sw_error *err)
{
    if (sw_editor_read(editor, err)) {
        sw_secret_paths_record(paths, type, editor->json, false);
        return true;
    }
    pthread_mutex_lock(&paths->lock);
    paths->known[type].is_forbidden = editor->refusal == SW_REFUSAL_NO_PERMISSION;
    pthread_mutex_unlock(&paths->lock);
    return false;
}

static bool read_both(struct sw_secret_paths *paths)
{
    bool succeeded = true;

    for (enum sw_webhook_type type = 0; type < SW_WEBHOOK_TYPE_COUNT; type++) {
        struct sw_object_editor editor = sw_secret_paths_editor(paths, type);

        /* The rotator meets the same failures, and logs them. */
        succeeded &= sw_secret_paths_read(paths, type, &editor, &(struct sw_error){0});
        sw_editor_done(&editor);
    }
    return succeeded;
}

/* Returns whether a read that began after `arrived_ms` succeeded. One read serves all the requests
 * that arrived before it. */
static bool reread(struct sw_secret_paths *paths, int64_t arrived_ms)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += REREAD_WAIT_SECONDS;
    if (pthread_mutex_timedlock(&paths->reread_lock, &deadline) != 0)
        return false;
    if (paths->reread_ms <= arrived_ms) {
        int64_t wait_ms = paths->reread_ms + REREAD_INTERVAL_MS - sw_monotonic_ms();

        poll(NULL, 0, (int)SW_MAX(wait_ms, 0));
        paths->reread_ms = sw_monotonic_ms();
        paths->reread_succeeded = read_both(paths);
    }
    bool succeeded = paths->reread_succeeded;
    pthread_mutex_unlock(&paths->reread_lock);
    return succeeded;
}

/* Turning secret paths off in the chart restores the plain paths, and may take away in the same
 * step the permission to see that. The instances that still run must then answer there. */
static bool is_answered(struct sw_secret_paths *paths, enum sw_webhook_type type, const char *path)
{
    const struct sw_known_paths *known = &paths->known[type];

    pthread_mutex_lock(&paths->lock);
    bool answered = sw_path_list_has(&known->list, path, sw_monotonic_ms()) ||
                    (known->is_forbidden && sw_streq(path, sw_webhook_types[type].plain_path));
    pthread_mutex_unlock(&paths->lock);
    return answered;
}

/* The API server gives a new pod its uid after the mutating webhooks, and before the others. */
static bool is_pod_without_uid(const struct sw_request *request)
{
    const struct sw_field_mask *metadata =
        SW_MASK({.key = "metadata", .members = SW_MASK({.key = "uid"})}, {.key = "kind"});
    const struct sw_field_mask *mask =
        SW_MASK({.key = "request", .members = SW_MASK({.key = "object", .members = metadata})});
    struct sw_error ignored = {0}; /* the review's handler reports what is malformed */
    SW_AUTO_JSON struct json_object *parsed =
        sw_json_pick(request->body, request->length, mask, MAX_VALUES, &ignored);
    const struct sw_json root = sw_json_root(parsed, &ignored);
    const struct sw_json body = sw_json_get(&root, "request");
    const struct sw_json object = sw_json_get(&body, "object");

    return sw_streq(sw_json_text(&object, "kind"), "Pod") &&
           !sw_is_set(sw_json_text(SW_JSON_AT(&object, "metadata"), "uid"));
}

/* Returns the type of the webhooks that call the request's path, or NULL. Both types can share a
 * path only for the seconds in which their webhooks have none, and the review then tells which. */
static const struct sw_webhook_info *find_caller(struct sw_secret_paths *paths,
                                                 const struct sw_request *request)
{
    bool validates = is_answered(paths, SW_WEBHOOK_VALIDATING, request->full_path);
    bool mutates = is_answered(paths, SW_WEBHOOK_MUTATING, request->full_path);

    if (mutates && (!validates || is_pod_without_uid(request)))
        return &sw_webhook_types[SW_WEBHOOK_MUTATING];
    return validates ? &sw_webhook_types[SW_WEBHOOK_VALIDATING] : NULL;
}

enum sw_handled sw_secret_paths_handle_review(void *context, const struct sw_request *request,
                                              struct sw_reply *reply)
{
    struct sw_secret_paths *paths = context;

    if (!atomic_load(&paths->is_ready))
        return sw_reply_not_synced(reply);

    const struct sw_webhook_info *caller = find_caller(paths, request);
    bool is_current = true;
    if (!caller) {
        if (!request->may_block)
            return SW_MUST_BLOCK;
        is_current = reread(paths, sw_monotonic_ms() - request->queued_ms);
        caller = find_caller(paths, request);
    }
    if (caller)
        return caller->handle(paths->cache, request, reply);
    if (!is_current)
        return sw_reply_text(reply, SW_HTTP_UNAVAILABLE,
                             "sliceward cannot read its webhook configurations to check this path");
    sw_log_limited(SW_LOG_WARNING, "unknown caller",
                   "refused a request to %s: no webhook in the configurations %s has its path",
                   request->path, paths->name);
    return sw_reply_text(reply, SW_HTTP_FORBIDDEN, "sliceward answers only the API server");
}

enum sw_handled sw_secret_paths_handle_peer(void *context, const struct sw_request *request,
                                            struct sw_reply *reply)
{
    struct sw_secret_paths *paths = context;
    bool is_current = true;

    (void)request;
    pthread_mutex_lock(&paths->lock);
    for (enum sw_webhook_type type = 0; type < SW_WEBHOOK_TYPE_COUNT; type++)
        is_current &= sw_monotonic_ms() - paths->known[type].read_ms < SW_PATHS_STALE_MS;
    pthread_mutex_unlock(&paths->lock);

    if (!is_current)
        return sw_reply_text(reply, SW_HTTP_UNAVAILABLE,
                             "sliceward cannot read its webhook configurations");
    return sw_reply_text(reply, SW_HTTP_OK, "ok");
}
