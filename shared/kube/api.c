#include "shared/kube/api.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/json/stored.h"
#include "shared/kube/credentials.h"
#include "shared/os/clock.h"
#include "shared/os/log.h"
#include "shared/os/shared_ref.h"

enum {
    PLUGIN_RETRY_MS = 5000, /* after it has failed */
    MAX_STATUS_VALUES = 10000,
};

struct sw_kube {
    struct sw_client *client;
    struct sw_shared_ref credentials;
    pthread_mutex_t renewing;   /* so that a plugin runs once, not once for each thread */
    int64_t plugin_retry_at_ms; /* under that lock */
    atomic_size_t versions[SW_KIND_COUNT];
};

struct sw_kube *sw_kube_new(const struct sw_rest_config *config, struct sw_error *err)
{
    SW_AUTO_UNREF const struct sw_credentials *credentials =
        sw_credentials_read(config, sw_now(), err);
    if (!credentials)
        return NULL;

    struct sw_kube *kube = sw_calloc(1, sizeof *kube);
    kube->client = sw_client_new();
    sw_shared_ref_set(&kube->credentials, credentials);
    pthread_mutex_init(&kube->renewing, NULL);
    return kube;
}

void sw_kube_free(struct sw_kube *kube)
{
    if (!kube)
        return;
    sw_client_free(kube->client);
    sw_shared_ref_done(&kube->credentials);
    pthread_mutex_destroy(&kube->renewing);
    free(kube);
}

/* Drops the caller's reference, and returns one to the newest credentials. If renewal fails, those
 * are the old ones, which may still work. A plugin can take minutes, so no thread waits for
 * another's. */
static const struct sw_credentials *renew(struct sw_kube *kube, const struct sw_credentials *old)
{
    bool runs_plugin = sw_is_set(old->config->exec.command);
    struct sw_error err = {0};

    if (!runs_plugin)
        pthread_mutex_lock(&kube->renewing);
    else if (pthread_mutex_trylock(&kube->renewing) != 0)
        return old;

    SW_AUTO_UNREF const struct sw_credentials *current = sw_shared_ref_get(&kube->credentials);
    SW_AUTO_UNREF const struct sw_credentials *fresh =
        current == old && sw_monotonic_ms() >= kube->plugin_retry_at_ms
            ? sw_credentials_read(old->config, sw_now(), &err)
            : NULL;
    if (fresh)
        sw_shared_ref_set(&kube->credentials, fresh);
    if (runs_plugin && sw_failed(&err))
        kube->plugin_retry_at_ms = sw_monotonic_ms() + PLUGIN_RETRY_MS;
    pthread_mutex_unlock(&kube->renewing);

    if (sw_failed(&err))
        sw_log_limited(SW_LOG_WARNING, "credentials", "cannot renew the credentials: %s",
                       err.message);
    sw_unref(old);
    return sw_shared_ref_get(&kube->credentials);
}

/* Returns NULL if the body is not JSON. The 404 for a kind that has no CRD is plain text. */
static struct json_object *parse_status(const struct sw_response *response)
{
    return sw_json_parse(sw_buf_text(&response->body), response->body.length, MAX_STATUS_VALUES,
                         &(struct sw_error){0});
}

static bool fail_with_status(const struct sw_response *response, struct sw_error *err)
{
    SW_AUTO_JSON struct json_object *status = parse_status(response);
    const char *message = sw_json_text(SW_JSON_LENIENT(status), "message");

    return sw_fail(err, "the API server answered %ld%s%s", response->status,
                   sw_is_set(message) ? ": " : "", message);
}

bool sw_kube_call(struct sw_kube *kube, const struct sw_call *call, struct sw_response *response,
                  struct sw_error *err)
{
    SW_AUTO_UNREF const struct sw_credentials *credentials = sw_shared_ref_get(&kube->credentials);

    if (sw_now() >= credentials->expires)
        credentials = renew(kube, credentials);

    bool answered = sw_client_call(kube->client, &credentials->endpoint, call, response, err);
    if (answered && response->status == SW_HTTP_UNAUTHORIZED) {
        credentials = renew(kube, credentials);
        answered = sw_client_call(kube->client, &credentials->endpoint, call, response, err);
    }
    return answered && (response->status / 100 == 2 || fail_with_status(response, err));
}

/* The Status has no reason of its own for RBAC. But among the answers with status 403, a webhook's
 * has no details, a policy's has causes, and a quota's names the object to be created, which RBAC
 * refuses before it has read the name. A built-in admission plugin that refuses an update does look
 * like RBAC, so always log the server's message beside the advice. */
enum sw_refusal sw_kube_refusal(const struct sw_call *call, const struct sw_response *response)
{
    if (response->status != SW_HTTP_FORBIDDEN && response->status != SW_HTTP_UNPROCESSABLE)
        return SW_REFUSAL_OTHER;

    SW_AUTO_JSON struct json_object *status = parse_status(response);
    const struct sw_json *root = SW_JSON_LENIENT(status);
    const struct sw_json details = sw_json_get(root, "details");
    const struct sw_json causes = sw_json_get(&details, "causes");

    SW_JSON_ITEMS (cause, &causes) {
        if (sw_streq(sw_json_text(&cause, "reason"), "NamespaceTerminating"))
            return SW_REFUSAL_NAMESPACE_TERMINATING;
        if (sw_streq(sw_json_text(&cause, "field"), "metadata.uid"))
            return SW_REFUSAL_OBJECT_REPLACED;
    }

    bool creates = call->method && sw_streq(call->method, "POST");
    bool is_admission =
        !details.value || causes.value || (creates && sw_is_set(sw_json_text(&details, "name")));
    return sw_streq(sw_json_text(root, "reason"), "Forbidden") && !is_admission
               ? SW_REFUSAL_NO_PERMISSION
               : SW_REFUSAL_OTHER;
}

/* A name such as ".." would be read as a step in the path, so it becomes one that nothing has. */
static void add_segment(struct sw_buf *path, const char *name)
{
    sw_buf_add(path, "/");
    sw_buf_add_url_encoded(path, sw_has_only(name, ".") ? "-" : name);
}

void sw_kube_add_collection(const struct sw_kube *kube, struct sw_buf *path, enum sw_kind kind,
                            const char *namespace)
{
    const char *version = sw_kinds[kind].api_versions[atomic_load(&kube->versions[kind])];

    sw_buf_printf(path, "/%s/%s", strchr(version, '/') ? "apis" : "api", version);
    if (sw_is_set(namespace)) {
        add_segment(path, "namespaces");
        add_segment(path, namespace);
    }
    add_segment(path, sw_kinds[kind].plural);
}

void sw_kube_add_object(const struct sw_kube *kube, struct sw_buf *path, enum sw_kind kind,
                        const char *key)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const char *slash = sw_kinds[kind].namespaced ? strchr(key, '/') : NULL;

    sw_kube_add_collection(kube, path, kind,
                           slash ? sw_arena_slice(&scratch, key, (size_t)(slash - key)) : "");
    add_segment(path, slash ? slash + 1 : key);
}

bool sw_kube_try_next_version(struct sw_kube *kube, enum sw_kind kind)
{
    size_t next = atomic_load(&kube->versions[kind]) + 1;
    bool exists = sw_kinds[kind].api_versions[next] != NULL;

    atomic_store(&kube->versions[kind], exists ? next : 0);
    return exists;
}

static enum sw_fetched fetch(void *context, enum sw_kind kind, const char *key, int64_t timeout_ms,
                             const void **object, struct sw_error *err)
{
    SW_AUTO_RESPONSE struct sw_response response = {0};
    SW_AUTO_BUF struct sw_buf path = {0};

    *object = NULL;
    sw_kube_add_object(context, &path, kind, key);
    if (sw_kube_call(context,
                     &(struct sw_call){.path = path.data,
                                       .timeout_ms = timeout_ms,
                                       .deadline_ms = sw_monotonic_ms() + timeout_ms},
                     &response, err)) {
        SW_AUTO_JSON struct json_object *json =
            sw_json_pick_stored(sw_buf_text(&response.body), response.body.length,
                                sw_kinds[kind].mask, SW_KUBE_MAX_VALUES, err);
        const struct sw_json root = sw_json_root(json, err);

        *object = sw_decode_stored(kind, &root, "");
    }
    if (*object || response.status == SW_HTTP_NOT_FOUND)
        return SW_FETCH_ANSWERED;
    sw_error_prefix(err, "cannot read %s %s", sw_kinds[kind].name, key);
    return response.status == SW_HTTP_FORBIDDEN ? SW_FETCH_FORBIDDEN : SW_FETCH_FAILED;
}

struct sw_fetcher sw_kube_fetcher(struct sw_kube *kube)
{
    return (struct sw_fetcher){fetch, kube};
}
