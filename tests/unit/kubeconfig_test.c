/* Where a kubeconfig must mean to us what it means to kubectl. No row opens a connection. */
#include "shared/kube/credentials.h"
#include "shared/kube/kubeconfig.h"
#include "tests/support/fixtures.h"

/* clang-format off */
#define PLUGIN(more) "exec: {apiVersion: v1, command: sh, args: [-c, 'echo {\\\"status\\\":{\\\"token\\\":\\\"t$A\\\"}}'], " more "}"

static const struct row {
    const char *name, *cluster, *user;
    const char *token, *proxy, *error;
} rows[] = {
    {"no token goes in the clear", "server: 'http://api:8080'", "token: t", ""},
    {"but on loopback", "server: 'http://127.0.0.1:8001'", "token: t", "t"},
    {"not to a name that looks like it", "server: 'http://127.0.0.1.api'", "token: t", ""},
    {"nor behind a user name", "server: 'http://localhost:a@api'", "token: t", ""},
    {"nor through a proxy", "server: 'http://localhost', proxy-url: 'http://p'", "token: t", "", "http://p"},
    {"a SOCKS proxy resolves the name", "server: k, proxy-url: 'socks5://p:1080'", "", "", "socks5h://p:1080"},
    {"a proxy needs a scheme", "server: k, proxy-url: 'p:3128'", "", .error = "config:3: proxy-url: expected a URL"},
    {"a CA that would go unused", "server: k, certificate-authority-data: UEVN, insecure-skip-tls-verify: true", "", .error = "not both"},
    {"a certificate with no key", "server: k", "client-certificate-data: UEVN", .error = "needs client-key"},
    {"a certificate comes before a plugin", "server: k", "client-certificate-data: UEVN, client-key-data: UEVN, " PLUGIN(""), ""},
    {"the last setting of a variable wins", "server: k", PLUGIN("env: [{name: A, value: '1'}, {name: A, value: '2'}]"), "t2"},
    {"a plugin that needs a terminal", "server: k", PLUGIN("interactiveMode: Always"), .error = "gets no terminal"},
    {"empty fields are not set", "server: k", "token: t, as: '', username: ''", "t"},
    {"two users of one name", "server: k", "token: t}}, {name: u, user: {", .error = "config:4: users[1]: there is already a user"},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_BUF struct sw_buf text = {0};
    struct sw_error err = {0};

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

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
