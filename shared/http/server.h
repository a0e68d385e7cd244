/* server.h: an HTTP or HTTPS server on libmicrohttpd. */
#pragma once

#include "shared/http/route.h"
#include "shared/http/tls.h"

/* All that this points to must outlive the server. */
struct sw_server_options {
    const char *address; /* HOST:PORT, [IPV6]:PORT, or :PORT for every interface */
    struct sw_tls *tls;  /* NULL for plain HTTP */
    const struct sw_route *routes;
    size_t route_count;
    unsigned threads;
    unsigned max_connections;
    size_t workers; /* at least 1 if a handler may return SW_MUST_BLOCK */
};

struct sw_server;

/* Returns a running server, or NULL with `err` set. */
SW_MUST_USE struct sw_server *sw_server_start(const struct sw_server_options *options,
                                              struct sw_error *err);

/* For port 0, this is the one that the kernel chose. */
uint16_t sw_server_port(const struct sw_server *server);

/* From now on each reply closes its connection, so that clients move to another instance. */
void sw_server_begin_drain(struct sw_server *server);

/* Refuses new connections, lets the requests in flight finish, then frees. Accepts NULL. */
void sw_server_stop(struct sw_server *server);
SW_DEFINE_CLEANUP(struct sw_server *, sw_server_stop)
