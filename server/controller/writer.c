#include "server/controller/writer.h"

#include "shared/http/metrics.h"
#include "shared/os/clock.h"
#include "shared/os/log.h"

enum {
    WRITE_TIMEOUT_MS = 15000,
    WRITES_PER_PASS = 200, /* then the changes are worked out again, from newer inputs */
    RETRY_MS = 30000,      /* before the same write is tried again, whether or not it worked */
    FAILURE_PAUSE_MS = 3000,
    FAILURES_BEFORE_PAUSE = 5,
};

static const struct sw_metric writes_total = {
    "sliceward_writes_total",
    SW_COUNTER,
    "Changes that this instance has tried to publish.",
    SW_TEXTS("kind", "result"),
};

/* A write that was tried, and that the cache does not show yet. */
struct last_write {
    const char *seen_version;
    uint64_t content;
    int64_t until_ms;  /* the same write is not made again before this */
    int64_t failed_ms; /* 0 if it worked */
};

void sw_write_metrics_start(enum sw_kind kind)
{
    sw_metric_start(&writes_total, SW_TEXTS(sw_kinds[kind].name, "success"));
    sw_metric_start(&writes_total, SW_TEXTS(sw_kinds[kind].name, "failure"));
}

void sw_write_state_reset(struct sw_write_state *state)
{
    sw_arena_done(&state->arena);
    state->last_writes = (struct sw_map){0};
    sw_pruned_fields_done(&state->pruned);
}

bool sw_pruned_fields_expire(struct sw_write_state *state)
{
    if (state->pruned.paths.count == 0 || sw_monotonic_ms() < state->pruned_until_ms)
        return false;
    sw_pruned_fields_done(&state->pruned);
    return true;
}

bool sw_writes_are_paused(const struct sw_write_state *state)
{
    return sw_monotonic_ms() < state->paused_until_ms;
}

/* One more change than a pass can handle tells us whether any are left. */
size_t sw_changes_wanted(const struct sw_write_state *state)
{
    return WRITES_PER_PASS + state->last_writes.count + 1;
}

static bool send_write(struct sw_writer *writer, const char *method, const struct sw_buf *path,
                       const char *content_type, const char *body)
{
    const struct sw_call call = {.method = method,
                                 .path = path->data,
                                 .content_type = content_type,
                                 .body = body,
                                 .timeout_ms = WRITE_TIMEOUT_MS,
                                 .task = writer->task,
                                 .deadline_ms = sw_lease_deadline_ms(writer->lease)};

    bool written = sw_kube_call(writer->kube, &call, &writer->response, &writer->err);
    writer->refusal = sw_kube_refusal(&call, &writer->response);
    return written;
}

static bool send_event(struct sw_writer *writer, const struct sw_change *change)
{
    SW_AUTO_BUF struct sw_buf path = {0};

    sw_buf_add(&path, "/apis/events.k8s.io/v1/namespaces/");
    sw_buf_add_url_encoded(&path, change->namespace);
    sw_buf_add(&path, "/events");
    return send_write(writer, "POST", &path, "application/json", change->event) ||
           writer->response.status == SW_HTTP_CONFLICT;
}

static bool apply_change(struct sw_writer *writer, const struct sw_change *change)
{
    SW_AUTO_BUF struct sw_buf collection = {0};
    SW_AUTO_BUF struct sw_buf path = {0};

    sw_kube_add_collection(writer->kube, &collection, change->kind, change->namespace);
    sw_kube_add_object(writer->kube, &path, change->kind, change->key);
    if (change->what == SW_CHANGE_NOTIFY && !send_event(writer, change))
        return false;
    if (change->what == SW_CHANGE_PATCH || change->what == SW_CHANGE_NOTIFY)
        return send_write(writer, "PATCH", &path, "application/merge-patch+json", change->body);
    if (change->what == SW_CHANGE_DELETE)
        return send_write(writer, "DELETE", &path, "application/json", change->body);

    /* The API server drops a status that comes with a new object. */
    if (change->what == SW_CHANGE_CREATE &&
        !send_write(writer, "POST", &collection, "application/json", change->body))
        return false;
    sw_buf_add(&path, "/status");
    return send_write(writer, "PATCH", &path, "application/json-patch+json", change->status);
}

static void pause_kind(struct sw_write_state *state, const struct sw_response *response)
{
    state->paused_until_ms =
        sw_monotonic_ms() +
        SW_MAX(FAILURE_PAUSE_MS, SW_MIN(response->retry_after_seconds, SW_MINUTE) * 1000);
    state->failures = 0;
}

/* Returns true if the object itself may be the cause, so that its next try has to wait. */
static bool handle_failure(struct sw_write_state *state, const struct sw_writer *writer,
                           const struct sw_change *change)
{
    long status = writer->response.status;

    /* The object or its namespace was deleted or created meanwhile. The watch will show that. */
    if (status == SW_HTTP_NOT_FOUND || status == SW_HTTP_CONFLICT ||
        writer->refusal == SW_REFUSAL_OBJECT_REPLACED ||
        writer->refusal == SW_REFUSAL_NAMESPACE_TERMINATING || !sw_task_wait(writer->task, 0))
        return true;

    bool lacks_permission = writer->refusal == SW_REFUSAL_NO_PERMISSION;
    if (!lacks_permission)
        sw_log_limited(SW_LOG_WARNING, state->permissions, "cannot publish to %s %s: %s",
                       sw_kinds[change->kind].name, change->key, writer->err.message);
    else if (!state->forbidden)
        sw_log(SW_LOG_ERROR, "cannot publish %s: %s; grant %s", writer->subject,
               writer->err.message, state->permissions);
    state->forbidden |= lacks_permission;

    bool servers_fault =
        status == 0 || status == SW_HTTP_TOO_MANY_REQUESTS || status == SW_HTTP_UNAUTHORIZED;
    if (servers_fault || ++state->failures >= FAILURES_BEFORE_PAUSE)
        pause_kind(state, &writer->response);
    return !servers_fault;
}

/* A new object's status holds the current time, so it is left out of the hash. */
static uint64_t content_of(const struct sw_change *change)
{
    return sw_hash(change->body) ^ (change->what == SW_CHANGE_CREATE ? 0 : sw_hash(change->status));
}

static void remember(struct sw_map *last_writes, struct sw_arena *arena, const char *key,
                     struct last_write last_write)
{
    last_write.seen_version = sw_arena_text(arena, last_write.seen_version);
    sw_map_set(last_writes, arena, sw_arena_text(arena, key),
               sw_arena_copy(arena, &last_write, 1, sizeof last_write));
}

struct queued {
    const struct sw_change *change;
    const struct last_write *last_write; /* may be NULL */
};
typedef SW_LIST(struct queued) write_queue;

static int compare_queued(const void *left, const void *right)
{
    const struct queued *a = left, *b = right;
    int64_t a_ms = a->last_write ? a->last_write->failed_ms : 0,
            b_ms = b->last_write ? b->last_write->failed_ms : 0;

    if (a_ms != b_ms)
        return a_ms < b_ms ? -1 : 1;
    return a->change < b->change ? -1 : 1;
}

/* Objects whose last write failed go to the back, so that they cannot hold up the others. */
static write_queue queue_changes(const struct sw_write_state *state, const sw_changes *changes,
                                 struct sw_arena *arena)
{
    write_queue queue = {0};

    SW_EACH (change, *changes)
        *SW_PUSH(arena, queue) =
            (struct queued){change, sw_map_get(&state->last_writes, change->key)};
    SW_SORT(queue, compare_queued);
    return queue;
}

static bool was_just_tried(const struct queued *queued)
{
    return queued->last_write && sw_monotonic_ms() < queued->last_write->until_ms &&
           queued->last_write->content == content_of(queued->change) &&
           sw_streq(queued->last_write->seen_version, queued->change->seen_version);
}

/* Call it after a status was written. Returns true if the pruned fields have changed. */
static bool learn_pruned_fields(struct sw_write_state *state, const struct sw_buf *answer,
                                const struct sw_change *change)
{
    struct sw_error ignored = {0};
    SW_AUTO_JSON struct json_object *patch =
        sw_json_parse(change->status, strlen(change->status), SW_MAX_STATUS_VALUES, &ignored);
    SW_AUTO_JSON struct json_object *object =
        sw_json_parse(sw_buf_text(answer), answer->length, SW_MAX_STATUS_VALUES, &ignored);
    if (!patch || !object ||
        !sw_pruned_fields_learn(
            &state->pruned, json_object_object_get(json_object_array_get_idx(patch, 0), "value"),
            json_object_object_get(object, "status")))
        return false;

    SW_AUTO_BUF struct sw_buf paths = {0};
    SW_EACH (path, state->pruned.paths)
        sw_buf_printf(&paths, "%sstatus.%s", paths.length > 0 ? ", " : "", *path);
    if (paths.length > 0)
        sw_log(SW_LOG_WARNING,
               "the %s CRD is older than this release, and drops %s; apply this release's CRDs",
               sw_kinds[state->kind].name, sw_buf_text(&paths));
    state->pruned_until_ms = sw_monotonic_ms() + SW_HOUR * 1000;
    return true;
}

/* The result's `until_ms` is 0 if the write should be tried again as soon as possible. */
static struct last_write write_change(struct sw_write_state *state, struct sw_writer *writer,
                                      const struct sw_change *change)
{
    bool written = apply_change(writer, change);
    int64_t now_ms = sw_monotonic_ms();

    sw_metric_add(&writes_total,
                  SW_TEXTS(sw_kinds[state->kind].name, written ? "success" : "failure"), 1);
    if (written)
        state->failures = 0;

    bool waits = written || handle_failure(state, writer, change);
    return (struct last_write){change->seen_version, content_of(change),
                               waits ? now_ms + RETRY_MS : 0, written ? 0 : now_ms};
}

bool sw_write_changes(struct sw_write_state *state, struct sw_writer *writer,
                      const sw_changes *changes)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const write_queue queue = queue_changes(state, changes, &scratch);
    struct sw_arena arena = {0};
    struct sw_map last_writes = {0};
    size_t writes = 0;
    bool complete = true, is_outdated = false;

    /* One good write does not clear this, since another permission may still be missing. */
    state->forbidden &= changes->count > 0;
    SW_EACH (queued, queue) {
        const char *key = queued->change->key;

        if (was_just_tried(queued)) {
            remember(&last_writes, &arena, key, *queued->last_write);
        } else if (is_outdated || writes++ >= WRITES_PER_PASS || sw_writes_are_paused(state) ||
                   !sw_lease_is_held(writer->lease) ||
                   !sw_task_wait(writer->task, writer->gap_ms)) {
            complete = false;
            if (queued->last_write && queued->last_write->failed_ms > 0)
                remember(&last_writes, &arena, key, *queued->last_write);
        } else {
            const struct last_write last_write = write_change(state, writer, queued->change);

            /* The other changes were worked out with other pruned fields. */
            is_outdated = last_write.failed_ms == 0 && sw_is_set(queued->change->status) &&
                          learn_pruned_fields(state, &writer->response.body, queued->change);
            complete &= last_write.until_ms > 0 && !is_outdated;
            remember(&last_writes, &arena, key, last_write);
        }
    }
    sw_arena_done(&state->arena);
    state->arena = arena;
    state->last_writes = last_writes;
    return complete;
}
