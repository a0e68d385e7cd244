/* proxy.h: chooses a proxy as Go's programs do, so that the settings that work for kubectl work for
 * us. libcurl's own choice differs: it reads ALL_PROXY, prefers the variables in lower case, and
 * knows no port or "*." in NO_PROXY. */
#pragma once

#include "shared/base/arena.h"
#include "shared/base/error.h"

/* A server's address, in the parts of its URL. An IPv6 host is in brackets. */
struct sw_server_address {
    const char *scheme, *host, *port;
};

/* Returns the proxy that the environment sets for the server, or "". Loopback never has one. */
const char *sw_proxy_from_environment(const struct sw_server_address *server);

/* Does an entry of this value of NO_PROXY match the server? A malformed entry matches nothing. */
bool sw_no_proxy_matches(const char *list, const struct sw_server_address *server);

/* A proxy's address in the form that libcurl needs. */
struct sw_proxy {
    const char *url;   /* without the login, because libcurl's errors repeat it; "" for no proxy */
    const char *login; /* "user:password", percent-encoded; NULL if there is none */
    long default_port; /* for a URL that has none */
};

/* Reads "[scheme://][user:password@]host[:port]", or "". */
struct sw_proxy sw_proxy_parse(const char *text, struct sw_arena *arena);

/* Fails for a scheme that kubectl does not know. */
SW_MUST_USE bool sw_proxy_check(const struct sw_proxy *proxy, struct sw_error *err);
