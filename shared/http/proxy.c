#include "shared/http/proxy.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

#include "shared/base/names.h"
#include "shared/base/text.h"

#define SPACES " \t\r\n"

enum {
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
    SOCKS_PORT = 1080,
    MAPPED_PREFIX_BITS = 96, /* the "::ffff:" before an IPv4 address that is written as IPv6 */
};

struct address {
    size_t bits; /* 32 or 128; 0 for a text that is not an IP address */
    unsigned char bytes[sizeof(struct in6_addr)];
};

struct host {
    const char *name; /* in lower case, and without brackets */
    const char *port; /* "" if none was given */
    struct address address;
};

static char *lower_case(const char *text, size_t length, struct sw_arena *arena)
{
    char *copy = SW_NEW(arena, char, length + 1);

    for (size_t i = 0; i < length; i++)
        copy[i] = (char)tolower((unsigned char)text[i]);
    return copy;
}

static struct address parse_address(const char *text)
{
    struct address address = {0};

    if (inet_pton(AF_INET, text, address.bytes) == 1)
        address.bits = 32;
    else if (inet_pton(AF_INET6, text, address.bytes) == 1)
        address.bits = 128;

    static const unsigned char mapped[MAPPED_PREFIX_BITS / CHAR_BIT] = {[10] = 0xff, [11] = 0xff};
    if (memcmp(address.bytes, mapped, sizeof mapped) == 0) {
        memcpy(address.bytes, address.bytes + sizeof mapped, sizeof(struct in_addr));
        address.bits = 32;
    }
    return address;
}

/* Reads "host", "host:port", "[IPv6]:port" or a bare IPv6 address. */
static struct host parse_host(const char *text, struct sw_arena *arena)
{
    const char *colon = strrchr(text, ':');
    struct host host = {.name = text, .port = ""};

    if (colon && text[0] == '[' && colon[-1] == ']') {
        host.name = sw_arena_slice(arena, text + 1, (size_t)(colon - text) - 2);
        host.port = colon + 1;
    } else if (colon && colon == strchr(text, ':')) {
        host.name = sw_arena_slice(arena, text, (size_t)(colon - text));
        host.port = colon + 1;
    }
    host.address = parse_address(host.name);
    return host;
}

static bool share_prefix(const struct address *a, const struct address *b, size_t bits)
{
    size_t whole = bits / CHAR_BIT, rest = bits % CHAR_BIT;

    if (a->bits == 0 || a->bits != b->bits || bits > a->bits ||
        memcmp(a->bytes, b->bytes, whole) != 0)
        return false;
    return rest == 0 || (a->bytes[whole] ^ b->bytes[whole]) >> (CHAR_BIT - rest) == 0;
}

/* "example.com" is that name and those under it. ".example.com" and "*.example.com" are only those
 * under it. */
static bool is_in_domain(const char *name, const char *domain)
{
    if (sw_startswith(domain, "*."))
        domain++;
    if (!sw_is_set(domain) || !sw_endswith(name, domain))
        return false;

    size_t start = strlen(name) - strlen(domain);
    return domain[0] == '.' || start == 0 || name[start - 1] == '.';
}

static bool entry_matches(const char *entry, const struct host *server, struct sw_arena *arena)
{
    const char *slash = strchr(entry, '/');

    if (sw_streq(entry, "*"))
        return true;
    if (slash) {
        const struct address network =
            parse_address(sw_arena_slice(arena, entry, (size_t)(slash - entry)));
        int64_t bits = 0;
        int64_t dropped = network.bits == 32 && strchr(entry, ':') ? MAPPED_PREFIX_BITS : 0;

        return isdigit((unsigned char)slash[1]) && sw_parse_int(slash + 1, &bits) &&
               bits >= dropped &&
               share_prefix(&network, &server->address, (size_t)(bits - dropped));
    }

    const struct host host = parse_host(entry, arena);
    if (sw_is_set(host.port) && !sw_streq(host.port, server->port))
        return false;
    if (server->address.bits > 0)
        return share_prefix(&host.address, &server->address, server->address.bits);
    return host.address.bits == 0 && is_in_domain(server->name, host.name);
}

bool sw_no_proxy_matches(const char *list, const struct sw_server_address *server)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const char *authority = sw_arena_printf(&scratch, "%s:%s", server->host, server->port);
    const struct host host =
        parse_host(lower_case(authority, strlen(authority), &scratch), &scratch);

    for (char *rest = lower_case(list, strlen(list), &scratch); rest;) {
        char *entry = strsep(&rest, ",");

        entry += strspn(entry, SPACES);
        for (size_t end = strlen(entry); end > 0 && strchr(SPACES, entry[end - 1]); end--)
            entry[end - 1] = '\0';
        if (entry_matches(entry, &host, &scratch))
            return true;
    }
    return false;
}

static const char *first_variable(const char *preferred, const char *other)
{
    const char *value = getenv(preferred);

    if (!sw_is_set(value))
        value = getenv(other);
    return value ? value : "";
}

const char *sw_proxy_from_environment(const struct sw_server_address *server)
{
    const char *proxy = sw_streq(server->scheme, "https")
                            ? first_variable("HTTPS_PROXY", "https_proxy")
                            : first_variable("HTTP_PROXY", "http_proxy");

    if (!sw_is_set(proxy) || sw_is_loopback(server->host) ||
        sw_no_proxy_matches(first_variable("NO_PROXY", "no_proxy"), server))
        return "";
    return proxy;
}

struct sw_proxy sw_proxy_parse(const char *text, struct sw_arena *arena)
{
    struct sw_proxy proxy = {.url = "", .default_port = SOCKS_PORT};
    size_t scheme_length = strspn(text, SW_LETTERS_AND_DIGITS);
    const char *after_scheme = sw_startswith(text + scheme_length, "://");
    const char *scheme = after_scheme ? lower_case(text, scheme_length, arena) : "http";
    const char *address = after_scheme ? after_scheme : text;
    const char *at = strrchr(address, '@'); /* a login may hold one too */

    if (!sw_is_set(text))
        return proxy;
    if (at) {
        proxy.login = sw_arena_slice(arena, address, (size_t)(at - address));
        address = at + 1;
    }

    if (sw_streq(scheme, "http"))
        proxy.default_port = HTTP_PORT;
    else if (sw_streq(scheme, "https"))
        proxy.default_port = HTTPS_PORT;
    else if (sw_streq(scheme, "socks5"))
        scheme = "socks5h"; /* Go lets the proxy look up the server's name */
    proxy.url = sw_arena_printf(arena, "%s://%s", scheme, address);
    return proxy;
}

bool sw_proxy_check(const struct sw_proxy *proxy, struct sw_error *err)
{
    return !sw_is_set(proxy->url) ||
           sw_startswith_one_of(proxy->url, SW_TEXTS("http://", "https://", "socks5h://")) ||
           sw_fail(err, "the proxy %.200s has an unknown scheme; expected http, https or socks5",
                   proxy->url);
}
