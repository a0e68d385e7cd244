#include "server/callers/secret_paths.h"

#include <openssl/rand.h>

#include "server/callers/peers.h"
#include "shared/http/metrics.h"
#include "shared/os/clock.h"
#include "shared/os/log.h"

enum {
    POLL_MS = 2000,
    SETTLE_MS = 3000, /* every instance must have seen a path before it is replaced */
    LIFETIME_MS = 10 * 60 * 1000,
    SECRET_BYTES = 16,
    TRIES = 8, /* instances that start together all write paths and caBundle */
};

static const struct sw_metric plain_paths = {
    "sliceward_webhooks_without_secret",
    SW_GAUGE,
    "Webhooks whose path holds no secret, so that anyone can call it.",
    NULL,
};

/* What the rotator keeps about one configuration. */
struct rotation {
    struct sw_secret_paths *paths;
    enum sw_webhook_type type;
    struct sw_object_editor editor;
    int64_t read_ms; /* 0 before the first read */
    bool may_have_leaked;
    size_t without_secret;
};

/* The webhooks that call a Service. One that has a URL is left as it is. */
struct census {
    const char *namespace, *service; /* NULL if there are none */
    size_t without_secret, without_path;
};

/* Returns NULL unless it is an object, to which a path can be added. */
static struct json_object *service_of(const struct sw_json *webhook)
{
    struct json_object *service = sw_json_get(SW_JSON_AT(webhook, "clientConfig"), "service").value;

    return json_object_is_type(service, json_type_object) ? service : NULL;
}

static struct census take_census(struct json_object *configuration)
{
    struct census census = {0};

    SW_JSON_ITEMS (webhook, SW_JSON_AT(SW_JSON_LENIENT(configuration), "webhooks")) {
        const struct sw_json *service = SW_JSON_LENIENT(service_of(&webhook));
        const char *path = sw_json_text(service, "path");

        if (!service->value)
            continue;
        census.namespace = sw_json_text(service, "namespace");
        census.service = sw_json_text(service, "name");
        if (!strstr(path, SW_LOG_SECRET_MARK))
            census.without_secret++;
        if (!sw_is_set(path))
            census.without_path++;
    }
    return census;
}

static bool write_path(struct rotation *rotation, const char *path, bool forget_others,
                       struct sw_error *err)
{
    struct sw_object_editor *editor = &rotation->editor;

    SW_JSON_ITEMS (webhook, SW_JSON_AT(SW_JSON_LENIENT(editor->json), "webhooks"))
        if (service_of(&webhook))
            sw_json_set_text(service_of(&webhook), "path", path);
    if (!sw_editor_write(editor, err))
        return false;
    sw_secret_paths_record(rotation->paths, rotation->type, editor->json, forget_others);
    sw_log(SW_LOG_INFO, "set the path %s in %s %s", path, editor->plural, editor->key);
    return true;
}

static bool write_secret(struct rotation *rotation, bool forget_others, struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf path = {0};
    unsigned char secret[SECRET_BYTES];

    if (RAND_bytes(secret, sizeof secret) != 1)
        return sw_fail(err, "OpenSSL could not make a secret");
    sw_buf_printf(&path, "%s" SW_LOG_SECRET_MARK, sw_webhook_types[rotation->type].plain_path);
    for (size_t i = 0; i < sizeof secret; i++)
        sw_buf_printf(&path, "%02x", secret[i]);
    if (!write_path(rotation, path.data, forget_others, err))
        return false;
    rotation->may_have_leaked = false;
    return true;
}

static int64_t age_ms(const struct rotation *rotation)
{
    struct sw_secret_paths *paths = rotation->paths;

    pthread_mutex_lock(&paths->lock);
    int64_t changed_ms = paths->known[rotation->type].list.changed_ms;
    pthread_mutex_unlock(&paths->lock);
    return sw_monotonic_ms() - changed_ms;
}

static bool replace_paths_if_due(struct rotation *rotation, struct sw_error *err)
{
    const struct sw_object_editor *editor = &rotation->editor;
    const struct census census = take_census(editor->json);
    struct sw_error obstacle = {0};

    if (!census.service || (census.without_secret == 0 && !rotation->may_have_leaked &&
                            age_ms(rotation) < LIFETIME_MS))
        return true;

    enum sw_peers peers =
        sw_peers_survey(editor->kube, editor->task, census.namespace, census.service, &obstacle);
    if (peers == SW_PEERS_NONE_READY)
        return write_secret(rotation, !atomic_load(&rotation->paths->is_ready), err);
    if (peers == SW_PEERS_ALL_FOLLOW)
        return age_ms(rotation) < SETTLE_MS || write_secret(rotation, false, err);
    if (peers == SW_PEERS_SOME_PLAIN && census.without_path > 0)
        return write_path(rotation, sw_webhook_types[rotation->type].plain_path, false, err);

    if (sw_task_wait(editor->task, 0))
        sw_log_limited(SW_LOG_WARNING, "path rotation", "the webhooks get no new secret yet: %s",
                       obstacle.message);
    return true;
}

/* Server-side apply refuses to change a field that another manager owns. If we owned the paths, a
 * Helm rollback to plain ones would fail halfway. The API server makes every writer an owner, so
 * giving that up takes a second write. */
static bool disown_fields(struct sw_object_editor *editor, struct sw_error *err)
{
    const struct sw_json *root = SW_JSON_LENIENT(editor->json);
    const struct sw_json metadata = sw_json_get(root, "metadata");
    const struct sw_json managers = sw_json_get(&metadata, "managedFields");

    SW_JSON_ITEMS (manager, &managers) {
        if (sw_streq(sw_json_text(&manager, "manager"), SW_USER_AGENT) &&
            sw_streq(sw_json_text(&manager, "operation"), "Update")) {
            json_object_array_del_idx(managers.value, manager.index, 1);
            return sw_editor_write(editor, err);
        }
    }
    return true;
}

/* Returns whether the configuration could be read. */
static bool try_rotation(struct rotation *rotation, struct sw_error *err)
{
    if (!sw_secret_paths_read(rotation->paths, rotation->type, &rotation->editor, err))
        return false;

    /* Calls may have failed before this instance started, or while it was paused or cut off. */
    int64_t now_ms = sw_monotonic_ms();
    if (rotation->read_ms == 0 || now_ms - rotation->read_ms > SW_PATHS_STALE_MS)
        rotation->may_have_leaked = true;
    rotation->read_ms = now_ms;

    rotation->without_secret = take_census(rotation->editor.json).without_secret;
    if (replace_paths_if_due(rotation, err)) {
        rotation->without_secret = take_census(rotation->editor.json).without_secret;
        disown_fields(&rotation->editor, err);
    }
    return true;
}

static bool rotate(struct rotation *rotation)
{
    struct sw_error err;
    bool was_read = false;

    for (int tries = 0; tries < TRIES; tries++) {
        err = (struct sw_error){0};
        was_read = try_rotation(rotation, &err);
        if (rotation->editor.status != SW_HTTP_CONFLICT)
            break;
    }
    sw_editor_report(&rotation->editor, &err, "get and update on it");
    sw_editor_done(&rotation->editor);
    return was_read;
}

void sw_path_rotator_run(const struct sw_task *task, void *context)
{
    struct sw_secret_paths *paths = context;
    struct rotation rotations[SW_WEBHOOK_TYPE_COUNT];

    for (enum sw_webhook_type type = 0; type < SW_WEBHOOK_TYPE_COUNT; type++) {
        rotations[type] = (struct rotation){
            .paths = paths, .type = type, .editor = sw_secret_paths_editor(paths, type)};
        rotations[type].editor.task = task;
    }
    do {
        bool were_read = true;
        size_t without_secret = 0;

        for (enum sw_webhook_type type = 0; type < SW_WEBHOOK_TYPE_COUNT; type++) {
            were_read &= rotate(&rotations[type]);
            without_secret += rotations[type].without_secret;
        }
        if (were_read) {
            sw_metric_set(&plain_paths, NULL, (double)without_secret);
            atomic_store(&paths->is_ready, true);
        }
    } while (sw_task_wait(task, POLL_MS));
}
