#include <curl/curl.h>
#include <sys/stat.h>

#include "shared/kube/rest_config.h"
#include "shared/os/file.h"
#include "tests/support/fixtures.h"
#include "tests/support/peer.h"

#define KUBECONFIG(cluster, user) \
    "current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n" \
    "clusters: [{name: k, cluster: {" cluster "}}]\nusers: [{name: u, user: {" user "}}]\n"

static struct sw_kube *kube_for(const char *kubeconfig)
{
    struct sw_error err = {0};
    SW_AUTO_UNREF const struct sw_rest_config *config =
        sw_rest_config_find(write_file("config", kubeconfig), NULL, &err);
    struct sw_kube *kube = config ? sw_kube_new(config, &err) : NULL;

    assert_string_equal(err.message, "");
    return kube;
}

static void a_plugin_that_has_just_failed_is_not_run_again(void **state)
{
    AUTO_PEER struct peer *peer =
        peer_start(SW_TEXTS(REPLY(401, ""), REPLY(401, ""), REPLY(401, ""), REPLY(401, "")));
    const char *runs = write_file("plugin.runs", "");
    SW_AUTO_BUF struct sw_buf text = {0};
    struct sw_error err = {0};

    chmod(write_file("plugin", "#!/bin/sh\n[ -s \"$0.runs\" ] || echo "
                               "'{\"status\":{\"token\":\"a\"}}'\nprintf x >>\"$0.runs\"\n"),
          S_IRWXU);
    sw_buf_printf(&text, KUBECONFIG("server: '%s'", "exec: {apiVersion: v1, command: ./plugin}"),
                  peer_url(peer));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = kube_for(text.data);
    for (int i = 0; i < 2; i++) {
        SW_AUTO_RESPONSE struct sw_response response = {0};

        assert_false(sw_kube_call(kube, &(struct sw_call){.path = "/"}, &response, &err));
    }
    assert_true(sw_buf_read_file(&text, runs, SW_MIB, &err));
    assert_string_equal(text.data, "xx");
}

static void a_refused_token_is_read_again(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(REPLY(401, ""), REPLY(200, "")));
    SW_AUTO_RESPONSE struct sw_response response = {0};
    SW_AUTO_BUF struct sw_buf text = {0};
    struct sw_error err = {0};

    write_file("token", "first\n");
    sw_buf_printf(&text, KUBECONFIG("server: '%s'", "tokenFile: token"), peer_url(peer));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = kube_for(text.data);
    write_file("token", "second");
    assert_true(sw_kube_call(kube, &(struct sw_call){.path = "/"}, &response, &err));
    assert_contains(peer_request(peer, 0), "Authorization: Bearer first\r\n");
    assert_contains(peer_request(peer, 1), "Authorization: Bearer second\r\n");
}

static void names_stay_inside_their_path_segment(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(REPLY(404, "")));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = peer_kube(peer);
    struct sw_error err = {0};
    const void *object;

    assert_int_equal(
        sw_kube_fetcher(kube).fetch(kube, SW_KIND_POD, "../../x?y", 60000, &object, &err),
        SW_FETCH_ANSWERED);
    assert_null(object);
    assert_contains(peer_request(peer, 0), "GET /api/v1/namespaces/-/pods/..%2Fx%3Fy ");
}

static void an_object_is_fetched_whatever_its_unread_parts_hold(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(REPLY(200, "{\"x\":{\"\\u0000\":1}}")));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = peer_kube(peer);
    SW_AUTO_UNREF const void *object = NULL;
    struct sw_error err = {0};

    assert_int_equal(
        sw_kube_fetcher(kube).fetch(kube, SW_KIND_NAMESPACE, "a", 60000, &object, &err),
        SW_FETCH_ANSWERED);
    assert_non_null(object);
}

static void a_proxy_gets_its_login_and_its_refusal_is_final(void **state)
{
    AUTO_PEER struct peer *proxy = peer_start(SW_TEXTS(REPLY(407, "")));
    SW_AUTO_RESPONSE struct sw_response response = {0};
    SW_AUTO_BUF struct sw_buf text = {0};
    struct sw_error err = {0};
    const char *address = sw_startswith(peer_url(proxy), "http://");

    sw_buf_printf(&text, KUBECONFIG("server: 'https://%s', proxy-url: 'http://a@b:c%%20d@%s'", ""),
                  address, address);
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = kube_for(text.data);
    assert_false(sw_kube_call(kube, &(struct sw_call){.path = "/"}, &response, &err));
    assert_contains(peer_request(proxy, 0), "CONNECT 127.0.0.1:");
    assert_contains(peer_request(proxy, 0), "Proxy-Authorization: Basic YUBiOmMgZA==\r\n");
    assert_contains(err.message, "407");
}

/* clang-format off */
#define HALF_A_REPLY "HTTP/1.1 200 X\r\nContent-Length: 9\r\n\r\nhalf"

static const struct retry_row {
    const char *name, *first_reply;
    struct sw_call call;
    bool is_repeated;
} retries[] = {
    {"a GET after a reset", .first_reply = RESET, .is_repeated = true},
    {"a GET after a close", .first_reply = "", .is_repeated = true},
    {"a GET after half a reply", .first_reply = HALF_A_REPLY, .is_repeated = true},
    {"a GET after a reset in the reply", .first_reply = HALF_A_REPLY RESET, .is_repeated = true},
    {"a query by POST", .first_reply = RESET, .call = {.method = "POST", .only_reads = true}, .is_repeated = true},
    {"no write", .first_reply = RESET, .call = {.method = "PATCH"}},
    {"no GET that has no time left", .first_reply = RESET, .call = {.timeout_ms = 50}},
};
/* clang-format on */

static void test_retry(void **state)
{
    const struct retry_row *row = *state;
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(row->first_reply, REPLY(200, "whole")));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = peer_kube(peer);
    SW_AUTO_RESPONSE struct sw_response response = {0};
    struct sw_call call = row->call;
    struct sw_error err = {0};

    call.path = "/";
    assert_int_equal(sw_kube_call(kube, &call, &response, &err), row->is_repeated);
    assert_int_equal(sw_failed(&err), !row->is_repeated);
    assert_string_equal(sw_buf_text(&response.body), row->is_repeated ? "whole" : "");
}

/* As kube-apiserver 1.34 gives them, less their messages. */
/* clang-format off */
#define FORBIDDEN(details) "{reason: Forbidden, details: {kind: leases, " details "}}"

static const struct refusal_row {
    const char *name, *method;
    long code;
    const char *status;
    enum sw_refusal refusal;
} refusals[] = {
    {"RBAC refuses a read", .code = 403, .status = FORBIDDEN("name: a"), .refusal = SW_REFUSAL_NO_PERMISSION},
    {"RBAC refuses an update", .method = "PUT", .code = 403, .status = FORBIDDEN("name: a"), .refusal = SW_REFUSAL_NO_PERMISSION},
    {"RBAC refuses a creation", .method = "POST", .code = 403, .status = FORBIDDEN(""), .refusal = SW_REFUSAL_NO_PERMISSION},
    {"a quota", .method = "POST", .code = 403, .status = FORBIDDEN("name: a"), .refusal = SW_REFUSAL_OTHER},
    {"an admission policy", .method = "PUT", .code = 403, .status = FORBIDDEN("name: a, causes: [{message: refused}]"), .refusal = SW_REFUSAL_OTHER},
    {"a webhook", .method = "PATCH", .code = 403, .status = "{reason: Forbidden, message: 'a in API group b'}", .refusal = SW_REFUSAL_OTHER},
    {"a namespace that is terminating", .method = "POST", .code = 403,
     .status = FORBIDDEN("name: a, causes: [{reason: NamespaceTerminating, field: metadata.namespace}]"), .refusal = SW_REFUSAL_NAMESPACE_TERMINATING},
    {"an object that was replaced", .method = "PATCH", .code = 422,
     .status = "{reason: Invalid, details: {causes: [{reason: FieldValueInvalid, field: metadata.uid}]}}", .refusal = SW_REFUSAL_OBJECT_REPLACED},
    {"another invalid field", .method = "PATCH", .code = 422,
     .status = "{reason: Invalid, message: metadata.uid, details: {causes: [{field: status}]}}", .refusal = SW_REFUSAL_OTHER},
};
/* clang-format on */

static void test_refusal(void **state)
{
    const struct refusal_row *row = *state;
    SW_AUTO_JSON struct json_object *status = json_of(row->status);
    SW_AUTO_RESPONSE struct sw_response response = {.status = row->code};

    sw_buf_add(&response.body, sw_json_dump(status));
    assert_int_equal(sw_kube_refusal(&(struct sw_call){.method = row->method}, &response),
                     row->refusal);
}

int main(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    ADD_TEST(a_plugin_that_has_just_failed_is_not_run_again);
    ADD_TEST(a_refused_token_is_read_again);
    ADD_TEST(names_stay_inside_their_path_segment);
    ADD_TEST(an_object_is_fetched_whatever_its_unread_parts_hold);
    ADD_TEST(a_proxy_gets_its_login_and_its_refusal_is_final);
    ADD_ROWS(retries, test_retry);
    ADD_ROWS(refusals, test_refusal);
    return run_added();
}
