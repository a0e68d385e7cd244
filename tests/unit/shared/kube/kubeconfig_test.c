/* A kubeconfig must mean to us what it means to kubectl. No test here opens a connection. */
#include <curl/curl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/kube/credentials.h"
#include "shared/kube/rest_config.h"
#include "tests/support/fixtures.h"

#define KUBECONFIG(cluster, user) \
    "current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n" \
    "clusters: [{name: k, cluster: {" cluster "}}]\nusers: [{name: u, user: {" user "}}]\n"

/* clang-format off */
#define PLUGIN(more) "exec: {apiVersion: v1, command: sh, args: [-c, 'echo {\\\"status\\\":{\\\"token\\\":\\\"t$A\\\"}}'], " more "}"

static const struct row {
    const char *name, *cluster, *user;
    const char *token, *proxy, *error;
} rows[] = {
    {"no token goes in the clear", .cluster = "server: 'http://api:8080'", .user = "token: t", .token = ""},
    {"but on loopback", .cluster = "server: 'http://127.0.0.1:8001'", .user = "token: t", .token = "t"},
    {"not to a name that looks like it", .cluster = "server: 'http://127.0.0.1.api'", .user = "token: t", .token = ""},
    {"nor behind a user name", .cluster = "server: 'http://localhost:a@api'", .user = "token: t", .token = ""},
    {"nor through a proxy", .cluster = "server: 'http://localhost', proxy-url: 'http://p'", .user = "token: t", .token = "", .proxy = "http://p"},
    {"a SOCKS proxy", .cluster = "server: k, proxy-url: 'SOCKS5://p:1080'", .user = "", .token = "", .proxy = "SOCKS5://p:1080"},
    {"no other kind of proxy", .cluster = "server: k, proxy-url: 'socks4://p'", .user = "", .error = "config:3: proxy-url: expected a URL"},
    {"white space around a token", .cluster = "server: k", .user = "token: \" t\\n\"", .token = "t"},
    {"a token's file comes first, without its white space", .cluster = "server: k", .user = "token: t, tokenFile: spaced", .token = "s"},
    {"a token beside a missing file", .cluster = "server: k", .user = "token: t, tokenFile: gone", .token = "t"},
    {"a token beside an empty file", .cluster = "server: k", .user = "token: t, tokenFile: /dev/null", .token = "t"},
    {"a proxy needs a scheme", .cluster = "server: k, proxy-url: 'p:3128'", .user = "", .error = "config:3: proxy-url: expected a URL"},
    {"a CA that would go unused", .cluster = "server: k, certificate-authority-data: UEVN, insecure-skip-tls-verify: true", .user = "", .error = "not both"},
    {"a certificate with no key", .cluster = "server: k", .user = "client-certificate-data: UEVN", .error = "needs client-key"},
    {"a certificate comes before a plugin", .cluster = "server: k", .user = "client-certificate-data: UEVN, client-key-data: UEVN, " PLUGIN(""), .token = ""},
    {"the last setting of a variable wins", .cluster = "server: k", .user = PLUGIN("env: [{name: A, value: '1'}, {name: A, value: '2'}]"), .token = "t2"},
    {"a plugin that needs a terminal", .cluster = "server: k", .user = PLUGIN("interactiveMode: Always"), .error = "gets no terminal"},
    {"empty fields are not set", .cluster = "server: k", .user = "token: t, as: '', username: ''", .token = "t"},
    {"two users of one name", .cluster = "server: k", .user = "token: t}}, {name: u, user: {", .error = "config:4: users[1]: there is already a user"},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_BUF struct sw_buf text = {0};
    struct sw_error err = {0};

    write_file("spaced", "\n\t s \r\n");
    sw_buf_printf(&text,
                  "current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n"
                  "clusters: [{name: k, cluster: {%s}}]\nusers: [{name: u, user: {%s}}]\n",
                  row->cluster, row->user);
    SW_AUTO_UNREF const struct sw_rest_config *config =
        sw_rest_config_find(write_file("config", text.data), NULL, &err);
    if (row->error) {
        assert_null(config);
        assert_contains(err.message, row->error);
        return;
    }

    SW_AUTO_UNREF const struct sw_credentials *credentials =
        config ? sw_credentials_read(config, NOW, &err) : NULL;
    assert_string_equal(err.message, "");
    assert_string_equal(credentials->endpoint.token ? credentials->endpoint.token : "", row->token);
    assert_string_equal(credentials->endpoint.proxy, row->proxy ? row->proxy : "");
}

/* clang-format off */
#define CONTEXT(fields) "current-context: c\ncontexts: [{name: c, context: {" fields "}}]\n"
#define CLUSTER(fields) "clusters: [{name: k, cluster: {" fields "}}]\n"

/* With no `url` or `error`, the service account must be used. Its namespace is "mounted". */
static const struct pod_row {
    const char *name, *kubeconfig, *pod_namespace, *missing_file;
    const char *url, *namespace, *error;
} pod_rows[] = {
    {"no kubeconfig", .namespace = "mounted"},
    {"POD_NAMESPACE comes first", .pod_namespace = "set", .namespace = "set"},
    {"no namespace at all", .missing_file = "namespace", .namespace = ""},
    {"no token", .missing_file = "token", .error = "not a pod with a service account's token"},
    {"an empty kubeconfig", .kubeconfig = "", .namespace = "mounted"},
    {"no current context", .kubeconfig = CLUSTER("server: k"), .namespace = "mounted"},
    {"a context that only has a namespace", .kubeconfig = CONTEXT("namespace: own"), .pod_namespace = "set", .namespace = "own"},
    {"a context whose cluster is not defined", .kubeconfig = CONTEXT("cluster: k, user: u"), .namespace = "mounted"},
    {"a cluster with no server", .kubeconfig = CONTEXT("cluster: k") CLUSTER(""), .namespace = "mounted"},
    {"kubectl's default server", .kubeconfig = CONTEXT("cluster: k") CLUSTER("server: 'http://localhost:8080'"), .namespace = "mounted"},
    {"another server still gets the pod's namespace", .kubeconfig = CONTEXT("cluster: k") CLUSTER("server: k"), .url = "https://k", .namespace = "mounted"},
    {"unless its context names the default one", .kubeconfig = CONTEXT("cluster: k, namespace: default") CLUSTER("server: k"), .url = "https://k", .namespace = "default"},
    {"or the pod has no token", .kubeconfig = CONTEXT("cluster: k") CLUSTER("server: k"), .pod_namespace = "set", .missing_file = "token", .url = "https://k", .namespace = ""},
    {"a context that is not defined", .kubeconfig = "current-context: x", .error = "there is no context named \"x\""},
    {"a server that is not text", .kubeconfig = CONTEXT("cluster: k") CLUSTER("server: [k]"), .error = "config:3: server:"},
};
/* clang-format on */

static void test_pod(void **state)
{
    const struct pod_row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *ca = sw_arena_text(&arena, write_file("ca.crt", "PEM"));
    const char *account = sw_arena_slice(&arena, ca, strlen(ca) - strlen("/ca.crt"));
    struct sw_error err = {0};

    write_file("token", "rotating");
    write_file("namespace", "mounted\n");
    if (row->missing_file)
        unlink(write_file(row->missing_file, ""));
    setenv("KUBECONFIG", "/nonexistent", 1);
    setenv("KUBERNETES_SERVICE_HOST", "::1", 1);
    setenv("KUBERNETES_SERVICE_PORT", "443", 1);
    setenv("POD_NAMESPACE", row->pod_namespace ? row->pod_namespace : "", 1);
    SW_AUTO_UNREF const struct sw_rest_config *config = sw_rest_config_find_with_account(
        row->kubeconfig ? write_file("config", row->kubeconfig) : NULL, NULL, account, &err);
    unsetenv("KUBERNETES_SERVICE_HOST");
    if (row->error) {
        assert_null(config);
        assert_contains(err.message, row->error);
        return;
    }
    assert_string_equal(err.message, "");
    assert_string_equal(config->namespace, row->namespace);
    assert_string_equal(config->endpoint.url, row->url ? row->url : "https://[::1]:443");

    SW_AUTO_UNREF const struct sw_credentials *credentials = sw_credentials_read(config, NOW, &err);
    if (row->url) {
        assert_null(credentials->endpoint.token);
        return;
    }
    assert_string_equal(credentials->endpoint.ca_file, ca);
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
    {"no context", .kubeconfig = "{}", .message = "sets no current-context"},
    {"a missing context", .kubeconfig = "current-context: x",
     .message = "there is no context named \"x\""},
    {"no server", .kubeconfig = KUBECONFIG("", ""), .message = "config:3: \"server\" is missing"},
    {"a file for a server", .kubeconfig = KUBECONFIG("server: 'file:///etc/passwd'", ""),
     .message = "expected a URL"},
    {"a missing CA", .kubeconfig = KUBECONFIG("server: k, certificate-authority: gone.crt", ""),
     .message = "gone.crt: No such file"},
    {"a missing token", .kubeconfig = KUBECONFIG("server: k", "tokenFile: gone"),
     .message = "gone: No such file"},
    {"bad base64", .kubeconfig = KUBECONFIG("server: k", "client-key-data: '!'"),
     .message = "config:4: client-key-data: not valid base64"},
    {"impersonation", .kubeconfig = KUBECONFIG("server: k", "as: admin"),
     .message = "as: not supported"},
    {"a token that would split a header", .kubeconfig = KUBECONFIG("server: k", "token: \"a\\nb\""),
     .message = "line break"},
    {"a missing plugin",
     .kubeconfig =
         KUBECONFIG("server: k", "exec: {apiVersion: v1, command: ./gone, installHint: Get it.}"),
     .message = "No such file or directory. Get it."},
    {"a failing plugin",
     .kubeconfig = KUBECONFIG("server: k", "exec: {apiVersion: v1, command: 'false'}"),
     .message = "failed with status 1"},
    {"a plugin with no token",
     .kubeconfig = KUBECONFIG("server: k", "exec: {apiVersion: v1, command: echo, args: ['{}']}"),
     .message = "neither a token nor"},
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

int main(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    unsetenv("KUBERNETES_SERVICE_HOST");
    ADD_ROWS(rows, test_row);
    ADD_ROWS(pod_rows, test_pod);
    ADD_TEST(a_plugin_gets_its_arguments_and_environment);
    ADD_ROWS(errors, test_error);
    return run_added();
}
