#include <curl/curl.h>
#include <stdlib.h>

#include "shared/telemetry/prometheus.h"
#include "tests/support/fixtures.h"
#include "tests/support/peer.h"

/* clang-format off */
#define EMPTY REPLY(200, "{\"status\":\"success\",\"data\":{\"resultType\":\"matrix\",\"result\":[]}}")
#define TOKEN_BY(script) "tokenCommand: [sh, -c, '" script "']"
#define KEYS_BY(script) "sigv4: {region: eu-west-1, credentialsCommand: [sh, -c, '" script "']}"
#define COUNT_RUNS "echo >>$RUNS; n=$(wc -l <$RUNS); "
#define NEW_TOKEN TOKEN_BY(COUNT_RUNS "echo secret-$n")
#define NEW_KEYS(more) KEYS_BY(COUNT_RUNS "printf ''{\"AccessKeyId\":\"ID%s\",\"SecretAccessKey\":\"secret-key\",\"SessionToken\":\"secret-s\"" more "}'' $n")

static const struct row {
    const char *name, *config, *url;
    const char *replies[4], *requests[4];
    const char *error;
} rows[] = {
    {"a token", NEW_TOKEN, .replies = {EMPTY}, .requests = {"Authorization: Bearer secret-1\r\n"}},
    {"a 401 gets a new one", NEW_TOKEN, .replies = {REPLY(401, ""), EMPTY}, .requests = {"Bearer secret-1", "Bearer secret-2"}},
    {"a second 401 stands, without the token", NEW_TOKEN, .replies = {REPLY(401, ""), REPLY(401, "secret-2 is bad")},
     .error = "it answered 401: [redacted] is bad"},
    {"no shell reads the arguments", "tokenCommand: [echo, '$(id);`id`|$HOME>*']", .replies = {EMPTY}, .requests = {"Bearer $(id);`id`|$HOME>*\r\n"}},
    {"a command that fails", TOKEN_BY("echo secret-1; exit 3"), .error = "prometheus.tokenCommand: sh failed with status 3"},
    {"a command that is missing", "tokenCommand: [/nonexistent]", .error = "prometheus.tokenCommand: cannot run /nonexistent: No such file or directory"},
    {"no output", TOKEN_BY("echo"), .error = "prometheus.tokenCommand: sh printed nothing"},
    {"a second line", TOKEN_BY("echo secret-1; echo X-Other: 1"), .error = "prometheus.tokenCommand: sh must print one token and nothing else"},
    {"a NUL", TOKEN_BY("printf \"secret\\\\0b\""), .error = "prometheus.tokenCommand: sh must print one token and nothing else"},
    {"a token never travels in the clear", NEW_TOKEN, .url = "http://store.invalid", .error = "prometheus.tokenCommand needs an https URL"},
    {"nor do keys", NEW_KEYS(""), .url = "http://store.invalid", .error = "prometheus.sigv4 needs an https URL"},
    {"a 403 gets new keys", NEW_KEYS(""), .replies = {REPLY(403, ""), EMPTY}, .requests = {"X-Amz-Security-Token: secret-s\r\n", "Credential=ID2/"}},
    {"AWS repeats the session's token", NEW_KEYS(""), .replies = {REPLY(403, ""), REPLY(403, "{\"message\":\"token:secret-s\"}")},
     .error = "it answered 403: token:[redacted]"},
    {"keys that are not JSON", KEYS_BY("echo export AWS_SECRET_ACCESS_KEY=secret-key"),
     .error = "prometheus.sigv4.credentialsCommand: sh must print JSON with AccessKeyId and SecretAccessKey"},
    {"no keys", "sigv4: {region: eu-west-1}",
     .error = "prometheus.sigv4 needs keys: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or add \"credentialsCommand: [aws, configure, export-credentials]\""},
};
/* clang-format on */

static const struct sw_settings *settings_with(const char *members)
{
    SW_AUTO_BUF struct sw_buf config = {0};

    sw_buf_printf(&config, "prometheus: {%s}", members);
    return settings_of(config.data);
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_settings *settings = settings_with(row->config);
    AUTO_PEER struct peer *peer = peer_start(row->replies);
    SW_CLEANUP(sw_store_credentials_done) struct sw_store_credentials credentials = {0};
    SW_CLEANUP(sw_prometheus_close)
    struct sw_prometheus prometheus = {.client = sw_client_new(), .credentials = &credentials};
    const struct sw_query query = {"up", 1, 1, .stride = 1};
    struct sw_error err = {0};

    setenv("RUNS", write_file("runs", ""), 1);
    bool is_open = sw_prometheus_open(&prometheus, row->url ? row->url : peer_url(peer),
                                      &settings->prometheus, &err);
    assert_int_equal(is_open, !row->url);
    if (is_open)
        assert_int_equal(sw_prometheus_query(&prometheus, &query, &err) == SW_QUERY_OK,
                         !row->error);
    sw_client_free(prometheus.client);
    assert_string_equal(err.message, row->error ? row->error : "");
    for (size_t i = 0; row->requests[i]; i++) {
        assert_contains(peer_request(peer, i), row->requests[i]);
        assert_lacks(peer_request(peer, i), "secret-key");
    }
}

static void update(struct sw_store_credentials *credentials, const char *config, int64_t now)
{
    SW_AUTO_UNREF const struct sw_settings *settings = settings_with(config);
    struct sw_error err = {0};

    assert_true(sw_store_credentials_update(credentials, &settings->prometheus, now, NULL, &err));
}

static void a_token_is_kept_for_five_minutes_or_until_the_config_changes(void **state)
{
    SW_CLEANUP(sw_store_credentials_done) struct sw_store_credentials credentials = {0};

    setenv("RUNS", write_file("runs", ""), 1);
    update(&credentials, NEW_TOKEN, NOW);
    update(&credentials, NEW_TOKEN, NOW + 299);
    assert_string_equal(credentials.token, "secret-1");
    update(&credentials, NEW_TOKEN, NOW + 300);
    assert_string_equal(credentials.token, "secret-2");
    update(&credentials, "tokenCommand: [echo, other]", NOW + 300);
    assert_string_equal(credentials.token, "other");
}

static void keys_are_renewed_before_they_expire(void **state)
{
    static const char config[] = NEW_KEYS(",\"Expiration\":\"2027-01-15T08:01:00+00:00\"");
    SW_CLEANUP(sw_store_credentials_done) struct sw_store_credentials credentials = {0};

    setenv("RUNS", write_file("runs", ""), 1);
    update(&credentials, config, NOW);
    update(&credentials, config, NOW + 30);
    assert_string_equal(credentials.aws.access_key_id, "ID1");
    update(&credentials, config, NOW + 55);
    assert_string_equal(credentials.aws.access_key_id, "ID2");
}

static void run_slow_command(const struct sw_task *task, void *has_failed)
{
    SW_AUTO_UNREF const struct sw_settings *settings =
        settings_with(TOKEN_BY("echo early; exec sleep 100"));
    struct sw_store_credentials credentials = {0};

    *(bool *)has_failed = !sw_store_credentials_update(&credentials, &settings->prometheus, NOW,
                                                       task, &(struct sw_error){0});
}

static void a_command_does_not_hold_up_a_stop(void **state)
{
    bool has_failed = false;

    sw_task_stop(sw_task_start("slow", run_slow_command, &has_failed));
    assert_true(has_failed);
}

static void a_login_in_the_url_is_sent_and_redacted(void **state)
{
    static const struct {
        const char *login, *header, *echoed;
    } logins[] = {
        {"u:sekret", "Basic dTpzZWtyZXQ=", "sekret"},
        {"u:p%40ss", "Basic dTpwQHNz", "p@ss"},
        {":sekret", "Basic OnNla3JldA==", "sekret"},
        {"sekret", "Basic c2VrcmV0Og==", "c2VrcmV0Og=="},
    };
    SW_AUTO_UNREF const struct sw_settings *settings = settings_with("");

    for (size_t i = 0; i < SW_COUNT(logins); i++) {
        SW_AUTO_ARENA struct sw_arena arena = {0};
        AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(
            sw_arena_printf(&arena, REPLY(401, "%s %s"), logins[i].header, logins[i].echoed)));
        SW_CLEANUP(sw_prometheus_close)
        struct sw_prometheus prometheus = {.client = sw_client_new()};
        const char *url = sw_arena_printf(&arena, "http://%s@%s", logins[i].login,
                                          sw_startswith(peer_url(peer), "http://"));
        struct sw_error err = {0};

        assert_true(sw_prometheus_open(&prometheus, url, &settings->prometheus, &err));
        assert_int_equal(sw_prometheus_query_once(
                             &prometheus, &(struct sw_query){"up", 1, 1, .stride = 1}, &err),
                         SW_QUERY_FAILED);
        assert_contains(peer_request(peer, 0), logins[i].header);
        assert_string_equal(err.message, "it answered 401: Basic [redacted] [redacted]");
        sw_client_free(prometheus.client);
    }
}

int main(void)
{
    unsetenv("AWS_ACCESS_KEY_ID");
    curl_global_init(CURL_GLOBAL_DEFAULT);
    ADD_ROWS(rows, test_row);
    ADD_TEST(a_token_is_kept_for_five_minutes_or_until_the_config_changes);
    ADD_TEST(keys_are_renewed_before_they_expire);
    ADD_TEST(a_command_does_not_hold_up_a_stop);
    ADD_TEST(a_login_in_the_url_is_sent_and_redacted);
    return run_added();
}
