#include "shared/telemetry/store_credentials.h"

#include <ctype.h>
#include <stdlib.h>

#include "shared/json/reader.h"
#include "shared/kube/credentials.h"

enum {
    /* A token does not say when it expires, and `gcloud` prints one from its cache. */
    VALID_SECONDS = 300,
    EXPIRY_MARGIN_SECONDS = 10,
    MAX_REPLY_VALUES = 1000,
};

void sw_store_credentials_done(struct sw_store_credentials *credentials)
{
    sw_arena_done(&credentials->arena);
    *credentials = (struct sw_store_credentials){0};
}

bool sw_store_needs_credentials(const struct sw_prometheus_settings *settings)
{
    return settings->token_command.count > 0 || settings->sigv4.region != NULL;
}

/* Anything else could end the header that it is sent in. */
static bool is_one_word(const char *text)
{
    for (; *text != '\0'; text++)
        if (!isgraph((unsigned char)*text))
            return false;
    return true;
}

static bool run(sw_texts words, const struct sw_task *task, struct sw_buf *output,
                struct sw_error *err)
{
    const struct sw_exec_plugin plugin = {
        .command = words.items[0], .args = {words.items + 1, words.count - 1}, .task = task};

    return sw_exec_run(&plugin, output, err);
}

static bool read_token(struct sw_store_credentials *credentials, sw_texts command,
                       const struct sw_task *task, struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf output = {0};

    if (!run(command, task, &output, err))
        return false;
    sw_buf_trim_end(&output);
    if (output.length == 0)
        return sw_fail(err, "%s printed nothing", command.items[0]);

    const char *token = output.data + strspn(output.data, " \t\r\n");
    if (strlen(output.data) != output.length || !is_one_word(token))
        return sw_fail(err, "%s must print one token and nothing else", command.items[0]);
    credentials->token = sw_arena_text(&credentials->arena, token);
    return true;
}

static bool keep_keys(struct sw_store_credentials *credentials, const char *id, const char *secret,
                      const char *session_token)
{
    struct sw_arena *arena = &credentials->arena;

    if (!session_token)
        session_token = "";
    if (!sw_is_set(id) || !sw_is_set(secret) || !is_one_word(id) || !is_one_word(secret) ||
        !is_one_word(session_token))
        return false;
    credentials->aws.access_key_id = sw_arena_text(arena, id);
    credentials->aws.secret_access_key = sw_arena_text(arena, secret);
    credentials->aws.session_token = sw_arena_text(arena, session_token);
    return true;
}

/* The output is that of the AWS CLI's `credential_process`. */
static bool read_keys(struct sw_store_credentials *credentials, sw_texts command,
                      const struct sw_task *task, struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf output = {0};

    if (!run(command, task, &output, err))
        return false;

    SW_AUTO_JSON struct json_object *reply =
        sw_json_parse(sw_buf_text(&output), output.length, MAX_REPLY_VALUES, &(struct sw_error){0});
    const struct sw_json *root = SW_JSON_LENIENT(reply);
    int64_t expires = sw_json_time(root, "Expiration");

    if (expires > 0)
        credentials->expires = SW_MIN(credentials->expires, expires - EXPIRY_MARGIN_SECONDS);
    return keep_keys(credentials, sw_json_text(root, "AccessKeyId"),
                     sw_json_text(root, "SecretAccessKey"), sw_json_text(root, "SessionToken")) ||
           sw_fail(err, "%s must print JSON with AccessKeyId and SecretAccessKey",
                   command.items[0]);
}

static bool read_credentials(struct sw_store_credentials *credentials,
                             const struct sw_prometheus_settings *settings,
                             const struct sw_task *task, struct sw_error *err)
{
    const struct sw_sigv4_settings *sigv4 = &settings->sigv4;

    if (!sigv4->region)
        return read_token(credentials, settings->token_command, task, err) ||
               sw_error_prefix(err, "prometheus.tokenCommand");

    credentials->aws.region = sw_arena_text(&credentials->arena, sigv4->region);
    credentials->aws.service = "aps";
    if (sigv4->credentials_command.count > 0)
        return read_keys(credentials, sigv4->credentials_command, task, err) ||
               sw_error_prefix(err, "prometheus.sigv4.credentialsCommand");
    return keep_keys(credentials, getenv("AWS_ACCESS_KEY_ID"), getenv("AWS_SECRET_ACCESS_KEY"),
                     getenv("AWS_SESSION_TOKEN")) ||
           sw_fail(err, "prometheus.sigv4 needs keys: set AWS_ACCESS_KEY_ID and "
                        "AWS_SECRET_ACCESS_KEY, or add \"credentialsCommand: [aws, configure, "
                        "export-credentials]\"");
}

static uint64_t source_of(const struct sw_prometheus_settings *settings)
{
    const char *region = settings->sigv4.region;
    const sw_texts words = region ? settings->sigv4.credentials_command : settings->token_command;
    uint64_t source = sw_hash(region ? region : "");

    SW_EACH (word, words)
        source = source * 31 + sw_hash(*word);
    return source;
}

bool sw_store_credentials_update(struct sw_store_credentials *credentials,
                                 const struct sw_prometheus_settings *settings, int64_t now,
                                 const struct sw_task *task, struct sw_error *err)
{
    uint64_t source = source_of(settings);

    if (source == credentials->source && now < credentials->expires)
        return true;
    sw_store_credentials_done(credentials);
    credentials->source = source;
    credentials->expires = now + VALID_SECONDS;
    if (read_credentials(credentials, settings, task, err))
        return true;
    sw_store_credentials_done(credentials);
    return false;
}
