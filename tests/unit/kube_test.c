#include <curl/curl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "server/controller/publisher.h"
#include "shared/cache/list.h"
#include "shared/cache/reflector.h"
#include "shared/kube/credentials.h"
#include "shared/kube/kubeconfig.h"
#include "shared/os/file.h"
#include "tests/support/peer.h"
#include "tests/support/scene.h"

#define OBJECT(name, version) \
    "{\"metadata\":{\"name\":\"" name "\",\"resourceVersion\":\"" #version "\"}}"
#define PAGE(version, next, items) \
    REPLY(200, "{\"metadata\":{\"resourceVersion\":\"" #version "\",\"continue\":\"" next \
               "\"},\"items\":[" items "]}")
#define EVENT(type, object) "{\"type\":\"" type "\",\"object\":" object "}\n"
#define ODD(name, version) \
    "{\"metadata\":{\"name\":\"" name "\",\"resourceVersion\":\"" #version \
    "\",\"labels\":{\"\\u0000\":\"\"}}}"
#define FIRST_LIST PAGE(5, "", OBJECT("a", 1))
#define SECOND_LIST PAGE(9, "", OBJECT("b", 8))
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

static struct sw_kube *kube_at(const struct peer *peer)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    sw_buf_printf(&text, KUBECONFIG("server: '%s'", "tokenFile: token"), peer_url(peer));
    write_file("token", "first\n");
    return kube_for(text.data);
}

/* The reflector gets each reply in turn. Its next request then shows where it stands. */
static const struct script_row {
    const char *name;
    const char *replies[6];
    const char *next_request, *names;
} scripts[] = {
    {"pages",
     {PAGE(5, "x/y", OBJECT("a", 1)), PAGE(5, "", OBJECT("b", 2))},
     "resourceVersion=5 ",
     "ab"},
    {"a page's token is encoded",
     {PAGE(5, "x/y", OBJECT("a", 1))},
     "?limit=500&continue=x%2Fy ",
     NULL},
    {"an expired page starts the list again",
     {PAGE(5, "x", OBJECT("a", 1)), REPLY(410, ""), SECOND_LIST},
     "resourceVersion=9 ",
     "b"},
    {"a failed page gives no half list",
     {PAGE(5, "x", OBJECT("a", 1)), REPLY(500, "")},
     "?limit=500 ",
     NULL},
    {"429 is tried again",
     {"HTTP/1.1 429 X\r\nRetry-After: 1\r\nConnection: close\r\n\r\n", FIRST_LIST},
     "watch=1",
     "a"},
    {"rubbish is no list", {REPLY(200, "<html>"), REPLY(200, "{}"), FIRST_LIST}, "watch=1", "a"},
    {"an odd object stops nothing",
     {PAGE(5, "", "{\"metadata\":{\"name\":7}}," OBJECT("a", 1))},
     "watch=1",
     "a"},
    {"nor does one that json-c cannot hold",
     {PAGE(5, "", ODD("b", 2) "," OBJECT("a", 1))},
     "watch=1",
     "a"},
    {"in a watch it is dropped",
     {FIRST_LIST, REPLY(200, EVENT("MODIFIED", ODD("a", 6)) EVENT("ADDED", OBJECT("b", 7)))},
     "resourceVersion=7 ",
     "b"},
    {"as is one with no name",
     {FIRST_LIST, REPLY(200, EVENT("ADDED", "{\"metadata\":{\"name\":7,\"resourceVersion\":\"6\"}}")
                                 EVENT("ADDED", OBJECT("b", 7)))},
     "resourceVersion=7 ",
     "ab"},
    {"events split anywhere",
     {FIRST_LIST, REPLY(200, "{\"type\":\"ADD" PAUSE "ED\",\"object\":" OBJECT("b", 6) "}\n" EVENT(
                                 "DELETED", OBJECT("a", 7)))},
     "resourceVersion=7 ",
     "b"},
    {"a bookmark moves the version",
     {FIRST_LIST, REPLY(200, EVENT("BOOKMARK", OBJECT("", 77)))},
     "resourceVersion=77 ",
     "a"},
    {"half an event is dropped",
     {FIRST_LIST, REPLY(200, "{\"type\":\"ADDED\""), REPLY(200, EVENT("ADDED", OBJECT("b", 6)))},
     "resourceVersion=6 ",
     "ab"},
    {"a failed watch resumes", {FIRST_LIST, REPLY(503, "")}, "resourceVersion=5 ", "a"},
    {"an expired watch lists again",
     {FIRST_LIST, REPLY(200, EVENT("ERROR", "{\"code\":410}")), SECOND_LIST},
     "resourceVersion=9 ",
     "b"},
    {"so does a 410", {FIRST_LIST, REPLY(410, ""), SECOND_LIST}, "resourceVersion=9 ", "b"},
    {"so does a broken event",
     {FIRST_LIST, REPLY(200, "{]\n"), SECOND_LIST},
     "resourceVersion=9 ",
     "b"},
    {"so does silence", {FIRST_LIST, REPLY(200, HANG), SECOND_LIST}, "resourceVersion=9 ", "b"},
};

static void test_script(void **state)
{
    const struct script_row *row = *state;
    size_t replies = 0;
    bool hangs = false;

    for (; row->replies[replies]; replies++)
        hangs |= sw_endswith(row->replies[replies], HANG);

    AUTO_PEER struct peer *peer = peer_start(row->replies);
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = kube_at(peer);
    SW_AUTO_UNREF const struct sw_settings *settings = settings_of(NULL);
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = sw_cache_new(settings);
    struct sw_reflector reflector = {kube, cache, SW_KIND_NAMESPACE, .first_backoff_ms = 1,
                                     .silence_ms = hangs ? 200 : 0};
    struct sw_task *task = sw_task_start("reflector", sw_reflector_run, &reflector);
    const char *request = peer_request(peer, replies);

    sw_task_stop(task);
    assert_contains(request, row->next_request);
    assert_int_equal(sw_cache_knows(cache, SW_KIND_NAMESPACE), row->names != NULL);

    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);
    for (const char *const *name = SW_TEXTS("a", "b"); *name; name++)
        assert_int_equal(sw_cluster_get(cluster, SW_KIND_NAMESPACE, *name) != NULL,
                         row->names && strstr(row->names, *name));
}

static void watches_that_each_end_early_with_nothing_add_up_to_silence(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(
        SW_TEXTS(FIRST_LIST, "HTTP/1.1 502 X\r\nRetry-After: 1\r\nConnection: close\r\n\r\n",
                 REPLY(502, ""), SECOND_LIST));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = kube_at(peer);
    SW_AUTO_UNREF const struct sw_settings *settings = settings_of(NULL);
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = sw_cache_new(settings);
    struct sw_reflector reflector = {kube, cache, SW_KIND_NAMESPACE, .first_backoff_ms = 1,
                                     .silence_ms = 900};
    struct sw_task *task = sw_task_start("reflector", sw_reflector_run, &reflector);
    const char *request = peer_request(peer, 4);

    sw_task_stop(task);
    assert_contains(request, "resourceVersion=9 ");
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

static void an_object_whose_write_fails_goes_behind_the_others(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(REPLY(429, "")));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = kube_at(peer);
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, A100("a") A100("b"));
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);
    SW_AUTO_UNREF const struct sw_history *history = scene_history(&(struct scene){""});
    SW_AUTO_UNREF const struct sw_analysis *analysis = sw_analyze(cluster, history, NOW);
    struct sw_shared_ref slot;
    struct sw_lease lease;

    sw_cache_forget(cache, SW_KIND_NODE_TWIN);
    sw_shared_ref_init(&slot);
    sw_shared_ref_set(&slot, analysis);
    sw_lease_init(&lease, kube, NULL);
    struct sw_publisher publisher = {kube, &(struct sw_advisor){cache, NULL, &slot}, &lease};
    struct sw_task *task = sw_task_start("publisher", sw_publisher_run, &publisher);
    const char *first = peer_request(peer, 0), *second = peer_request(peer, 1);

    sw_task_stop(task);
    sw_lease_done(&lease);
    sw_shared_ref_done(&slot);
    assert_contains(second, strstr(first, "/nodes/a ") ? "PATCH /api/v1/nodes/b "
                                                       : "PATCH /api/v1/nodes/a ");
}

static void a_refused_token_is_read_again(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(REPLY(401, ""), FIRST_LIST));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = kube_at(peer);
    SW_CLEANUP(sw_listing_done) struct sw_listing listing = {0};
    struct sw_error err = {0};

    write_file("token", "second");
    assert_true(sw_kube_list(kube, SW_KIND_NAMESPACE, NULL, &listing, &err));
    assert_contains(peer_request(peer, 0), "Authorization: Bearer first\r\n");
    assert_contains(peer_request(peer, 1), "Authorization: Bearer second\r\n");
}

static void an_older_api_version_is_tried(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(REPLY(404, ""), FIRST_LIST));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = kube_at(peer);
    SW_CLEANUP(sw_listing_done) struct sw_listing listing = {0};
    struct sw_error err = {0};

    assert_true(sw_kube_list(kube, SW_KIND_CLAIM, NULL, &listing, &err));
    assert_contains(peer_request(peer, 1), "GET /apis/resource.k8s.io/v1beta2/resourceclaims?");
}

static void names_stay_inside_their_path_segment(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(REPLY(404, "")));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = kube_at(peer);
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
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = kube_at(peer);
    SW_AUTO_UNREF const void *object = NULL;
    struct sw_error err = {0};

    assert_int_equal(
        sw_kube_fetcher(kube).fetch(kube, SW_KIND_NAMESPACE, "a", 60000, &object, &err),
        SW_FETCH_ANSWERED);
    assert_non_null(object);
}

static void proxy_url_is_used(void **state)
{
    AUTO_PEER struct peer *proxy = peer_start(SW_TEXTS(REPLY(403, "")));
    SW_CLEANUP(sw_listing_done) struct sw_listing listing = {0};
    SW_AUTO_BUF struct sw_buf text = {0};
    struct sw_error err = {0};

    sw_buf_printf(&text, KUBECONFIG("server: 'https://%s', proxy-url: '%s'", ""),
                  sw_startswith(peer_url(proxy), "http://"), peer_url(proxy));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = kube_for(text.data);
    assert_false(sw_kube_list(kube, SW_KIND_NODE, NULL, &listing, &err));
    assert_contains(peer_request(proxy, 0), "CONNECT 127.0.0.1:");
}

static void a_pod_uses_its_service_account(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *ca = write_file("ca.crt", "PEM");
    struct sw_error err = {0};

    write_file("token", "rotating");
    setenv("KUBERNETES_SERVICE_HOST", "::1", 1);
    setenv("KUBERNETES_SERVICE_PORT", "443", 1);
    SW_AUTO_UNREF const struct sw_rest_config *config =
        sw_rest_config_in_cluster(sw_arena_slice(&arena, ca, strlen(ca) - strlen("/ca.crt")), &err);
    SW_AUTO_UNREF const struct sw_credentials *credentials = sw_credentials_read(config, NOW, &err);
    unsetenv("KUBERNETES_SERVICE_HOST");

    assert_string_equal(credentials->endpoint.url, "https://[::1]:443");
    assert_string_equal(credentials->endpoint.ca_pem, "PEM");
    assert_string_equal(credentials->endpoint.token, "rotating");
    assert_int_equal(credentials->expires, NOW + 60);
}

static void a_plugin_gets_its_arguments_and_environment(void **state)
{
    const char *plugin = write_file(
        "plugin", "#!/bin/sh\ncase $KUBERNETES_EXEC_INFO in *'\"server\":\"https://k\"'*) ;; *) "
                  "exit 3 ;; esac\n"
                  "printf '{\"status\":{\"token\":\"%s "
                  "%s\",\"expirationTimestamp\":\"2027-01-15T09:00:00Z\"}}' \"$1\" \"$PROFILE\"\n");
    const char *path = write_file(
        "config",
        KUBECONFIG("server: k", "exec: {apiVersion: v1, command: ./plugin, args: ['$(a b)'], "
                                "env: [{name: PROFILE, value: p}], provideClusterInfo: true}"));
    struct sw_error err = {0};

    chmod(plugin, S_IRWXU);
    SW_AUTO_UNREF const struct sw_rest_config *config = sw_rest_config_find(path, NULL, &err);
    SW_AUTO_UNREF const struct sw_credentials *credentials = sw_credentials_read(config, NOW, &err);
    assert_string_equal(err.message, "");
    assert_string_equal(credentials->endpoint.token, "$(a b) p");
    assert_int_equal(credentials->expires, NOW + 3590);
}

static const struct error_row {
    const char *name, *kubeconfig, *message;
} errors[] = {
    {"no context", "{}", "sets no current-context"},
    {"a missing context", "current-context: x", "there is no context named \"x\""},
    {"no server", KUBECONFIG("", ""), "config:3: \"server\" is missing"},
    {"a file for a server", KUBECONFIG("server: 'file:///etc/passwd'", ""), "expected a URL"},
    {"a missing CA", KUBECONFIG("server: k, certificate-authority: gone.crt", ""),
     "gone.crt: No such file"},
    {"bad base64", KUBECONFIG("server: k", "client-key-data: '!'"),
     "config:4: client-key-data: not valid base64"},
    {"impersonation", KUBECONFIG("server: k", "as: admin"), "as: not supported"},
    {"a token that would split a header", KUBECONFIG("server: k", "token: \"a\\nb\""),
     "line break"},
    {"a missing plugin",
     KUBECONFIG("server: k", "exec: {apiVersion: v1, command: ./gone, installHint: Get it.}"),
     "No such file or directory. Get it."},
    {"a failing plugin", KUBECONFIG("server: k", "exec: {apiVersion: v1, command: 'false'}"),
     "failed with status 1"},
    {"a plugin with no token",
     KUBECONFIG("server: k", "exec: {apiVersion: v1, command: echo, args: ['{}']}"),
     "neither a token nor"},
};

static void test_error(void **state)
{
    const struct error_row *row = *state;
    struct sw_error err = {0};
    SW_AUTO_UNREF const struct sw_rest_config *config =
        sw_rest_config_find(write_file("config", row->kubeconfig), NULL, &err);

    assert_true(!config || !sw_kube_new(config, &err));
    assert_contains(err.message, row->message);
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
    ADD_ROWS(scripts, test_script);
    ADD_ROWS(errors, test_error);
    ADD_ROWS(refusals, test_refusal);
    ADD_TEST(a_refused_token_is_read_again);
    ADD_TEST(an_older_api_version_is_tried);
    ADD_TEST(names_stay_inside_their_path_segment);
    ADD_TEST(an_object_is_fetched_whatever_its_unread_parts_hold);
    ADD_TEST(proxy_url_is_used);
    ADD_TEST(a_pod_uses_its_service_account);
    ADD_TEST(a_plugin_gets_its_arguments_and_environment);
    ADD_TEST(watches_that_each_end_early_with_nothing_add_up_to_silence);
    ADD_TEST(a_plugin_that_has_just_failed_is_not_run_again);
    ADD_TEST(an_object_whose_write_fails_goes_behind_the_others);
    return run_added();
}
