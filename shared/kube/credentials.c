#include "shared/kube/credentials.h"

#include "shared/base/refcount.h"
#include "shared/json/reader.h"
#include "shared/os/file.h"

enum {
    REREAD_SECONDS = 60, /* the kubelet rotates a pod's token well before it expires */
    EXPIRY_MARGIN_SECONDS = 10,
    MAX_REPLY_VALUES = 1000,
};

static void credentials_done(void *object)
{
    sw_unref(((struct sw_credentials *)object)->config);
}

static bool run_plugin(struct sw_credentials *credentials, const struct sw_exec_plugin *plugin,
                       struct sw_error *err)
{
    struct sw_arena *arena = sw_refcount_arena(credentials);
    struct sw_endpoint *endpoint = &credentials->endpoint;
    SW_AUTO_BUF struct sw_buf output = {0};

    if (!sw_exec_run(plugin, &output, err))
        return false;

    SW_AUTO_JSON struct json_object *reply =
        sw_json_parse(sw_buf_text(&output), output.length, MAX_REPLY_VALUES, err);
    const struct sw_json root = sw_json_root(reply, err);
    const struct sw_json status = sw_json_get(&root, "status");
    int64_t expires = sw_json_time(&status, "expirationTimestamp");

    endpoint->token = sw_arena_text(arena, sw_json_text(&status, "token"));
    if (sw_is_set(sw_json_text(&status, "clientCertificateData"))) {
        endpoint->cert_pem = sw_arena_text(arena, sw_json_text(&status, "clientCertificateData"));
        endpoint->key_pem = sw_arena_text(arena, sw_json_required_text(&status, "clientKeyData"));
    } else if (!sw_is_set(endpoint->token)) {
        sw_json_fail(&status, "it holds neither a token nor a client certificate");
    }
    credentials->expires = expires > 0 ? expires - EXPIRY_MARGIN_SECONDS : INT64_MAX;
    return !sw_failed(err) || sw_error_prefix(err, "the output of %s", plugin->command);
}

const struct sw_credentials *sw_credentials_read(const struct sw_rest_config *config, int64_t now,
                                                 struct sw_error *err)
{
    SW_AUTO_UNREF struct sw_credentials *credentials =
        sw_refcount_new(sizeof *credentials, credentials_done);
    struct sw_arena *arena = sw_refcount_arena(credentials);
    struct sw_endpoint *endpoint = &credentials->endpoint;

    *credentials = (struct sw_credentials){config->endpoint, now + REREAD_SECONDS, sw_ref(config)};

    /* As in client-go, the file comes first, and an inline token serves while it is unreadable. */
    struct sw_error unreadable = {0};
    if (!sw_secret_file_read(config->token_file, arena, &endpoint->token, &unreadable) &&
        !sw_is_set(endpoint->token)) {
        sw_fail(err, "%s", unreadable.message);
        return NULL;
    }
    if (!sw_secret_file_read(config->cert_file, arena, &endpoint->cert_pem, err) ||
        !sw_secret_file_read(config->key_file, arena, &endpoint->key_pem, err))
        return NULL;

    if (sw_is_set(config->exec.command) && !sw_is_set(endpoint->token) &&
        !run_plugin(credentials, &config->exec, err))
        return NULL;
    if (!sw_endpoint_trim_token(endpoint, arena)) {
        sw_fail(err, "the token holds a line break");
        return NULL;
    }
    return SW_TAKE(credentials);
}
