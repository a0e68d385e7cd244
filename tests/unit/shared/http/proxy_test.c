/* The choice of a proxy must be kubectl's. No test here opens a connection. */
#include "shared/http/proxy.h"

#include <stdlib.h>

#include "tests/support/testing.h"

/* clang-format off */
static const struct match_row {
    const char *name, *list, *host;
    bool matches;
} match_rows[] = {
    {"nothing", .list = "", .host = "api.example"},
    {"empty entries", .list = ", ,:6443", .host = "api.example"},
    {"everything", .list = "*", .host = "api.example", .matches = true},
    {"everything, among other entries", .list = "a, * ,b", .host = "192.0.2.1", .matches = true},
    {"a name", .list = "other,api.example", .host = "api.example", .matches = true},
    {"a name in another case", .list = "API.example", .host = "api.EXAMPLE", .matches = true},
    {"a name with white space", .list = "a,\tapi.example \n", .host = "api.example", .matches = true},
    {"a space separates nothing", .list = "a api.example", .host = "api.example"},
    {"a parent domain", .list = "example", .host = "api.example", .matches = true},
    {"the end of a label", .list = "pi.example", .host = "api.example"},
    {"a leading dot", .list = ".example", .host = "api.example", .matches = true},
    {"a leading dot leaves out the name itself", .list = ".api.example", .host = "api.example"},
    {"a wildcard", .list = "*.example", .host = "a.b.example", .matches = true},
    {"a wildcard leaves out the name itself", .list = "*.api.example", .host = "api.example"},
    {"a name and its port", .list = "*.example:6443", .host = "api.example", .matches = true},
    {"a name and another port", .list = "api.example:443", .host = "api.example"},
    {"an address", .list = "192.0.2.1", .host = "192.0.2.1", .matches = true},
    {"an address and its port", .list = "192.0.2.1:6443", .host = "192.0.2.1", .matches = true},
    {"an address and another port", .list = "192.0.2.1:443", .host = "192.0.2.1"},
    {"an address is no domain", .list = ".2.1,2.1", .host = "192.0.2.1"},
    {"inside a network", .list = "192.0.2.77/25", .host = "192.0.2.127", .matches = true},
    {"just outside it", .list = "192.0.2.77/25", .host = "192.0.2.128"},
    {"all of IPv4", .list = "0.0.0.0/0", .host = "192.0.2.1", .matches = true},
    {"a network holds no name", .list = "0.0.0.0/0,a/0", .host = "api.example"},
    {"malformed networks", .list = "192.0.2.1/33,192.0.2.1/,192.0.2.1/-0,/0,192.0.2.1/8/8", .host = "192.0.2.1"},
    {"IPv6, however it is written", .list = "2001:DB8:0::1", .host = "[2001:db8::1]", .matches = true},
    {"IPv6 and its port", .list = "[2001:db8::1]:6443", .host = "[2001:db8::1]", .matches = true},
    {"IPv6 and another port", .list = "[2001:db8::1]:443", .host = "[2001:db8::1]"},
    {"an IPv6 network", .list = "2001:db8::/33", .host = "[2001:db8:7fff::1]", .matches = true},
    {"outside an IPv6 network", .list = "2001:db8::/33", .host = "[2001:db8:8000::1]"},
    {"IPv4 written as IPv6", .list = "::ffff:192.0.2.1", .host = "192.0.2.1", .matches = true},
    {"a server written so", .list = "192.0.2.0/24", .host = "[::ffff:192.0.2.1]", .matches = true},
    {"a network written so", .list = "::ffff:192.0.2.0/120", .host = "192.0.2.1", .matches = true},
    {"and outside it", .list = "::ffff:192.0.3.0/120,::ffff:192.0.2.0/24", .host = "192.0.2.1"},
    {"IPv6 holds no IPv4 address", .list = "::/0", .host = "192.0.2.1"},
};

static const struct environment_row {
    const char *name, *variables[4];
    const char *scheme, *host, *proxy;
} environment_rows[] = {
    {"HTTPS_PROXY", .variables = {"HTTPS_PROXY=a", "HTTP_PROXY=b"}, .proxy = "a"},
    {"upper case comes first", .variables = {"https_proxy=b", "HTTPS_PROXY=a"}, .proxy = "a"},
    {"unless it is empty", .variables = {"https_proxy=b", "HTTPS_PROXY="}, .proxy = "b"},
    {"HTTP_PROXY is for http", .variables = {"HTTPS_PROXY=a", "HTTP_PROXY=b"}, .scheme = "http", .proxy = "b"},
    {"and not for https", .variables = {"HTTP_PROXY=b"}, .proxy = ""},
    {"ALL_PROXY is not read", .variables = {"ALL_PROXY=a", "all_proxy=a"}, .proxy = ""},
    {"no_proxy", .variables = {"HTTPS_PROXY=a", "no_proxy=example"}, .proxy = ""},
    {"NO_PROXY replaces it", .variables = {"HTTPS_PROXY=a", "no_proxy=example", "NO_PROXY=other"}, .proxy = "a"},
    {"loopback", .variables = {"HTTPS_PROXY=a"}, .host = "127.0.0.2", .proxy = ""},
};

static const struct address_row {
    const char *name, *text;
    struct sw_proxy proxy;
    const char *error;
} address_rows[] = {
    {"no scheme", .text = "p:3128", .proxy = {.url = "http://p:3128", .default_port = 80}},
    {"https", .text = "HTTPS://p/", .proxy = {.url = "https://p/", .default_port = 443}},
    {"a SOCKS proxy resolves the name", .text = "socks5://p", .proxy = {.url = "socks5h://p", .default_port = 1080}},
    {"an unknown scheme", .text = "htp://me:secret@p", .proxy = {.url = "htp://p", .login = "me:secret", .default_port = 1080},
     .error = "the proxy htp://p has an unknown scheme; expected http, https or socks5"},
    {"a login", .text = "http://me@corp:a%20@b@p", .proxy = {.url = "http://p", .login = "me@corp:a%20@b", .default_port = 80}},
    {"a login and no scheme", .text = "me:a://b@p", .proxy = {.url = "http://p", .login = "me:a://b", .default_port = 80}},
};
/* clang-format on */

static void test_match(void **state)
{
    const struct match_row *row = *state;

    assert_int_equal(
        sw_no_proxy_matches(row->list, &(struct sw_server_address){"https", row->host, "6443"}),
        row->matches);
}

static void test_environment(void **state)
{
    const struct environment_row *row = *state;
    const struct sw_server_address server = {row->scheme ? row->scheme : "https",
                                             row->host ? row->host : "api.example", "6443"};

    clearenv();
    for (const char *const *variable = row->variables; *variable; variable++)
        putenv((char *)*variable);
    assert_string_equal(sw_proxy_from_environment(&server), row->proxy);
}

static void test_address(void **state)
{
    const struct address_row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_proxy proxy = sw_proxy_parse(row->text, &arena);
    struct sw_error err = {0};

    assert_int_equal(sw_proxy_check(&proxy, &err), row->error == NULL);
    assert_string_equal(err.message, row->error ? row->error : "");
    assert_string_equal(proxy.url, row->proxy.url);
    assert_string_equal(proxy.login ? proxy.login : "", row->proxy.login ? row->proxy.login : "");
    assert_int_equal(proxy.default_port, row->proxy.default_port);
}

int main(void)
{
    ADD_ROWS(match_rows, test_match);
    ADD_ROWS(environment_rows, test_environment);
    ADD_ROWS(address_rows, test_address);
    return run_added();
}
