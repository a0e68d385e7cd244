#include "shared/cache/reflector.h"

#include <inttypes.h>
#include <malloc.h>
#include <sys/random.h>

#include "shared/cache/list.h"
#include "shared/codec/mechanisms.h"
#include "shared/json/stored.h"
#include "shared/os/clock.h"
#include "shared/os/log.h"

#define MAX_EVENT_BYTES (16 * SW_MIB)

enum {
    FIRST_BACKOFF_MS = 400,
    MAX_BACKOFF_MS = 15000,
    UNREACHABLE_BACKOFF_MS = 1000, /* a server that is not there cannot be overloaded */
    ABSENT_KIND_POLL_MS = 5000, /* asking for a kind that is not served costs the server nothing */
    HEALTHY_WATCH_MS = 1000,    /* a watch that ends sooner, with nothing in it, has failed */
    SILENCE_MS = 150000,        /* bookmarks come each minute, unless the whole cluster is quiet */
    PENDING_POLL_MS = 10,       /* these two are for a kind that another one has to call for */
    UNNEEDED_POLL_MS = 500,
    LASTING_REFUSALS = 3, /* an API server that is starting forbids everything for a moment */
    WATCH_SECONDS = 300,
    WATCH_GRACE_SECONDS = 30,
};

struct state {
    const struct sw_reflector *reflector;
    const struct sw_task *task;
    struct sw_buf version;          /* where to watch from; empty when a list is due */
    const sw_renamed_keys *renamed; /* those that the last list was decoded with */
    struct sw_buf namespace;        /* the one that it was of; empty for all */
    struct sw_buf line;
    size_t events;
    struct sw_error err;

    int64_t backoff_ms, retry_after_ms;
    size_t failures; /* in a row, with one status */
    long failed_status;
    bool reported;
};

/* It does not use random(), which would give every instance the same numbers. */
static int64_t random_below(int64_t bound)
{
    uint32_t number = 0;

    return getrandom(&number, sizeof number, GRND_NONBLOCK) > 0 ? number % bound : 0;
}

/* Logs a failure when it begins or changes, not each time that it repeats. */
static void note_failure(struct state *state, const struct sw_response *response)
{
    enum sw_kind kind = state->reflector->kind;
    const char *plural = sw_kinds[kind].plural;

    if (state->failed_status != response->status) {
        state->failures = 0;
        state->backoff_ms = 0;
    }
    state->failures++;
    state->failed_status = response->status;
    state->retry_after_ms = SW_MIN(response->retry_after_seconds, SW_MINUTE) * 1000;

    if (state->failures != (response->status == SW_HTTP_FORBIDDEN ? LASTING_REFUSALS : 1) ||
        !sw_task_wait(state->task, 0))
        return;
    state->reported = true;

    if (response->status == SW_HTTP_NOT_FOUND && sw_kinds[kind].use == SW_USE_TO_PUBLISH)
        sw_log(SW_LOG_WARNING,
               "no %s are published until their CRD exists: kubectl apply -f manifests/crds/",
               plural);
    else if (response->status == SW_HTTP_NOT_FOUND && sw_kinds[kind].use != SW_USE_ALWAYS)
        sw_log(SW_LOG_INFO, "this cluster serves no %s", plural);
    else if (response->status == SW_HTTP_FORBIDDEN &&
             (sw_kinds[kind].use == SW_USE_FOR_POOLS || sw_kinds[kind].use == SW_USE_TO_PLAN))
        sw_log(SW_LOG_WARNING, "%s; continuing without them until you grant list and watch",
               state->err.message);
    else if (response->status == SW_HTTP_FORBIDDEN)
        sw_log(SW_LOG_ERROR, "%s; grant get, list and watch on %s", state->err.message, plural);
    else
        sw_log(sw_kinds[kind].use == SW_USE_ALWAYS ? SW_LOG_ERROR : SW_LOG_WARNING,
               "%s; trying again", state->err.message);
}

static void note_success(struct state *state)
{
    if (state->reported)
        sw_log(SW_LOG_INFO, "reading %s again", sw_kinds[state->reflector->kind].plural);
    state->reported = false;
    state->failures = 0;
}

/* Has the config renamed a sharing mechanism since the cache's objects were decoded, or has the
 * GPU Operator moved to another namespace? */
static bool is_obsolete(void *context)
{
    const struct state *state = context;

    if (state->renamed != sw_renamed_keys_get())
        return true;
    if (state->namespace.length == 0)
        return false;

    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(state->reflector->cache);
    return !sw_streq(state->namespace.data, sw_kind_namespace(cluster, state->reflector->kind));
}

/* Waits until the kind is needed, and notes its namespace. Returns false if the task stops. */
static bool wait_until_needed(struct state *state)
{
    const struct sw_reflector *reflector = state->reflector;

    for (;;) {
        const struct sw_cluster_state *cluster = sw_cache_state(reflector->cache);
        enum sw_need need = sw_kind_need(cluster, reflector->kind);
        bool is_noted = cluster->access[reflector->kind] == SW_ACCESS_ABSENT;

        sw_buf_set(&state->namespace, sw_kind_namespace(cluster, reflector->kind));
        sw_unref(cluster);
        if (need == SW_NEEDED)
            return true;
        if (need == SW_NOT_NEEDED && !is_noted) {
            sw_cache_forget(reflector->cache, reflector->kind);
            sw_cache_set_access(reflector->cache, reflector->kind, SW_ACCESS_ABSENT);
        }
        if (!sw_task_wait(state->task, need == SW_NOT_NEEDED ? UNNEEDED_POLL_MS : PENDING_POLL_MS))
            return false;
    }
}

/* What we know of a kind outlasts an API server that is away or starting. */
static void note_access(const struct state *state, enum sw_access access)
{
    const struct sw_reflector *reflector = state->reflector;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(reflector->cache);

    if (access == SW_ACCESS_ABSENT || cluster->access[reflector->kind] == SW_ACCESS_PENDING ||
        (access == SW_ACCESS_FORBIDDEN && state->failures >= LASTING_REFUSALS))
        sw_cache_set_access(reflector->cache, reflector->kind, access);
}

static bool list(struct state *state)
{
    const struct sw_reflector *reflector = state->reflector;
    const sw_renamed_keys *renamed = sw_renamed_keys_get();
    SW_CLEANUP(sw_listing_done)
    struct sw_listing listing = {.cache = is_obsolete(state) ? NULL : reflector->cache,
                                 .namespace = state->namespace.data};

    if (!sw_kube_list(reflector->kube, reflector->kind, state->task, &listing, &state->err)) {
        if (listing.response.status == SW_HTTP_NOT_FOUND &&
            sw_kinds[reflector->kind].use != SW_USE_ALWAYS)
            sw_cache_forget(reflector->cache, reflector->kind);
        note_failure(state, &listing.response);
        note_access(state, sw_listing_failure(&listing));
        return false;
    }
    sw_cache_replace(reflector->cache, reflector->kind, &listing.objects);
    sw_cache_set_access(reflector->cache, reflector->kind, SW_ACCESS_READ);
    sw_buf_set(&state->version, listing.version);
    state->renamed = renamed;
    sw_cache_touch(reflector->cache, reflector->kind);
    return true;
}

/* An object that can no longer be read is dropped, so that no verdict rests on its old version. */
static void apply(const struct state *state, const struct sw_json *object, bool deleted)
{
    const struct sw_reflector *reflector = state->reflector;
    SW_AUTO_UNREF const void *decoded =
        deleted ? NULL : sw_kube_decode(reflector->kind, object->value, &(struct sw_error){0});

    if (decoded) {
        sw_cache_put(reflector->cache, reflector->kind, decoded);
        return;
    }

    SW_AUTO_BUF struct sw_buf key = {0};
    const struct sw_json metadata = sw_json_get(SW_JSON_LENIENT(object->value), "metadata");
    if (sw_kinds[reflector->kind].namespaced)
        sw_buf_printf(&key, "%s/", sw_json_text(&metadata, "namespace"));
    sw_buf_add(&key, sw_json_text(&metadata, "name"));
    sw_cache_remove(reflector->cache, reflector->kind, key.data);
}

static struct json_object *pick_event(const struct sw_buf *line,
                                      const struct sw_field_mask *members, struct sw_error *err)
{
    /* The object of an ERROR is a Status. */
    const struct sw_field_mask *object =
        SW_MASK({.key = "code"}, {.key = "message"}, {.members = members});
    const struct sw_field_mask *mask =
        SW_MASK({.key = "type"}, {.key = "object", .members = object});

    return sw_json_pick_stored(line->data, line->length, mask, SW_KUBE_MAX_VALUES, err);
}

/* Returns false if the watch cannot go on. A new list then makes up for what was missed. */
static bool handle_event(struct state *state)
{
    const struct sw_kind_info *kind = &sw_kinds[state->reflector->kind];
    SW_AUTO_JSON struct json_object *event = pick_event(&state->line, kind->mask, &state->err);
    const struct sw_json root = sw_json_root(event, &state->err);
    const struct sw_json object = sw_json_get(&root, "object");
    const char *type = sw_json_required_text(&root, "type");

    if (sw_streq(type, "ERROR")) {
        if (sw_json_count_or(&object, "code", 0) != SW_HTTP_GONE)
            sw_fail(&state->err, "the API server reported: %s", sw_json_text(&object, "message"));
        return false;
    }

    const char *version = sw_json_required_text(SW_JSON_AT(&object, "metadata"), "resourceVersion");
    if (sw_failed(&state->err))
        return false;
    if (!sw_streq(type, "BOOKMARK"))
        apply(state, &object, sw_streq(type, "DELETED"));
    sw_buf_set(&state->version, version);
    sw_cache_touch(state->reflector->cache, state->reflector->kind);
    state->events++;
    note_success(state);
    return true;
}

/* Events are lines, split anywhere across chunks. */
static bool on_bytes(void *context, const char *bytes, size_t length)
{
    struct state *state = context;

    while (length > 0) {
        const char *newline = memchr(bytes, '\n', length);
        size_t taken = newline ? (size_t)(newline - bytes) + 1 : length;

        sw_buf_append(&state->line, bytes, taken);
        bytes += taken;
        length -= taken;

        bool ok = state->line.length <= MAX_EVENT_BYTES ||
                  sw_fail(&state->err, "an event is over 16 MiB");
        if (!ok || (newline && state->line.length > 1 && !handle_event(state))) {
            sw_buf_set(&state->version, "");
            return false;
        }
        if (newline)
            sw_buf_truncate(&state->line, 0);
    }
    return true;
}

/* Returns whether the next attempt may follow at once. */
static bool watch(struct state *state)
{
    const struct sw_reflector *reflector = state->reflector;
    int64_t seconds = WATCH_SECONDS + random_below(WATCH_SECONDS);
    int64_t started_ms = sw_monotonic_ms();
    SW_AUTO_RESPONSE struct sw_response response = {0};
    SW_AUTO_BUF struct sw_buf path = {0};

    sw_kube_add_collection(reflector->kube, &path, reflector->kind, sw_buf_text(&state->namespace));
    sw_buf_printf(
        &path,
        "?watch=1&allowWatchBookmarks=true&timeoutSeconds=%" PRId64 "&resourceVersion=", seconds);
    sw_buf_add_url_encoded(&path, state->version.data);
    sw_buf_done(&state->line);
    state->events = 0;

    int64_t silence_ms = reflector->silence_ms > 0 ? reflector->silence_ms : SILENCE_MS;
    const struct sw_call call = {
        .path = path.data,
        .timeout_ms = (seconds + WATCH_GRACE_SECONDS) * 1000,
        .silence_ms = silence_ms,
        .task = state->task,
        .stream = on_bytes,
        .is_obsolete = is_obsolete,
        .context = state,
    };
    bool ended_well =
        sw_kube_call(reflector->kube, &call, &response, &state->err) && !sw_failed(&state->err);

    if (is_obsolete(state)) {
        sw_buf_set(&state->version, "");
        return true;
    }

    /* A watch from a version in the future, as after etcd is restored, gets no events. A proxy may
     * end each watch before our silence limit does, so count the silence across watches. */
    if (sw_cache_age_ms(reflector->cache, reflector->kind) > silence_ms)
        sw_buf_set(&state->version, "");
    if (response.went_silent || response.status == SW_HTTP_GONE ||
        response.status == SW_HTTP_NOT_FOUND) {
        sw_buf_set(&state->version, "");
    } else if (!ended_well) {
        sw_error_prefix(&state->err, "cannot watch %s", sw_kinds[reflector->kind].plural);
        note_failure(state, &response);
        /* Being refused the watch must not freeze the cache, so keep listing. */
        if (response.status == SW_HTTP_FORBIDDEN)
            sw_buf_set(&state->version, "");
        return false;
    }
    return state->events > 0 || response.went_silent ||
           sw_monotonic_ms() - started_ms >= HEALTHY_WATCH_MS;
}

/* Doubles the wait, and adds up to as much again at random, so that instances do not retry
 * together. */
static int64_t next_backoff_ms(struct state *state)
{
    int64_t first_ms = state->reflector->first_backoff_ms > 0 ? state->reflector->first_backoff_ms
                                                              : FIRST_BACKOFF_MS;
    int64_t most_ms = MAX_BACKOFF_MS;

    if (state->failures > 0 && state->failed_status == 0)
        most_ms = UNREACHABLE_BACKOFF_MS;
    else if (state->failures > 0 && state->failed_status == SW_HTTP_NOT_FOUND)
        most_ms = ABSENT_KIND_POLL_MS / 2;
    state->backoff_ms = SW_MIN(SW_MAX(state->backoff_ms * 2, first_ms), most_ms);

    int64_t wait_ms = state->backoff_ms + random_below(state->backoff_ms);
    return SW_MAX(wait_ms, state->retry_after_ms);
}

void sw_reflector_run(const struct sw_task *task, void *context)
{
    struct state state = {.reflector = context, .task = task, .renamed = sw_renamed_keys_get()};
    bool healthy;

    do {
        if (state.version.length == 0 && !wait_until_needed(&state))
            break;

        int64_t started_ms = sw_monotonic_ms();

        state.err = (struct sw_error){0};
        state.retry_after_ms = 0;
        if (state.version.length == 0 && list(&state)) {
            malloc_trim(0);
            if (state.failed_status != SW_HTTP_FORBIDDEN)
                note_success(&state);
        }
        healthy = state.version.length > 0 && watch(&state);
        /* A watch that failed only after a long time starts the backoff afresh too. */
        if (healthy || (state.version.length > 0 &&
                        sw_monotonic_ms() - started_ms > 2 * (int64_t)MAX_BACKOFF_MS))
            state.backoff_ms = 0;
    } while (sw_task_wait(task, healthy ? 0 : next_backoff_ms(&state)));

    sw_buf_done(&state.version);
    sw_buf_done(&state.namespace);
    sw_buf_done(&state.line);
}
